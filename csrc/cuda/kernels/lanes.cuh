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

// The value of the thread whose index differs in the bit `distance`.
template <class T>
OPWEAVE_INLINE T exchange(T value, int distance) {
  if (distance < kWarpThreads) {
    return by_words(value,
                    [&](uint32_t word) { return __shfl_xor_sync(0xffffffffu, word, distance); });
  }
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
