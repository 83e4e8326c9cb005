#include "python/exchange/frameworks.h"

#include "core/copy.h"
#include "core/overlap.h"
#include "cuda/storage.h"
#include "python/calls/casters.h"
#include "python/calls/gil.h"
#include "python/exchange/dlpack.h"
#include "python/exchange/numpy.h"
#include "python/exchange/pytorch.h"

namespace opweave::python {
namespace {

// Row-major, writable and apart from each Tensor among `others`. It is copied only if it is not so.
Tensor unshared(const Tensor& tensor, const py::iterable& others) {
  bool is_own = tensor.is_writable() && tensor.is_contiguous() && tensor.is_aligned();
  for (py::handle object : others) {
    const Tensor* other = as_tensor(object);
    is_own = is_own && !(other && may_overlap(tensor, *other));
  }
  return is_own ? tensor : contiguous_copy(tensor);
}

// If all its elements are within the other's span: its offset from that one and its strides, in
// elements. Else None, and also if it goes backwards.
py::object place_within(const Tensor& view, const Tensor& base) {
  if (view.dtype() != base.dtype() || view.device() != base.device()) return py::none();
  if (view.size() == 0 || !view.is_aligned() || !may_overlap(view, base)) return py::none();
  const int64_t width = itemsize(view.dtype()), offset = view.data() - base.data();
  if (offset < 0 || offset + extent_of(view).end > extent_of(base).end) return py::none();
  py::list strides;
  for (const int64_t stride : view.strides()) {
    if (stride < 0 || stride % width != 0 || offset % width != 0) return py::none();
    strides.append(stride / width);
  }
  return py::make_tuple(offset / width, strides);
}

bool is_plain_attribute(py::handle value) {
  PyObject* object = value.ptr();
  return object == Py_None || PyBool_Check(object) || PyLong_CheckExact(object) ||
         PyFloat_CheckExact(object) || PyTuple_CheckExact(object) || PyUnicode_CheckExact(object);
}

// The values with a Tensor for each of PyTorch's, or None unless those are real and plain and each
// of the `obstacles`, which are functions, gives something false. They must all be on the GPU of
// that number, as a guest, or for -1 on the CPU. If one is then on a GPU, this gives its number.
py::object plain_torch_values(const py::tuple& values, const py::frozenset& tensor_types,
                              py::handle exchange_api, const py::tuple& obstacles, int gpu) {
  const Device device = gpu < 0 ? Device::cpu() : Device::cuda(gpu);
  for (py::handle obstacle : obstacles) {
    if (PyObject_IsTrue(own(PyObject_CallNoArgs(obstacle.ptr())).ptr())) return py::none();
  }
  py::list plain(values.size());
  bool has_half = false, has_0d = false;
  for (size_t i = 0; i < values.size(); ++i) {
    const py::handle value = values[i];
    if (is_plain_attribute(value)) {
      plain[i] = value;
      continue;
    }
    if (!tensor_types.contains(py::type::handle_of(value))) return py::none();
    std::optional<int> elsewhere;
    std::optional<Tensor> tensor = view_on(device, value, exchange_api, elsewhere);
    if (elsewhere && gpu < 0) return py::int_(*elsewhere);
    // A complex one may be lazily conjugated, and only the general way conjugates its gradient.
    if (!tensor || kind_of(tensor->dtype()) == Kind::complex) return py::none();
    // Zeros that have no memory are lazy too, but that shows in the second test.
    if (pytorch::is_negated(value) || !pytorch::has_memory_for(value, *tensor)) return py::none();
    has_half |= tensor->dtype() == DType::float16 || tensor->dtype() == DType::bfloat16;
    has_0d |= tensor->ndim() == 0;
    plain[i] = own(wrap(std::move(*tensor)));
  }
  if (has_half && has_0d) return py::none();  // The general way keeps it from widening the half.
  return plain;
}

// For autograd to save: the arguments that were imported, with None for the others. And those
// others, each with its number.
py::tuple split_imported(const py::tuple& arguments, const py::list& imported) {
  py::tuple arrays(arguments.size());
  py::list others;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const bool is_array = as_tensor(imported[i]);
    arrays[i] = is_array ? py::object(arguments[i]) : py::none();
    if (!is_array) others.append(py::make_tuple(i, arguments[i]));
  }
  return py::make_tuple(arrays, others);
}

// A Tensor, or a sequence of Tensors and Nones, as another library's arrays. Autograd adds in place
// to what it takes for unshared, so a Tensor that comes twice is one array.
py::object exported(const py::object& results, py::handle from_capsule,
                    py::handle from_gpu_tensor) {
  const auto export_one = [&](py::handle result) {
    const Tensor* tensor = as_tensor(result);
    if (tensor == nullptr) fail(Error::Kind::type, "cannot export ", type_name(result));
    if (tensor->device().is_cuda()) return from_gpu_tensor(result);
    return own(PyObject_CallOneArg(from_capsule.ptr(), to_capsule(*tensor).ptr()));
  };
  if (as_tensor(results)) return export_one(results);

  const py::tuple ours = results;
  py::tuple theirs(ours.size());
  for (size_t i = 0; i < ours.size(); ++i) {
    size_t first = 0;
    while (!ours[first].is(ours[i])) ++first;
    if (first < i) {
      theirs[i] = py::object(theirs[first]);
    } else {
      theirs[i] = ours[i].is_none() ? py::none() : export_one(ours[i]);
    }
  }
  return theirs;
}

// Device memory that is a Python object of another library.
struct Block : Storage {
  Block(py::object given, const Shape& shape, DType dtype)
      : shape(shape),
        dtype(dtype),
        data(reinterpret_cast<char*>(given.attr("data_ptr")().cast<uintptr_t>())),
        object(given.release()),
        hold(foreign_storage([held = object] { held.dec_ref(); })) {}

