// The hand-written functions that `native` entries of the spec name. Their dtypes are already
// checked. Those that take Python objects are in python/import.h.
#pragma once

#include "ops/parameters.h"

namespace opweave::native {

Tensor astype(const Tensor& x, DType dtype, bool copy, std::optional<Device> device);
Tensor reshape(const Tensor& x, const Shape& shape, std::optional<bool> copy);
Tensor permute_dims(const Tensor& x, const Axes& axes);
Tensor broadcast_to(const Tensor& x, const Shape& shape);
Tensor reduce_as(const Tensor& x, const Tensor& target, std::optional<DType> dtype);

}  // namespace opweave::native
