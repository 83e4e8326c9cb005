// The native ops that sum products.
#pragma once

#include "ops/parameters.h"

namespace opweave::native {

Tensor matmul(const Tensor& x1, const Tensor& x2, const Shape& shape);
Tensor tensordot(const Tensor& x1, const Tensor& x2, const AxisPairs& axes, const Shape& shape);
Tensor vecdot(const Tensor& x1, const Tensor& x2, int64_t axis);

}  // namespace opweave::native
