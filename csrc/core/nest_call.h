// Runs an indexed formula: finds its lengths, and puts its tensors in the form that it reads.
#pragma once

#include "core/kernel_call.h"
#include "core/outputs.h"

namespace opweave {

// A gradient's results keep the kernel's dtypes, and may have a first axis that is still to be
// summed. One that is not wanted is empty.
void run_nest_call(const FormulaCall& call, const KernelCall& arguments, Device device,
                   Outputs& results);

}  // namespace opweave
