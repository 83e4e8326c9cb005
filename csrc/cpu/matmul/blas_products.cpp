#include "cpu/matmul/blas_products.h"

#include <cmath>
#include <vector>

#include "cpu/matmul/cblas.h"
#include "cpu/matmul/stacks.h"
#include "cpu/threads.h"
#include "math/arithmetic.h"

namespace opweave::cpu {
namespace {

constexpr double kTermsPerElement = 16;  // That take as long as reading an element does.
constexpr double kBytesPerCall = 2 << 10;
constexpr int64_t kGrain = 16;            // Blocks are whole tiles of the BLAS's kernels.
constexpr int64_t kLeastDepthRatio = 64;  // Of depth to rows and columns, for sharing the depth.
constexpr int64_t kMostSubtotals = 1 << 14;

// The stride between dense lines along `axis`, in elements, or 0 if they are not dense or overlap.
int64_t line_stride(const Tensor& x, int axis, int other_axis) {
  const int64_t size = itemsize(x.dtype()), length = x.shape()[axis];
  const int64_t stride = x.strides()[other_axis];
  if (length > 1 && x.strides()[axis] != size) return 0;
  if (x.shape()[other_axis] == 1) return length;
  return stride >= length * size && stride % size == 0 ? stride / size : 0;
}

template <class T>
Matrix<T> layout_of(const Tensor& x) {
  const int last = x.ndim() - 1;
  const int64_t by_rows = line_stride(x, last, last - 1);
  return {nullptr, x.shape()[last - 1], x.shape()[last],
          by_rows ? by_rows : line_stride(x, last - 1, last), by_rows != 0};
}

// Where a share of `length` ends.
int64_t boundary(int64_t length, double share) {
  return share >= 1 ? length
                    : std::min<int64_t>(length, std::llround(length * share / kGrain) * kGrain);
}

// One pair of matrices, whose product is cut into a part for each thread.
template <class T>
struct Product {
  const Cblas<T>& blas;
  Matrix<T> a, b;
  T* result;

  void run(int threads) const {
    const bool is_square =
        a.data == b.data && a.rows == b.columns && a.down() == b.along() && a.along() == b.down();
    if (threads > 1 && a.rows * b.columns <= kMostSubtotals &&
        a.columns >= kLeastDepthRatio * std::max({a.rows, b.columns, int64_t{threads}})) {
      share_depth(threads);
    } else if (is_square && a.rows > 1) {
      share_triangle(threads);
    } else if (threads > 1) {
      share_blocks(threads);
    } else {
      blas.multiply(a, b, result, b.columns);
    }
  }

  // Each thread packs its own rows and columns, so the blocks are as near to squares as can be.
  void share_blocks(int threads) const {
    const auto edges = [&](int down) { return a.rows / down + b.columns / (threads / down); };
    int down = threads;
    for (int other = 1; other < threads; ++other) {
      if (threads % other == 0 && edges(other) < edges(down)) down = other;
    }
    const int across = threads / down;
    each_part(threads, [&](int part) {
      const double i = part / across, j = part % across;
      const int64_t top = boundary(a.rows, i / down), left = boundary(b.columns, j / across);
      blas.multiply(a.row_range(top, boundary(a.rows, (i + 1) / down)),
                    b.column_range(left, boundary(b.columns, (j + 1) / across)),
                    result + top * b.columns + left, b.columns);
    });
  }

  void share_depth(int threads) const {
    const int64_t area = a.rows * b.columns;
    std::vector<T> subtotals(threads * area);
    each_part(threads, [&](int part) {
      const int64_t begin = boundary(a.columns, 1.0 * part / threads);
      const int64_t end = boundary(a.columns, (part + 1.0) / threads);
      Product{blas, a.column_range(begin, end), b.row_range(begin, end), &subtotals[part * area]}
          .run(1);
    });
    std::copy_n(subtotals.begin(), area, result);
    for (int part = 1; part < threads; ++part) {
      for (int64_t i = 0; i < area; ++i)
        result[i] = math::add(result[i], subtotals[part * area + i]);
    }
  }

  // A matrix times its own transpose is half the work, and comes out exactly symmetric.
  void share_triangle(int threads) const {
    const int64_t n = a.rows;
    each_part(threads, [&](int part) {
      const int64_t top = boundary(n, std::sqrt(1.0 * part / threads));
      const int64_t bottom = boundary(n, std::sqrt((part + 1.0) / threads));
      if (top == bottom) return;
      const Matrix<T> band = a.row_range(top, bottom);
      blas.multiply(band, b.column_range(0, top), result + top * n, n);
      blas.lower_square(band, result + top * n + top, n);
      for (int64_t first = top; first < bottom; first += kGrain) {
        const int64_t last = std::min(first + kGrain, bottom);
        for (int64_t j = 0; j < last; ++j) {
          for (int64_t i = std::max(first, j + 1); i < last; ++i)
            result[j * n + i] = result[i * n + j];
        }
      }
    });
  }

  template <class Function>
  static void each_part(int threads, const Function& function) {
    parallel_for(threads, threads, [&](int64_t begin, int64_t end) {
      for (int64_t part = begin; part < end; ++part) function(part);
    });
  }
};

template <class T>
void multiply_stacks(const OpenBlas& library, const ProductJob& job) {
  const Cblas<T> blas(library.routines(job.result.dtype()));
  const Matrix<T> a = layout_of<T>(job.left), b = layout_of<T>(job.right);
  const int64_t count = job.result.size() / (a.rows * b.columns);
  const double m = a.rows, k = a.columns, n = b.columns;
  const double terms = m * k * n * (Float<T> ? 1 : 2);
  const double bytes =
      kBytesPerCall + sizeof(T) * (terms / kTermsPerElement + m * k + k * n + m * n);

  const BlockingScope blocking(is_long(count * bytes));
  const OpenBlas::Use use(library, threads_for(count * bytes));
  const auto run = [&](int64_t begin, int64_t end, int threads) {
    for_each_product(job, begin, end, [&](const char* left, const char* right, char* result) {
      Product<T> product{blas, a, b, reinterpret_cast<T*>(result)};
      product.a.data = reinterpret_cast<const T*>(left);
      product.b.data = reinterpret_cast<const T*>(right);
      product.run(threads);
    });
  };
  // Threads take whole matrices, and share those that are left over if they are large.
  const int threads = use.callers();
  const int threads_for_one = std::min(threads_for(bytes), threads);
  const int64_t whole = threads_for_one > count % threads ? count - count % threads : count;
  if (whole > 0) {
    parallel_for(whole, threads, [&](int64_t begin, int64_t end) { run(begin, end, 1); });
  }
  run(whole, count, threads_for_one);
}

}  // namespace

bool suits_blas(const Tensor& x) {
  const int last = x.ndim() - 1;
  return x.is_aligned() && (line_stride(x, last, last - 1) || line_stride(x, last - 1, last));
}

void multiply_by_blas(const OpenBlas& library, const ProductJob& job) {
  with_element_type(job.result.dtype(), [&]<class T>(T) {
    if constexpr (Float<T> || ComplexFloat<T>) multiply_stacks<T>(library, job);
  });
}

}  // namespace opweave::cpu
