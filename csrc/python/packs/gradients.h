// The last step of a pullback, which in Python would take as long as a small kernel.
#pragma once

#include "python/tensor/tensor_object.h"

namespace opweave::python {

void bind_gradients(py::module_& module);

}  // namespace opweave::python
