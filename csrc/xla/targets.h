// What a compiled program can call: an op or a fused gradient, which it knows only by name.
#pragma once

#include "runner/builtin_natives.h"
#include "runner/callee.h"

namespace opweave::xla {

class Target {
 public:
  // `callees` has one op, or the kernels of its gradient. Errors are those of `op_name`.
  Target(std::string op_name, std::vector<const runner::Callee*> callees);

  const std::string& op_name() const { return op_name_; }
  const abi::Op& first_record() const { return callees_[0]->op(); }

  // A result may have 32 bits where the op gives 64. For a gradient, `wanted` lists the output of
  // its last kernel that each result is.
  void run(runner::Values given, std::string_view wanted, std::span<const Tensor> results) const;

 private:
  Tensors run_op(runner::Values given, std::span<const Tensor> results) const;

  std::string op_name_;
  std::vector<const runner::Callee*> callees_;
  runner::BuiltinNative builtin_;
};

// A name keeps its first target for good. Both are safe in any thread.
void add_target(const std::string& name, Target target);
const Target& target_named(std::string_view name);

}  // namespace opweave::xla
