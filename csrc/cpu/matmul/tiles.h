// The innermost loops of `add_product`, which are built for each instruction set.
#pragma once

#include <cstdint>

namespace opweave::cpu {

inline constexpr int64_t kPanelRowBytes = 256;
inline constexpr int kTileRows = 6;

// For each row i and column j, adds to `result[result_rows[i]][j]` the sum over k of
// `left[left_rows[i] + left_columns[k]] * panel[k][j]`. The offsets are in bytes.
struct PanelJob {
  char* result;
  const int64_t* result_rows;
  const char* left;
  const int64_t *left_rows, *left_columns;
  const char* panel;  // Aligned to a cache line, and zero beyond `columns`.
  int64_t rows, depth;
  int columns;
};

struct Tiles {
  void (*add_floats)(const PanelJob& job);
  void (*add_doubles)(const PanelJob& job);
};

}  // namespace opweave::cpu
