#include "python/exchange/numpy.h"

#include <pybind11/numpy.h>

#include "core/error.h"
#include "core/overlap.h"
#include "python/calls/gil.h"

namespace opweave::python {
namespace {

// These references are never dropped, so that nothing runs after the interpreter has gone.
py::handle dtype_objects[kDTypeCount];
py::handle scalar_types[kDTypeCount];
py::handle generic_type;
py::handle array_type;

template <class Predicate>
std::optional<DType> find_dtype(const Predicate& matches) {
  for (int index = 0; index < kDTypeCount; ++index) {
    if (matches(index)) return static_cast<DType>(index);
  }
  return std::nullopt;
}

py::object parse_dtype(py::handle object) {
  try {
    if (!object.is_none()) return py::dtype::from_args(py::reinterpret_borrow<py::object>(object));
  } catch (const py::error_already_set& error) {
    if (!error.matches(PyExc_Exception)) throw;
  }
  return py::none();
}

Tensor view_of(py::handle object, bool may_copy, bool holds_array) {
  auto array = py::reinterpret_borrow<py::array>(object);
  const char order = array.dtype().byteorder();
  if (order != '=' && order != '|' && !array.dtype().attr("isnative").cast<bool>()) {
    if (!may_copy)
      fail(Error::Kind::value, "this byte order needs a copy, which copy=False or `out` rules out");
    array = array.attr("astype")(array.dtype().attr("newbyteorder")("="));
  }
  const DType dtype = dtype_from(array.dtype());
  Shape shape(array.shape(), array.shape() + array.ndim());
  Strides strides(array.strides(), array.strides() + array.ndim());
  if (array.size() > 0 && !extent_fits(shape, strides, 1))
    fail(Error::Kind::value, "the strides overflow");
  Allocation memory{nullptr, static_cast<char*>(const_cast<void*>(array.data()))};
  if (holds_array || !array.is(object)) {
    memory.storage = foreign_storage([owner = array.inc_ref()] { owner.dec_ref(); });
  }
  return Tensor(std::move(memory), std::move(shape), std::move(strides), dtype, Device::cpu(),
                array.writeable() ? Access::writable : Access::read_only);
}

}  // namespace

void load_numpy() {
  py::module_::import("ml_dtypes");  // Teaches NumPy the name "bfloat16".
  generic_type = py::object(py::module_::import("numpy").attr("generic")).release();
  array_type = py::object(py::module_::import("numpy").attr("ndarray")).release();
  for (int index = 0; index < kDTypeCount; ++index) {
    dtype_objects[index] = py::dtype(kDTypes[index].name).release();
    scalar_types[index] = dtype_objects[index].attr("type");
  }
}

py::handle dtype_object(DType dtype) { return dtype_objects[static_cast<int>(dtype)]; }

DType dtype_from(py::handle object) {
  std::optional<DType> dtype =
      find_dtype([&](int i) { return object.is(dtype_objects[i]) || object.is(scalar_types[i]); });
  if (!dtype && PyUnicode_Check(object.ptr())) dtype = dtype_named(std::string(py::str(object)));
  if (dtype) return *dtype;

  // NumPy would take a tensor for its dtype attribute.
  const py::object parsed = as_tensor(object) ? py::none() : parse_dtype(object);
  if (!parsed.is_none()) dtype = find_dtype([&](int i) { return parsed.equal(dtype_objects[i]); });
  if (dtype) return *dtype;

  std::string names;
  for (const DTypeInfo& known : kDTypes) names.append(names.empty() ? "" : ", ").append(known.name);
  fail(Error::Kind::type, std::string(py::repr(object)), " is not one of the dtypes: ", names);
}

bool is_numpy_array(py::handle object) { return py::isinstance<py::array>(object); }

bool is_plain_numpy_array(py::handle object) { return py::type::handle_of(object).is(array_type); }

bool is_numpy_scalar(py::handle object) {
  return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(generic_type.ptr()));
}

Tensor from_numpy(py::handle array, bool may_copy) { return view_of(array, may_copy, true); }

Tensor borrow_numpy(py::handle array, bool may_copy) { return view_of(array, may_copy, false); }

py::object to_numpy(py::handle object) {
  const Tensor* tensor = as_tensor(object);
  if (tensor == nullptr) fail(Error::Kind::type, "expected a Tensor, not ", type_name(object));
  if (tensor->device().is_cuda()) {
    fail(Error::Kind::type, "NumPy cannot read a tensor on ", tensor->device(),
         "; use .to_device('cpu')");
  }
  static Value nothing;  // For a null pointer, NumPy would make memory of its own.
  void* data = tensor->data() ? static_cast<void*>(tensor->data()) : &nothing;
  // py::array's constructor would copy the shape and strides into vectors.
  const auto& numpy = py::detail::npy_api::get();
  const auto lengths = [](const Shape& values) {
    return reinterpret_cast<const Py_intptr_t*>(values.begin());
  };
  py::object array = own(numpy.PyArray_NewFromDescr_(
      numpy.PyArray_Type_, dtype_object(tensor->dtype()).inc_ref().ptr(), tensor->ndim(),
      lengths(tensor->shape()), lengths(tensor->strides()), data,
      tensor->is_writable() ? numpy.NPY_ARRAY_WRITEABLE_ : 0, nullptr));
  if (numpy.PyArray_SetBaseObject_(array.ptr(), object.inc_ref().ptr()) != 0) {
    throw py::error_already_set();
  }
  return array;
}

Scalar from_numpy_scalar(py::handle scalar) {
  const py::handle type = py::type::handle_of(scalar);
  const std::optional<DType> dtype = find_dtype([&](int i) { return type.is(scalar_types[i]); });
  // NumPy's own scalars have their value after the header, as numpy/arrayscalars.h declares.
  if (dtype && dtype != DType::bfloat16) return Scalar::load(*dtype, scalar.ptr() + 1);
  const py::array array = py::reinterpret_borrow<py::object>(scalar);
  return Scalar::load(dtype_from(array.dtype()), array.data());
}

}  // namespace opweave::python
