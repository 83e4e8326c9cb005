// The native ops that copy the elements of tensors into a new arrangement.
#pragma once

#include "ops/shape_rules.h"

namespace opweave::native {

Tensor concat(const Tensors& arrays, Axis axis, const Shape& shape);
Tensor stack(const Tensors& arrays, int64_t axis, const Shape& shape);
Tensor roll(const Tensor& x, const Shape& shifts, const Axes& axes);
Tensor tile(const Tensor& x, const Shape& repetitions, const Shape& shape);
Tensors meshgrid(const Tensors& arrays, std::string_view indexing, const Shapes& shapes);
Tensor diff(const Tensor& x, int64_t axis, int64_t n, const std::optional<Tensor>& prepend,
            const std::optional<Tensor>& append);

}  // namespace opweave::native
