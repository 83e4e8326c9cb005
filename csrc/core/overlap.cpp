#include "core/overlap.h"

#include <cmath>
#include <cstdlib>

#include "core/error.h"

namespace opweave {

Extent extent_of(const Tensor& tensor) {
  if (tensor.is_contiguous()) return {0, tensor.size() * itemsize(tensor.dtype())};
  Extent extent{0, itemsize(tensor.dtype())};
  for (int axis = 0; axis < tensor.ndim(); ++axis) {
    const int64_t reach = (tensor.shape()[axis] - 1) * tensor.strides()[axis];
    (reach < 0 ? extent.begin : extent.end) += reach;
  }
  return extent;
}

bool extent_fits(const Shape& shape, const Strides& strides, int64_t unit) {
  double span = 0;
  for (int axis = 0; axis < shape.size(); ++axis) {
    span += std::abs(static_cast<double>(strides[axis])) * shape[axis];
  }
  return span * unit < 0x1p62;
}

bool may_overlap(const Tensor& first, const Tensor& second) {
  const Extent a = extent_of(first);
  const Extent b = extent_of(second);
  const auto distance = static_cast<int64_t>(reinterpret_cast<uintptr_t>(second.data()) -
                                             reinterpret_cast<uintptr_t>(first.data()));
  return std::max(a.begin, distance + b.begin) < std::min(a.end, distance + b.end);
}

bool clobbers(const Tensor& out, const Tensor& input) {
  const int ndim = out.ndim();
  bool in_step = out.data() == input.data() && out.dtype() == input.dtype();
  for (int axis = 0; in_step && axis < ndim; ++axis) {
    in_step = out.broadcast_stride(axis, ndim) == input.broadcast_stride(axis, ndim);
  }
  return !in_step && may_overlap(out, input);
}

void check_writable(const Tensor& tensor) {
  if (!tensor.is_writable()) {
    fail(Error::Kind::value, "cannot write to a read-only tensor, such as a broadcast view");
  }
  if (tensor.is_contiguous()) return;

  // Elements are distinct if each stride steps over everything that the smaller ones reach.
  const Shape order = axes_by_stride(tensor);
  int64_t reach = itemsize(tensor.dtype());
  for (int rank = order.size() - 1; rank >= 0; --rank) {
    const int64_t steps = tensor.shape()[order[rank]] - 1;
    const int64_t stride = std::abs(tensor.strides()[order[rank]]);
    if (steps > 0 && stride < reach) {
      fail(Error::Kind::value, "cannot write to a view whose elements may share memory");
    }
    reach += steps * stride;
  }
}

}  // namespace opweave
