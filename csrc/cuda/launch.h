// Builds a launch: a kernel's parameter and the choice of its variant.
#pragma once

#include "cuda/functions.h"
#include "cuda/kernels/arguments.h"

namespace opweave::cuda {

using SlotSet = std::bitset<kSlots>;

// Threads count a little past the end, by up to a block or a span, before they stop.
inline constexpr int64_t kNarrowLimit = (int64_t{1} << 31) - (1 << 20);

// Its multiplier is not set for lengths past kNarrowLimit.
Divisor divisor_for(int64_t length);

// Queues blocks of kBlockThreads threads of a hand-written kernel, which has one parameter.
// `tensors` are all that it reads or writes.
void launch(const KernelName& name, int64_t blocks, const void* parameter,
            std::initializer_list<const Tensor*> tensors);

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
  const Tensor* tensors_[kSlots + 1] = {};  // The last is for the subtotals of split rows.
  int64_t reaches_[kSlots] = {};  // The bytes from each slot's lowest element to its highest.
  Arguments<kSlots + kMaxAttributes + 1> arguments_;  // A row job adds the length of a row.
};

}  // namespace opweave::cuda
