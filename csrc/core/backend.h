// What the core asks of the back ends. dispatch/backend.cpp hands each request to the right one.
#pragma once

#include "core/job.h"
#include "core/nest_job.h"

namespace opweave {

void run_map(const Job& job);
void run_rows(const Job& job, AxisSet axes);
nests::Fault run_nest(const NestJob& job);

// A quicker way for a few elements, on which per-row outputs need not have the reduced axes.
// Returns false, with nothing written, for any other job.
bool run_small_rows(const Job& job, AxisSet axes);

int host_threads();

// Those of the op's kernels that suit this processor.
const Kernel* kernel_table(const OpDefinition& op);
Kernel conversion_kernel(DType from, DType to);

// Throws if this thread's work is being captured in a graph, whose runs would all have one seed.
void refuse_captured_seed();

// Those bytes, for a tensor of that shape and dtype.
Allocation allocate_on(Device device, int64_t bytes, const Shape& shape, DType dtype);

// Copies between contiguous tensors of one shape and dtype, on different devices.
void copy_across_devices(const Tensor& destination, const Tensor& source);

}  // namespace opweave
