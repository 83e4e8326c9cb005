// The CPU back end. A job's output must not be empty.
#pragma once

#include "core/job.h"

namespace opweave::cpu {

void map(const Job& job);
void reduce(const Job& job, AxisSet axes);

Kernel conversion_kernel(DType from, DType to);

}  // namespace opweave::cpu
