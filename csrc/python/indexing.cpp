#include "python/indexing.h"

#include <span>

#include "core/copy.h"
#include "python/casters.h"
#include "python/import.h"

namespace opweave::python {
namespace {

bool is_integer_index(PyObject* item) {
  if (PyLong_Check(item)) return !PyBool_Check(item);
  if (!py::hasattr(item, "__dlpack__")) return PyIndex_Check(item);
  // PyTorch's __index__ would also take a mask or a list of one index.
  const Tensor array = native::asarray(item, std::nullopt, std::nullopt, std::nullopt);
  return array.ndim() == 0 && kind_of(array.dtype()) == Kind::integer;
}

class ViewBuilder {
 public:
  explicit ViewBuilder(const Tensor& base) : base_(base) {}

  void add_axis(int64_t length, int64_t stride) {
    shape_.push_back(length);
    strides_.push_back(stride);
  }

  void keep_axes(int count) {
    for (; count > 0; --count, ++axis_) add_axis(base_.shape()[axis_], base_.strides()[axis_]);
  }

  void take_slice(PyObject* slice) {
    Py_ssize_t start, stop, step;
    if (PySlice_Unpack(slice, &start, &stop, &step) != 0) throw py::error_already_set();
    const int64_t length = PySlice_AdjustIndices(base_.shape()[axis_], &start, &stop, step);
    const int64_t stride = base_.strides()[axis_++];
    if (length > 0) offset_ += start * stride;
    add_axis(length, length > 1 ? step * stride : stride);  // An unused step may overflow.
  }

  void take_integer(PyObject* item) {
    if (!is_integer_index(item)) {
      fail(Error::Kind::index, "an index is an integer, a slice, `...` or None, not ",
           type_name(item));
    }
    const int64_t index = PyNumber_AsSsize_t(item, PyExc_IndexError);
    if (index == -1 && PyErr_Occurred()) throw py::error_already_set();
    const int64_t length = base_.shape()[axis_];
    if (index < -length || index >= length) {
      fail(Error::Kind::index, "index ", index, " is out of range for axis ", axis_, " of length ",
           length);
    }
    offset_ += (index < 0 ? index + length : index) * base_.strides()[axis_++];
  }

  Tensor finish() {
    keep_axes(base_.ndim() - axis_);
    return base_.view(std::move(shape_), std::move(strides_), base_.size() == 0 ? 0 : offset_);
  }

 private:
  const Tensor& base_;
  Shape shape_;
  Strides strides_;
  int64_t offset_ = 0;
  int axis_ = 0;
};

}  // namespace

Tensor indexed(const Tensor& tensor, py::handle key) {
  PyObject* const object = key.ptr();
  const std::span<PyObject* const> items =
      PyTuple_Check(object)
          ? std::span<PyObject* const>(PySequence_Fast_ITEMS(object), PyTuple_GET_SIZE(object))
          : std::span(&object, 1);
  const auto ellipses = std::ranges::count(items, Py_Ellipsis);
  const auto consumed = std::ssize(items) - ellipses - std::ranges::count(items, Py_None);
  if (ellipses > 1) fail(Error::Kind::index, "an index can hold only one `...`");
  if (consumed > tensor.ndim()) {
    fail(Error::Kind::index, consumed, " indices are too many for a ", tensor.ndim(), "-D tensor");
  }

  ViewBuilder view(tensor);
  for (PyObject* item : items) {
    if (item == Py_None) {
      view.add_axis(1, 0);
    } else if (item == Py_Ellipsis) {
      view.keep_axes(static_cast<int>(tensor.ndim() - consumed));
    } else if (PySlice_Check(item)) {
      view.take_slice(item);
    } else {
      view.take_integer(item);
    }
  }
  return view.finish();
}

void assign(const Tensor& tensor, py::handle key, py::handle value) {
  if (!value) fail(Error::Kind::type, "a tensor's elements cannot be deleted");
  if (Scalar number; read_number(value, number) || is_sequence(value)) {
    return copy_into(indexed(tensor, key),
                     native::asarray(value, tensor.dtype(), tensor.device(), std::nullopt));
  }
  py::detail::make_caster<Tensor> source;
  if (!source.load(value, false)) {
    fail(Error::Kind::type, "the value must be ", kExpected<Operand>, ", not ", type_name(value));
  }
  copy_into(indexed(tensor, key), source);
}

}  // namespace opweave::python
