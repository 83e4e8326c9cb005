// The native ops that make matrix products of a convolution. They are each other's gradients: of an
// image, a weight and the result, each is given two and finds the third.
#pragma once

#include "ops/parameters.h"

namespace opweave::native {

Tensor convolve(const Tensor& x, const Tensor& weight, const Shape& stride, const Shape& dilation,
                int64_t groups, const Shape& shape);
Tensor convolve_transposed(const Tensor& y, const Tensor& weight, const Shape& lengths,
                           const Shape& stride, const Shape& dilation, int64_t groups,
                           const Shape& shape);
Tensor convolve_filters(const Tensor& x, const Tensor& y, const Shape& kernel, const Shape& stride,
                        const Shape& dilation, int64_t groups, const Shape& shape);

}  // namespace opweave::native
