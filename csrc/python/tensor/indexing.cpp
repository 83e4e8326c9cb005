#include "python/tensor/indexing.h"

#include <span>

#include "core/copy.h"
#include "ops/masks.h"
#include "ops/selection.h"
#include "python/calls/casters.h"
#include "python/calls/refusals.h"
#include "python/exchange/import.h"
#include "python/exchange/pytorch.h"

namespace opweave::python {
namespace {

template <class Found>
[[noreturn]] void refuse_item(const char* prefix, const Found& found) {
  fail(Error::Kind::index,
       "an index is an integer, a slice, `...`, None or an array of integers or bools, not ",
       prefix, found);
}

bool is_mask(const Tensor& array) { return array.dtype() == DType::bool_; }

Tensor read_list(py::handle list) {
  const Tensor array = native::asarray(list, std::nullopt, std::nullopt, std::nullopt);
  return array.size() == 0 && !is_mask(array) ? Tensor(array.shape(), DType::int64) : array;
}

// A PyTorch tensor is copied, since sharing it would stop it from ever growing.
Tensor read_indices(py::handle array) {
  const auto copy = pytorch::is_tensor(array) ? std::optional(true) : std::nullopt;
  return native::asarray(array, std::nullopt, std::nullopt, copy);
}

// A mask or indices, or none for a single integer. Only a Tensor must be on `device` already.
std::optional<Tensor> read_array(py::handle item, Device device) try {
  const bool is_array = as_tensor(item) || py::hasattr(item, "__dlpack__");
  if (!is_array && !is_sequence(item)) {
    if (Scalar number; read_number(item, number) && number.kind() == Kind::boolean)
      return to_device(Operand(number).to_tensor(), device);
    if (!PyIndex_Check(item.ptr())) refuse_item("", type_name(item));
    return std::nullopt;
  }
  // An array's own __index__ is no guide: PyTorch's would take a mask or a list of one index.
  const Tensor array = is_array ? read_indices(item) : read_list(item);
  if (kind_of(array.dtype()) > Kind::integer) refuse_item("an array of ", array.dtype());
  if (array.ndim() == 0 && !is_mask(array)) return std::nullopt;
  if (as_tensor(item)) check_same_device(device, array.device());
  return to_device(array, device);
} catch (const Error& error) {
  if (error.kind() != Error::Kind::type && error.kind() != Error::Kind::overflow) throw;
  fail(Error::Kind::index, "this ", type_name(item), " is not an index: ", error.what());
}

// Applies a key's integers, slices and new axes to give a view, and notes which of the view's axes
// its arrays look up.
class Subscript {
 public:
  Subscript(const Tensor& base, py::handle key) : base_(base) {
    PyObject* const object = key.ptr();
    const Items items = PyTuple_Check(object)
                            ? Items(PySequence_Fast_ITEMS(object), PyTuple_GET_SIZE(object))
                            : Items(&object, 1);
    const int unnamed = base.ndim() - read_arrays(items);
    auto array = arrays_.begin();
    int groups = 0;  // Runs of neighbouring arrays and integers.
    for (bool in_group = false; PyObject* const& item : items) {
      const bool is_point = item != Py_None && item != Py_Ellipsis && !PySlice_Check(item);
      if (is_point && !in_group) position_ = groups++ == 0 ? shape_.size() : 0;
      in_group = is_point;

      if (array != arrays_.end() && array->item == &item) {
        take_array(array++->lookup);
      } else if (is_point) {
        take_integer(item);
      } else if (item == Py_None) {
        add_axis(1, 0);
      } else if (item == Py_Ellipsis) {
        keep_axes(unnamed);
        has_ellipsis_ = true;
      } else {
        take_slice(item);
      }
    }
    keep_axes(base.ndim() - axis_);
  }

  Tensor view() const { return base_.view(shape_, strides_, base_.size() == 0 ? 0 : offset_); }
  bool has_arrays() const { return !arrays_.empty(); }
  bool is_element() const { return shape_.empty() && !has_ellipsis_; }

  // Null unless the only array is a mask with the shape of the view.
  const Tensor* whole_mask() const {
    const Tensor& array = arrays_[0].lookup.indices;
    return is_one_mask() && array.shape() == shape_ ? &array : nullptr;
  }

