#include "cpu/matmul/small_products.h"

#include <array>
#include <utility>

#include "cpu/matmul/stacks.h"
#include "cpu/threads.h"

namespace opweave::cpu {
namespace {

constexpr int kLongest = 4;
constexpr int64_t kMostRows = 16;  // With more, the BLAS's wider vectors make up for its call.
constexpr double kBytesPerTerm = 16;

template <class T, int depth, int columns>
void multiply(const ProductJob& job, int64_t begin, int64_t end) {
  const auto strides = [](const Tensor& x) {
    return std::pair(x.strides()[x.ndim() - 2], x.strides()[x.ndim() - 1]);
  };
  const auto at = [](const char* matrix, std::pair<int64_t, int64_t> steps, int64_t i, int64_t j) {
    return *reinterpret_cast<const T*>(matrix + i * steps.first + j * steps.second);
  };
  const auto left_steps = strides(job.left), right_steps = strides(job.right);
  const int64_t rows = job.rows();
  for_each_product(job, begin, end, [&](const char* left, const char* right, char* result) {
    T held[depth][columns];
    for (int k = 0; k < depth; ++k) {
      for (int j = 0; j < columns; ++j) held[k][j] = at(right, right_steps, k, j);
    }
    T* row = reinterpret_cast<T*>(result);
    for (int64_t i = 0; i < rows; ++i, row += columns) {
      asm("");  // Or the compiler would vectorise across the few rows, by gathers.
      T totals[columns] = {};
      for (int k = 0; k < depth; ++k) {
        const T factor = at(left, left_steps, i, k);
        for (int j = 0; j < columns; ++j) totals[j] += factor * held[k][j];
      }
      for (int j = 0; j < columns; ++j) row[j] = totals[j];
    }
  });
}

template <class T>
constexpr auto kKernels = []<int... i>(std::integer_sequence<int, i...>) {
  return std::array{multiply<T, i / kLongest + 1, i % kLongest + 1>...};
}(std::make_integer_sequence<int, kLongest * kLongest>());

}  // namespace

bool multiply_small(const ProductJob& job) {
  const DType dtype = job.result.dtype();
  if (kind_of(dtype) != Kind::floating || job.rows() > kMostRows || job.depth() > kLongest ||
      job.columns() > kLongest || !job.left.is_aligned() || !job.right.is_aligned()) {
    return false;
  }
  const auto& kernels = dtype == DType::float32 ? kKernels<float> : kKernels<double>;
  const auto kernel = kernels[(job.depth() - 1) * kLongest + job.columns() - 1];
  const double bytes = kBytesPerTerm * job.result.size() * job.depth();
  const BlockingScope blocking(is_long(bytes));
  parallel_for(job.result.size() / (job.rows() * job.columns()), threads_for(bytes),
               [&](int64_t begin, int64_t end) { kernel(job, begin, end); });
  return true;
}

}  // namespace opweave::cpu
