// Gather, scatter and compaction. They move bytes, and know nothing of dtypes.
#include "cuda/kernels/access.cuh"
#include "cuda/kernels/selection_arguments.h"

namespace opweave::cuda {

template <class Index = int64_t>
OPWEAVE_INLINE Index thread_number() {
  return static_cast<Index>(blockIdx.x) * kBlockThreads + static_cast<Index>(threadIdx.x);
}

OPWEAVE_INLINE int64_t from_start(int64_t index, int64_t length) {
  return index < 0 ? index + length : index;
}

// Each thread moves `width` words. `Index` counts the threads; offsets always have 64 bits.
template <bool gathers, class Word, int width, class Index>
__global__ void __launch_bounds__(kBlockThreads)
    selection_kernel(const __grid_constant__ SelectionArguments arguments) {
  Index unit = thread_number<Index>();
  if (unit >= static_cast<Index>(arguments.units.count)) return;

  char* listed = arguments.listed;
  char* selected = arguments.origin;
  const char* indices = arguments.indices;
#pragma unroll 1
  for (int i = 0; i < arguments.units.rank; ++i) {
    const SelectionDimension& dimension = arguments.dimensions[i];
    const Index rest = i + 1 == arguments.units.rank ? 0 : quotient(unit, dimension.length);
    const int64_t steps = unit - rest * static_cast<Index>(dimension.length.length);
    listed += steps * dimension.listed_stride;
    selected += steps * dimension.origin_stride;
    indices += steps * dimension.indices_stride;
    unit = rest;
  }

  const int64_t index = from_start(*reinterpret_cast<const int64_t*>(indices), arguments.length);
  if (index < 0 || index >= arguments.length) return;
  selected += index * arguments.stride;
  write<true>(gathers ? listed : selected, read<Word, width, true>(gathers ? selected : listed));
}

// The table's entry for the index at `position`, which takes a free one if it has none.
OPWEAVE_INLINE unsigned long long* entry_for(const RepeatArguments& arguments, int64_t position) {
  const auto index_at = [&](int64_t at) {
    return from_start(arguments.indices[at], arguments.length);
  };
  const int64_t index = index_at(position);
  const uint64_t last = (uint64_t{1} << arguments.table_bits) - 1;
  const uint64_t hash = static_cast<uint64_t>(index) * 0x9e3779b97f4a7c15;  // Fibonacci hashing.
  for (uint64_t slot = hash >> (64 - arguments.table_bits);; slot = (slot + 1) & last) {
    const unsigned long long held = atomicCAS(arguments.table + slot, 0, position + 1);
    if (held == 0 || index_at(held - 1) == index) return arguments.table + slot;
  }
}

// The order of the threads decides where an index lands in the table, but not its maximum.
__global__ void __launch_bounds__(kBlockThreads)
    note_last_kernel(const __grid_constant__ RepeatArguments arguments) {
  const int64_t position = thread_number();
  if (position < arguments.count) atomicMax(entry_for(arguments, position), position + 1);
}

// An index that a later one repeats is put out of range, and so will be passed over.
__global__ void __launch_bounds__(kBlockThreads)
    keep_last_kernel(const __grid_constant__ RepeatArguments arguments) {
  const int64_t position = thread_number();
  if (position >= arguments.count) return;
  const bool is_last = static_cast<int64_t>(*entry_for(arguments, position)) == position + 1;
  arguments.survivors[position] = is_last ? arguments.indices[position] : arguments.length;
}

__global__ void __launch_bounds__(kBlockThreads)
    pack_kernel(const __grid_constant__ PackArguments arguments) {
  const int64_t own = thread_number();
  const int64_t first = own * kMaskWordBits;
  if (first >= arguments.size) return;
  uint32_t word = 0;
  uint8_t count = 0;
  for (int bit = 0; bit < kMaskWordBits && first + bit < arguments.size; ++bit) {
    const uint32_t is_true = arguments.mask[first + bit] != 0;
    word |= is_true << bit;
    count += is_true;
  }
  arguments.words[own] = word;
  arguments.counts[own] = count;
}

// A warp takes a few words, with a thread for each bit, so that it writes neighbours.
__global__ void __launch_bounds__(kBlockThreads)
    positions_kernel(const __grid_constant__ PositionArguments arguments) {
  static_assert(kMaskWordBits == kWarpThreads);
  const int64_t first = thread_number() / kWarpThreads * kWordsOfWarp;
  const int bit = threadIdx.x % kWarpThreads;
#pragma unroll
  for (int i = 0; i < kWordsOfWarp; ++i) {
    const int64_t own = math::minimum(first + i, arguments.word_count - 1);
    const uint32_t word = __ldg(arguments.words + own);
    const int64_t place = __ldg(arguments.starts + own) + __popc(word & ((1u << bit) - 1));
    if (own == first + i && (word >> bit & 1))
      arguments.positions[place] = own * kMaskWordBits + bit;
  }
}

}  // namespace opweave::cuda
