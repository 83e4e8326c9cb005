// A checked piece of work for a back end.
#pragma once

#include <span>

#include "core/kernel.h"
#include "core/tensor.h"

namespace opweave {

struct OpDefinition;

struct Input {
  const Tensor* tensor;  // Null for a constant.
  Value constant;        // Already in the dtype that the kernel loads.
};

// The inputs broadcast to `shape`, and writing `out` disturbs none of them.
struct Job {
  const OpDefinition* op;  // Null for a conversion.
  const Kernel& kernel;
  std::span<const Input> inputs;
  std::span<const Value> attributes;
  const Shape& shape;
  const Tensor& out;
};

}  // namespace opweave
