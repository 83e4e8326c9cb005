// The CUDA back end. Work is queued on the current stream of the outputs' device.
#pragma once

#include "core/job.h"

namespace opweave::cuda {

// A map's outputs must not be empty.
void map(const Job& job);
void rows(const Job& job, AxisSet axes);

// Copies between contiguous tensors of one shape and dtype, on different devices. It waits only
// where the host must be free to use its memory afterwards.
void transfer(const Tensor& destination, const Tensor& source);

}  // namespace opweave::cuda
