// Exchange by DLPack.
#pragma once

#include "python/tensor/tensor_object.h"

namespace opweave::python {

using IntPair = std::pair<int, int>;

IntPair dlpack_device(const Tensor& tensor);

py::object export_dlpack(const Tensor& tensor, py::handle stream,
                         std::optional<IntPair> max_version, std::optional<IntPair> device,
                         std::optional<bool> copy);

// Shares memory if the producer can. Otherwise it copies, or raises if it may not. With `may_move`,
// a producer on a device that we cannot read is asked for the elements on the CPU.
Tensor import_dlpack(py::handle producer, bool may_copy, bool may_move);

// Bare capsules of the old form, for a library that works on our current stream. What is exported
// must be writable and dense, as a new result is.
Tensor from_capsule(py::handle capsule, bool is_writable);
py::object to_capsule(const Tensor& tensor);

// Read-only, through the C functions of the array's type. None unless it is plain memory on that
// device. If it is on a GPU instead, `elsewhere` says which.
std::optional<Tensor> view_on(Device device, py::handle array, py::handle exchange_api,
                              std::optional<int>& elsewhere);

}  // namespace opweave::python
