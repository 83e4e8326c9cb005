#include "python/tensor/numpy_calls.h"

#include <span>

#include "python/calls/errors.h"
#include "python/exchange/numpy.h"

namespace opweave::python {
namespace {

using Objects = std::span<PyObject* const>;

// Names in opweave/_numpy.py. These references are never dropped.
struct PythonSide {
  py::handle ops, refusals, our_arrays, apply_ufunc, apply_function;
};

const PythonSide& python_side() {
  static PythonSide found;
  if (!found.ops) {
    const py::module_ imported = py::module_::import("opweave._numpy");
    const auto get = [&](const char* name) { return py::object(imported.attr(name)).release(); };
    found = {get("OPS"), get("REFUSALS"), get("OUR_ARRAYS"), get("apply_ufunc"),
             get("apply_function")};
  }
  return found;
}

// What `call` gives for NumPy's function's op. Null, with no error, if it has none or that refuses.
PyObject* by_op(PyObject* function, const auto& call) {
  PyObject* op = PyDict_GetItem(python_side().ops.ptr(), function);
  PyObject* result = op ? call(op) : nullptr;
  if (op == nullptr || result != nullptr) return result;
  if (!PyErr_ExceptionMatches(python_side().refusals.ptr())) throw py::error_already_set();
  PyErr_Clear();
  return nullptr;
}

PyObject* call_method(py::handle function, PyObject* self, Objects given, PyObject* names) {
  return PyObject_Vectorcall(own(PyMethod_New(function.ptr(), self)).ptr(), given.data(),
                             given.size(), names);
}

bool is_plain_operand(PyObject* object) {
  return as_tensor(object) || PyFloat_CheckExact(object) || PyLong_CheckExact(object) ||
         is_plain_numpy_array(object) || is_numpy_scalar(object);
}

bool is_usual_ufunc_call(Objects given, PyObject* names) {
  return given.size() > 2 && (names == nullptr || PyTuple_GET_SIZE(names) == 0) &&
         PyUnicode_Check(given[1]) && PyUnicode_CompareWithASCIIString(given[1], "__call__") == 0 &&
         std::ranges::all_of(given.subspan(2), is_plain_operand);
}

bool is_usual_function_call(Objects given, PyObject* names) {
  if (given.size() != 4 || names != nullptr || !PyTuple_CheckExact(given[1])) return false;
  const Objects types(PySequence_Fast_ITEMS(given[1]), PyTuple_GET_SIZE(given[1]));
  const auto is_ours = [](PyObject* type) {
    return PyType_Check(type) && PySet_Contains(python_side().our_arrays.ptr(), type) == 1;
  };
  return PyTuple_Check(given[2]) && PyDict_Check(given[3]) && std::ranges::all_of(types, is_ours);
}

}  // namespace

// It is given the ufunc, the name of the method, and the inputs.
PyObject* answer_ufunc(PyObject* self, PyObject* const* given, Py_ssize_t count, PyObject* names) {
  return guarded(nullptr, [&] {
    const Objects all(given, count);
    const auto call = [&](PyObject* op) {
      return PyObject_Vectorcall(op, given + 2, count - 2, nullptr);
    };
    PyObject* result = is_usual_ufunc_call(all, names) ? by_op(given[0], call) : nullptr;
    return result ? result : call_method(python_side().apply_ufunc, self, all, names);
  });
}

// It is given the function, the types of its arrays, its arguments and its keywords.
PyObject* answer_function(PyObject* self, PyObject* const* given, Py_ssize_t count,
                          PyObject* names) {
  return guarded(nullptr, [&] {
    const Objects all(given, count);
    const auto call = [&](PyObject* op) { return PyObject_Call(op, given[2], given[3]); };
    const bool is_usual = !unwrap(self).device().is_cuda() && is_usual_function_call(all, names);
    PyObject* result = is_usual ? by_op(given[0], call) : nullptr;
    return result ? result : call_method(python_side().apply_function, self, all, names);
  });
}

}  // namespace opweave::python
