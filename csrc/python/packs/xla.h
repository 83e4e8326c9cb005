// What the adapter for JAX needs to have XLA call an op.
#pragma once

#include "python/tensor/tensor_object.h"

namespace opweave::python {

void bind_xla(py::module_& module);

}  // namespace opweave::python
