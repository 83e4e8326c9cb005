// Each thread searches its sorted row for the terms of one position. Atomics would add them in no
// fixed order.
#include "cuda/kernels/access.cuh"
#include "cuda/kernels/scatter_sum_arguments.h"

namespace opweave::cuda {

template <class T>
__global__ void __launch_bounds__(kBlockThreads)
    scatter_sum_kernel(const __grid_constant__ ScatterSumArguments arguments) {
  const int64_t element = static_cast<int64_t>(blockIdx.x) * kBlockThreads + threadIdx.x;
  if (element >= arguments.size) return;
  const int64_t length = arguments.row_length, own = element % length, row_start = element - own;
  const T* terms = static_cast<const T*>(arguments.terms) + row_start;
  const int64_t* positions = arguments.positions + row_start;
  const int64_t* order = arguments.order + row_start;

  int64_t first = 0;
  for (int64_t end = length; first < end;) {
    const int64_t middle = first + (end - first) / 2;
    if (positions[order[middle]] < own) {
      first = middle + 1;
    } else {
      end = middle;
    }
  }
  double total = 0;
  for (int64_t i = first; i < length && positions[order[i]] == own; ++i) total += terms[order[i]];
  static_cast<T*>(arguments.sums)[element] = static_cast<T>(total);
}

}  // namespace opweave::cuda
