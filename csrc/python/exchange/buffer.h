// Exports tensors by Python's buffer protocol.
#pragma once

#include <Python.h>

namespace opweave::python {

int get_buffer(PyObject* tensor, Py_buffer* view, int flags);

}  // namespace opweave::python
