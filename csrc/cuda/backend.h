// The CUDA back end. Work is queued on the current stream of the output's device.
#pragma once

#include "core/job.h"

namespace opweave::cuda {

// A job's output must not be empty.
void map(const Job& job);
void reduce(const Job& job, AxisSet axes);

// Copies between contiguous tensors of one shape and dtype, on different devices. It waits only
// where the host must be free to use its memory afterwards.
void transfer(const Tensor& destination, const Tensor& source);

}  // namespace opweave::cuda
