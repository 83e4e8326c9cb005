// Puts a scatter's listed updates in their sorted order, and notes where each bin's begin and end.
#include "cuda/kernels/bins.cuh"

namespace opweave::cuda {

__global__ void __launch_bounds__(kBlockThreads)
    fill_bins_kernel(const __grid_constant__ BinArguments arguments) {
  const int64_t place = static_cast<int64_t>(blockIdx.x) * kBlockThreads + threadIdx.x;
  if (place >= arguments.count) return;
  const auto sorted_bin = [&](int64_t at) {
    return at >= 0 && at < arguments.count ? bin_at(arguments.unsorted, arguments.order[at]) : -1;
  };
  const int64_t bin = sorted_bin(place), words = arguments.turn_words;
  if (bin == arguments.bin_count) return;
  if (bin != sorted_bin(place - 1)) arguments.sorted.starts[2 * bin] = place;
  if (bin != sorted_bin(place + 1)) arguments.sorted.starts[2 * bin + 1] = place + 1;
  const int64_t* turn = arguments.unsorted.turns + arguments.order[place] * words;
  for (int64_t i = 0; i < words; ++i) arguments.sorted.turns[place * words + i] = turn[i];
}

}  // namespace opweave::cuda
