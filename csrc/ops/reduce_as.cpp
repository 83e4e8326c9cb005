#include "ops/called.h"
#include "ops/native.h"

namespace opweave::native {

Tensor reduce_as(const Tensor& x, const Tensor& target, std::optional<DType> dtype) {
  const int added = x.ndim() - target.ndim();
  Shape axes;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (axis < added || target.shape()[axis - added] == 1) axes.push_back(axis);
  }
  const Tensor total = opweave::sum(x, axes, dtype);
  return total.view(target.shape(), contiguous_strides(target.shape(), itemsize(total.dtype())));
}

}  // namespace opweave::native
