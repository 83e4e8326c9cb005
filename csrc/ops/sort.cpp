#include "ops/sort.h"

#include "core/copy.h"
#include "cpu/backend.h"
#include "cpu/sort/extremes.h"
#include "cuda/backend.h"
#include "ops/called.h"
#include "ops/gathering.h"
#include "ops/views.h"

namespace opweave::native {
namespace {

// Selection is quicker than a radix sort where it keeps at most one element in so many.
constexpr int64_t kSparsest = 16;

Tensor moved(const Tensor& x, int from, int to) {
  return from == to ? x : opweave::moveaxis(x, {from}, {to});
}

// With `axis` last. Any byte of a bool but zero is true, and a conversion makes them all one.
Tensor as_rows(const Tensor& x, int axis) {
  return dense(
      moved(x.dtype() == DType::bool_ ? converted(x, DType::uint8) : x, axis, x.ndim() - 1));
}

Tensor sorted(const Tensor& x, Axis axis, bool descending, Sorted gives) {
  if (!axis) return sorted(flattened(x), 0, descending, gives);
  const int along = normalize_axis(*axis, x.ndim());
  const DType dtype = gives == Sorted::values ? x.dtype() : DType::int64;
  if (x.size() == 0) return Tensor(x.shape(), dtype, x.device());

  const Tensor rows = as_rows(x, along);
  const Tensor result(rows.shape(), dtype, x.device());
  (x.device().is_cuda() ? cuda::sort : cpu::sort)({rows, result, gives, descending});
  return dense(moved(result, x.ndim() - 1, along));
}

Tensor extreme_positions(const Tensor& x, int64_t k, int axis, bool largest) {
  const int64_t length = x.shape()[axis];
  if (!x.device().is_cuda() && x.size() > 0 && k > 0 && k <= length / kSparsest) {
    const Tensor rows = as_rows(x, axis);
    Shape shape = rows.shape();
    shape[shape.size() - 1] = k;
    const Tensor positions(shape, DType::int64);
    cpu::select_extremes({rows, positions, Sorted::positions, largest});
    return moved(positions, x.ndim() - 1, axis);
  }
  if (!largest) return sliced(sorted(x, axis, false, Sorted::positions), axis, 0, k);
  // A descending sort would put NaN last. Reversing twice keeps equal elements in their order.
  const Tensor order = sorted(flip(x, axis), axis, false, Sorted::positions);
  return Operand(length - 1) - flip(sliced(order, axis, length - k, k), axis);
}

}  // namespace

Tensor sort(const Tensor& x, Axis axis, bool descending, bool /*stable*/) {
  return sorted(x, axis, descending, Sorted::values);
}

Tensor argsort(const Tensor& x, Axis axis, bool descending, bool /*stable*/) {
  return sorted(x, axis, descending, Sorted::positions);
}

std::array<Tensor, 2> topk(const Tensor& x, int64_t k, int64_t axis, bool largest,
                           bool /*sorted*/) {
  const int along = normalize_axis(axis, x.ndim());
  const Tensor indices = dense(extreme_positions(x, k, along, largest));
  return {native::take_along_axis(x, indices, along), indices};
}

}  // namespace opweave::native
