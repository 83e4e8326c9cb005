// opweave.Tensor. It is a plain CPython type, which makes `x + y` several times cheaper than a
// pybind11 class would.
#pragma once

#include <pybind11/pybind11.h>

#include <vector>

#include "core/tensor.h"

namespace opweave::python {

namespace py = pybind11;

struct TensorObject {
  PyObject header;
  PyObject* weak_references;
  Tensor tensor;
  bool is_reusable;  // It is one element, in memory that was made for it. See elements.h.
};

inline PyTypeObject* tensor_type = nullptr;

void bind_tensor(py::module_& module, std::vector<PyType_Slot> operators);

inline const Tensor& unwrap(PyObject* object) {
  return reinterpret_cast<TensorObject*>(object)->tensor;
}

// Null if the object is something else.
inline const Tensor* as_tensor(py::handle object) {
  return Py_IS_TYPE(object.ptr(), tensor_type) ? &unwrap(object.ptr()) : nullptr;
}

// Returns a new reference.
inline PyObject* wrap(Tensor&& tensor) {
  TensorObject* object = PyObject_New(TensorObject, tensor_type);
  if (object == nullptr) throw py::error_already_set();
  object->weak_references = nullptr;
  object->is_reusable = false;
  new (&object->tensor) Tensor(std::move(tensor));
  return &object->header;
}

// With its module, since other libraries have a Tensor too.
std::string type_name(py::handle object);

// Takes ownership of what a CPython function returned, or throws the error that it set.
inline py::object own(PyObject* result) {
  if (result == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

}  // namespace opweave::python
