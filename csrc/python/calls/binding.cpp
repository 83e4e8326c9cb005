#include "python/calls/binding.h"

#include <cstring>

#include "python/calls/refusals.h"
#include "python/exchange/numpy.h"

namespace opweave::python {
namespace {

// `random.uniform` has that name in the extension, and calls itself `uniform` of opweave.random.
py::object home_of(const py::module_& module, std::string_view name) {
  const size_t dot = name.find('.');
  if (dot == name.npos) return module.attr("__name__");
  return py::str(std::string("opweave.").append(name.substr(0, dot)));
}

const char* short_name(const char* name) {
  const char* dot = std::strchr(name, '.');
  return dot ? dot + 1 : name;
}

}  // namespace

Arguments::Arguments(const Parameters& parameters, PyObject** values, PyObject* const* given,
                     Py_ssize_t positional_count, PyObject* keywords)
    : parameters_(parameters), values_(values) {
  if (positional_count > parameters.positional) {
    fail(Error::Kind::type, "takes at most ", parameters.positional,
         " positional argument(s), not ", positional_count);
  }
  for (Py_ssize_t i = 0; i < positional_count; ++i) values[i] = given[i];
  for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); ++i) {
    bind_keyword(PyTuple_GET_ITEM(keywords, i), given[positional_count + i]);
  }
}

void Arguments::bind_keyword(PyObject* keyword, PyObject* value) {
  Py_ssize_t length;
  const char* text = PyUnicode_AsUTF8AndSize(keyword, &length);
  if (text == nullptr) throw py::error_already_set();
  const std::string_view name(text, length);
  const auto names = parameters_.names;
  const auto found = std::find_if(names.begin(), names.end(), [&](const char* known) {
    return known[0] == text[0] && known == name;
  });
  const auto index = found - names.begin();
  if (found == names.end()) fail(Error::Kind::type, "unexpected keyword argument '", name, "'");
  if (index < parameters_.positional_only) {
    fail(Error::Kind::type, "argument '", name, "' can only be given by position");
  }
  if (values_[index]) fail(Error::Kind::type, "argument '", name, "' is given twice");
  values_[index] = value;
}

void Arguments::refuse(int index, const char* expected) const {
  const char* name = parameters_.names[index];
  if (values_[index] == nullptr) fail(Error::Kind::type, "missing argument '", name, "'");
  refuse_type(std::string("argument '") + name + "'", expected, values_[index]);
}

void check_outs(const Arguments& arguments, int index, size_t count) {
  PyObject* given = arguments[index];
  if (!PyTuple_Check(given)) arguments.refuse(index, "a tuple with an entry for each output");
  if (std::cmp_not_equal(PyTuple_GET_SIZE(given), count)) {
    fail(Error::Kind::value, "out must have ", count, " entries, not ", PyTuple_GET_SIZE(given));
  }
}

void refuse_out(size_t output, py::handle entry) {
  refuse_type("out[" + std::to_string(output) + "]", std::string("None or ") + kExpected<Tensor>,
              entry);
}

void read_outs(const Arguments& arguments, int index, std::span<const Tensor*> outs) {
  PyObject* given = arguments[index];
  if (given == nullptr || given == Py_None) return;
  check_outs(arguments, index, outs.size());
  for (size_t i = 0; i < outs.size(); ++i) {
    const py::handle entry = PyTuple_GET_ITEM(given, i);
    outs[i] = as_tensor(entry);
    if (outs[i] == nullptr && !entry.is_none()) refuse_out(i, entry);
  }
}

PyObject* wrap_each(std::span<Tensor> results, PyObject* given_outs) {
  py::tuple wrapped(results.size());
  for (size_t i = 0; i < results.size(); ++i) {
    PyObject* out = given_outs && given_outs != Py_None ? PyTuple_GET_ITEM(given_outs, i) : Py_None;
    PyTuple_SET_ITEM(wrapped.ptr(), i,
                     out == Py_None ? wrap(std::move(results[i])) : Py_NewRef(out));
  }
  return wrapped.release().ptr();
}

PyObject* define_named_tuple(py::module_& module, const char* name, const char* fields) {
  const py::object make = py::module_::import("collections").attr("namedtuple");
  py::object type = make(short_name(name), fields, py::arg("module") = home_of(module, name));
  module.attr(name) = type;  // Where pickle looks for it.
  return type.release().ptr();
}

PyObject* call_as_foreign(const char* op, PyObject* const* given, Py_ssize_t count,
                          PyObject* keywords) {
  return guarded(nullptr, [&]() -> PyObject* {
    static PyObject* call = nullptr;
    if (call == nullptr) {
      call = py::object(py::module_::import("opweave._abi").attr("call_builtin")).release().ptr();
    }
    SmallVector<PyObject*, kFewInputs> arguments;
    const py::str name(op);
    arguments.push_back(name.ptr());
    const Py_ssize_t keyword_count = keywords ? PyTuple_GET_SIZE(keywords) : 0;
    for (Py_ssize_t i = 0; i < count + keyword_count; ++i) arguments.push_back(given[i]);
    return PyObject_Vectorcall(call, arguments.begin(), count + 1, keywords);
  });
}

PyObject* retry_as_foreign(const char* op, PyObject* const* given, Py_ssize_t count,
                           PyObject* keywords) {
  if (!PyErr_ExceptionMatches(PyExc_TypeError)) return nullptr;
  py::error_already_set refusal;
  PyObject* result = call_as_foreign(op, given, count, keywords);
  if (result != Py_NotImplemented) return result;
  Py_DECREF(result);
  refusal.restore();
  return nullptr;
}

void note_if_foreign(PyObject* first) {
  const bool is_array = py::hasattr(py::type::handle_of(first), "__dlpack__");
  if (!is_array || as_tensor(first) || is_numpy_array(first)) return;
  Py_INCREF(Py_TYPE(first));
  Py_XDECREF(std::exchange(foreign_type, Py_TYPE(first)));
}

void export_function(py::module_& module, PyMethodDef& method) {
  const char* name = method.ml_name;
  method.ml_name = short_name(name);
  module.attr(name) = own(PyCFunction_NewEx(&method, module.ptr(), home_of(module, name).ptr()));
  if (method.ml_name == name) module.attr("__all__").attr("append")(name);
}

}  // namespace opweave::python
