// The parameter of the matrix product's kernel.
#pragma once

#include "math/types.h"

namespace opweave::cuda {

inline constexpr int kProductTile = 32;  // A block computes a square of the result with this side.
inline constexpr int kStackRank = 62;

// A stack of matrices, seen as lines along which products are summed. Strides are in bytes.
struct Factor {
  const char* data;
  int64_t lines;
  int64_t line_stride;
  int64_t depth_stride;
  int64_t stack_strides[kStackRank];
};

struct MatmulTiles {
  Factor left;
  Factor right;
  char* result;
  int64_t depth;
  int64_t row_tiles;
  int64_t column_tiles;
  int64_t tiles;
  int64_t stack_lengths[kStackRank];  // Innermost first.
};

}  // namespace opweave::cuda
