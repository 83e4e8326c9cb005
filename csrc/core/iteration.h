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

// Whether the two can be walked as one, by the tensors in the slots from `first` up to `end`.
inline bool continues(const Dimension& inner, const Dimension& outer, int first, int end) {
  for (int slot = first; slot < end; ++slot) {
    if (outer.strides[slot] != inner.strides[slot] * inner.length) return false;
  }
  return true;
}

// Innermost first. There are always at least two, padded with length 1.
struct Loops {
  SmallVector<Dimension, 4> dimensions;
  int slots;

  const Dimension& operator[](int index) const { return dimensions[index]; }
  int64_t size() const;
};

// Ordered so that the first output is written in sequence.
Loops elementwise_loops(const Job& job);

// Both are ordered so that the inputs are read in sequence, except that the reduced dimensions
// stay in row-major order if the program needs it. A per-row tensor's reduced strides are 0.
struct RowLoops {
  Loops kept;
  Loops reduced;
  bool reduces_innermost;  // Whether the inputs' neighbours in memory belong to the same row.
};

RowLoops row_loops(const Job& job, AxisSet axes);

}  // namespace opweave
