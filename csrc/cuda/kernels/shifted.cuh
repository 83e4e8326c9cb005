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

// The whole warp calls it together. `left` counts the elements from `address` to the line's end,
// up to two vectors, and is 0 for a thread that wants none.
template <class Loaded, class Stored, int width>
OPWEAVE_INLINE void load_shifted(Loaded* items, const char* address, bool starts_line, int left) {
  using Part = Vector<Stored, width>;
  const int skew = reinterpret_cast<uint64_t>(address) % sizeof(Part) / sizeof(Stored);
  const char* aligned = address - skew * sizeof(Stored);
  const int end = left > 0 ? left + skew : 0;
  const Part own = read_part<Stored, width>(aligned, starts_line ? skew : 0, end);
  const bool has_next = from_next_thread(left) > 0 && left > width;
  Part next = from_next_thread(own);
  if (skew > 0 && (!has_next || threadIdx.x % kWarpThreads == kWarpThreads - 1)) {
    next = read_part<Stored, width>(aligned + sizeof(Part), 0, end - width);
  }

  typename InMemory<Stored>::Type both[2 * width];
#pragma unroll
  for (int i = 0; i < width; ++i) both[i] = own.at[i], both[width + i] = next.at[i];
  // By one bit of the skew at a time, since registers take only constant subscripts.
#pragma unroll
  for (int bit = 1; bit < width; bit *= 2) {
#pragma unroll
    for (int i = 0; i + bit < 2 * width; ++i) both[i] = skew & bit ? both[i + bit] : both[i];
  }
#pragma unroll
  for (int i = 0; i < width; ++i) items[i] = math::cast<Loaded>(static_cast<Stored>(both[i]));
}

}  // namespace opweave::cuda
