// Single elements in host memory, on which a Python loop may spend all its time.
//
// Each function serves only the plainest case, and leaves any other to the general way.
#pragma once

#include "core/definition.h"
#include "python/tensor/tensor_object.h"

namespace opweave::python {

// A new reference to a 0-D copy of `tensor[key]`, or null.
PyObject* get_element(const Tensor& tensor, PyObject* key);

// Whether it has done `tensor[key] = value`.
bool set_element(const Tensor& tensor, PyObject* key, PyObject* value);

// A new reference to the result of an op of two operands, or null. In place, it is `left`.
PyObject* apply_to_elements(const OpDefinition& op, PyObject* left, PyObject* right, bool in_place);

// Whether an object that is being freed was kept instead, with its memory, for a later element.
bool keep_for_reuse(TensorObject* object);

}  // namespace opweave::python