  Selection selection() const {
    std::vector<Lookup> lookups;
    for (const Array& array : arrays_) {
      Tensor& indices = lookups.emplace_back(array.lookup).indices;
      if (is_mask(indices)) indices = true_positions(indices);
    }
    return select(view(), lookups, position_, is_one_mask() ? Promise::distinct : Promise::none);
  }

 private:
  using Items = std::span<PyObject* const>;

  struct Array {
    PyObject* const* item;
    Lookup lookup;  // A mask is not yet turned into positions.
  };

  bool is_one_mask() const { return arrays_.size() == 1 && is_mask(arrays_[0].lookup.indices); }

  // Returns how many axes the items name.
  int read_arrays(Items items) {
    int64_t named = 0;
    int64_t ellipses = 0;
    for (PyObject* const& item : items) {
      ellipses += item == Py_Ellipsis;
      if (item == Py_None || item == Py_Ellipsis) continue;
      int axis_count = 1;
      if (!PyLong_CheckExact(item) && !PySlice_Check(item)) {
        if (std::optional<Tensor> array = read_array(item, base_.device())) {
          if (is_mask(*array)) axis_count = array->ndim();
          arrays_.push_back({&item, {0, std::move(*array), axis_count}});
        }
      }
      named += axis_count;
    }
    if (ellipses > 1) fail(Error::Kind::index, "an index can hold only one `...`");
    if (named > base_.ndim())
      fail(Error::Kind::index, named, " indices are too many for a ", base_.ndim(), "-D tensor");
    return static_cast<int>(named);
  }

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
    const int64_t index = PyNumber_AsSsize_t(item, PyExc_IndexError);
    if (index == -1 && PyErr_Occurred()) throw py::error_already_set();
    const int64_t length = base_.shape()[axis_];
    if (index < -length || index >= length) refuse_index(index, axis_, length);
    offset_ += (index < 0 ? index + length : index) * base_.strides()[axis_++];
  }

  void take_array(Lookup& lookup) {
    for (int i = 0; is_mask(lookup.indices) && i < lookup.axis_count; ++i) {
      // The standard lets an empty mask select nothing from an axis of any length.
      const int64_t length = lookup.indices.shape()[i];
      if (length != base_.shape()[axis_ + i] && length != 0) {
        fail(Error::Kind::index, "a mask of shape ", lookup.indices.shape(), " does not fit axis ",
             axis_ + i, " of length ", base_.shape()[axis_ + i]);
      }
    }
    lookup.axis = shape_.size();
    lookup.axis_in_errors = axis_;
    keep_axes(lookup.axis_count);
  }

  const Tensor& base_;
  std::vector<Array> arrays_;
  Shape shape_;
  Strides strides_;
  int64_t offset_ = 0;
  bool has_ellipsis_ = false;
  int axis_ = 0;
  int position_ = 0;  // Where the arrays' axes go: in their place if they are together, else first.
};

Tensor read_value(const Tensor& target, py::handle value) {
  if (!value) fail(Error::Kind::type, "a tensor's elements cannot be deleted");
  if (Scalar number; read_number(value, number) || is_sequence(value))
    return native::asarray(value, target.dtype(), target.device(), std::nullopt);
  py::detail::make_caster<Tensor> source;
  if (!source.load(value, false)) refuse_type("the value", kExpected<Operand>, value);
  return static_cast<const Tensor&>(source);
}

}  // namespace

Tensor indexed(const Tensor& tensor, py::handle key) {
  const Subscript subscript(tensor, key);
  // An element is a copy, as in NumPy. With a view, `a[0], a[1] = a[1], a[0]` would lose a value.
  if (!subscript.has_arrays())
    return subscript.is_element() ? contiguous_copy(subscript.view()) : subscript.view();
  if (const Tensor* mask = subscript.whole_mask()) return compress(subscript.view(), *mask);
  return gather(subscript.selection());
}

void assign(const Tensor& tensor, py::handle key, py::handle value) {
  const Tensor values = read_value(tensor, value);
  const Subscript subscript(tensor, key);
  const Tensor target = subscript.view();
  if (!subscript.has_arrays())
    return copy_into(target, without_leading_ones(values, target.ndim()));
  if (const Tensor* mask = subscript.whole_mask()) return expand(target, *mask, values);
  scatter(target, subscript.selection(), values);
}

}  // namespace opweave::python
