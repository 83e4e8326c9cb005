// The one parameter of every kernel. The launcher and NVRTC both compile this.
#pragma once

#include "math/types.h"

namespace opweave::cuda {

inline constexpr int kBlockThreads = 256;
inline constexpr int kVectorBytes = 16;

// A map uses all the dimensions. A reduction keeps the first half and reduces the second.
inline constexpr int kRank = 8;
inline constexpr int kHalfRank = kRank / 2;

// A length, with the multiplier and shift that divide a 31-bit index by it.
struct Divisor {
  int64_t length;
  uint32_t multiplier;
  uint32_t shift;
};

// A tensor, or a constant or attribute if `data` is null.
struct Slot {
  Value value;
  char* data;
  int64_t strides[kRank];  // In bytes. Along the vectorised dimension, from vector to vector.
};

// Some of the dimensions, innermost first.
struct Range {
  int64_t count;  // The product of their lengths.
  int32_t rank;
};

struct Geometry {
  Divisor lengths[kRank];  // The vectorised dimension is counted in vectors.
  int64_t row_elements;    // And here in elements.
  Range results;

  // The rest is for reductions.
  Range elements;
  int64_t reduced_count;  // What the formula calls count().
  int64_t span;           // How many of `elements` one block folds.
  int64_t span_stride;    // Between the subtotals of two spans. 0 if there is only one.
  uint32_t result_blocks;
  uint32_t lanes;  // Threads that share a result: a power of two.
};

// Slots hold the output, the inputs, then the attributes. They come last, so that a kernel's
// parameter is a prefix of the launcher's largest.
template <int slot_count>
struct Arguments {
  Geometry geometry;
  Slot slots[slot_count];
};

}  // namespace opweave::cuda
