// The native ops that take Python objects.
#pragma once

#include "python/tensor/tensor_object.h"

namespace opweave::native {

Tensor asarray(pybind11::handle object, std::optional<DType> dtype, std::optional<Device> device,
               std::optional<bool> copy);
Tensor from_dlpack(pybind11::handle object, std::optional<Device> device, std::optional<bool> copy);

}  // namespace opweave::native
