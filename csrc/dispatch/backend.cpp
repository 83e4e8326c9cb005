// Joins the core to the back ends. It is compiled as one with its callers, so it costs no call.
#include "core/backend.h"

#include "core/definition.h"
#include "core/sequence.h"
#include "cpu/backend.h"
#include "cpu/isa.h"
#include "cpu/threads.h"
#include "cuda/backend.h"
#include "cuda/capture.h"
#include "cuda/storage.h"

namespace opweave {

void run_map(const Job& job) {
  if (!writes_nothing(job)) (job.device().is_cuda() ? cuda::map : cpu::map)(job);
}

void run_rows(const Job& job, AxisSet axes) {
  if (writes_nothing(job)) return;
  if (job.kernel.sequence) return run_sequence(job, axes);
  (job.device().is_cuda() ? cuda::rows : cpu::rows)(job, axes);
}

nests::Fault run_nest(const NestJob& job) {
  return (job.device.is_cuda() ? cuda::nest : cpu::nest)(job);
}

int host_threads() { return cpu::max_threads(); }

bool run_small_rows(const Job& job, AxisSet axes) {
  return !job.device().is_cuda() && !job.kernel.sequence && cpu::run_small_rows(job, axes);
}

const Kernel* kernel_table(const OpDefinition& op) {
  static_assert(cpu::kIsaCount == OpDefinition::kKernelTables);
  return op.kernels[static_cast<int>(cpu::current_isa())];
}

Kernel conversion_kernel(DType from, DType to) { return cpu::conversion_kernel(from, to); }

void refuse_captured_seed() {
  for (int index = 0; index < Device::kMostDevices; ++index) {
    cuda::refuse_in_capture(Device::cuda(index), "draw a seed",
                            "every run would repeat the same numbers, so give `seed` if it should");
  }
}

Allocation allocate_on(Device device, int64_t bytes, const Shape& shape, DType dtype) {
  return device.is_cuda() ? cuda::allocate(shape, dtype, device) : allocate_host(bytes);
}

void copy_across_devices(const Tensor& destination, const Tensor& source) {
  cuda::transfer(destination, source);
}

}  // namespace opweave
