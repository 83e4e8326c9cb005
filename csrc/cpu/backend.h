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

// Takes over floating-point products. Its operands are aligned, and each matrix is row-major or
// column-major, perhaps with gaps. The Python package supplies one.
using Blas = void (*)(const ProductJob& job);
void set_blas(Blas blas);

}  // namespace opweave::cpu
