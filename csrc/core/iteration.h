// The one place that reorders and merges dimensions, for every op and device.
#pragma once

#include "core/job.h"

namespace opweave {

// Each array has a job's outputs, and then its inputs.
inline constexpr int kSlots = kMaxOutputs + kMaxOperands;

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

// Ordered so that the first output is written in sequence.
Loops elementwise_loops(const Job& job);

}  // namespace opweave
