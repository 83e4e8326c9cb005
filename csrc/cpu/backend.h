// The CPU back end. Some output of a job must have elements.
#pragma once

#include "core/job.h"
#include "core/nest_job.h"
#include "core/product_job.h"
#include "core/sort_job.h"

namespace opweave::cpu {

void map(const Job& job);
void rows(const Job& job, AxisSet axes);
// Outputs that are smaller than the job are contiguous, and get sums over the axes that they lack.
// Returns false, with nothing written, if the layout does not suit that.
bool rows_with_totals(const Job& job, AxisSet axes);
nests::Fault nest(const NestJob& job);
bool run_small_rows(const Job& job, AxisSet axes);

Kernel conversion_kernel(DType from, DType to);

void sort(const SortJob& job);
void matmul(const ProductJob& job);

}  // namespace opweave::cpu
