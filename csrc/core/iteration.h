// The one place that reorders and merges dimensions, for every op and device.
#pragma once

#include "core/job.h"

namespace opweave {

// Slot 0 of each array is the output, and the inputs follow.
inline constexpr int kSlots = 1 + kMaxOperands;

// Small ops take the first branch, and so pay for no division.
constexpr int64_t divide_up(int64_t value, int64_t divisor) {
  return value <= divisor ? value != 0 : (value - 1) / divisor + 1;
}

struct Dimension {
  int64_t length;
  int64_t strides[kSlots];
};

// Innermost first. There are always at least two, padded with length 1.
struct Loops {
  SmallVector<Dimension, 4> dimensions;
  int slots;

  const Dimension& operator[](int index) const { return dimensions[index]; }
  int64_t size() const;
};

// Ordered so that the output is written in sequence.
Loops elementwise_loops(const Job& job);

// Both are ordered so that the inputs are read in sequence.
struct ReductionLoops {
  Loops kept;
  Loops reduced;

  // Whether neighbours in memory belong to the same result.
  bool reduces_innermost() const;
};

// The job's output has the kept axes, with or without a length of 1 for each reduced one.
ReductionLoops reduction_loops(const Job& job, AxisSet axes);

}  // namespace opweave
