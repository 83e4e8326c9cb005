#include "python/tensor/tensor_object.h"

#include <structmember.h>

#include "python/calls/binding.h"
#include "python/exchange/buffer.h"
#include "python/exchange/cuda_interface.h"
#include "python/exchange/dlpack.h"
#include "python/tensor/elements.h"
#include "python/tensor/indexing.h"
#include "python/tensor/numpy_calls.h"
#include "python/tensor/operators.h"

namespace opweave::python {
namespace {

// Makes a CPython slot of a function that takes the tensor and returns a Python object.
template <auto function, class... Ignored>
PyObject* on_tensor(PyObject* self, Ignored...) {
  return guarded(nullptr, [&] { return py::object(function(unwrap(self))).release().ptr(); });
}

py::object get_shape(const Tensor& tensor) { return to_python(tensor.shape()); }
py::object get_ndim(const Tensor& tensor) { return py::int_(tensor.ndim()); }
py::object get_size(const Tensor& tensor) { return py::int_(tensor.size()); }
py::object get_device(const Tensor& tensor) { return to_python(tensor.device()); }
py::object get_dtype(const Tensor& tensor) {
  return py::reinterpret_borrow<py::object>(dtype_object(tensor.dtype()));
}

py::object transposed(const Tensor& tensor) {
  if (tensor.ndim() != 2) fail(Error::Kind::value, ".T needs a 2-D tensor; use permute_dims");
  const auto swapped = [](const Shape& pair) { return Shape{pair[1], pair[0]}; };
  return own(wrap(tensor.view(swapped(tensor.shape()), swapped(tensor.strides()))));
}

py::object item(const Tensor& tensor) { return to_python(tensor.item()); }
py::object to_int(const Tensor& tensor) { return own(PyNumber_Long(item(tensor).ptr())); }
py::object to_float(const Tensor& tensor) { return own(PyNumber_Float(item(tensor).ptr())); }
py::object to_complex(const Tensor& tensor) {
  const auto [real, imag] = tensor.item().as<Complex128>();
  return own(PyComplex_FromDoubles(real, imag));
}

py::object to_index(const Tensor& tensor) {
  if (tensor.ndim() != 0 || kind_of(tensor.dtype()) != Kind::integer) {
    fail(Error::Kind::type, "only a 0-D integer tensor can be an index");
  }
  return item(tensor);
}

int truth(PyObject* self) {
  return guarded(nullptr, [&]() -> int { return unwrap(self).item().as<bool>(); });
}

Py_ssize_t length(PyObject* self) {
  return guarded(nullptr, [&]() -> Py_ssize_t {
    if (unwrap(self).ndim() == 0) fail(Error::Kind::type, "a 0-D tensor has no length or rows");
    return unwrap(self).shape()[0];
  });
}

PyObject* get_item(PyObject* self, PyObject* key) {
  return guarded(nullptr, [&] {
    PyObject* element = get_element(unwrap(self), key);
    return element ? element : wrap(indexed(unwrap(self), key));
  });
}

PyObject* get_row(PyObject* self, Py_ssize_t index) {
  return guarded(nullptr, [&] {
    const Tensor& tensor = unwrap(self);
    // CPython has already added the length to a negative index.
    const int64_t given = index < 0 && tensor.ndim() > 0 ? index - tensor.shape()[0] : index;
    return get_item(self, py::int_(given).ptr());
  });
}

int set_item(PyObject* self, PyObject* key, PyObject* value) {
  return guarded(nullptr, [&] {
    if (!set_element(unwrap(self), key, value)) assign(unwrap(self), key, value);
    return 0;
  });
}

PyObject* iterate(PyObject* self) { return length(self) < 0 ? nullptr : PySeqIter_New(self); }

void deallocate(PyObject* self) {
  auto* object = reinterpret_cast<TensorObject*>(self);
  if (object->weak_references) PyObject_ClearWeakRefs(self);
  if (!keep_for_reuse(object)) {
    object->tensor.~Tensor();
    PyObject_Free(self);
  }
  Py_DECREF(tensor_type);
}

PyGetSetDef properties[] = {
    {"shape", on_tensor<get_shape>, nullptr, "The length of each axis.", nullptr},
    {"ndim", on_tensor<get_ndim>, nullptr, "The number of axes.", nullptr},
    {"size", on_tensor<get_size>, nullptr, "The number of elements.", nullptr},
    {"dtype", on_tensor<get_dtype>, nullptr, "The type of the elements.", nullptr},
    {"device", on_tensor<get_device>, nullptr, "Where the elements are.", nullptr},
    {"__cuda_array_interface__", on_tensor<export_cuda_interface>, nullptr, nullptr, nullptr},
    {"T", on_tensor<transposed>, nullptr, "A transposed view of a 2-D tensor.", nullptr},
    {},
};

PyMethodDef methods[] = {
    {"item", on_tensor<item>, METH_NOARGS, "item($self, /)\n--\n\nThe only element, as a number."},
    {"__complex__", on_tensor<to_complex>, METH_NOARGS, nullptr},
    fast_method("__array_ufunc__", answer_ufunc, nullptr),
    fast_method("__array_function__", answer_function, nullptr),
    {},
};

PyMemberDef members[] = {
    {"__weaklistoffset__", T_PYSSIZET, sizeof(PyObject), READONLY, nullptr},
    {},
};

template <class Function, class... Extra>
void add_method(py::handle type, const char* name, Function function, const Extra&... extra) {
  type.attr(name) = py::cpp_function(function, py::name(name), py::is_method(type), extra...);
}

// opweave/_members.py adds the members that are written in Python.
void add_exchange_methods(py::handle type) {
  using namespace py::literals;
  add_method(type, "_numpy_view", to_numpy);
  add_method(type, "__dlpack_device__", dlpack_device);
  add_method(type, "__dlpack__", export_dlpack, py::kw_only(), "stream"_a = py::none(),
             "max_version"_a = py::none(), "dl_device"_a = py::none(), "copy"_a = py::none());
}

}  // namespace

std::string type_name(py::handle object) {
  const py::handle type = py::type::handle_of(object);
  const std::string module = py::str(py::getattr(type, "__module__", py::str("builtins")));
  const std::string name = py::str(type.attr("__name__"));
  return module == "builtins" ? name : module + "." + name;
}

void bind_tensor(py::module_& module, std::vector<PyType_Slot> slots) {
  static char doc[] = "A strided view of memory, with a shape, a dtype and a device.";
  slots.insert(slots.end(), {
                                {Py_tp_doc, doc},
                                {Py_tp_getset, properties},
                                {Py_tp_methods, methods},
                                {Py_tp_members, members},
                                slot(Py_tp_dealloc, deallocate),
                                slot(Py_tp_iter, iterate),
                                slot(Py_tp_hash, PyObject_HashNotImplemented),
                                slot(Py_mp_subscript, get_item),
                                slot(Py_mp_ass_subscript, set_item),
                                slot(Py_sq_length, length),
                                slot(Py_sq_item, get_row),
                                slot(Py_nb_bool, truth),
                                slot(Py_nb_int, static_cast<unaryfunc>(on_tensor<to_int>)),
                                slot(Py_nb_float, static_cast<unaryfunc>(on_tensor<to_float>)),
                                slot(Py_nb_index, static_cast<unaryfunc>(on_tensor<to_index>)),
                                slot(Py_bf_getbuffer, get_buffer),
                                {},
                            });
  PyType_Spec spec{"opweave.Tensor", sizeof(TensorObject), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots.data()};
  const py::handle type = own(PyType_FromSpec(&spec)).release();
  tensor_type = reinterpret_cast<PyTypeObject*>(type.ptr());
  add_exchange_methods(type);
  module.attr("Tensor") = type;
}

}  // namespace opweave::python
