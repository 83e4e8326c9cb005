#include "xla/targets.h"

#include <map>
#include <mutex>

#include "core/copy.h"
#include "core/formula.h"
#include "runner/gradients.h"
#include "runner/native_call.h"
#include "xla/arguments.h"

namespace opweave::xla {
namespace {

// Never destroyed, since XLA's threads may run during exit.
auto& targets_mutex = *new std::mutex;
auto& targets = *new std::map<std::string, Target, std::less<>>;

void store(const Tensor& computed, const Tensor& result) {
  const DType own = computed.dtype(), declared = result.dtype();
  const bool is_narrowed =
      kind_of(own) == kind_of(declared) && alignment(own) == 8 && alignment(declared) == 4;
  if (computed.shape() != result.shape() || (own != declared && !is_narrowed)) {
    fail(Error::Kind::runtime, "a result is ", own, " of shape ", computed.shape(),
         ", but its shape rule gave ", declared, " of shape ", result.shape());
  }
  if (computed.data() != result.data()) copy_into(result, to_device(computed, result.device()));
}

}  // namespace

Target::Target(std::string op_name, std::vector<const runner::Callee*> callees)
    : op_name_(std::move(op_name)), callees_(std::move(callees)) {
  const abi::Op& op = first_record();
  builtin_ = op.form == abi::Form::native && !op.native ? runner::builtin_native(op.name) : nullptr;
  if (op.form != abi::Form::formula && !op.native && !builtin_) {
    fail(Error::Kind::type, op_name_, ": it cannot run without Python");
  }
}

void Target::run(runner::Values given, std::string_view wanted,
                 std::span<const Tensor> results) const {
  std::vector<runner::WantedGradient> gradients;
  for (Words outputs(wanted); !outputs.empty() && gradients.size() < results.size();) {
    gradients.push_back({static_cast<int>(outputs.integer()), &results[gradients.size()]});
  }
  const Tensors computed = gradients.empty() ? run_op(given, results)
                                             : runner::pull_back(callees_, given, gradients, true);
  if (computed.size() != results.size()) {
    fail(Error::Kind::runtime, "it has ", computed.size(), " result(s), but its shape rule gave ",
         results.size());
  }
  for (size_t i = 0; i < results.size(); ++i) store(computed[i], results[i]);
}

Tensors Target::run_op(runner::Values given, std::span<const Tensor> results) const {
  const runner::Callee& callee = *callees_[0];
  if (builtin_) return builtin_(given);
  if (callee.op().native) return runner::call_native(callee, given, results);

  std::vector<const Tensor*> outs(callee.op().output_count);
  const runner::BoundFormula bound(callee, given, outs.data());
  FormulaCall call = bound.call();
  call.may_spoil_outs = true;
  for (size_t i = 0; i < outs.size() && i < results.size(); ++i) {
    // An `out` must have exactly the dtype that is asked for.
    if (!call.dtype || call.dtype == results[i].dtype()) outs[i] = &results[i];
  }
  Outputs outputs;
  run_formula(callee.definition(), call, outputs);
  return {outputs.all().begin(), outputs.all().end()};
}

void add_target(const std::string& name, Target target) {
  const std::lock_guard lock(targets_mutex);
  targets.try_emplace(name, std::move(target));
}

const Target& target_named(std::string_view name) {
  const std::lock_guard lock(targets_mutex);
  const auto found = targets.find(name);
  if (found == targets.end()) {
    fail(Error::Kind::runtime, "this process has not traced ", name, "; trace the function again");
  }
  return found->second;
}

}  // namespace opweave::xla
