// Calls an op from its record in a table, with no Python.
#pragma once

#include <forward_list>
#include <memory_resource>

#include "core/call.h"
#include "core/definition.h"
#include "ops/limit.h"
#include "runner/values.h"

namespace opweave::runner {

// It must never be freed, like its library: loaded CUDA kernels are found by the address of its
// source's name.
class Callee {
 public:
  // `sources` is the folder of its CUDA sources.
  Callee(const abi::Op& op, const CudaLayout& cuda_layout, const std::string& sources);
  Callee(const Callee&) = delete;

  const abi::Op& op() const { return op_; }
  const OpDefinition& definition() const { return definition_; }

  // Checks the dtypes of a call that no kernel serves. Returns the operands' promoted one, if any.
  std::optional<DType> check_dtypes(Values given) const;

 private:
  friend class BoundFormula;

  const abi::Op& op_;
  const std::string cuda_source_;
  OpDefinition definition_;
  std::vector<int> flagged_;  // Parameters for which the kernel is told whether they were given.
  int keepdims_ = -1;
  int include_initial_ = -1;
};

// A formula's call, with all that it points to but the arguments.
class BoundFormula {
 public:
  BoundFormula(const Callee& callee, Values given, const Tensor* const* outs,
               GradientSink* sink = nullptr);

  const FormulaCall& call() const { return call_; }

 private:
  void convert_limits();

  // A small call gets its lists from the stack.
  alignas(std::max_align_t) std::byte room_[1024];
  std::pmr::monotonic_buffer_resource memory_{room_, sizeof room_, std::pmr::new_delete_resource()};
  std::pmr::vector<Source> sources_{&memory_};
  std::pmr::vector<Attribute> attributes_{&memory_};
  std::forward_list<Limit> limits_;
  Axes axes_ = -1;
  FormulaCall call_;
};

}  // namespace opweave::runner
