#include "python/calls/errors.h"

#include <pybind11/pybind11.h>

namespace opweave::python {
namespace {

namespace py = pybind11;

PyObject* axis_error = nullptr;

PyObject* python_class(Error::Kind kind) {
  switch (kind) {
    case Error::Kind::value:
      return PyExc_ValueError;
    case Error::Kind::type:
      return PyExc_TypeError;
    case Error::Kind::index:
      return PyExc_IndexError;
    case Error::Kind::axis:
      return axis_error;
    case Error::Kind::overflow:
      return PyExc_OverflowError;
    case Error::Kind::memory:
      return PyExc_MemoryError;
    case Error::Kind::buffer:
      return PyExc_BufferError;
    case Error::Kind::runtime:
      break;
  }
  return PyExc_RuntimeError;
}

}  // namespace

void register_errors() {
  py::object type = py::module_::import("numpy.exceptions").attr("AxisError");
  axis_error = type.release().ptr();
  py::register_local_exception_translator([](std::exception_ptr exception) {
    try {
      std::rethrow_exception(exception);
    } catch (const Error&) {
      raise_current_exception(nullptr);
    }
  });
}

void raise_current_exception(const char* op) {
  try {
    throw;
  } catch (const Error& error) {
    const std::string prefix = op ? std::string(op) + ": " : "";
    const bool is_named = std::string_view(error.what()).starts_with(prefix);
    PyErr_Format(python_class(error.kind()), "%s%s", is_named ? "" : prefix.c_str(), error.what());
  } catch (...) {
    py::detail::try_translate_exceptions();
  }
}

}  // namespace opweave::python
