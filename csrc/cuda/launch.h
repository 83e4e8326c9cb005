// Builds a launch: a kernel's parameter and the choice of its variant.
#pragma once

#include <atomic>

#include "core/call.h"
#include "cuda/functions.h"
#include "cuda/kernels/arguments.h"

namespace opweave::cuda {

// Threads count a little past the end, by up to a block or a span, before they stop.
inline constexpr int64_t kNarrowLimit = (int64_t{1} << 31) - (1 << 20);

// Its multiplier is not set for lengths past kNarrowLimit.
Divisor divisor_for(int64_t length);

// A call with fewer elements takes less time than its launch, so it uses a kernel that takes any
// shape. Tests lower it.
extern std::atomic<int64_t> large_call;

// Null tensors are passed over, but the first must be there.
void launch(CUfunc_st* function, int64_t blocks, const void* parameter,
            std::span<const Tensor* const> tensors, int threads = kBlockThreads,
            int shared_bytes = 0);

// Queues blocks of kBlockThreads threads of a kernel that has one parameter.
// `tensors` are all that it reads or writes.
void launch(const KernelName& name, int64_t blocks, const void* parameter,
            Items<const Tensor*> tensors);

// How many dimensions the kernel must step through: at least one, and none of the padding.
int rank_of(const Loops& loops);

// Whether the tensor in that slot has one value for each row.
bool is_per_row(const Job& job, int slot);

// What may be done about lines that do not start at a whole vector.
enum class Edges { aligned, may_be_peeled, may_be_shifted };

class Launch {
 public:
  // Starts as the form that takes any strides, one element at a time.
  Launch(const Job& job, Form form);

  // Describes `rank` of the loops as the kernel's dimensions from `first`.
  Range set_dimensions(int first, const Loops& loops, int rank);

  // Switches to 16-byte vectors along a dimension, if every slot that is not per row allows.
  void try_vectors(int dimension, Range& range, Edges edges);

  void use_lines(Form form, const Lines& lines);

  // A bit for each slot whose whole vectors along a dimension are aligned and have no gaps.
  uint32_t dense_slots(int dimension) const;

  // The slots with a bit go through so many bytes of shared memory.
  void share(uint64_t slots, int bytes);

  void split_rows(const Tensor& subtotals, int64_t spans);

  // It may run again with another geometry, but not with other slots.
  void run(int64_t blocks);

  Geometry& geometry() { return geometry_; }
  Slot& slot(int index) { return slots_[index]; }
  int widest() const;  // In bytes, of the types in memory.
  int width() const { return variant_.width; }
  int threads() const { return variant_.lines.threads; }

 private:
  bool has_positions(int index) const;
  bool moves_vectors(int index) const;
  bool suits_vectors(int slot, int dimension, int width) const;
  bool shares_skew(int slot, int other, int dimension, int width) const;
  bool is_in_every_line(int slot, int dimension) const;
  std::optional<int> slot_to_peel_for(int dimension, int width) const;
  bool can_shift(int width) const;
  bool is_aligned(int slot) const;
  void pack_slots(char* to, int count, size_t slot_size) const;
  void upload_slots(size_t slot_size);

  const Job& job_;
  Variant variant_;
  Geometry geometry_ = {};
  SmallVector<Slot, kFewSlots> slots_;
  // One for each slot but the attributes, and then what else the kernel uses.
  SmallVector<const Tensor*, kFewSlots> tensors_;
  SmallVector<int64_t, kFewSlots>
      reaches_;  // The bytes from a slot's lowest element to its highest.
  std::optional<Tensor> all_slots_;
  int dynamic_bytes_ = 0;
};

}  // namespace opweave::cuda
