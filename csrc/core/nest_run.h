// Brings a call's tensors to the layouts and dtypes that an indexed kernel takes, and runs it.
#pragma once

#include "core/nest_job.h"

namespace opweave {

// The outputs, which are dense, and then the inputs. A gradient that is not wanted is absent.
using NestTensors = std::vector<std::optional<Tensor>>;

// The job has no arguments yet. An output that the batch shares must have the kernel's dtype.
nests::Fault run_nest_on(NestJob job, NestTensors tensors);

}  // namespace opweave
