#include "ops/views.h"

#include "core/copy.h"
#include "core/error.h"

namespace opweave::native {
namespace {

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

Tensor reshape(const Tensor& x, const Shape& /*asked*/, std::optional<bool> copy,
               const Shape& shape) {
  if (copy != true) {
    if (std::optional<Strides> strides = strides_as(x, shape))
      return x.view(shape, std::move(*strides));
    if (copy == false) {
      fail(Error::Kind::value, "this tensor's strides need a copy for shape ", shape,
           ", but copy=False");
    }
  }
  return contiguous_copy(x).view(shape, contiguous_strides(shape, itemsize(x.dtype())));
}

Tensor permute_dims(const Tensor& x, const Axes& axes, const Shape& shape) {
  const auto stride_of = [&](int64_t axis) { return checked::item(x.strides(), axis); };
  return x.view(shape, axes.all() ? checked::part(x.strides(), {.step = -1})
                                  : checked::each<Strides>(axes.listed(), stride_of));
}

Tensor matrix_transpose(const Tensor& x) {
  Shape shape = x.shape();
  Strides strides = x.strides();
  std::iter_swap(shape.end() - 2, shape.end() - 1);
  std::iter_swap(strides.end() - 2, strides.end() - 1);
  return x.view(std::move(shape), std::move(strides));
}

Tensor moveaxis(const Tensor& x, const Shape& source, const Shape& destination,
                const Shape& shape) {
  const auto stride_of = [&](int64_t axis) { return checked::item(x.strides(), axis); };
  return x.view(shape, checked::inserted(checked::without(x.strides(), source), destination,
                                         checked::each<Strides>(source, stride_of)));
}

Tensor expand_dims(const Tensor& x, const Shape& /*axes*/, const Shape& shape) {
  return reshaped(x, shape);
}

Tensor squeeze(const Tensor& x, const Axes& /*axes*/, const Shape& shape) {
  return reshaped(x, shape);
}

Tensor flip(const Tensor& x, const Axes& axes) {
  const AxisSet flipped = axes.among(x.ndim());
  Strides strides = x.strides();
  int64_t offset = 0;
  for (int axis = 0; axis < x.ndim() && x.size() > 0; ++axis) {
    if (!flipped[axis]) continue;
    offset += (x.shape()[axis] - 1) * strides[axis];
    strides[axis] = -strides[axis];
  }
  return x.view(x.shape(), std::move(strides), offset);
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  Strides strides;
  for (int axis = 0; axis < shape.size(); ++axis)
    strides.push_back(x.broadcast_stride(axis, shape.size()));
  return x.view(shape, std::move(strides), 0, Access::read_only);
}

Tensors broadcast_arrays(const Tensors& arrays, const Shapes& shapes) {
  return checked::each<Tensors>(arrays, [&](const Tensor& x) {
    return x.shape() == shapes[0] ? x : native::broadcast_to(x, shapes[0]);
  });
}

Tensors unstack(const Tensor& x, int64_t axis, const Shapes& shapes) {
  const int along = normalize_axis(axis, x.ndim());
  Tensors parts;
  parts.reserve(shapes.size());
  // Single elements never share the memory of `x`, as in indexing.
  const Tensor source = x.ndim() == 1 ? contiguous_copy(x) : x;
  const Strides strides = checked::without(source.strides(), {along});
  for (int64_t i = 0; i < std::ssize(shapes); ++i) {
    parts.push_back(sliced(source, along, i, 1).view(shapes[i], strides));
  }
  return parts;
}

}  // namespace opweave::native
