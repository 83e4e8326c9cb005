// pybind11 casters for the types in ops' signatures.
//
// A `read` function returns false for an object of the wrong type, and throws for a bad value.
#pragma once

#include <pybind11/stl.h>

#include "ops/parameters.h"
#include "python/exchange/numpy.h"

namespace opweave::python {

// A list, tuple, range or the like, but not text or bytes.
bool is_sequence(py::handle object);

bool read_number(py::handle object, Scalar& number);
bool read(py::handle object, Scalar& scalar);
bool read(py::handle object, Seed& seed);
bool read(py::handle object, Shape& shape);
bool read(py::handle object, Axes& axes);
bool read(py::handle object, Tensors& tensors);
bool read(py::handle object, DType& dtype);
bool read(py::handle object, Device& device);

py::object to_python(const Scalar& scalar);
py::tuple to_python(const Shape& shape);
py::str to_python(Device device);

// What an argument of each type must be, for error messages.
template <class T>
inline constexpr const char* kExpected = "an object";
template <class T>
inline constexpr const char* kExpected<std::optional<T>> = kExpected<T>;
template <>
inline constexpr const char* kExpected<Operand> = "a tensor or a number (see asarray)";
template <>
inline constexpr const char* kExpected<Tensor> = "a tensor (see asarray)";
template <>
inline constexpr const char* kExpected<Scalar> = "a number or a one-element tensor";
template <>
inline constexpr const char* kExpected<Seed> = "an int, a one-element integer tensor or None";
template <>
inline constexpr const char* kExpected<Shape> =
    "an int, a sequence of ints or a 1-D integer tensor";
template <>
inline constexpr const char* kExpected<Axes> = "an int, a tuple of ints or None";
template <>
inline constexpr const char* kExpected<Tensors> = "a list or tuple of tensors";
template <>
inline constexpr const char* kExpected<AxisPairs> = "an int or two sequences of ints";
template <>
inline constexpr const char* kExpected<std::string_view> = "a string";
template <>
inline constexpr const char* kExpected<Device> = "the name of a device";
template <>
inline constexpr const char* kExpected<bool> = "a bool";
template <>
inline constexpr const char* kExpected<int64_t> = "an int of at most 64 bits";
template <>
inline constexpr const char* kExpected<double> = "a float";

}  // namespace opweave::python

namespace pybind11::detail {

template <class T>
struct opweave_value_caster {
  PYBIND11_TYPE_CASTER(T, const_name("object"));
  bool load(handle object, bool) { return opweave::python::read(object, value); }
};

template <>
struct type_caster<opweave::Scalar> : opweave_value_caster<opweave::Scalar> {};
template <>
struct type_caster<opweave::Seed> : opweave_value_caster<opweave::Seed> {};
template <>
struct type_caster<opweave::Shape> : opweave_value_caster<opweave::Shape> {};
template <>
struct type_caster<opweave::Axes> : opweave_value_caster<opweave::Axes> {};
template <>
struct type_caster<opweave::Tensors> : opweave_value_caster<opweave::Tensors> {};
template <>
struct type_caster<opweave::DType> : opweave_value_caster<opweave::DType> {};
template <>
struct type_caster<opweave::Device> : opweave_value_caster<opweave::Device> {};

// Takes a Tensor, or views a NumPy array as one.
template <>
class type_caster<opweave::Tensor> {
 public:
  static constexpr auto name = const_name("Tensor");
  template <class>
  using cast_op_type = const opweave::Tensor&;

  bool load(handle object, bool) {
    tensor_ = opweave::python::as_tensor(object);
    if (tensor_ == nullptr && opweave::python::is_plain_numpy_array(object)) {
      imported_ = std::make_unique<opweave::Tensor>(opweave::python::from_numpy(object));
      tensor_ = imported_.get();
    }
    return tensor_ != nullptr;
  }

  operator const opweave::Tensor&() const { return *tensor_; }

  static handle cast(opweave::Tensor tensor, return_value_policy, handle) {
    return opweave::python::wrap(std::move(tensor));
  }

 private:
  const opweave::Tensor* tensor_ = nullptr;
  std::unique_ptr<opweave::Tensor> imported_;
};

template <>
struct type_caster<opweave::Operand> {
  PYBIND11_TYPE_CASTER(opweave::Operand, const_name("Tensor | complex"));

  bool load(handle object, bool convert) {
    opweave::Scalar number;
    if (!opweave::python::as_tensor(object) && opweave::python::read_number(object, number)) {
      value = number;
    } else if (tensor_.load(object, convert)) {
      value = static_cast<const opweave::Tensor&>(tensor_);
    } else {
      return false;
    }
    return true;
  }

 private:
  type_caster<opweave::Tensor> tensor_;
};

// pybind11's own would drop the caster, and with it a tensor that was imported.
template <>
struct type_caster<std::optional<opweave::Operand>> {
  PYBIND11_TYPE_CASTER(std::optional<opweave::Operand>, const_name("Tensor | complex | None"));

  bool load(handle object, bool convert) {
    if (object.is_none()) return true;
    if (!operand_.load(object, convert)) return false;
    value = static_cast<opweave::Operand&>(operand_);
    return true;
  }

 private:
  type_caster<opweave::Operand> operand_;
};

}  // namespace pybind11::detail
