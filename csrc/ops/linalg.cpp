#include "ops/linalg.h"

#include "core/copy.h"
#include "cpu/linalg/factorisations.h"
#include "ops/called.h"
#include "ops/products.h"
#include "ops/views.h"

namespace opweave::native {
namespace {

// The shape of an operand, and new tensors with its stack.
struct Matrices {
  explicit Matrices(const Tensor& x) : dtype(x.dtype()), device(x.device()) {
    if (x.ndim() < 2) fail(Error::Kind::value, "expected matrices, but the shape is ", x.shape());
    stack = {x.shape().begin(), x.shape().end() - 2};
    rows = x.shape()[x.ndim() - 2];
    columns = x.shape()[x.ndim() - 1];
  }

  int64_t shorter() const { return std::min(rows, columns); }

  Shape shape(const Shape& last) const {
    Shape result = stack;
    for (const int64_t length : last) result.push_back(length);
    return result;
  }

  Tensor result(const Shape& last) const { return Tensor(shape(last), dtype); }

  Tensor real_result(const Shape& last) const {
    return Tensor(shape(last), alignment(dtype) == sizeof(float) ? DType::float32 : DType::float64);
  }

  // The first rows and columns of the identity.
  Tensor identity(int64_t height, int64_t width) const {
    const Tensor matrix = opweave::zeros({height, width}, dtype, device);
    if (matrix.size() > 0) {
      const Tensor diagonal =
          matrix.view({std::min(height, width)}, {matrix.strides()[0] + itemsize(dtype)});
      copy_into(diagonal, opweave::ones({}, dtype, device));
    }
    return matrix;
  }

  void set_to_identity(const Tensor& result) const {
    if (result.size() == 0) return;
    copy_into(result, identity(result.shape()[stack.size()], result.shape()[stack.size() + 1]));
  }

  DType dtype;
  Device device;
  Shape stack;
  int64_t rows, columns;
};

Matrices squares(const Tensor& x) {
  const Matrices matrices(x);
  if (matrices.rows != matrices.columns) {
    fail(Error::Kind::value, "expected square matrices, but the shape is ", x.shape());
  }
  return matrices;
}

const Tensor& on_cpu(const Tensor& x) {
  if (x.device().is_cuda()) {
    fail(Error::Kind::value, "it needs a factorisation, which runs only on the CPU; ",
         "move the tensor with to_device(\"cpu\")");
  }
  return x;
}

}  // namespace

Tensor solve(const Tensor& x1, const Tensor& x2) {
  Matrices left = squares(on_cpu(x1));
  if (on_cpu(x2).ndim() == 0 || x2.shape()[std::max(x2.ndim() - 2, 0)] != left.rows) {
    fail(Error::Kind::value, "cannot solve with shapes ", x1.shape(), " and ", x2.shape());
  }
  const Tensor columns = x2.ndim() == 1 ? native::expand_dims(x2, {1}) : x2;
  const Matrices right(columns);
  left.stack = broadcast_shapes(left.stack, right.stack);
  left.dtype = promote(left.dtype, right.dtype);
  const Tensor result = left.result({left.rows, right.columns});
  if (result.size() > 0) {
    cpu::solve(conformed(x1, left.dtype, left.device, false),
               conformed(columns, left.dtype, left.device, false), result);
  }
  return x2.ndim() == 1 ? native::reshape(result, left.shape({left.rows}), std::nullopt) : result;
}

Tensor inv(const Tensor& x) {
  const Matrices matrices = squares(on_cpu(x));
  const Tensor result(x.shape(), x.dtype());
  if (x.size() > 0) cpu::solve(x, matrices.identity(matrices.rows, matrices.rows), result);
  return result;
}

Tensor matrix_power(const Tensor& x, int64_t n) {
  const Matrices matrices = squares(x);
  if (n == 0) {
    const Tensor result(x.shape(), x.dtype(), x.device());
    matrices.set_to_identity(result);
    return result;
  }
  if (n == 1) return contiguous_copy(x);
  Tensor square = n < 0 ? inv(x) : x;
  std::optional<Tensor> product;
  for (uint64_t bits = n < 0 ? -static_cast<uint64_t>(n) : n;; bits /= 2) {
    if (bits % 2) product = product ? native::matmul(*product, square) : square;
    if (bits == 1) return *product;
    square = native::matmul(square, square);
  }
}

Tensor det(const Tensor& x) {
  const Matrices matrices = squares(on_cpu(x));
  if (x.size() == 0) return opweave::ones(matrices.stack, x.dtype());
  const Tensor result = matrices.result({});
  cpu::det(x, result);
  return result;
}

std::array<Tensor, 2> slogdet(const Tensor& x) {
  const Matrices matrices = squares(on_cpu(x));
  const Tensor sign = matrices.result({}), logarithm = matrices.real_result({});
  if (x.size() == 0) return {det(x), opweave::zeros(matrices.stack, logarithm.dtype())};
  cpu::slogdet(x, sign, logarithm);
  return {sign, logarithm};
}

Tensor cholesky(const Tensor& x, bool upper) {
  const Matrices matrices = squares(on_cpu(x));
  const Tensor result = matrices.result({matrices.rows, matrices.rows});
  if (x.size() > 0) cpu::cholesky(x, upper, result);
  return result;
}

std::array<Tensor, 2> qr(const Tensor& x, std::string_view mode) {
  const Matrices matrices(on_cpu(x));
  const int64_t width = mode == "complete" ? matrices.rows : matrices.shorter();
  const Tensor q = matrices.result({matrices.rows, width});
  const Tensor r = matrices.result({width, matrices.columns});
  if (x.size() > 0) {
    cpu::qr(x, q, r);
  } else {
    matrices.set_to_identity(q);
  }
  return {q, r};
}

std::array<Tensor, 3> svd(const Tensor& x, bool full_matrices) {
  const Matrices matrices(on_cpu(x));
  const int64_t m = matrices.rows, n = matrices.columns, k = matrices.shorter();
  const Tensor u = matrices.result({m, full_matrices ? m : k}), values = matrices.real_result({k});
  const Tensor vh = matrices.result({full_matrices ? n : k, n});
  if (x.size() > 0) {
    cpu::svd(x, &u, values, &vh);
  } else {
    matrices.set_to_identity(u);
    matrices.set_to_identity(vh);
  }
  return {u, values, vh};
}

Tensor svdvals(const Tensor& x) {
  const Matrices matrices(on_cpu(x));
  const Tensor values = matrices.real_result({matrices.shorter()});
  if (x.size() > 0) cpu::svd(x, nullptr, values, nullptr);
  return values;
}

std::array<Tensor, 2> eigh(const Tensor& x) {
  const Matrices matrices = squares(on_cpu(x));
  const Tensor values = matrices.real_result({matrices.rows}), vectors(x.shape(), x.dtype());
  if (x.size() > 0) cpu::eigh(x, values, &vectors);
  return {values, vectors};
}

Tensor eigvalsh(const Tensor& x) {
  const Matrices matrices = squares(on_cpu(x));
  const Tensor values = matrices.real_result({matrices.rows});
  if (x.size() > 0) cpu::eigh(x, values, nullptr);
  return values;
}

std::array<Tensor, 2> eig(const Tensor& x) {
  const Matrices matrices = squares(on_cpu(x));
  const DType dtype = promote(x.dtype(), DType::complex64);
  const Tensor values(matrices.shape({matrices.rows}), dtype), vectors(x.shape(), dtype);
  if (x.size() > 0) cpu::eig(x, values, vectors);
  return {values, vectors};
}

}  // namespace opweave::native
