// The gradient of reading a row at any positions, as a step between two of a gradient's kernels.
#pragma once

#include "core/tensor.h"

namespace opweave {

// For each element, the sum of the terms of its row whose position is its own. A row is what `axes`
// span, in row-major order. Terms are added in that order and in float64, on any device.
// `terms` are float32, float64 or complex, and `positions` are int64 of the same shape.
Tensor scatter_sum(const Tensor& terms, const Tensor& positions, const Shape& axes);

}  // namespace opweave
