// The CPU back end. Some output of a job must have elements.
#pragma once

#include "core/job.h"

namespace opweave::cpu {

void map(const Job& job);
void rows(const Job& job, AxisSet axes);

Kernel conversion_kernel(DType from, DType to);

}  // namespace opweave::cpu
