// The native ops that are built from gather, scatter and compaction.
#pragma once

#include "ops/parameters.h"

namespace opweave::native {

Tensor take(const Tensor& x, const Tensor& indices, Axis axis);
Tensor take_along_axis(const Tensor& x, const Tensor& indices, int64_t axis);
Tensors nonzero(const Tensor& x);
Tensor repeat(const Tensor& x, const Operand& repeats, Axis axis,
              const std::optional<Shape>& shape);

}  // namespace opweave::native
