// Hands a job to the back end of its device.
#pragma once

#include "cpu/backend.h"
#include "cuda/backend.h"

namespace opweave {

inline bool writes_nothing(const Job& job) {
  return std::all_of(job.outputs.begin(), job.outputs.end(),
                     [](const Tensor& output) { return output.size() == 0; });
}

inline void run_map(const Job& job) {
  if (!writes_nothing(job)) (job.device().is_cuda() ? cuda::map : cpu::map)(job);
}

inline void run_rows(const Job& job, AxisSet axes) {
  if (!writes_nothing(job)) (job.device().is_cuda() ? cuda::rows : cpu::rows)(job, axes);
}

}  // namespace opweave
