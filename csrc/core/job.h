// A checked piece of work for a back end.
#pragma once

#include <span>

#include "core/kernel.h"
#include "core/small_array.h"
#include "core/tensor.h"

namespace opweave {

struct OpDefinition;

struct Input {
  const Tensor* tensor;  // Null for a constant.
  Value constant;        // Already in the dtype that the kernel loads.
};

// The inputs broadcast to `shape`, and writing the outputs disturbs none of them. Per-row inputs
// and outputs have a length of 1 along each reduced axis. Other outputs have `shape`.
struct Job {
  const OpDefinition* op;  // Null for a conversion.
  const Kernel& kernel;
  std::span<const Input> inputs;
  std::span<const Value> attributes;
  const Shape& shape;
  std::span<const Tensor> outputs;
  uint64_t unread_outputs = 0;  // A bit for each output that nobody will read.

  static constexpr int kMostUnread = 64;

  bool must_write(int output) const {
    return output >= kMostUnread || !(unread_outputs >> output & 1);
  }
  Device device() const { return outputs[0].device(); }

  // Arrays with a slot for each tensor hold the outputs first.
  int input_slot(int index) const { return static_cast<int>(outputs.size()) + index; }
  int slot_count() const { return input_slot(static_cast<int>(inputs.size())); }
};

// Whether the input is one with no memory. See core/positions.h.
inline bool is_positions(const Job& job, int input) {
  const bool is_last = job.kernel.takes_positions && input + 1 == job.kernel.input_count;
  return is_last && !job.inputs[input].tensor->is_aligned();
}

inline bool writes_nothing(const Job& job) {
  for (const Tensor& output : job.outputs) {
    if (output.size() != 0) return false;
  }
  return true;
}

}  // namespace opweave
