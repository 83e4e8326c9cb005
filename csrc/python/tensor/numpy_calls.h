// `__array_ufunc__` and `__array_function__`. They make the usual call, which the inner loops of a
// program make on a few elements, and leave any other to opweave/_numpy.py.
#pragma once

#include "python/tensor/tensor_object.h"

namespace opweave::python {

PyObject* answer_ufunc(PyObject* self, PyObject* const* given, Py_ssize_t count, PyObject* names);
PyObject* answer_function(PyObject* self, PyObject* const* given, Py_ssize_t count,
                          PyObject* names);

}  // namespace opweave::python
