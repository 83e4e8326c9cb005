#include "ops/gathering.h"

#include "core/copy.h"
#include "ops/called.h"
#include "ops/masks.h"
#include "ops/selection.h"
#include "ops/views.h"

namespace opweave::native {
namespace {

// No axis means the one axis of the flattened tensor.
std::pair<Tensor, int> along(const Tensor& x, Axis axis) {
  if (axis) return {x, normalize_axis(*axis, x.ndim())};
  return {flattened(x), 0};
}

// A copy of a view in which each element is followed by a new axis with a stride of 0.
Tensor repeat_evenly(const Tensor& x, int64_t count, int axis, const Shape& result) {
  Shape shape;
  Strides strides;
  for (int i = 0; i < x.ndim(); ++i) {
    if (x.shape()[i] != 1) {  // Which leaves room for the new axis.
      shape.push_back(x.shape()[i]);
      strides.push_back(x.strides()[i]);
    }
    if (i == axis) {
      shape.push_back(count);
      strides.push_back(0);
    }
  }
  return reshaped(contiguous_copy(x.view(shape, strides)), result);
}

[[noreturn]] void refuse_count(const Scalar& count) {
  if (count.is_negative()) checked::refuse("repeats cannot be negative, as ", count, " is");
  checked::refuse("the repeated axis would be too long");
}

// The total is checked in floating point, as the exact one could wrap.
void check_counts(const Tensor& counts) {
  if (const Scalar least = min(counts).item(); least.is_negative()) refuse_count(least);
  const Scalar total = sum(counts, std::nullopt, DType::float64).item();
  if (total.as<double>() >= 0x1p62) refuse_count(total);
}

// 0 as often as counts[0] says, then 1, and so on. It is a running total of zeros and, where each
// run starts, of the step from the run before.
Tensor repeated_indices(const Tensor& counts) {
  const Tensor used = true_positions(counts != 0);
  const int64_t runs = used.size();
  if (runs == 0) return used;
  check_counts(counts);

  const Tensor starts =
      cumulative_sum(gather(select(counts, {0, used}, Promise::distinct)), 0, DType::int64, true);
  const Tensor steps = contiguous_copy(used);
  sliced(steps, 0, 1, runs - 1) -= sliced(used, 0, 0, runs - 1);
  const Tensor indices =
      zeros({sliced(starts, 0, runs, 1).item().as<int64_t>()}, DType::int64, counts.device());
  scatter(indices, select(indices, {0, sliced(starts, 0, 0, runs)}, Promise::distinct), steps);
  return cumulative_sum(indices, 0, std::nullopt, false, &indices);
}

}  // namespace

Tensor take(const Tensor& x, const Tensor& indices, Axis axis) {
  const auto [source, taken] = along(x, axis);
  return gather(select(source, {taken, indices}, Promise::none));
}

Tensor take_along_axis(const Tensor& x, const Tensor& indices, int64_t axis) {
  return gather(select_in_rows(x, {normalize_axis(axis, x.ndim()), indices}, Promise::none));
}

Tensors nonzero(const Tensor& x) {
  if (x.ndim() == 0) fail(Error::Kind::value, "a 0-D tensor has no coordinates; reshape it first");
  return unravel(true_positions(conformed(x, DType::bool_, x.device(), false)), x.shape());
}

Tensor repeat(const Tensor& x, const Operand& repeats, Axis axis,
              const std::optional<Shape>& shape) {
  if (kind_of(repeats.dtype()) != Kind::integer)
    fail(Error::Kind::type, "repeats must be integers, not ", repeats.dtype());
  const auto [source, repeated] = along(x, axis);
  if (shape) return repeat_evenly(source, repeats.number().as<int64_t>(), repeated, *shape);
  const Shape length{source.shape()[repeated]};
  if (!broadcasts_to(repeats.shape(), length)) {
    fail(Error::Kind::value, "repeats of shape ", repeats.shape(), " do not broadcast to ", length);
  }
  if (repeats.size() == 1) {
    const Scalar count = repeats.to_scalar();
    if (!count.fits(DType::int64)) refuse_count(count);
    return opweave::repeat(x, count.as<int64_t>(), axis);
  }
  check_same_device(x.device(), repeats.device());
  const Tensor& counts = *repeats.tensor();
  if (source.size() == 0 && counts.size() > 0) {  // The indices could be huge, and all for nothing.
    check_counts(counts);
    const int64_t total = sum(counts).item().as<int64_t>();
    return Tensor(checked::replaced(source.shape(), repeated, {total}), x.dtype(), x.device());
  }
  return gather(select(source, {repeated, repeated_indices(counts)}, Promise::in_range));
}

}  // namespace opweave::native
