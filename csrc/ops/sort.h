// The native ops that sort.
#pragma once

#include "ops/parameters.h"

namespace opweave::native {

Tensor sort(const Tensor& x, Axis axis, bool descending, bool stable);
Tensor argsort(const Tensor& x, Axis axis, bool descending, bool stable);

}  // namespace opweave::native
