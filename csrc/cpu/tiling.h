// Cuts loops into blocks of the two innermost dimensions: panels, which threads share out, and
// within those tiles, which are small enough for the L1 cache.
#pragma once

#include "core/iteration.h"

namespace opweave::cpu {

inline constexpr int64_t kTileBytes = 8192;

struct BlockSize {
  int64_t rows;
  int64_t columns;
};

struct Panel : BlockSize {
  int64_t offsets[kSlots];  // In bytes.
};

class Panels {
 public:
  Panels(const Loops& loops, BlockSize most)
      : loops_(loops),
        most_(most),
        across_(divide_up(loops[0].length, most.columns)),
        down_(divide_up(loops[1].length, most.rows)),
        count_(across_ * down_) {
    for (int i = 2; i < loops.dimensions.size(); ++i) count_ *= loops[i].length;
  }

  int64_t count() const { return count_; }

  Panel operator[](int64_t index) const {
    const int64_t column = take_digit(index, across_) * most_.columns;
    const int64_t row = take_digit(index, down_) * most_.rows;
    Panel panel;
    panel.columns = std::min(most_.columns, loops_[0].length - column);
    panel.rows = std::min(most_.rows, loops_[1].length - row);
    for (int slot = 0; slot < loops_.slots; ++slot) {
      panel.offsets[slot] = column * loops_[0].strides[slot] + row * loops_[1].strides[slot];
    }
    for (int i = 2; index != 0; ++i) {
      const int64_t position = take_digit(index, loops_[i].length);
      for (int slot = 0; slot < loops_.slots; ++slot) {
        panel.offsets[slot] += position * loops_[i].strides[slot];
      }
    }
    return panel;
  }

 private:
  static int64_t take_digit(int64_t& number, int64_t base) {
    if (number < base) return std::exchange(number, 0);
    return std::exchange(number, number / base) % base;
  }

  const Loops& loops_;
  BlockSize most_;
  int64_t across_;
  int64_t down_;
  int64_t count_;
};

}  // namespace opweave::cpu
