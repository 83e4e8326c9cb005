// A job that owns its inputs, so that it can be cut and run after the call that made it.
#pragma once

#include "core/backend.h"
#include "ops/parameters.h"

namespace opweave {

class KeptJob {
 public:
  explicit KeptJob(const Job& job)
      : op_(job.op),
        kernel_(&job.kernel),
        inputs_(job.inputs.begin(), job.inputs.end()),
        attributes_(job.attributes.begin(), job.attributes.end()) {
    for (const Input& input : inputs_) {
      if (input.tensor) tensors.push_back(*input.tensor);
    }
  }

  const Kernel& kernel() const { return *kernel_; }

  // Null for a constant.
  const Tensor* tensor_of(int input) const {
    const auto is_tensor = [](const Input& each) { return each.tensor != nullptr; };
    if (!is_tensor(inputs_[input])) return nullptr;
    return &tensors[std::count_if(inputs_.begin(), inputs_.begin() + input, is_tensor)];
  }

  // `replacements` stand in for the last of the call's tensors.
  void run(const Shape& shape, AxisSet axes, const Tensors& replacements, const Tensors& outputs,
           uint64_t unread_outputs = 0) const {
    std::vector<Input> inputs = inputs_;
    auto tensor = tensors.begin();
    for (Input& input : inputs) {
      if (input.tensor) input.tensor = &*tensor++;
    }
    auto replaced = inputs.end() - kernel_->takes_positions - replacements.size();
    for (const Tensor& replacement : replacements) (replaced++)->tensor = &replacement;

    const Job job{op_, *kernel_, inputs, attributes_, shape, outputs, unread_outputs};
    if (kernel_->map) return run_map(job);
    if (!run_small_rows(job, axes)) run_rows(job, axes);
  }

  Tensors tensors;  // The inputs that are not constants.

 private:
  const OpDefinition* op_;
  const Kernel* kernel_;
  std::vector<Input> inputs_;  // Their pointers only say which are tensors.
  std::vector<Value> attributes_;
};

}  // namespace opweave
