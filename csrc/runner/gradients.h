// Runs the kernels of a formula's gradient.
#pragma once

#include "runner/callee.h"

namespace opweave::runner {

struct WantedGradient {
  int output;          // Its number among the last kernel's results.
  const Tensor* like;  // It has the shape and dtype of the argument.
};

// A tensor for each of `wanted`, of which two may be the same. `given` is for the first kernel.
// With `in_place`, a gradient may be written to its `like`, which must be new and contiguous.
Tensors pull_back(std::span<const Callee* const> kernels, Values given,
                  std::span<const WantedGradient> wanted, bool in_place);

}  // namespace opweave::runner
