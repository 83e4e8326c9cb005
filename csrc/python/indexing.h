// Basic indexing: integers, slices, `...` and None.
#pragma once

#include "python/tensor_object.h"

namespace opweave::python {

Tensor indexed(const Tensor& tensor, py::handle key);
void assign(const Tensor& tensor, py::handle key, py::handle value);

}  // namespace opweave::python
