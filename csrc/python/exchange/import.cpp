#include "python/exchange/import.h"

#include "core/copy.h"
#include "python/calls/casters.h"
#include "python/calls/refusals.h"
#include "python/exchange/cuda_interface.h"
#include "python/exchange/dlpack.h"
#include "python/exchange/pytorch.h"

namespace opweave::native {
namespace {

using namespace python;

// The memory of anything that offers some.
Tensor share(py::handle object, bool may_copy, bool may_move) {
  if (const Tensor* tensor = as_tensor(object)) return *tensor;
  check_unmasked(object);
  if (is_numpy_array(object)) return from_numpy(object, may_copy);
  if (py::hasattr(object, "__dlpack__")) {
    try {
      return import_dlpack(object, may_copy, may_move);
    } catch (const Error& error) {
      // Some CuPy releases garble a negative stride in DLPack, but not in the other protocol.
      if (error.kind() != Error::Kind::buffer || !py::hasattr(object, "__cuda_array_interface__"))
        throw;
    }
  }
  if (py::hasattr(object, "__cuda_array_interface__")) return import_cuda_interface(object);

  const bool has_buffer = PyObject_CheckBuffer(object.ptr());
  if (!has_buffer && !py::hasattr(object, "__array__") &&
      !py::hasattr(object, "__array_interface__")) {
    fail(Error::Kind::type, "cannot make a tensor from ", type_name(object));
  }
  // NumPy knows the buffer formats. Without the memoryview, it would read bytes as a string.
  const py::object source = has_buffer ? own(PyMemoryView_FromObject(object.ptr()))
                                       : py::reinterpret_borrow<py::object>(object);
  const py::object copy = may_copy ? py::object(py::none()) : py::bool_(false);
  return from_numpy(py::module_::import("numpy").attr("asarray")(source, py::arg("copy") = copy),
                    may_copy);
}

// `shared` is the memory of `object`.
Tensor conform(py::handle object, const Tensor& shared, std::optional<DType> dtype,
               std::optional<Device> device, std::optional<bool> copy) {
  const DType wanted = dtype.value_or(shared.dtype());
  const Device place = device.value_or(shared.device());
  if (copy == false && (wanted != shared.dtype() || place != shared.device())) {
    fail(Error::Kind::value, shared.dtype(), " on ", shared.device(), " to ", wanted, " on ", place,
         " needs a copy, but copy=False");
  }
  Tensor result = conformed(shared, wanted, place, copy == true);
  const bool views_host = result.storage() == shared.storage() && !place.is_cuda();
  if (views_host && result.size() > 0 && pytorch::is_tensor(object)) {
    pytorch::forbid_resizing(object);
  }
  return result;
}

// A number, or nested lists of numbers and arrays. Each number is rounded once, to the final dtype.
class NestedReader {
 public:
  NestedReader(py::handle object, bool may_move) : may_move_(may_move) { visit(object, 0); }

  // By default it goes where the arrays in it are.
  Tensor to_tensor(std::optional<DType> dtype, std::optional<Device> device) const {
    if (!device) {
      for (const Tensor& array : arrays_) check_same_device(arrays_[0].device(), array.device());
      device = arrays_.empty() ? Device::cpu() : arrays_[0].device();
    }
    return to_device(assemble(dtype.value_or(dtype_.value_or(DType::float64))), *device);
  }

 private:
  Tensor assemble(DType dtype) const {
    const Tensor result(shape_, dtype);
    const int64_t width = itemsize(result.dtype());
    auto array = arrays_.begin();
    int64_t offset = 0;
    for (const py::object& leaf : leaves_) {
      if (Scalar number; leaf && read_number(leaf, number)) {
        const Value value = number.to(result.dtype());
        std::memcpy(result.data() + offset, &value, width);
        offset += width;
      } else {
        copy_into(result.view(array->shape(), contiguous_strides(array->shape(), width), offset),
                  to_device(*array, Device::cpu()));
        offset += array++->size() * width;
      }
    }
    return result;
  }

  void visit(py::handle object, int depth) {
    if (Scalar number; read_number(object, number)) {
      leaves_.push_back(py::reinterpret_borrow<py::object>(object));
      add_leaf(Operand(number).dtype(), depth);
    } else if (is_sequence(object)) {
      // A tuple, because converting an item can run code that changes a list.
      const py::tuple items = py::reinterpret_borrow<py::object>(object);
      add_length(items.size(), depth);
      if (items.empty()) set_rank(depth + 1);
      for (py::handle item : items) visit(item, depth + 1);
    } else {
      const Tensor& array = arrays_.emplace_back(share(object, true, may_move_));
      leaves_.emplace_back();
      for (int64_t length : array.shape()) add_length(length, depth++);
      add_leaf(array.dtype(), depth);
    }
  }

  void add_length(int64_t length, int depth) {
    if (depth == kMaxDimensions) fail(Error::Kind::value, "the lists are nested too deeply");
    if (depth == shape_.size() && !has_rank_) shape_.push_back(length);
    if (depth >= shape_.size() || shape_[depth] != length) refuse_ragged(depth);
  }

  void add_leaf(DType dtype, int depth) {
    dtype_ = promote(dtype_.value_or(dtype), dtype);
    set_rank(depth);
  }

  void set_rank(int rank) {
    if (rank != shape_.size()) refuse_ragged(rank);
    has_rank_ = true;
  }

  [[noreturn]] static void refuse_ragged(int depth) {
    fail(Error::Kind::value, "the nested lists differ in length at depth ", depth);
  }

  const bool may_move_;
  Shape shape_;
  bool has_rank_ = false;
  std::optional<DType> dtype_;
  std::vector<py::object> leaves_;  // Null stands for the next of the arrays.
  std::vector<Tensor> arrays_;
};

}  // namespace

Tensor asarray(py::handle object, std::optional<DType> dtype, std::optional<Device> device,
               std::optional<bool> copy) {
  if (Scalar number; is_sequence(object) || read_number(object, number)) {
    if (copy == false)
      fail(Error::Kind::value, "a ", type_name(object), " needs a copy, but copy=False");
    return NestedReader(object, device.has_value()).to_tensor(dtype, device);
  }
  return conform(object, share(object, copy != false, device.has_value()), dtype, device, copy);
}

Tensor from_dlpack(py::handle object, std::optional<Device> device, std::optional<bool> copy) {
  check_unmasked(object);
  return conform(object, import_dlpack(object, copy != false, device.has_value()), std::nullopt,
                 device, copy);
}

}  // namespace opweave::native
