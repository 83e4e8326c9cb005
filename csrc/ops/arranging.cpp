#include "ops/arranging.h"

#include "core/copy.h"
#include "cpu/copies/join.h"
#include "ops/called.h"
#include "ops/views.h"

namespace opweave::native {
namespace {

const Tensor& first_of(const Tensors& arrays) {
  if (arrays.empty()) fail(Error::Kind::value, "expected at least one tensor");
  return arrays.front();
}

Shape with_length(Shape shape, int axis, int64_t length) {
  shape[axis] = length;
  return shape;
}

bool differ_beside(const Shape& first, const Shape& second, int axis) {
  if (first.size() != second.size()) return true;
  for (int other = 0; other < first.size(); ++other) {
    if (other != axis && first[other] != second[other]) return true;
  }
  return false;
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

Tensor concat(const Tensors& arrays, Axis axis) {
  const Tensor& first = first_of(arrays);
  if (!axis) {
    Tensors flat;
    for (const Tensor& x : arrays) flat.push_back(flattened(x));
    return native::concat(flat, 0);
  }
  const int along = normalize_axis(*axis, first.ndim());
  DType dtype = first.dtype();
  int64_t length = 0;
  for (const Tensor& x : arrays) {
    if (differ_beside(first.shape(), x.shape(), along)) {
      fail(Error::Kind::value, "shapes ", first.shape(), " and ", x.shape(),
           " may differ only in the length of axis ", along);
    }
    if (__builtin_add_overflow(length, x.shape()[along], &length)) {
      fail(Error::Kind::value, "the result is too large: its length does not fit in 64 bits");
    }
    check_same_device(first.device(), x.device());
    dtype = promote(dtype, x.dtype());
  }

  Tensor result(with_length(first.shape(), along, length), dtype, first.device());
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

Tensor stack(const Tensors& arrays, int64_t axis) {
  const Shape& shape = first_of(arrays).shape();
  Tensors layers;
  layers.reserve(arrays.size());
  for (const Tensor& x : arrays) {
    if (x.shape() != shape)
      fail(Error::Kind::value, "shapes ", shape, " and ", x.shape(), " differ");
    layers.push_back(expand_dims(x, {axis}));
  }
  return native::concat(layers, axis);
}

Tensor roll(const Tensor& x, const Shape& shifts, const Axes& axes) {
  if (axes.all()) return reshape(native::roll(flattened(x), shifts, 0), x.shape(), std::nullopt);
  const Shape& listed = axes.listed();
  if (shifts.size() != listed.size() && shifts.size() != 1 && listed.size() != 1) {
    fail(Error::Kind::value, "shift ", shifts, " does not match axis ", listed);
  }
  for (int64_t axis : listed) normalize_axis(axis, x.ndim());  // Even where there is no shift.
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

Tensor tile(const Tensor& x, const Shape& repetitions) {
  const int ndim = std::max(x.ndim(), repetitions.size());
  Shape shape, split;  // In the second, each axis is two: the repetitions, then those of `x`.
  Strides strides;
  for (int axis = 0; axis < ndim; ++axis) {
    const auto padded = [&](const Shape& lengths) {
      return axis < ndim - lengths.size() ? 1 : lengths[axis - (ndim - lengths.size())];
    };
    const int64_t count = padded(repetitions), length = padded(x.shape());
    if (count < 0) fail(Error::Kind::value, "repetitions ", repetitions, " has a negative count");
    shape.push_back(checked_size({count, length}, 1));
    for (auto [size, stride] :
         {std::pair(count, int64_t{0}), std::pair(length, x.broadcast_stride(axis, ndim))}) {
      if (size == 1) continue;  // Or there could be too many dimensions.
      split.push_back(size);
      strides.push_back(stride);
    }
  }
  Tensor result(shape, x.dtype(), x.device());
  if (result.size() > 0) copy_into(reshape(result, split, false), x.view(split, strides));
  return result;
}

Tensors meshgrid(const Tensors& arrays, std::string_view indexing) {
  const int ndim = static_cast<int>(arrays.size());
  Tensors lines;
  for (int i = 0; i < ndim; ++i) {
    check_same_device(arrays[0].device(), arrays[i].device());
    const int axis = indexing == "xy" && ndim > 1 && i < 2 ? 1 - i : i;
    const Shape shape = with_length(Shape::filled(ndim, 1), axis, arrays[i].size());
    lines.push_back(reshape(arrays[i], shape, std::nullopt));
  }
  Tensors grids = native::broadcast_arrays(lines);
  for (Tensor& grid : grids) grid = contiguous_copy(grid);
  return grids;
}

Tensor diff(const Tensor& x, int64_t axis, int64_t n, const std::optional<Tensor>& prepend,
            const std::optional<Tensor>& append) {
  const int along = normalize_axis(axis, x.ndim());
  if (n < 0) fail(Error::Kind::value, "n cannot be negative, as ", n, " is");
  const auto as_end = [&](const Tensor& end) {
    return end.ndim() ? end : broadcast_to(end, with_length(x.shape(), along, 1));
  };
  Tensors parts;
  if (prepend) parts.push_back(as_end(*prepend));
  parts.push_back(x);
  if (append) parts.push_back(as_end(*append));

  // With no step to take, concat makes the copy.
  const bool is_ready = parts.size() == 1 && n > 0 && x.shape()[along] > 0;
  Tensor result = is_ready ? x : native::concat(parts, along);
  for (int64_t length = result.shape()[along]; n > 0 && length > 0; --n) {
    --length;
    const Tensor later = sliced(result, along, 1, length),
                 earlier = sliced(result, along, 0, length);
    result = result.dtype() == DType::bool_ ? later != earlier : later - earlier;
  }
  return result;
}

}  // namespace opweave::native
