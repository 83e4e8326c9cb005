#include "core/copy.h"
#include "core/error.h"
#include "ops/native.h"

namespace opweave::native {
namespace {

Shape with_inferred_length(const Tensor& x, const Shape& shape) {
  Shape result = shape;
  int64_t* unknown = std::find(result.begin(), result.end(), -1);
  if (unknown != result.end()) {
    if (std::count(unknown, result.end(), -1) > 1) {
      fail(Error::Kind::value, "shape ", shape, " has more than one -1");
    }
    *unknown = 1;
    const int64_t others = checked_size(result, 1);
    if (others == 0) fail(Error::Kind::value, "the -1 in shape ", shape, " could be any length");
    *unknown = x.size() / others;
  }
  if (checked_size(result, itemsize(x.dtype())) != x.size()) {
    fail(Error::Kind::value, "cannot reshape ", x.shape(), " to ", shape);
  }
  return result;
}

// Strides that give `x` the new shape, if there are any. From the innermost axis outward, each new
// axis is cut from a run of old axes that are evenly spaced in memory.
std::optional<Strides> strides_as(const Tensor& x, const Shape& shape) {
  Strides strides = contiguous_strides(shape, itemsize(x.dtype()));
  if (x.is_contiguous()) return strides;

  int old_axis = x.ndim();
  int64_t stride = 0;
  int64_t run = 1;  // What is left of the current run, in steps of `stride`.
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (shape[axis] == 1) continue;
    while (run % shape[axis] != 0) {
      --old_axis;
      if (x.shape()[old_axis] == 1) continue;
      if (run == 1) stride = x.strides()[old_axis];
      if (x.strides()[old_axis] != run * stride) return std::nullopt;
      run *= x.shape()[old_axis];
    }
    strides[axis] = stride;
    stride *= shape[axis];
    run /= shape[axis];
  }
  return strides;
}

}  // namespace

Tensor reshape(const Tensor& x, const Shape& shape, std::optional<bool> copy) {
  const Shape result = with_inferred_length(x, shape);
  if (copy != true) {
    if (std::optional<Strides> strides = strides_as(x, result))
      return x.view(result, std::move(*strides));
    if (copy == false) {
      fail(Error::Kind::value, "this tensor's strides need a copy for shape ", shape,
           ", but copy=False");
    }
  }
  return contiguous_copy(x).view(result, contiguous_strides(result, itemsize(x.dtype())));
}

Tensor permute_dims(const Tensor& x, const Axes& axes) {
  const int ndim = x.ndim();
  if (static_cast<int>(axes.among(ndim).count()) != ndim) {
    fail(Error::Kind::value, "axes ", axes.listed(), " must name each of the ", ndim, " axes");
  }
  Shape shape;
  Strides strides;
  for (int i = 0; i < ndim; ++i) {
    const int axis = axes.all() ? ndim - 1 - i : normalize_axis(axes.listed()[i], ndim);
    shape.push_back(x.shape()[axis]);
    strides.push_back(x.strides()[axis]);
  }
  return x.view(std::move(shape), std::move(strides));
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  if (!broadcasts_to(x.shape(), shape)) {
    fail(Error::Kind::value, "cannot broadcast shape ", x.shape(), " to ", shape);
  }
  Strides strides;
  for (int axis = 0; axis < shape.size(); ++axis)
    strides.push_back(x.broadcast_stride(axis, shape.size()));
  return x.view(shape, std::move(strides), 0, Access::read_only);
}

}  // namespace opweave::native
