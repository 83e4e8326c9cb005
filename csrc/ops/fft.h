// The native ops of the fft namespace.
#pragma once

#include "ops/parameters.h"

namespace opweave::native {

Tensor fftn(const Tensor& x, const std::optional<Shape>& s, const Axes& axes, std::string_view norm,
            const Shape& shape);
Tensor ifftn(const Tensor& x, const std::optional<Shape>& s, const Axes& axes,
             std::string_view norm, const Shape& shape);
Tensor rfftn(const Tensor& x, const std::optional<Shape>& s, const Axes& axes,
             std::string_view norm, const Shape& shape);
Tensor irfftn(const Tensor& x, const std::optional<Shape>& s, const Axes& axes,
              std::string_view norm, const Shape& shape);

// `x` cut, or padded with zeros, at the end of each axis. It is a view if nothing is added.
Tensor resized(const Tensor& x, const Shape& shape);

}  // namespace opweave::native
