// Copying elements, with conversion.
#pragma once

#include "core/tensor.h"

namespace opweave {

// Broadcasts `source` to `destination`. They may overlap.
void copy_into(const Tensor& destination, const Tensor& source);

// A copy with the same order of axes in memory.
Tensor converted(const Tensor& source, DType dtype);

Tensor contiguous_copy(const Tensor& source);

// `source` itself if it is contiguous and aligned, and otherwise such a copy.
Tensor dense(const Tensor& source);

// `source` itself if it is already there, and otherwise a contiguous copy.
Tensor to_device(const Tensor& source, Device device);

// `source` with this dtype on this device. It is copied if that is needed, or if `copy` says so.
Tensor conformed(const Tensor& source, DType dtype, Device device, bool copy);

}  // namespace opweave
