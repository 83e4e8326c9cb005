// The last input of a kernel that draws random numbers: each element's row-major position.
//
// It is a tensor with no memory, whose elements are worked out from their addresses. So it is cut,
// broadcast and turned as any other is. It is unaligned, which keeps a back end from reading it in
// place, and only the code that stages an input has to know of it.
#pragma once

#include "core/tensor.h"

namespace opweave {

inline constexpr int kPositionShift = 3;

Tensor positions_in(const Shape& shape, Device device);

// A contiguous copy of those, or of a view of them, that is in memory.
Tensor stored_positions(const Tensor& positions);

OPWEAVE_INLINE int64_t position_at(const char* address) {
  return reinterpret_cast<uintptr_t>(address) >> kPositionShift;
}

}  // namespace opweave
