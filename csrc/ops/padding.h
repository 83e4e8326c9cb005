// The native op that extends or crops a tensor at its edges.
#pragma once

#include "ops/parameters.h"

namespace opweave::native {

// `widths` has a pair for each axis, from the last one back.
Tensor pad(const Tensor& x, const Shape& widths, std::string_view mode,
           const std::optional<Scalar>& value, const Shape& shape);

}  // namespace opweave::native
