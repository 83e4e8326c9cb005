// A view of part of one axis.
#pragma once

#include "core/tensor.h"

namespace opweave {

// x[start : start + length] along `axis`. Nothing is checked.
inline Tensor sliced(const Tensor& x, int axis, int64_t start, int64_t length) {
  Shape shape = x.shape();
  shape[axis] = length;
  const bool is_empty = length == 0 || x.size() == 0;  // Its pointer must stay in the memory.
  return x.view(std::move(shape), x.strides(), is_empty ? 0 : start * x.strides()[axis]);
}

}  // namespace opweave
