// What generated bindings are made of.
//
// Ops enter through one fast-call adaptor and not through pybind11's dispatcher, which alone would
// cost several times as much as a small op.
#pragma once

#include <array>
#include <span>

#include "core/definition.h"
#include "core/outputs.h"
#include "python/calls/casters.h"
#include "python/calls/errors.h"
#include "python/exchange/import.h"

namespace opweave::python {

void bind_runtime(py::module_& module, std::vector<PyType_Slot> operators);

struct Parameters {
  std::span<const char* const> names;
  int positional_only;
  int positional;
};

// A call's arguments in the order of the parameters, with null for those not given.
class Arguments {
 public:
  Arguments(const Parameters& parameters, PyObject** values, PyObject* const* given,
            Py_ssize_t positional_count, PyObject* keywords);

  PyObject* operator[](int index) const { return values_[index]; }

  [[noreturn]] void refuse(int index, const char* expected) const;

 private:
  void bind_keyword(PyObject* keyword, PyObject* value);

  const Parameters& parameters_;
  PyObject** values_;
};

template <class T>
class Argument {
 public:
  Argument(const Arguments& arguments, int index) { load(arguments, index); }

  template <class Default>
  Argument(const Arguments& arguments, int index, Default fallback) {
    if (arguments[index]) {
      load(arguments, index);
    } else {
      static_cast<T&>(caster_) = T(fallback);
    }
  }

  const T& operator*() const { return py::detail::cast_op<const T&>(caster_); }

 private:
  void load(const Arguments& arguments, int index) {
    // pybind11's conversion turns an int into a float, but would also turn anything into a bool.
    constexpr bool convert = OneOf<T, double, std::optional<double>>;
    if (!arguments[index] || !caster_.load(arguments[index], convert))
      arguments.refuse(index, kExpected<T>);
  }

  mutable py::detail::make_caster<T> caster_;
};

class Out {
 public:
  Out(const Arguments& arguments, int index)
      : object_(arguments[index] == Py_None ? nullptr : arguments[index]) {
    if (object_ && !as_tensor(object_)) arguments.refuse(index, kExpected<Tensor>);
  }

  const Tensor* operator*() const { return object_ ? &unwrap(object_) : nullptr; }

  // The caller gets back the very object that it passed.
  PyObject* or_wrap(Tensor&& result) const {
    return object_ ? Py_NewRef(object_) : wrap(std::move(result));
  }

 private:
  PyObject* object_;
};

// Throws unless that argument is a tuple of `count` entries.
void check_outs(const Arguments& arguments, int index, size_t count);
[[noreturn]] void refuse_out(size_t output, py::handle entry);

// Fills `outs` from None, or from a tuple of tensors and Nones.
void read_outs(const Arguments& arguments, int index, std::span<const Tensor*> outs);
PyObject* wrap_each(std::span<Tensor> results, PyObject* given_outs);

// For an op with several outputs.
template <size_t count>
class Outs {
 public:
  Outs(const Arguments& arguments, int index) : object_(arguments[index]) {
    read_outs(arguments, index, tensors_);
  }

  const std::array<const Tensor*, count>& operator*() const { return tensors_; }

  PyObject* or_wrap(std::array<Tensor, count>&& results) const {
    return wrap_each(results, object_);
  }

 private:
  PyObject* object_;
  std::array<const Tensor*, count> tensors_{};
};

inline PyObject* wrap_all(Tensors&& results) { return wrap_each(results, nullptr); }

// Made when the op is defined, and never freed.
template <class Op>
inline PyObject* result_class = nullptr;

PyObject* define_named_tuple(py::module_& module, const char* name, const char* fields);

template <class Op, size_t count>
PyObject* wrap_named(std::array<Tensor, count>&& results) {
  return PyObject_CallObject(result_class<Op>, own(wrap_each(results, nullptr)).ptr());
}

// Lets a native op serve an operator, whose in-place form needs `out`.
template <auto op>
Tensor with_out(const Operand& x, const Operand& y, const Tensor* out) {
  return deliver(op(x, y), out);
}

using FastCall = PyObject*(PyObject* self, PyObject* const* given, Py_ssize_t, PyObject* keywords);

inline PyMethodDef fast_method(const char* name, FastCall* call, const char* doc) {
  const auto function = reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call));
  return {name, function, METH_FASTCALL | METH_KEYWORDS, doc};
}

// Takes any namespace off the method's name.
void export_function(py::module_& module, PyMethodDef& method);

// NotImplemented unless an adapter has a use for the call.
PyObject* call_as_foreign(const char* op, PyObject* const* given, Py_ssize_t count,
                          PyObject* keywords);

// For a call that has just failed. If that was for another library's arrays, its adapter makes the
// call, and otherwise the error stays. So a call on tensors pays nothing for those.
PyObject* retry_as_foreign(const char* op, PyObject* const* given, Py_ssize_t count,
                           PyObject* keywords);

// The type of such arrays that an op last got first. A refusal takes longer than a small op.
inline PyTypeObject* foreign_type = nullptr;
void note_if_foreign(PyObject* first);

template <class Op>
PyObject* call_op(PyObject*, PyObject* const* given, Py_ssize_t count, PyObject* keywords) {
  const bool has_array_first = Op::kTakesArrayFirst && count > 0;
  if (has_array_first && Py_TYPE(given[0]) == foreign_type) [[unlikely]] {
    PyObject* result = call_as_foreign(Op::kName, given, count, keywords);
    if (result != Py_NotImplemented) return result;
    Py_DECREF(result);
  }
  PyObject* result = guarded(Op::kName, [&] {
    static constexpr Parameters parameters{Op::kParameters, Op::kPositionalOnly, Op::kPositional};
    PyObject* values[std::size(Op::kParameters)] = {};
    if constexpr (requires { Op::kIsVariadic; }) {
      py::tuple gathered(count);
      for (Py_ssize_t i = 0; i < count; ++i) gathered[i] = py::handle(given[i]);
      values[0] = gathered.ptr();
      return Op::call(Arguments(parameters, values, given + count, 0, keywords));
    } else {
      return Op::call(Arguments(parameters, values, given, count, keywords));
    }
  });
  if (result) return result;
  result = retry_as_foreign(Op::kName, given, count, keywords);
  if (result && has_array_first) note_if_foreign(given[0]);
  return result;
}

template <class Op>
void define_op(py::module_& module) {
  static PyMethodDef method = fast_method(Op::kName, call_op<Op>, Op::kDoc);
  export_function(module, method);
  if constexpr (requires { Op::kResult; }) {
    result_class<Op> = define_named_tuple(module, Op::kResult, Op::kFields);
  }
}

}  // namespace opweave::python
