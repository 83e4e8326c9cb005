// Builds one launch: a kernel's parameter and the choice of its variant.
#pragma once

#include "cuda/functions.h"
#include "cuda/kernels/arguments.h"

namespace opweave::cuda {

// How many dimensions the kernel must step through: at least one, and none of the padding.
int rank_of(const Loops& loops);

class Launch {
 public:
  // Starts as the form that takes any strides, one element at a time.
  Launch(const Job& job, Form form);

  // Describes `rank` of the loops as the kernel's dimensions from `first`.
  Range set_dimensions(int first, const Loops& loops, int rank);

  // Switches to 16-byte vectors along a dimension, if the slots from `first_slot` allow.
  void try_vectors(int dimension, Range& range, int first_slot);

  // In a reduction of several launches, these stand in for the job's inputs and its output.
  void read_subtotals(const Tensor& subtotals);
  void write_subtotals(const Tensor& subtotals);

  void run(int64_t blocks);

  Geometry& geometry() { return arguments_.geometry; }
  Slot& slot(int index) { return arguments_.slots[index]; }
  int width() const { return variant_.width; }

 private:
  bool suits_vectors(int slot, int dimension, int width) const;
  bool needs_wide_indices() const;
  bool is_aligned(int slot) const;

  Variant variant_;
  const Tensor* tensors_[kSlots] = {};
  Arguments<kSlots + kMaxAttributes> arguments_;
};

}  // namespace opweave::cuda
