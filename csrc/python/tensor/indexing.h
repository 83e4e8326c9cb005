// `t[key]` and `t[key] = value`.
#pragma once

#include "python/tensor/tensor_object.h"

namespace opweave::python {

// A view, unless the key holds a mask or an array of indices.
Tensor indexed(const Tensor& tensor, py::handle key);

void assign(const Tensor& tensor, py::handle key, py::handle value);

}  // namespace opweave::python
