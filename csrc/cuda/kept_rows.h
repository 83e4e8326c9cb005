// Chooses the tensors whose rows a row kernel keeps in shared memory.
#pragma once

#include "cuda/launch.h"

namespace opweave::cuda {

// Whether several passes go through some operand, in a kernel that can keep rows.
bool gains_from_keeping(const Job& job);

// For whole rows with neighbouring threads along them, once their lanes are set.
void keep_rows(const Job& job, const RowLoops& loops, Launch& launch);

}  // namespace opweave::cuda
