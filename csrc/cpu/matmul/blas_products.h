// Floating products by OpenBLAS, on blocks that opweave's threads share.
#pragma once

#include "core/product_job.h"
#include "cpu/matmul/openblas.h"

namespace opweave::cpu {

// Whether the BLAS can read these matrices in place: by rows or by columns, perhaps with gaps.
bool suits_blas(const Tensor& x);

// Both operands must suit it.
void multiply_by_blas(const OpenBlas& library, const ProductJob& job);

}  // namespace opweave::cpu
