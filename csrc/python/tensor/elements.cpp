#include "python/tensor/elements.h"

#include <atomic>
#include <cstring>

#include "core/kernel_call.h"

namespace opweave::python {
namespace {

// The GIL guards these. Two allocations would take longer than the rest of an op.
struct Spares {
  int count;
  TensorObject* objects[8];
} spares[kDTypeCount];

TensorObject* new_element(DType dtype) {
  auto& [count, objects] = spares[static_cast<int>(dtype)];
  if (count > 0) {
    TensorObject* object = objects[--count];
    PyObject_Init(&object->header, tensor_type);
    return object;
  }
  auto* object = reinterpret_cast<TensorObject*>(wrap(Tensor(Shape(), dtype)));
  object->is_reusable = true;
  return object;
}

void copy_element(void* to, const void* from, DType dtype) {
  // The commonest size needs no call.
  itemsize(dtype) == 8 ? std::memmove(to, from, 8) : std::memmove(to, from, itemsize(dtype));
}

// What a plain integer for each axis names. Null for any other key, or one out of range.
char* element_at(const Tensor& tensor, PyObject* key) {
  const bool is_tuple = PyTuple_CheckExact(key);
  PyObject* const* items = is_tuple ? PySequence_Fast_ITEMS(key) : &key;
  if ((is_tuple ? PyTuple_GET_SIZE(key) : 1) != tensor.ndim()) return nullptr;
  if (tensor.size() == 0 || tensor.device().is_cuda()) return nullptr;
  int64_t offset = 0;
  for (int axis = 0; axis < tensor.ndim(); ++axis) {
    if (!PyLong_CheckExact(items[axis])) return nullptr;
    int is_huge = 0;
    const int64_t index = PyLong_AsLongLongAndOverflow(items[axis], &is_huge);
    const int64_t length = tensor.shape()[axis];
    if (is_huge || index < -length || index >= length) return nullptr;
    offset += (index < 0 ? index + length : index) * tensor.strides()[axis];
  }
  return tensor.data() + offset;
}

// A 0-D tensor's element, or a Python number in `room`. Null unless it has or takes that dtype.
[[gnu::always_inline]] inline const void* element_in(PyObject* object, DType dtype, Value& room) {
  if (const Tensor* tensor = as_tensor(object)) {
    const bool suits = tensor->ndim() == 0 && tensor->dtype() == dtype && tensor->is_aligned() &&
                       !tensor->device().is_cuda();
    return suits ? tensor->data() : nullptr;
  }
  if (PyFloat_CheckExact(object) && kind_of(dtype) >= Kind::floating) {
    return &(room = Scalar(PyFloat_AS_DOUBLE(object)).to(dtype));
  }
  if (!PyLong_CheckExact(object) || dtype == DType::bool_) return nullptr;
  int is_huge = 0;
  const Scalar number(PyLong_AsLongLongAndOverflow(object, &is_huge));
  if (is_huge || (kind_of(dtype) == Kind::integer && !number.fits(dtype))) return nullptr;
  return &(room = number.to(dtype));
}

}  // namespace

PyObject* get_element(const Tensor& tensor, PyObject* key) {
  const char* element = element_at(tensor, key);
  if (element == nullptr) return nullptr;
  TensorObject* copy = new_element(tensor.dtype());
  copy_element(copy->tensor.data(), element, tensor.dtype());
  return &copy->header;
}

bool set_element(const Tensor& tensor, PyObject* key, PyObject* value) {
  // A copy of a bool makes it 0 or 1.
  if (value == nullptr || !tensor.is_writable() || tensor.dtype() == DType::bool_) return false;
  Value room;
  char* element = element_at(tensor, key);
  const void* source = element ? element_in(value, tensor.dtype(), room) : nullptr;
  if (source) copy_element(element, source, tensor.dtype());
  return source != nullptr;
}

PyObject* apply_to_elements(const OpDefinition& op, PyObject* left, PyObject* right,
                            bool in_place) {
  const Tensor* first = as_tensor(left) ? as_tensor(left) : as_tensor(right);
  if (first == nullptr || first->ndim() != 0) return nullptr;
  const DType dtype = first->dtype();
  Value rooms[2];
  const void* inputs[] = {element_in(left, dtype, rooms[0]), element_in(right, dtype, rooms[1])};
  const Kernel* kernel = inputs[0] && inputs[1] ? plain_kernel(op, dtype) : nullptr;
  if (kernel == nullptr) return nullptr;

  const DType made = kernel->outputs[0].result;
  if (in_place && (made != dtype || !first->is_writable())) return nullptr;
  PyObject* result = in_place ? Py_NewRef(left) : &new_element(made)->header;
  void* output = unwrap(result).data();
  kernel->map(&output, inputs, 1, nullptr);
  return result;
}

bool keep_for_reuse(TensorObject* object) {
  auto& [count, objects] = spares[static_cast<int>(object->tensor.dtype())];
  if (!object->is_reusable || count == std::ssize(objects)) return false;
  if (object->tensor.storage().use_count() != 1) return false;
  std::atomic_thread_fence(std::memory_order_acquire);  // Another thread may have had a view.
  objects[count++] = object;
  return true;
}

}  // namespace opweave::python
