// Exchange by the CUDA Array Interface, version 3.
#pragma once

#include "python/tensor/tensor_object.h"

namespace opweave::python {

// Raises AttributeError for a CPU tensor, so that `hasattr` is false.
py::object export_cuda_interface(const Tensor& tensor);

Tensor import_cuda_interface(py::handle producer);

}  // namespace opweave::python
