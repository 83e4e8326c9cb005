// The parameters of the kernels in selection.cu. The launcher and NVRTC both compile this.
#pragma once

#include "cuda/kernels/arguments.h"

namespace opweave::cuda {

struct SelectionDimension {
  Divisor length;
  int64_t listed_stride;
  int64_t origin_stride;
  int64_t indices_stride;
};

// See core/selection.h.
struct SelectionArguments {
  char* listed;
  char* origin;
  const char* indices;
  int64_t length;
  int64_t stride;
  Range units;
  SelectionDimension dimensions[64];  // Innermost first. More could not be counted in 64 bits.
};

// A hash table that finds the last position of each index.
struct RepeatArguments {
  const int64_t* indices;
  int64_t* survivors;
  int64_t count;
  int64_t length;
  unsigned long long* table;  // Each entry is one more than a position, or 0 if it is free.
  int32_t table_bits;
};

inline constexpr int kMaskWordBits = 32;

struct PackArguments {
  const uint8_t* mask;
  int64_t size;
  uint32_t* words;
  uint8_t* counts;
};

inline constexpr int kWordsOfWarp = 8;

struct PositionArguments {
  const uint32_t* words;
  int64_t word_count;
  const int64_t* starts;
  int64_t* positions;
};

}  // namespace opweave::cuda
