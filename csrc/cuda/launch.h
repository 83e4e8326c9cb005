// Builds a launch: a kernel's parameter and the choice of its variant.
#pragma once

#include "cuda/functions.h"
#include "cuda/kernels/arguments.h"

namespace opweave::cuda {

using SlotSet = std::bitset<kSlots>;

// How many dimensions the kernel must step through: at least one, and none of the padding.
int rank_of(const Loops& loops);

class Launch {
 public:
  // Starts as the form that takes any strides, one element at a time.
  Launch(const Job& job, Form form);

  // Describes `rank` of the loops as the kernel's dimensions from `first`.
  Range set_dimensions(int first, const Loops& loops, int rank);

  // Switches to 16-byte vectors along a dimension, if every slot but those in `scalar` allows.
  void try_vectors(int dimension, Range& range, SlotSet scalar = {});

  void split_rows(const Tensor& subtotals, int64_t spans);

  void run(int64_t blocks);

  Geometry& geometry() { return arguments_.geometry; }
  Slot& slot(int index) { return arguments_.slots[index]; }
  int width() const { return variant_.width; }

 private:
  bool suits_vectors(int slot, int dimension, int width) const;
  bool is_aligned(int slot) const;

  Variant variant_;
  const Tensor* tensors_[kSlots] = {};
  const Tensor* subtotals_ = nullptr;
  int64_t reaches_[kSlots] = {};  // The bytes from each slot's lowest element to its highest.
  Arguments<kSlots + kMaxAttributes + 1> arguments_;  // A row job adds the length of a row.
};

}  // namespace opweave::cuda
