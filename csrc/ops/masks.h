// Compaction by a bool mask, on any device. Each waits for the device, to learn the count.
#pragma once

#include "core/tensor.h"

namespace opweave {

// Where the true elements are in row-major order, as 1-D int64.
Tensor true_positions(const Tensor& mask);

// x[mask], for a mask of x's shape.
Tensor compress(const Tensor& x, const Tensor& mask);

// target[mask] = values, for a mask of the target's shape.
void expand(const Tensor& target, const Tensor& mask, const Tensor& values);

}  // namespace opweave
