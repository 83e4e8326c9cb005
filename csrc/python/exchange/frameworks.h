// What the adapters in opweave/_frameworks need of the runtime.
#pragma once

#include "python/tensor/tensor_object.h"

namespace opweave::python {

void bind_frameworks(py::module_& module);

}  // namespace opweave::python
