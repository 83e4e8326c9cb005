// The kernel that serves a call, and the call's arguments in the form that it reads.
#pragma once

#include <forward_list>

#include "core/call.h"
#include "core/definition.h"
#include "core/job.h"
#include "core/positions.h"

namespace opweave {

// The op's kernel for operands of one dtype, if its `map` needs nothing else: no conversion,
// attribute or check. Otherwise null.
const Kernel* plain_kernel(const OpDefinition& op, DType dtype);

class KernelCall {
 public:
  KernelCall(const OpDefinition& op, const FormulaCall& call);

  const OpDefinition& op() const { return op_; }
  const Kernel& kernel() const { return *kernel_; }
  std::span<const Input> inputs() const { return {inputs_.data(), input_count_}; }
  std::span<const Value> attributes() const { return {attributes_.data(), attribute_count_}; }

  // Has the kernel read `tensor` for that input, and keeps it alive.
  void replace_input(int index, Tensor tensor) {
    inputs_[index].tensor = &kept_.emplace_front(std::move(tensor));
  }

  // Gives the kernel its last input, if it takes positions.
  void add_positions(const Shape& shape, Device device) {
    if (kernel_->takes_positions) replace_input(input_count_++, positions_in(shape, device));
  }

  void add_attribute(const Scalar& value, DType dtype) {
    attributes_[attribute_count_++] = value.to(dtype);
  }

  // Throws if the kernel refuses its attributes. A job that writes nothing is never refused.
  Job checked_job(const Shape& shape, std::span<const Tensor> outputs) const {
    const Job made = job(shape, outputs);
    if (kernel_->refusal && !writes_nothing(made)) check_attributes();
    return made;
  }

  Job job(const Shape& shape, std::span<const Tensor> outputs) const {
    return {&op_, *kernel_, inputs(), attributes(), shape, outputs};
  }

 private:
  void check_attributes() const;
  bool choose_exact_kernel(const Operand& first, const Operand& second, DType promoted);
  void add_input(const Source& source, bool narrows);

  const OpDefinition& op_;
  const Kernel* kernel_;
  SmallArray<Input, kFewInputs> inputs_;          // With room for the positions.
  SmallArray<Value, kFewAttributes> attributes_;  // With room for a row's length.
  size_t input_count_ = 0;
  size_t attribute_count_ = 0;
  bool saturates_ = false;  // An integer past 64 bits is read as an infinity.
  std::forward_list<Tensor> kept_;
};

}  // namespace opweave
