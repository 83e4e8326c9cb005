// Loads a vector that starts anywhere, from the two aligned ones that it lies across. Neighbouring
// threads hold neighbouring vectors of a line, so each loads one and gets the other from the next.
#pragma once

#include "cuda/kernels/access.cuh"
#include "cuda/kernels/lanes.cuh"

namespace opweave::cuda {

// Only the elements from `first` to below `end` exist.
template <class T, int width>
OPWEAVE_INLINE Vector<T, width> read_part(const char* address, int first, int end) {
  if (first == 0 && end >= width) return read<T, width, true>(address);
  Vector<T, width> vector{};
#pragma unroll
  for (int i = 0; i < width; ++i) {
    if (first <= i && i < end) vector.at[i] = read<T, 1, true>(address + i * sizeof(T)).at[0];
  }
  return vector;
}

// The whole warp calls each method together. They are two, so that several vectors' loads can be
// under way before any is waited for.
template <class Stored, int width>
class ShiftedVector {
  using Part = Vector<Stored, width>;

 public:
  // `left` counts the elements from `address` to the line's end, up to two vectors. It is 0 for a
  // thread that wants none.
  OPWEAVE_INLINE void fetch(const char* address, bool starts_line, int left) {
    skew_ = reinterpret_cast<uint64_t>(address) % sizeof(Part) / sizeof(Stored);
    const bool is_last = threadIdx.x % kWarpThreads == kWarpThreads - 1;
    has_neighbour_ = from_next_thread(left) > 0 && left > width && !is_last;
    const char* aligned = address - skew_ * sizeof(Stored);
    const int end = left > 0 ? left + skew_ : 0;
    own_ = read_part<Stored, width>(aligned, starts_line ? skew_ : 0, end);
    const bool needs_next = skew_ > 0 && !has_neighbour_;
    next_ = read_part<Stored, width>(aligned + sizeof(Part), 0, needs_next ? end - width : 0);
  }

  template <class Loaded>
  OPWEAVE_INLINE void finish(Loaded* items) const {
    const Part passed = from_next_thread(own_);
    typename InMemory<Stored>::Type both[2 * width];
#pragma unroll
    for (int i = 0; i < width; ++i) {
      both[i] = own_.at[i];
      both[width + i] = has_neighbour_ ? passed.at[i] : next_.at[i];
    }
    // By one bit of the skew at a time, since registers take only constant subscripts.
#pragma unroll
    for (int bit = 1; bit < width; bit *= 2) {
#pragma unroll
      for (int i = 0; i + bit < 2 * width; ++i) both[i] = skew_ & bit ? both[i + bit] : both[i];
    }
#pragma unroll
    for (int i = 0; i < width; ++i) items[i] = math::cast<Loaded>(static_cast<Stored>(both[i]));
  }

 private:
  Part own_, next_;
  int skew_;
  bool has_neighbour_;
};

}  // namespace opweave::cuda
