// Copies many tensors end to end as one job, which threads share however small the pieces are.
#pragma once

#include <span>

#include "core/tensor.h"

namespace opweave::cpu {

// All are contiguous and of one dtype. `result` is new, and as large as the pieces together.
void join(const Tensor& result, std::span<const Tensor> pieces);

}  // namespace opweave::cpu
