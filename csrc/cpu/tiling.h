// Cuts loops into tiles: blocks of the two innermost dimensions, small enough for the L1 cache.
#pragma once

#include "core/iteration.h"

namespace opweave::cpu {

inline constexpr int64_t kTileBytes = 8192;

struct Tile {
  int64_t rows;
  int64_t columns;
  int64_t offsets[kSlots];  // In bytes.
};

class Tiling {
 public:
  // A tile has at most `columns` columns, and as many rows as keep it within `capacity` elements.
  Tiling(const Loops& loops, int64_t columns, int64_t capacity)
      : loops_(loops),
        columns_(std::clamp<int64_t>(loops[0].length, 1, columns)),
        rows_(loops[1].length <= 1 ? 1
                                   : std::clamp<int64_t>(capacity / columns_, 1, loops[1].length)),
        across_(divide_up(loops[0].length, columns_)),
        down_(divide_up(loops[1].length, rows_)),
        count_(across_ * down_) {
    for (int i = 2; i < loops.dimensions.size(); ++i) count_ *= loops[i].length;
  }

  int64_t count() const { return count_; }
  int64_t columns() const { return columns_; }

  Tile operator[](int64_t index) const {
    const int64_t column = take_digit(index, across_) * columns_;
    const int64_t row = take_digit(index, down_) * rows_;
    Tile tile;
    tile.columns = std::min(columns_, loops_[0].length - column);
    tile.rows = std::min(rows_, loops_[1].length - row);
    for (int slot = 0; slot < loops_.slots; ++slot) {
      tile.offsets[slot] = column * loops_[0].strides[slot] + row * loops_[1].strides[slot];
    }
    for (int i = 2; index != 0; ++i) {
      const int64_t position = take_digit(index, loops_[i].length);
      for (int slot = 0; slot < loops_.slots; ++slot) {
        tile.offsets[slot] += position * loops_[i].strides[slot];
      }
    }
    return tile;
  }

 private:
  static int64_t take_digit(int64_t& number, int64_t base) {
    if (number < base) return std::exchange(number, 0);
    return std::exchange(number, number / base) % base;
  }

  const Loops& loops_;
  int64_t columns_;
  int64_t rows_;
  int64_t across_;
  int64_t down_;
  int64_t count_;
};

}  // namespace opweave::cpu
