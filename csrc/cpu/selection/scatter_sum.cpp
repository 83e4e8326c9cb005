#include "cpu/selection/scatter_sum.h"

#include <algorithm>

#include "cpu/threads.h"

namespace opweave::cpu {
namespace {

template <class T>
void add_up_rows(const Tensor& sums, const Tensor& terms, const Tensor& positions) {
  const int64_t rows = sums.shape()[0], length = sums.shape()[1];
  const double bytes = (2.0 * sizeof(T) + sizeof(int64_t)) * sums.size();
  const int64_t threads = std::min<int64_t>(threads_for(bytes), rows);
  // Allocated here, since a thread could not report that there is no memory.
  const Tensor all_totals({threads, length}, DType::float64, sums.device());
  const BlockingScope blocking(is_long(bytes));
  parallel_for(threads, threads, [&](int64_t begin, int64_t end) {
    double* totals = reinterpret_cast<double*>(all_totals.data()) + begin * length;
    for (int64_t row = rows * begin / threads; row < rows * end / threads; ++row) {
      const auto* term = reinterpret_cast<const T*>(terms.data()) + row * length;
      const auto* position = reinterpret_cast<const int64_t*>(positions.data()) + row * length;
      std::fill_n(totals, length, 0.0);
      for (int64_t i = 0; i < length; ++i) {
        if (position[i] >= 0 && position[i] < length) totals[position[i]] += term[i];
      }
      std::copy_n(totals, length, reinterpret_cast<T*>(sums.data()) + row * length);
    }
  });
}

}  // namespace

void scatter_sum(const Tensor& sums, const Tensor& terms, const Tensor& positions) {
  const auto add_up = sums.dtype() == DType::float32 ? add_up_rows<float> : add_up_rows<double>;
  add_up(sums, terms, positions);
}

}  // namespace opweave::cpu
