// The functions behind opweave.cuda.
#pragma once

#include "python/tensor/tensor_object.h"

namespace opweave::python {

void bind_cuda(py::module_& module);

}  // namespace opweave::python
