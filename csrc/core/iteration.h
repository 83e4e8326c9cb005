// The one place that reorders and merges dimensions, for every op and device.
#pragma once

#include "core/job.h"

namespace opweave {

// Small ops take the first branch, and so pay for no division.
constexpr int64_t divide_up(int64_t value, int64_t divisor) {
  return value <= divisor ? value != 0 : (value - 1) / divisor + 1;
}

struct Dimension {
  int64_t length;
  const int64_t* strides;  // For each slot: a job's outputs, and then its inputs.
};

// Whether the two can be walked as one, by the tensors in the slots from `first` up to `end`.
inline bool continues(const Dimension& inner, const Dimension& outer, int first, int end) {
  for (int slot = first; slot < end; ++slot) {
    if (outer.strides[slot] != inner.strides[slot] * inner.length) return false;
  }
  return true;
}

// Innermost first. Once padded, there are at least two.
class Loops {
 public:
  explicit Loops(int slots) : slots_(slots) {}

  int slots() const { return slots_; }
  int rank() const { return rank_; }
  int64_t size() const;

  // It is good until the loops change.
  Dimension operator[](int index) const {
    const int64_t* numbers = numbers_.begin() + index * (1 + slots_);
    return {numbers[0], numbers + 1};
  }

  // Adds an outer dimension, or lengthens the outermost one if the two can be walked as one.
  void add(const Dimension& outer);
  void pad();  // With dimensions of length 1.
  void swap(int first, int second);

 private:
  int64_t* numbers_of(int index) { return numbers_.begin() + index * (1 + slots_); }
  int64_t* append(int64_t length);

  SmallVector<int64_t, 2 * (1 + kFewSlots)> numbers_;  // Each dimension's length, then its strides.
  int slots_;
  int rank_ = 0;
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
