// The native ops that give the same memory another shape.
#pragma once

#include "core/slices.h"
#include "ops/shape_rules.h"

namespace opweave::native {

Tensor reshape(const Tensor& x, const Shape& asked, std::optional<bool> copy, const Shape& shape);
Tensor permute_dims(const Tensor& x, const Axes& axes, const Shape& shape);
Tensor matrix_transpose(const Tensor& x);
Tensor moveaxis(const Tensor& x, const Shape& source, const Shape& destination, const Shape& shape);
Tensor expand_dims(const Tensor& x, const Shape& axes, const Shape& shape);
Tensor squeeze(const Tensor& x, const Axes& axes, const Shape& shape);
Tensor flip(const Tensor& x, const Axes& axes);
Tensor broadcast_to(const Tensor& x, const Shape& shape);
Tensors broadcast_arrays(const Tensors& arrays, const Shapes& shapes);
Tensors unstack(const Tensor& x, int64_t axis, const Shapes& shapes);

// A view where the strides allow, else a copy. The shape must have as many elements.
inline Tensor reshaped(const Tensor& x, const Shape& shape) {
  return reshape(x, shape, std::nullopt, shape);
}
inline Tensor flattened(const Tensor& x) { return reshaped(x, {x.size()}); }

}  // namespace opweave::native
