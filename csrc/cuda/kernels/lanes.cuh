// The threads of a block that share a row, and how they combine their totals. There are no
// atomics, so the order of additions is fixed.
#pragma once

#include "cuda/kernels/arguments.h"

namespace opweave::cuda {

// Types of one size share it, which bounds what a kernel declares at kMostDeclaredBytes.
template <int bytes>
OPWEAVE_INLINE char* shared_room() {
  __shared__ __align__(16) char room[bytes];
  return room;
}

template <class T, class Shuffle>
OPWEAVE_INLINE T by_words(T value, const Shuffle& shuffle) {
  uint32_t words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, &value, sizeof(T));
#pragma unroll
  for (uint32_t& word : words) word = shuffle(word);
  memcpy(&value, words, sizeof(T));
  return value;
}

// The last thread of a warp gets its own.
template <class T>
OPWEAVE_INLINE T from_next_thread(T value) {
  return by_words(value, [](uint32_t word) { return __shfl_down_sync(0xffffffffu, word, 1); });
}

// These give the value of the thread whose index differs in the bit `distance`.

template <class T>
OPWEAVE_INLINE T exchange_in_warp(T value, int distance, uint32_t mask = 0xffffffffu) {
  return by_words(value, [&](uint32_t word) { return __shfl_xor_sync(mask, word, distance); });
}

template <class T>
OPWEAVE_INLINE T exchange(T value, int distance) {
  if (distance < kWarpThreads) return exchange_in_warp(value, distance);
  T* values = reinterpret_cast<T*>(shared_room<kBlockThreads * sizeof(T)>());
  values[threadIdx.x] = value;
  __syncthreads();
  value = values[threadIdx.x ^ distance];
  __syncthreads();
  return value;
}

// A total that may have no terms yet. An identity in its place would change a -0 or a complex
// infinity.
template <class Reduction>
struct Partial {
  using Total = typename Reduction::Total;
  Total total;
  bool has_terms;

  OPWEAVE_INLINE Total with(Total term) const {
    return has_terms ? Reduction::combine(total, term) : term;
  }
  OPWEAVE_INLINE void add(Total term) { *this = {with(term), true}; }
};

// Every thread of the block must call `fold` and `scan` together.
struct Lanes {
  int count;
  int spacing;  // Between the thread indices of neighbouring lanes.
  int own;
  uint32_t mask = 0xffffffffu;  // Fewer, if the warp's other threads do not call `fold_neighbours`.

  // Gives every lane the totals of all, with the same bits in each.
  template <class Reduction, int rows>
  OPWEAVE_INLINE void fold(typename Reduction::Total* totals) const {
#pragma unroll 1
    for (int bit = 1; bit < count; bit *= 2) {
#pragma unroll
      for (int row = 0; row < rows; ++row) {
        const auto mine = totals[row], other = exchange(mine, bit * spacing);
        totals[row] = Reduction::combine(own & bit ? other : mine, own & bit ? mine : other);
      }
    }
  }

  // The same for lanes that are neighbours, in a block of any size.
  template <class Reduction, class Total>
  OPWEAVE_INLINE Total fold_neighbours(Total total) const {
    total = fold_in_warp<Reduction>(total, count);
    if (count <= kWarpThreads) return total;
    Total* of_warps = reinterpret_cast<Total*>(shared_room<kBlockThreads * sizeof(Total)>());
    const int warps = count / kWarpThreads, warp = threadIdx.x / kWarpThreads;
    if (threadIdx.x % kWarpThreads == 0) of_warps[warp] = total;
    __syncthreads();
    total = of_warps[(warp & -warps) + (own & (warps - 1))];
    __syncthreads();
    return fold_in_warp<Reduction>(total, warps);
  }

  // Among each `group` of neighbours, or the whole warp if that is less.
  template <class Reduction, class Total>
  OPWEAVE_INLINE Total fold_in_warp(Total total, int group) const {
#pragma unroll
    for (int bit = 1; bit < kWarpThreads; bit *= 2) {
      if (bit >= group) break;
      const Total other = exchange_in_warp(total, bit, mask);
      // Real numbers commute to the bit, which saves putting the two in order.
      const bool is_second = !Float<Total> && (own & bit);
      total = Reduction::combine(is_second ? other : total, is_second ? total : other);
    }
    return total;
  }

  // Returns `carry` with the earlier lanes' totals, and then adds every lane's to `carry`.
  template <class Reduction>
  OPWEAVE_INLINE Partial<Reduction> scan(typename Reduction::Total total,
                                         Partial<Reduction>& carry) const {
    Partial<Reduction> before{};
#pragma unroll 1
    for (int bit = 1; bit < count; bit *= 2) {
      const auto other = exchange(total, bit * spacing);
      if (own & bit) before.add(other);
      total = Reduction::combine(own & bit ? other : total, own & bit ? total : other);
    }
    if (carry.has_terms) before.add(carry.total);
    carry.add(total);
    return before;
  }
};

}  // namespace opweave::cuda
