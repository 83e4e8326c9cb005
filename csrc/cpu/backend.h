// The CPU back end. Some output of a job must have elements.
#pragma once

#include "core/job.h"
#include "core/nest_job.h"
#include "core/product_job.h"
#include "core/sort_job.h"

namespace opweave::cpu {

void map(const Job& job);
void rows(const Job& job, AxisSet axes);
nests::Fault nest(const NestJob& job);
bool run_small_rows(const Job& job, AxisSet axes);

Kernel conversion_kernel(DType from, DType to);

void sort(const SortJob& job);
void matmul(const ProductJob& job);

}  // namespace opweave::cpu
