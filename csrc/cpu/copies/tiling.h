// Cuts loops into blocks of the two innermost dimensions: panels, which threads share out, and
// within those tiles, which are small enough for the L1 cache.
#pragma once

#include "core/iteration.h"
#include "core/small_array.h"

namespace opweave::cpu {

inline constexpr int64_t kTileBytes = 8192;

struct BlockSize {
  int64_t rows;
  int64_t columns;
};

// A thread's place among the panels, which are numbered with the innermost loop as the last digit.
class Panels {
 public:
  Panels(const Loops& loops, BlockSize most)
      : loops_(loops), most_(most), positions_(loops.rank()), offsets_(loops.slots()) {}

  int64_t count() const {
    int64_t count = 1;
    for (int loop = 0; loop < loops_.rank(); ++loop) count *= count_along(loop);
    return count;
  }

  void go_to(int64_t index) {
    std::fill_n(positions_.data(), loops_.rank(), 0);
    std::fill_n(offsets_.data(), loops_.slots(), 0);
    for (int loop = 0; index != 0 && loop < loops_.rank(); ++loop) {
      const int64_t base = count_along(loop);
      move(loop, std::exchange(index, index / base) % base * step_along(loop));
    }
  }

  // With no division, which would take as long as a small panel does.
  void go_to_next() {
    for (int loop = 0; loop < loops_.rank(); ++loop) {
      const int64_t position = positions_[loop], step = step_along(loop);
      if (step < loops_[loop].length - position) return move(loop, step);
      if (position != 0) move(loop, -position);
    }
  }

  BlockSize size() const {
    return {std::min(most_.rows, loops_[1].length - positions_[1]),
            std::min(most_.columns, loops_[0].length - positions_[0])};
  }

  // How many bytes into the slot's tensor the panel begins.
  int64_t offset(int slot) const { return offsets_[slot]; }

 private:
  int64_t step_along(int loop) const {
    return loop == 0 ? most_.columns : loop == 1 ? most_.rows : 1;
  }

  int64_t count_along(int loop) const { return divide_up(loops_[loop].length, step_along(loop)); }

  void move(int loop, int64_t distance) {
    positions_[loop] += distance;
    const int64_t* strides = loops_[loop].strides;
    for (int slot = 0, slots = loops_.slots(); slot < slots; ++slot) {
      offsets_[slot] += distance * strides[slot];
      asm("");  // A vector would have to wait for the stores of single offsets.
    }
  }

  const Loops& loops_;
  const BlockSize most_;
  SmallArray<int64_t, 8> positions_;
  SmallArray<int64_t, kFewSlots> offsets_;
};

}  // namespace opweave::cpu
