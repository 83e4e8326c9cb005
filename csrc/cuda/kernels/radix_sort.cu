// A pass of a stable radix sort, from the lowest digit up. Blocks count the digits of their tiles,
// and once those counts are totalled, move each element to its place.
#include "cuda/kernels/lanes.cuh"
#include "cuda/kernels/sort_pass.h"

namespace opweave::cuda {

static_assert(kDigits == kBlockThreads, "each thread keeps the books of one digit");
inline constexpr int kWarps = kBlockThreads / kWarpThreads;

template <class Bits>
struct RadixTile {
  static constexpr int kItems = kRadixTile<Bits> / kBlockThreads;  // For each thread.

  OPWEAVE_INLINE explicit RadixTile(const RadixPass<Bits>& pass) : pass(pass) {
    const int64_t row = blockIdx.x / pass.tiles, tile = blockIdx.x % pass.tiles;
    row_start = row * pass.row_length;
    start = row_start + tile * kRadixTile<Bits>;
    const int64_t left = row_start + pass.row_length - start;
    length = left < kRadixTile<Bits> ? static_cast<int>(left) : kRadixTile<Bits>;
    own_count = pass.counts + (row * kDigits + threadIdx.x) * pass.tiles + tile;
  }

  // Of a thread's item in the tile. Each warp has a run, and goes through it in order.
  static OPWEAVE_INLINE int index_of(int item) {
    return (threadIdx.x / kWarpThreads * kItems + item) * kWarpThreads + threadIdx.x % kWarpThreads;
  }

  OPWEAVE_INLINE void load(Bits* items) const {
#pragma unroll
    for (int i = 0; i < kItems; ++i) items[i] = has(i) ? pass.values[start + index_of(i)] : 0;
  }

  OPWEAVE_INLINE bool has(int item) const { return index_of(item) < length; }
  OPWEAVE_INLINE int digit_of(Bits value) const {
    return pass.ordering.key(value) >> pass.shift & (kDigits - 1);
  }

  const RadixPass<Bits>& pass;
  int64_t row_start;
  int64_t start;
  int length;
  int64_t* own_count;  // That of the thread's digit.
};

template <class Bits>
__global__ void __launch_bounds__(kBlockThreads)
    count_digits_kernel(const __grid_constant__ RadixPass<Bits> pass) {
  __shared__ unsigned counts[kDigits];
  const RadixTile<Bits> tile(pass);
  Bits items[RadixTile<Bits>::kItems];
  tile.load(items);
  counts[threadIdx.x] = 0;
  __syncthreads();
#pragma unroll
  for (int i = 0; i < RadixTile<Bits>::kItems; ++i) {
    if (tile.has(i)) atomicAdd(&counts[tile.digit_of(items[i])], 1u);
  }
  __syncthreads();
  *tile.own_count = counts[threadIdx.x];
}

// How many elements of the warp had this digit before. The whole warp calls it together, and a
// thread with no element gives kDigits.
OPWEAVE_INLINE int take_rank(uint16_t (&seen)[kDigits], int digit) {
  // A vote for each bit takes far less time than the instruction that matches whole values.
  unsigned alike = 0xffffffffu;
#pragma unroll
  for (int bit = 1; bit <= kDigits; bit *= 2) {
    const unsigned have_it = __ballot_sync(0xffffffffu, digit & bit);
    alike &= digit & bit ? have_it : ~have_it;
  }
  const int in_earlier_lanes = __popc(alike & ((1u << threadIdx.x % kWarpThreads) - 1));
  const int in_earlier_items = digit < kDigits ? seen[digit] : 0;
  __syncwarp();
  if (digit < kDigits && in_earlier_lanes == 0) seen[digit] = in_earlier_items + __popc(alike);
  __syncwarp();
  return in_earlier_items + in_earlier_lanes;
}

struct CountSum {
  using Total = int;
  static OPWEAVE_INLINE int combine(int first, int second) { return first + second; }
};

// Replaces each warp's count of each digit by where those elements start in the ordered tile.
// Returns where the thread's own digit ends.
OPWEAVE_INLINE int counts_to_starts(uint16_t (&counts)[kWarps][kDigits]) {
  const int digit = threadIdx.x;
  int total = 0;
  for (int warp = 0; warp < kWarps; ++warp) total += counts[warp][digit];
  Partial<CountSum> all{};
  int place = Lanes{kDigits, 1, digit}.scan(total, all).total;
  for (int warp = 0; warp < kWarps; ++warp) {
    const int count = counts[warp][digit];
    counts[warp][digit] = place;
    place += count;
  }
  return place;
}

// The tile is first ordered in shared memory, so that neighbouring threads write neighbours.
template <class Bits>
__global__ void __launch_bounds__(kBlockThreads)
    move_by_digit_kernel(const __grid_constant__ RadixPass<Bits> pass) {
  constexpr int kItems = RadixTile<Bits>::kItems;
  __shared__ uint16_t counts[kWarps][kDigits];
  __shared__ Bits ordered[kRadixTile<Bits>];
  __shared__ uint16_t origins[kRadixTile<Bits>];
  __shared__ int64_t offsets[kDigits];  // From a place in the ordered tile to one in memory.
  const RadixTile<Bits> tile(pass);
  Bits items[kItems];
  tile.load(items);
  for (int warp = 0; warp < kWarps; ++warp) counts[warp][threadIdx.x] = 0;
  __syncthreads();

  auto& of_warp = counts[threadIdx.x / kWarpThreads];
  int ranks[kItems];
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    ranks[i] = take_rank(of_warp, tile.has(i) ? tile.digit_of(items[i]) : kDigits);
  }
  __syncthreads();
  offsets[threadIdx.x] = tile.row_start + *tile.own_count - counts_to_starts(counts);
  __syncthreads();
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    if (!tile.has(i)) continue;
    const int place = of_warp[tile.digit_of(items[i])] + ranks[i];
    ordered[place] = items[i];
    origins[place] = tile.index_of(i);
  }
  __syncthreads();

  for (int place = threadIdx.x; place < tile.length; place += kBlockThreads) {
    const int64_t from = tile.start + origins[place];
    const int64_t to = offsets[tile.digit_of(ordered[place])] + place;
    pass.moved_values[to] = ordered[place];
    if (pass.moved_positions) {
      pass.moved_positions[to] = pass.positions ? pass.positions[from] : from - tile.row_start;
    }
  }
}

}  // namespace opweave::cuda
