// Runs a row kernel whose loop goes along the row at each turn.
//
// Such a kernel is a sequence of plain row kernels, which hand on tensors in numbered slots. The
// first slots have the job's inputs. A slab of rows goes through the whole sequence while it is in
// the cache, and leaves a loop as soon as its own rows have.
#pragma once

#include "core/job.h"

namespace opweave {

void run_sequence(const Job& job, AxisSet axes);

}  // namespace opweave
