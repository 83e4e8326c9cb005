#include "ops/scatter_sum.h"

#include "core/copy.h"
#include "cpu/selection/scatter_sum.h"
#include "cuda/scatter_sum.h"
#include "ops/called.h"
#include "ops/sort.h"

namespace opweave {

Tensor scatter_sum(const Tensor& terms, const Tensor& positions, const Shape& axes) {
  if (kind_of(terms.dtype()) == Kind::complex) {
    return primitives_complex(scatter_sum(opweave::real(terms), positions, axes),
                              scatter_sum(opweave::imag(terms), positions, axes));
  }
  const bool is_wide_float = terms.dtype() == DType::float32 || terms.dtype() == DType::float64;
  if (!is_wide_float || positions.dtype() != DType::int64 || positions.shape() != terms.shape())
    fail(Error::Kind::type, "a scatter sum takes floats, and int64 positions of the same shape");
  check_same_device(terms.device(), positions.device());
  if (terms.size() == 0) return terms;

  Shape own, last;
  int64_t length = 1;
  for (const int64_t axis : axes) {
    own.push_back(normalize_axis(axis, terms.ndim()));
    last.push_back(terms.ndim() - axes.size() + last.size());
  }
  std::sort(own.begin(), own.end());
  const Tensor moved = moveaxis(terms, own, last);
  for (const int64_t axis : own) length *= terms.shape()[axis];

  const Tensor sums({terms.size() / length, length}, terms.dtype(), terms.device());
  const auto as_matrix = [&](const Tensor& rows) { return reshape(dense(rows), sums.shape()); };
  const Tensor places = as_matrix(moveaxis(positions, own, last));
  if (sums.device().is_cuda()) {
    cuda::scatter_sum(sums, as_matrix(moved), places, native::argsort(places, 1, false, true));
  } else {
    cpu::scatter_sum(sums, as_matrix(moved), places);
  }
  return moveaxis(reshape(sums, moved.shape()), last, own);
}

}  // namespace opweave
