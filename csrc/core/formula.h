// Runs any formula op: promotes, broadcasts, checks, allocates, and hands the work to a back end.
#pragma once

#include "core/arguments.h"
#include "core/definition.h"

namespace opweave {

struct Attribute {
  Scalar value;
  std::optional<DType> dtype = std::nullopt;  // By default, the dtype that the op computes in.
};

struct FormulaCall {
  std::initializer_list<const Operand*> operands = {};
  std::initializer_list<Attribute> attributes = {};
  const Shape* shape = nullptr;  // Where there are no operands.
  std::optional<DType> dtype = std::nullopt;
  std::optional<Device> device = std::nullopt;
  Axes axes = -1;
  bool keepdims = false;
  const Tensor* out = nullptr;
};

// If it throws, `out` has not been written.
Tensor run_formula(const OpDefinition& op, const FormulaCall& call);

// A step of a composition, moved to the device that all the tensors among `operands` share.
Tensor beside(Tensor step, std::initializer_list<Operand> operands);

// Returns `result`, or `out` after copying it there.
Tensor deliver(Tensor result, const Tensor* out);

}  // namespace opweave
