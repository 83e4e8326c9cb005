// Gather and scatter. The selection must not be empty, and indices out of range are passed over.
#pragma once

#include "core/selection.h"

namespace opweave::cpu {

// Returns whether every index was in range.
bool gather(const Tensor& result, const Selection& selection);

void scatter(const Selection& selection, const Tensor& values);

}  // namespace opweave::cpu
