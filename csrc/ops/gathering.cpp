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

// Checked in floating point, as the exact total could wrap.
void check_counts(const Scalar& least, double total) {
  if (least.is_negative())
    fail(Error::Kind::value, "repeats cannot be negative, as ", least, " is");
  if (total >= 0x1p62) fail(Error::Kind::value, "the repeated axis would be too long");
}

// A copy of a view in which each element is followed by a new axis with a stride of 0.
Tensor repeat_evenly(const Tensor& x, const Scalar& repeats, int axis) {
  check_counts(repeats, repeats.as<double>() * std::max<int64_t>(x.shape()[axis], 1));
  const int64_t count = repeats.as<int64_t>();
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
  Shape result = x.shape();
  result[axis] *= count;
  return opweave::reshape(contiguous_copy(x.view(shape, strides)), result);
}

void check_counts(const Tensor& counts) {
  check_counts(min(counts).item(), sum(counts, std::nullopt, DType::float64).item().as<double>());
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

Tensor repeat(const Tensor& x, const Operand& repeats, Axis axis) {
  if (kind_of(repeats.dtype()) != Kind::integer)
    fail(Error::Kind::type, "repeats must be integers, not ", repeats.dtype());
  const auto [source, repeated] = along(x, axis);
  const Shape length{source.shape()[repeated]};
  if (!broadcasts_to(repeats.shape(), length)) {
    fail(Error::Kind::value, "repeats of shape ", repeats.shape(), " do not broadcast to ", length);
  }
  if (repeats.size() == 1) return repeat_evenly(source, repeats.to_scalar(), repeated);
  check_same_device(x.device(), repeats.device());
  const Tensor& counts = *repeats.tensor();
  if (source.size() == 0 && counts.size() > 0) {  // The indices could be huge, and all for nothing.
    check_counts(counts);
    Shape shape = source.shape();
    shape[repeated] = sum(counts).item().as<int64_t>();
    return Tensor(shape, x.dtype(), x.device());
  }
  return gather(select(source, {repeated, repeated_indices(counts)}, Promise::in_range));
}

}  // namespace opweave::native
