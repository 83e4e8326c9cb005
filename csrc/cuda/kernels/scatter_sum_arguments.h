// The parameter of the kernel in scatter_sum.cu. The launcher and NVRTC both compile this.
#pragma once

#include "cuda/kernels/arguments.h"

namespace opweave::cuda {

// See cuda/scatter_sum.h.
struct ScatterSumArguments {
  void* sums;
  const void* terms;
  const int64_t* positions;
  const int64_t* order;
  int64_t size;
  int64_t row_length;
};

}  // namespace opweave::cuda
