// CUDA's part of ops/scatter_sum.h.
#pragma once

#include "core/tensor.h"

namespace opweave::cuda {

// All four are dense matrices of one shape, which is not empty. `order` sorts each row of
// `positions`, and keeps equal ones as they were.
void scatter_sum(const Tensor& sums, const Tensor& terms, const Tensor& positions,
                 const Tensor& order);

}  // namespace opweave::cuda
