#include "ops/linalg.h"

#include "core/copy.h"
#include "cpu/linalg/factorisations.h"
#include "ops/called.h"
#include "ops/products.h"
#include "ops/views.h"

namespace opweave::native {
namespace {

// The first rows and columns of the identity.
Tensor identity(int64_t height, int64_t width, DType dtype, Device device) {
  const Tensor matrix = opweave::zeros({height, width}, dtype, device);
  if (matrix.size() > 0) {
    const Tensor diagonal =
        matrix.view({std::min(height, width)}, {matrix.strides()[0] + itemsize(dtype)});
    copy_into(diagonal, opweave::ones({}, dtype, device));
  }
  return matrix;
}

void set_to_identity(const Tensor& result) {
  if (result.size() == 0) return;
  const int64_t* sides = result.shape().end() - 2;
  copy_into(result, identity(sides[0], sides[1], result.dtype(), result.device()));
}

DType real_dtype(const Tensor& x) {
  return alignment(x.dtype()) == sizeof(float) ? DType::float32 : DType::float64;
}

void check_on_cpu(const Tensor& x) {
  if (x.device().is_cuda()) {
    fail(Error::Kind::value, "it needs a factorisation, which runs only on the CPU; ",
         "move the tensor with to_device(\"cpu\")");
  }
}

Tensor as_column(const Tensor& x) { return reshaped(x, checked::joined<Shape>(x.shape(), 1)); }

}  // namespace

Tensor solve(const Tensor& x1, const Tensor& x2, const Shape& shape) {
  check_on_cpu(x1);
  check_on_cpu(x2);
  const Tensor result(shape, promote(x1.dtype(), x2.dtype()));
  if (result.size() == 0) return result;
  const auto promoted = [&](const Tensor& x) {
    return conformed(x, result.dtype(), result.device(), false);
  };
  if (x2.ndim() == 1) {
    cpu::solve(promoted(x1), promoted(as_column(x2)), as_column(result));
  } else {
    cpu::solve(promoted(x1), promoted(x2), result);
  }
  return result;
}

Tensor inv(const Tensor& x) {
  check_on_cpu(x);
  const Tensor result(x.shape(), x.dtype());
  const int64_t side = x.shape()[x.ndim() - 1];
  if (x.size() > 0) cpu::solve(x, identity(side, side, x.dtype(), x.device()), result);
  return result;
}

Tensor matrix_power(const Tensor& x, int64_t n) {
  if (n == 0) {
    const Tensor result(x.shape(), x.dtype(), x.device());
    set_to_identity(result);
    return result;
  }
  if (n == 1) return contiguous_copy(x);
  Tensor square = n < 0 ? inv(x) : x;
  std::optional<Tensor> product;
  for (uint64_t bits = n < 0 ? -static_cast<uint64_t>(n) : n;; bits /= 2) {
    if (bits % 2) product = product ? native::matmul(*product, square, x.shape()) : square;
    if (bits == 1) return *product;
    square = native::matmul(square, square, x.shape());
  }
}

Tensor det(const Tensor& x, const Shape& shape) {
  check_on_cpu(x);
  if (x.size() == 0) return opweave::ones(shape, x.dtype());
  const Tensor result(shape, x.dtype());
  cpu::det(x, result);
  return result;
}

std::array<Tensor, 2> slogdet(const Tensor& x, const std::array<Shape, 2>& shapes) {
  check_on_cpu(x);
  if (x.size() == 0) return {det(x, shapes[0]), opweave::zeros(shapes[1], real_dtype(x))};
  const Tensor sign(shapes[0], x.dtype()), logarithm(shapes[1], real_dtype(x));
  cpu::slogdet(x, sign, logarithm);
  return {sign, logarithm};
}

Tensor cholesky(const Tensor& x, bool upper) {
  check_on_cpu(x);
  const Tensor result(x.shape(), x.dtype());
  if (x.size() > 0) cpu::cholesky(x, upper, result);
  return result;
}

std::array<Tensor, 2> qr(const Tensor& x, std::string_view /*mode*/,
                         const std::array<Shape, 2>& shapes) {
  check_on_cpu(x);
  const Tensor q(shapes[0], x.dtype()), r(shapes[1], x.dtype());
  if (x.size() > 0) {
    cpu::qr(x, q, r);
  } else {
    set_to_identity(q);
  }
  return {q, r};
}

std::array<Tensor, 3> svd(const Tensor& x, bool /*full_matrices*/,
                          const std::array<Shape, 3>& shapes) {
  check_on_cpu(x);
  const Tensor u(shapes[0], x.dtype()), values(shapes[1], real_dtype(x)), vh(shapes[2], x.dtype());
  if (x.size() > 0) {
    cpu::svd(x, &u, values, &vh);
  } else {
    set_to_identity(u);
    set_to_identity(vh);
  }
  return {u, values, vh};
}

Tensor svdvals(const Tensor& x, const Shape& shape) {
  check_on_cpu(x);
  const Tensor values(shape, real_dtype(x));
  if (x.size() > 0) cpu::svd(x, nullptr, values, nullptr);
  return values;
}

std::array<Tensor, 2> eigh(const Tensor& x, const std::array<Shape, 2>& shapes) {
  check_on_cpu(x);
  const Tensor values(shapes[0], real_dtype(x)), vectors(shapes[1], x.dtype());
  if (x.size() > 0) cpu::eigh(x, values, &vectors);
  return {values, vectors};
}

Tensor eigvalsh(const Tensor& x, const Shape& shape) {
  check_on_cpu(x);
  const Tensor values(shape, real_dtype(x));
  if (x.size() > 0) cpu::eigh(x, values, nullptr);
  return values;
}

std::array<Tensor, 2> eig(const Tensor& x, const std::array<Shape, 2>& shapes) {
  check_on_cpu(x);
  const DType dtype = promote(x.dtype(), DType::complex64);
  const Tensor values(shapes[0], dtype), vectors(shapes[1], dtype);
  if (x.size() > 0) cpu::eig(x, values, vectors);
  return {values, vectors};
}

}  // namespace opweave::native
