// The native ops that give the same memory another shape.
#pragma once

#include "core/slices.h"
#include "ops/parameters.h"

namespace opweave::native {

Tensor reshape(const Tensor& x, const Shape& shape, std::optional<bool> copy);
Tensor permute_dims(const Tensor& x, const Axes& axes);
Tensor matrix_transpose(const Tensor& x);
Tensor moveaxis(const Tensor& x, const Shape& source, const Shape& destination);
Tensor expand_dims(const Tensor& x, const Shape& axes);
Tensor squeeze(const Tensor& x, const Axes& axes);
Tensor flip(const Tensor& x, const Axes& axes);
Tensor broadcast_to(const Tensor& x, const Shape& shape);
Tensors broadcast_arrays(const Tensors& arrays);
Tensors unstack(const Tensor& x, int64_t axis);

// A view where the strides allow, else a copy.
inline Tensor flattened(const Tensor& x) { return reshape(x, {x.size()}, std::nullopt); }

}  // namespace opweave::native
