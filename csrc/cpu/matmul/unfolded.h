// Products with a matrix that no two strides describe, such as the windows of an image. A BLAS
// would need a copy of it, and would then pack that copy.
#pragma once

#include "core/tensor.h"

namespace opweave::cpu {

// So many terms of a product take as long as going through a byte, in `threads_for`'s measure.
inline constexpr double kTermsPerByte = 4;

// A matrix whose rows stand for the first axes of a tensor, and whose columns for the others.
struct Unfolded {
  const Tensor& tensor;
  int row_axes;
};

// Adds `left @ right` to `result`, whose last axis is dense and whose others stand for the rows.
// `right` has two axes. None is empty, and all are aligned and float32, or float64.
void add_product(const Tensor& result, Unfolded left, const Tensor& right);

}  // namespace opweave::cpu
