// The CPU back end. Some output of a job must have elements.
#pragma once

#include "core/job.h"

namespace opweave::cpu {

void map(const Job& job);
void rows(const Job& job, AxisSet axes);

// A quicker way for a few elements, on which per-row outputs need not have the reduced axes.
// Returns false, with nothing written, for any other job.
bool run_small_rows(const Job& job, AxisSet axes);

Kernel conversion_kernel(DType from, DType to);

}  // namespace opweave::cpu
