// The runtime's side of a call to a pack's native function.
#pragma once

#include "python/packs/table_arguments.h"

namespace opweave::python {

Tensors call_native(const abi::Op& op, const OpDefinition& definition, const TableArguments& given);

}  // namespace opweave::python
