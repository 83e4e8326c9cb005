#include "ops/products.h"

#include "core/copy.h"
#include "cpu/backend.h"
#include "cuda/backend.h"
#include "ops/called.h"
#include "ops/views.h"

namespace opweave::native {
namespace {

Tensor as(DType dtype, Tensor x) { return x.dtype() == dtype ? std::move(x) : converted(x, dtype); }

// Halves compute in float32 and round once.
DType working_dtype(DType dtype) {
  return kind_of(dtype) == Kind::floating ? promote(dtype, DType::float32) : dtype;
}

// A vector as a matrix of one row, or of one column. Anything else stays.
Tensor as_matrices(const Tensor& x, bool is_row) {
  if (x.ndim() > 1) return x;
  const int64_t length = x.size(), stride = x.strides()[0];
  return is_row ? x.view({1, length}, {0, stride}) : x.view({length, 1}, {stride, 0});
}

Tensor sum_of_products(const Tensor& x1, const Tensor& x2, int64_t axis) {
  if (kind_of(x1.dtype()) == Kind::floating) return primitives_dots(x1, x2, axis);
  return opweave::sum(x1 * x2, axis, x1.dtype());
}

// All three have one dtype and at least two axes.
void multiply_stacks(const Tensor& left, const Tensor& right, const Tensor& result) {
  const int64_t depth = left.shape()[left.ndim() - 1], columns = right.shape()[right.ndim() - 1];
  const auto multiply = left.device().is_cuda() ? cuda::matmul : cpu::matmul;
  if (left.ndim() > 2 && right.ndim() == 2 && left.is_contiguous()) {
    // One tall product is quicker than many.
    const int64_t rows = left.size() / depth;
    multiply({reshaped(left, {rows, depth}), right, reshaped(result, {rows, columns})});
  } else {
    multiply({left, right, result});
  }
}

// An operand of tensordot, with the axes to sum over made one: the last, or else the first.
Tensor contracted(const Tensor& x, const Shape& axes, bool is_left) {
  const Shape summed = checked::axis_indices(axes, x.ndim());
  const Shape kept = checked::without(checked::range(x.ndim()), summed);
  const Shape& first = is_left ? kept : summed;
  const Tensor ordered =
      opweave::permute_dims(x, checked::joined<Shape>(first, is_left ? summed : kept));
  const int64_t* split = ordered.shape().begin() + first.size();
  return reshaped(ordered, {checked::prod({ordered.shape().begin(), split}),
                            checked::prod({split, ordered.shape().end()})});
}

}  // namespace

Tensor matmul(const Tensor& x1, const Tensor& x2, const Shape& shape) {
  const Device device = x1.device();
  check_same_device(device, x2.device());
  const DType dtype = promote(x1.dtype(), x2.dtype());
  if (x1.size() == 0 || x2.size() == 0) return opweave::zeros(shape, dtype, device);
  // cuBLAS widens halves as it reads them.
  const DType working = device.is_cuda() ? dtype : working_dtype(dtype);
  const Tensor left = as(working, as_matrices(x1, true));
  const Tensor right = as(working, as_matrices(x2, false));
  const bool is_dot = left.shape()[left.ndim() - 2] == 1 && right.shape()[right.ndim() - 1] == 1;
  if (device.is_cuda() && is_dot && kind_of(dtype) == Kind::integer) {
    // A tile would leave each of these long sums to one thread.
    return reshaped(sum_of_products(left, native::matrix_transpose(right), -1), shape);
  }

  Tensor product(shape, working, device);
  if (x1.ndim() > 1 && x2.ndim() > 1) {
    multiply_stacks(left, right, product);
  } else if (shape.empty()) {
    multiply_stacks(left, right, product.view({1, 1}, {0, 0}));
  } else {
    Shape matrices = x2.ndim() > 1 ? shape : checked::joined<Shape>(shape, 1);
    if (x1.ndim() == 1) matrices = checked::inserted(matrices, {-2}, {1});
    multiply_stacks(left, right, reshaped(product, matrices));
  }
  return as(dtype, std::move(product));
}

Tensor tensordot(const Tensor& x1, const Tensor& x2, const AxisPairs& axes, const Shape& shape) {
  const Tensor left = contracted(x1, checked::paired_axes(axes, 0), true);
  const Tensor right = contracted(x2, checked::paired_axes(axes, 1), false);
  return reshaped(opweave::matmul(left, right), shape);
}

Tensor vecdot(const Tensor& x1, const Tensor& x2, int64_t axis) {
  const DType dtype = promote(x1.dtype(), x2.dtype()), working = working_dtype(dtype);
  const Tensor left = opweave::moveaxis(x1, {axis}, {-1});
  const Tensor right = opweave::moveaxis(x2, {axis}, {-1});
  const Tensor conjugate = kind_of(x1.dtype()) == Kind::complex ? opweave::conj(left) : left;
  return as(dtype, sum_of_products(as(working, conjugate), as(working, right), -1));
}

}  // namespace opweave::native
