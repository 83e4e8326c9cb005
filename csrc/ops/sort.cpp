#include "ops/sort.h"

#include "core/copy.h"
#include "cpu/backend.h"
#include "cuda/backend.h"
#include "ops/views.h"

namespace opweave::native {
namespace {

Tensor sorted(const Tensor& x, Axis axis, bool descending, Sorted gives) {
  if (!axis) return sorted(flattened(x), 0, descending, gives);
  const int along = normalize_axis(*axis, x.ndim());
  const DType dtype = gives == Sorted::values ? x.dtype() : DType::int64;
  if (x.size() == 0) return Tensor(x.shape(), dtype, x.device());

  // Any byte but zero is true, and a conversion makes them all one.
  const Tensor numbers = x.dtype() == DType::bool_ ? converted(x, DType::uint8) : x;
  const Tensor rows = dense(moveaxis(numbers, {along}, {-1}));
  const Tensor result(rows.shape(), dtype, x.device());
  (x.device().is_cuda() ? cuda::sort : cpu::sort)({rows, result, gives, descending});
  return dense(moveaxis(result, {-1}, {along}));
}

}  // namespace

Tensor sort(const Tensor& x, Axis axis, bool descending, bool /*stable*/) {
  return sorted(x, axis, descending, Sorted::values);
}

Tensor argsort(const Tensor& x, Axis axis, bool descending, bool /*stable*/) {
  return sorted(x, axis, descending, Sorted::positions);
}

}  // namespace opweave::native
