// The CPU's part of ops/scatter_sum.h.
#pragma once

#include "core/tensor.h"

namespace opweave::cpu {

// All three are dense matrices of one shape, which is not empty.
void scatter_sum(const Tensor& sums, const Tensor& terms, const Tensor& positions);

}  // namespace opweave::cpu