  Shape shape;
  DType dtype;
  mutable bool was_given = false;
  char* data;
  py::handle object;
  std::shared_ptr<Storage> hold;
};

// Calls `work` as a cuda::Guest on the GPU of that number. `new_block` takes a shape and a dtype.
py::object as_guest(int gpu, uintptr_t stream, py::handle new_block, py::handle work,
                    const py::args& arguments) {
  const Device device = Device::cuda(gpu);
  cuda::context_of(device);  // Throws unless it exists.
  const auto allocate = [&](const Shape& shape, DType dtype) {
    const py::gil_scoped_acquire gil;
    const auto block =
        std::make_shared<Block>(new_block(to_python(shape), dtype_object(dtype)), shape, dtype);
    return Allocation{block, block->data};
  };
  const cuda::Guest guest({device, stream != 0 ? stream : cuda::kLegacyStream}, allocate);
  return own(PyObject_Call(work.ptr(), arguments.ptr(), nullptr));
}

// The block that a guest has allocated for it, or None. Unless it is the whole block, as that was
// asked for, its offset and strides in elements follow.
py::object claim_block(const Tensor& tensor) {
  if (!tensor.device().is_cuda()) return py::none();
  auto* block = dynamic_cast<const Block*>(cuda::borrowed_storage(tensor));
  if (block == nullptr) return py::none();
  const bool is_whole =
      tensor.is_contiguous() && tensor.shape() == block->shape && tensor.dtype() == block->dtype;
  // Two results must not be one object.
  if (is_whole && !std::exchange(block->was_given, true)) return py::make_tuple(block->object);
  const int64_t width = itemsize(tensor.dtype());
  py::list strides;
  // Only a stride that is never used can be negative here.
  for (int64_t stride : tensor.strides()) strides.append(std::abs(stride / width));
  const int64_t offset = tensor.size() == 0 ? 0 : (tensor.data() - block->data) / width;
  return py::make_tuple(block->object, offset, strides);
}

}  // namespace

void bind_frameworks(py::module_& module) {
  module.def("_from_capsule", from_capsule);
  module.def("_check_torch_memory", pytorch::check_memory_for);
  module.def("_to_capsule", to_capsule);
  module.def("_plain_torch_values", plain_torch_values);
  module.def("_split_imported", split_imported);
  module.def("_exported", exported);
  module.def("_as_guest", as_guest);
  module.def("_claim_block", claim_block);
  module.def("_place_within", place_within);
  module.def("_unshared", unshared);
  module.def("_may_share", [](const Tensor& a, const Tensor& b) { return may_overlap(a, b); });
}

}  // namespace opweave::python
