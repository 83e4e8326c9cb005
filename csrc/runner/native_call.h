// Calls a pack's native function.
#pragma once

#include "runner/callee.h"

namespace opweave::runner {

// A result is made in its entry of `places`, if it has one with the right shape and dtype.
Tensors call_native(const Callee& callee, Values given, std::span<const Tensor> places = {});

}  // namespace opweave::runner
