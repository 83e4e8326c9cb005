// Rows that lie along one dimension, and that stay in registers or shared memory between passes.
#pragma once

#include "core/iteration.h"
#include "cuda/launch.h"

namespace opweave::cuda {

// Chooses the form, the lanes and the size of a block. Returns false, and changes nothing, if the
// rows are too long or the kernel has too many tensors.
bool plan_lines(const Job& job, const RowLoops& loops, Launch& launch);

}  // namespace opweave::cuda
