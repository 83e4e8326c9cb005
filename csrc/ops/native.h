// The hand-written functions that `native` entries of the spec name. Their dtypes are already
// checked. Those that take Python objects are in python/exchange/import.h, and an entry with a
// `header` has its function there.
#pragma once

#include "ops/views.h"

namespace opweave::native {

Tensor astype(const Tensor& x, DType dtype, bool copy, std::optional<Device> device);
Tensor reduce_as(const Tensor& x, const Tensor& target, std::optional<DType> dtype);

}  // namespace opweave::native
