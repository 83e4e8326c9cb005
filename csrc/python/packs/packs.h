#pragma once

#include "python/tensor/tensor_object.h"

namespace opweave::python {

// The private functions on which opweave._abi is built.
void bind_packs(py::module_& module);

}  // namespace opweave::python
