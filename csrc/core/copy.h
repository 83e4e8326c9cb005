// Copying elements, with conversion.
#pragma once

#include "core/tensor.h"

namespace opweave {

// Broadcasts `source` to `destination`. They may overlap.
void copy_into(const Tensor& destination, const Tensor& source);

// A copy with the same order of axes in memory.
Tensor converted(const Tensor& source, DType dtype);

Tensor contiguous_copy(const Tensor& source);

}  // namespace opweave
