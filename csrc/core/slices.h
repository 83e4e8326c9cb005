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

// Its part of a slab of the shape that it broadcasts to. `axis` is counted from the end.
inline Tensor share_of(const Tensor& tensor, int axis, int64_t begin, int64_t length) {
  axis += tensor.ndim();
  if (axis < 0 || tensor.shape()[axis] == 1) return tensor;
  return sliced(tensor, axis, begin, length);
}

}  // namespace opweave
