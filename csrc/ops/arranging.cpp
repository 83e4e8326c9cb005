#include "ops/arranging.h"

#include "core/copy.h"
#include "cpu/copies/join.h"
#include "ops/called.h"
#include "ops/views.h"

namespace opweave::native {
namespace {

Shape with_length(Shape shape, int axis, int64_t length) {
  shape[axis] = length;
  return shape;
}

// Whether the bytes of the result are those of each tensor in turn.
bool lie_end_to_end(const Tensors& arrays, const Tensor& result, int axis) {
  const auto is_one = [](int64_t length) { return length == 1; };
  const auto is_ready = [&](const Tensor& x) {
    return x.is_contiguous() && x.dtype() == result.dtype();
  };
  return std::all_of(result.shape().begin(), result.shape().begin() + axis, is_one) &&
         std::ranges::all_of(arrays, is_ready);
}

// Each axis with a shift splits the copy in two.
void copy_rolled(const Tensor& result, const Tensor& x, const Shape& shifts, int axis) {
  if (axis == x.ndim()) return copy_into(result, x);
  const int64_t shift = shifts[axis], rest = x.shape()[axis] - shift;
  copy_rolled(sliced(result, axis, shift, rest), sliced(x, axis, 0, rest), shifts, axis + 1);
  if (shift == 0) return;
  copy_rolled(sliced(result, axis, 0, shift), sliced(x, axis, rest, shift), shifts, axis + 1);
}

}  // namespace

Tensor concat(const Tensors& arrays, Axis axis, const Shape& shape) {
  if (!axis) return native::concat(checked::each<Tensors>(arrays, flattened), 0, shape);
  const int along = normalize_axis(*axis, shape.size());
  DType dtype = arrays[0].dtype();
  for (const Tensor& x : arrays) {
    check_same_device(arrays[0].device(), x.device());
    dtype = promote(dtype, x.dtype());
  }

  Tensor result(shape, dtype, arrays[0].device());
  if (!result.device().is_cuda() && lie_end_to_end(arrays, result, along)) {
    cpu::join(result, arrays);
    return result;
  }
  int64_t start = 0;
  for (const Tensor& x : arrays) {
    copy_into(sliced(result, along, start, x.shape()[along]), x);
    start += x.shape()[along];
  }
  return result;
}

Tensor stack(const Tensors& arrays, int64_t axis, const Shape& shape) {
  const Shape layer = checked::replaced(shape, axis, {1});
  const auto as_layer = [&](const Tensor& x) { return reshaped(x, layer); };
  return native::concat(checked::each<Tensors>(arrays, as_layer), axis, shape);
}

Tensor roll(const Tensor& x, const Shape& shifts, const Axes& axes) {
  if (axes.all()) return reshaped(native::roll(flattened(x), shifts, 0), x.shape());
  const Shape& listed = axes.listed();
  Shape totals = Shape::filled(x.ndim(), 0);  // Each from 0 to below its axis's length.
  for (int i = 0; i < (listed.size() == 1 ? shifts.size() : listed.size()); ++i) {
    const int axis = normalize_axis(listed[i % listed.size()], x.ndim());
    const int64_t length = std::max<int64_t>(x.shape()[axis], 1);
    const __int128 total = __int128{totals[axis]} + shifts[i % shifts.size()] % length + length;
    totals[axis] = static_cast<int64_t>(total % length);
  }
  Tensor result = Tensor::laid_out_like(x, x.dtype());
  if (result.size() > 0) copy_rolled(result, x, totals, 0);
  return result;
}

Tensor tile(const Tensor& x, const Shape& repetitions, const Shape& shape) {
  const int ndim = shape.size();
  Shape split;  // Each axis is two: the repetitions, then those of `x`.
  Strides strides;
  for (int axis = 0; axis < ndim; ++axis) {
    const auto padded = [&](const Shape& lengths) {
      return axis < ndim - lengths.size() ? 1 : lengths[axis - (ndim - lengths.size())];
    };
    const int64_t count = padded(repetitions), length = padded(x.shape());
    for (auto [size, stride] :
         {std::pair(count, int64_t{0}), std::pair(length, x.broadcast_stride(axis, ndim))}) {
      if (size == 1) continue;  // Or there could be too many dimensions.
      split.push_back(size);
      strides.push_back(stride);
    }
  }
  Tensor result(shape, x.dtype(), x.device());
  if (result.size() > 0) copy_into(reshaped(result, split), x.view(split, strides));
  return result;
}

Tensors meshgrid(const Tensors& arrays, std::string_view indexing, const Shapes& shapes) {
  const int ndim = static_cast<int>(arrays.size());
  Tensors grids;
  for (int i = 0; i < ndim; ++i) {
    check_same_device(arrays[0].device(), arrays[i].device());
    const int axis = indexing == "xy" && ndim > 1 && i < 2 ? 1 - i : i;
    const Shape line = with_length(Shape::filled(ndim, 1), axis, arrays[i].size());
    grids.push_back(contiguous_copy(native::broadcast_to(reshaped(arrays[i], line), shapes[i])));
  }
  return grids;
}

Tensor diff(const Tensor& x, int64_t axis, int64_t n, const std::optional<Tensor>& prepend,
            const std::optional<Tensor>& append) {
  const int along = normalize_axis(axis, x.ndim());
  const auto as_end = [&](const Tensor& end) {
    return end.ndim() ? end : native::broadcast_to(end, with_length(x.shape(), along, 1));
  };
  Tensors parts;
  if (prepend) parts.push_back(as_end(*prepend));
  parts.push_back(x);
  if (append) parts.push_back(as_end(*append));

  // With no step to take, concat makes the copy.
  const bool is_ready = parts.size() == 1 && n > 0 && x.shape()[along] > 0;
  Tensor result = is_ready ? x : opweave::concat(parts, along);
  for (int64_t length = result.shape()[along]; n > 0 && length > 0; --n) {
    --length;
    const Tensor later = sliced(result, along, 1, length),
                 earlier = sliced(result, along, 0, length);
    result = result.dtype() == DType::bool_ ? later != earlier : later - earlier;
  }
  return result;
}

}  // namespace opweave::native
