// Matrix products: by the BLAS where there is one, and otherwise as dot products.
#include <algorithm>

#include "core/copy.h"
#include "core/product_job.h"
#include "cpu/threads.h"
#include "math/arithmetic.h"
#include "ops/views.h"

namespace opweave::cpu {
namespace {

Blas blas = nullptr;

constexpr int64_t kPanelBytes = 128 << 10;  // Of columns, which stay in cache while rows go by.
constexpr int64_t kLongestFloatSum = 128;
constexpr int64_t kMostUnthreadedTerms = 1 << 18;  // In one of OpenBLAS's matrix products.

bool has_dense_rows(const Tensor& x) {
  const int last = x.ndim() - 1;
  return x.is_aligned() && (x.shape()[last] == 1 || x.strides()[last] == itemsize(x.dtype()));
}

bool is_row_major(const Tensor& x) {
  const int last = x.ndim() - 1;
  const int64_t size = itemsize(x.dtype()), row_stride = x.strides()[last - 1];
  return has_dense_rows(x) && (x.shape()[last - 1] == 1 ||
                               (row_stride >= x.shape()[last] * size && row_stride % size == 0));
}

// A contiguous copy, except that a matrix which the stack repeats is copied once.
Tensor packed(const Tensor& x) {
  Shape shape = x.shape();
  for (int axis = 0; axis < x.ndim() - 2; ++axis) {
    if (x.strides()[axis] == 0) shape[axis] = 1;
  }
  const Tensor copy = contiguous_copy(x.view(shape, x.strides()));
  Strides strides = copy.strides();
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (shape[axis] != x.shape()[axis]) strides[axis] = 0;
  }
  return copy.view(x.shape(), std::move(strides));
}

template <class T>
T dot(const T* x, const T* y, int64_t length) {
  if constexpr (!Integer<T>) {
    if (length > kLongestFloatSum) {
      const int64_t half = length / 2;
      return math::add(dot(x, y, half), dot(x + half, y + half, length - half));
    }
  }
  T total{};
  for (int64_t i = 0; i < length; ++i) total = math::add(total, math::multiply(x[i], y[i]));
  return total;
}

// Where a stack's `index`th matrix starts in `x`.
const char* matrix_of(const Tensor& x, const Tensor& stack, int64_t index) {
  const char* data = x.data();
  for (int axis = stack.ndim() - 3; index != 0; index /= stack.shape()[axis--]) {
    data += index % stack.shape()[axis] * x.broadcast_stride(axis, stack.ndim());
  }
  return data;
}

// Computes the elements [begin, end) of the result. Here `right` is transposed.
template <class T>
void multiply_rows(const ProductJob& job, int64_t begin, int64_t end) {
  const int64_t rows = job.rows(), columns = job.columns(), depth = job.depth();
  const int64_t row_stride = job.left.strides()[job.left.ndim() - 2];
  const int64_t column_stride = job.right.strides()[job.right.ndim() - 2];
  const int64_t panel = std::max<int64_t>(1, kPanelBytes / (depth * sizeof(T)));
  const int64_t area = rows * columns;
  for (int64_t matrix = begin / area; matrix * area < end; ++matrix) {
    const char* left = matrix_of(job.left, job.result, matrix);
    const char* right = matrix_of(job.right, job.result, matrix);
    T* result = reinterpret_cast<T*>(job.result.data()) + matrix * area;
    const int64_t from = begin - matrix * area, to = std::min(end - matrix * area, area);
    for (int64_t first = 0; first < columns; first += panel) {
      for (int64_t row = from > 0 ? from / columns : 0; row * columns < to; ++row) {
        const T* x = reinterpret_cast<const T*>(left + row * row_stride);
        const int64_t stop = std::min({first + panel, columns, to - row * columns});
        for (int64_t column = std::max(first, from - row * columns); column < stop; ++column) {
          const T* y = reinterpret_cast<const T*>(right + column * column_stride);
          result[row * columns + column] = dot(x, y, depth);
        }
      }
    }
  }
}

using RowMultiplier = void (*)(const ProductJob&, int64_t, int64_t);

RowMultiplier multiplier_for(DType dtype) {
  return with_element_type(dtype, []<class T>(T) -> RowMultiplier {
    if constexpr (Integer<T>) {
      return multiply_rows<std::make_unsigned_t<T>>;  // Products wrap, so the sign is no matter.
    } else if constexpr (Float<T> || ComplexFloat<T>) {
      return multiply_rows<T>;
    } else {
      return nullptr;
    }
  });
}

Tensor for_blas(const Tensor& x) {
  return is_row_major(x) || is_row_major(native::matrix_transpose(x)) ? x : packed(x);
}

Tensor for_dots(const Tensor& x) { return has_dense_rows(x) ? x : packed(x); }

}  // namespace

void set_blas(Blas replacement) { blas = replacement; }

void matmul(const ProductJob& job) {
  const DType dtype = job.result.dtype();
  if (blas && kind_of(dtype) != Kind::integer) {
    blas({for_blas(job.left), for_blas(job.right), job.result});
    if (job.rows() * job.columns() > kMostUnthreadedTerms / job.depth()) note_blas_threads();
    return;
  }
  const Tensor left = for_dots(job.left), right = for_dots(native::matrix_transpose(job.right));
  const double bytes = static_cast<double>(job.result.size()) * job.depth() * itemsize(dtype);
  const BlockingScope blocking(is_long(bytes));
  parallel_for(job.result.size(), threads_for(bytes), [&](int64_t begin, int64_t end) {
    multiplier_for(dtype)({left, right, job.result}, begin, end);
  });
}

}  // namespace opweave::cpu
