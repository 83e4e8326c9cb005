#include "python/exchange/dlpack.h"

#include "core/copy.h"
#include "core/error.h"
#include "core/overlap.h"
#include "cuda/storage.h"
#include "python/calls/gil.h"
#include "python/exchange/dlpack_abi.h"
#include "python/exchange/pytorch.h"

namespace opweave::python {
namespace {

dlpack::DataType data_type_of(DType dtype) {
  using namespace dlpack;
  const TypeCode by_kind[] = {kBool, info(dtype).is_signed ? kInt : kUInt,
                              dtype == DType::bfloat16 ? kBFloat : kFloat, kComplex};
  return {by_kind[static_cast<int>(kind_of(dtype))], static_cast<uint8_t>(8 * itemsize(dtype)), 1};
}

DType dtype_for(dlpack::DataType type) {
  for (int index = 0; index < kDTypeCount; ++index) {
    if (data_type_of(static_cast<DType>(index)) == type) return static_cast<DType>(index);
  }
  fail(Error::Kind::buffer, "opweave has no dtype for DLPack's type code ", +type.code, " with ",
       +type.bits, " bits and ", type.lanes, " lane(s)");
}

std::optional<Device> known_device(IntPair device) {
  const auto [type, index] = device;
  if (type == dlpack::kCpu || type == dlpack::kCudaHost) return Device::cpu();
  if (type == dlpack::kCuda || type == dlpack::kCudaManaged) return Device::cuda(index);
  return std::nullopt;
}

Device device_for(IntPair device) {
  if (const std::optional<Device> known = known_device(device)) return *known;
  fail(Error::Kind::buffer, "opweave cannot use memory of DLPack's device type ", device.first);
}

// The stream on which the consumer will use the memory, or none if it takes care of the order.
std::optional<cuda::Stream> consumer_stream(py::handle stream, Device device) {
  if (stream.is_none()) return cuda::Stream{device};
  if (!PyLong_Check(stream.ptr()))
    fail(Error::Kind::type, "stream must be an int or None, not ", type_name(stream));
  if (stream.equal(py::int_(-1))) return std::nullopt;
  if (stream <= py::int_(0) || stream > py::int_(UINTPTR_MAX))
    fail(Error::Kind::value, "stream must be -1, 1, 2 or a CUDA stream's handle");
  return cuda::Stream{device, stream.cast<uintptr_t>()};
}

// Why the memory cannot be exported as it is, or null. The consumer is unknown, and PyTorch ends
// the process on a negative stride or a misaligned element.
const char* obstacle_to_sharing(const Tensor& tensor, bool is_versioned) {
  if (!is_versioned && !tensor.is_writable()) return "DLPack before 1.0 cannot mark it read-only";
  if (tensor.size() == 0) return nullptr;
  const int64_t width = itemsize(tensor.dtype());
  for (int axis = 0; axis < tensor.ndim(); ++axis) {
    const int64_t stride = tensor.broadcast_stride(axis, tensor.ndim());
    if (stride % width != 0) return "DLPack needs strides of whole elements";
    if (stride < 0) return "not every consumer survives a reversed axis";
  }
  const bool is_aligned = reinterpret_cast<uintptr_t>(tensor.data()) % width == 0;
  return is_aligned ? nullptr : "not every consumer survives misaligned elements";
}

template <class Managed>
struct Export {
  Tensor tensor;
  Shape shape = tensor.shape();
  Strides strides = tensor.strides();
  Managed managed{};
};

template <class Managed>
void delete_if_unused(PyObject* capsule) {
  if (!PyCapsule_IsValid(capsule, Managed::kName)) return;
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::kName));
  managed->deleter(managed);
}

template <class Managed>
py::object make_capsule(const Tensor& tensor, [[maybe_unused]] bool copied) {
  std::unique_ptr<Export<Managed>> owner(new Export<Managed>{tensor});
  // Only a stride that is never used can be negative here.
  for (int64_t& stride : owner->strides) stride = std::abs(stride / itemsize(tensor.dtype()));
  const auto [device_type, device_id] = dlpack_device(tensor);

  Managed& managed = owner->managed;
  managed.view = {tensor.data(),
                  device_type,
                  device_id,
                  tensor.ndim(),
                  data_type_of(tensor.dtype()),
                  owner->shape.begin(),
                  owner->strides.begin(),
                  0};
  managed.context = owner.get();
  managed.deleter = [](Managed* self) { delete static_cast<Export<Managed>*>(self->context); };
  if constexpr (is_same<Managed, dlpack::Versioned>) {
    managed.major = dlpack::kMajorVersion;
    if (!tensor.is_writable()) managed.flags |= dlpack::kReadOnly;
    if (copied) managed.flags |= dlpack::kCopied;
  }
  py::object capsule = own(PyCapsule_New(&managed, Managed::kName, delete_if_unused<Managed>));
  owner.release();
  return capsule;
}

Strides byte_strides(const dlpack::View& view, const Shape& shape, int64_t itemsize) {
  if (checked_size(shape, itemsize) == 0 || view.strides == nullptr) {
    return contiguous_strides(shape, itemsize);
  }
  Strides strides(view.strides, view.strides + view.ndim);
  for (int axis = 0; axis < view.ndim; ++axis) {
    if (shape[axis] == 1) strides[axis] = 1;  // It is never used, so producers put anything there.
  }
  if (!extent_fits(shape, strides, itemsize)) fail(Error::Kind::buffer, "the strides overflow");
  for (int64_t& stride : strides) stride *= itemsize;
  return strides;
}

Tensor tensor_from(const dlpack::View& view, std::shared_ptr<Storage> storage, Access access) {
  const Device device = device_for({view.device_type, view.device_id});
  if (view.ndim < 0 || view.ndim > kMaxDimensions || (view.ndim > 0 && view.shape == nullptr)) {
    fail(Error::Kind::buffer, "the DLPack tensor has no valid shape");
  }
  const DType dtype = dtype_for(view.dtype);
  const Shape shape(view.shape, view.shape + view.ndim);
  Strides strides = byte_strides(view, shape, itemsize(dtype));
  if (view.data == nullptr) {
    if (checked_size(shape, 1) != 0) fail(Error::Kind::buffer, "the DLPack tensor has no data");
    return Tensor(shape, dtype, device);
  }
  if (device.is_cuda()) {
    const int64_t bytes = checked_size(shape, 1) * itemsize(dtype);
    storage = cuda::adopt(std::move(storage), cuda::current_stream(device), bytes);
  }
  return Tensor({std::move(storage), static_cast<char*>(view.data) + view.byte_offset}, shape,
                std::move(strides), dtype, device, access);
}

template <class Managed>
std::shared_ptr<Storage> storage_owning(Managed* managed) {
  return foreign_storage([managed] {
    if (managed->deleter) managed->deleter(managed);
  });
}

// The old form cannot say that memory is immutable, as JAX's is, so by default it is never written.
template <class Managed>
Tensor consume(py::handle capsule, Access access = Access::read_only) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), Managed::kName));
  std::shared_ptr<Storage> storage = storage_owning(managed);
  PyCapsule_SetName(capsule.ptr(), Managed::kUsedName);

  if constexpr (is_same<Managed, dlpack::Versioned>) {
    if (managed->major != dlpack::kMajorVersion) {
      fail(Error::Kind::buffer, "opweave reads DLPack version 1, not ", managed->major);
    }
    if (!(managed->flags & dlpack::kReadOnly)) access = Access::writable;
  }
  return tensor_from(managed->view, std::move(storage), access);
}

py::object request_capsule(py::handle producer, std::optional<bool> copy, bool may_move) {
  const py::object method = producer.attr("__dlpack__");
  py::dict stream, place;
  if (py::hasattr(producer, "__dlpack_device__")) {
    const auto found = producer.attr("__dlpack_device__")().cast<IntPair>();
    if (const std::optional<Device> device = known_device(found)) {
      if (device->is_cuda()) stream["stream"] = cuda::current_stream(*device).handle;
    } else if (may_move) {
      place["dl_device"] = py::make_tuple(int{dlpack::kCpu}, 0);
    } else {
      fail(Error::Kind::buffer, "opweave cannot use memory of DLPack's device type ", found.first,
           "; pass device='cpu' to ask for a copy");
    }
  }
  py::dict keywords(**stream, **place,
                    py::arg("max_version") = py::make_tuple(dlpack::kMajorVersion, 0));
  if (copy) keywords["copy"] = *copy;
  try {
    return method(**keywords);
  } catch (const py::error_already_set& error) {
    // Some producers copy what they cannot share only when told to.
    if (!copy && error.matches(PyExc_BufferError)) return request_capsule(producer, true, may_move);
    if (!error.matches(PyExc_TypeError)) throw;
  }
  return method(**stream);  // Producers from before version 1 take only that.
}

Tensor import_as_exported(py::handle producer, bool may_copy, bool may_move) {
  const auto request = [&] {
    return request_capsule(producer, may_copy ? std::nullopt : std::optional(false), may_move);
  };
  const py::object capsule =
      pytorch::is_tensor(producer) ? pytorch::on_device_of(producer, request) : request();
  if (PyCapsule_IsValid(capsule.ptr(), dlpack::Versioned::kName))
    return consume<dlpack::Versioned>(capsule);
  if (PyCapsule_IsValid(capsule.ptr(), dlpack::Legacy::kName))
    return consume<dlpack::Legacy>(capsule);
  fail(Error::Kind::type, "__dlpack__ did not return an unused DLPack capsule");
}

Tensor import_from_pytorch(py::handle array, bool may_copy, bool may_move) {
  if (pytorch::is_lazy(array)) {
    if (!may_copy) {
      fail(Error::Kind::value, "a lazily negated or zero tensor needs a copy, but copy=False");
    }
    return import_as_exported(array.attr("clone")(), may_copy, may_move);
  }
  Tensor imported = import_as_exported(array, may_copy, may_move);
  const bool was_moved = !imported.device().is_cuda() && !array.attr("is_cpu").cast<bool>();
  if (!was_moved) pytorch::check_memory_for(array, imported);
  return imported;
}

}  // namespace

IntPair dlpack_device(const Tensor& tensor) {
  if (!tensor.device().is_cuda()) return {dlpack::kCpu, 0};
  return {dlpack::kCuda, tensor.device().index()};
}

py::object export_dlpack(const Tensor& tensor, py::handle stream,
                         std::optional<IntPair> max_version, std::optional<IntPair> device,
                         std::optional<bool> copy) {
  const Device target = device ? device_for(*device) : tensor.device();
  const bool moves = target != tensor.device();
  if (moves && copy == false)
    fail(Error::Kind::buffer, tensor.device(), " to ", target, " needs a copy, but copy=False");
  if (!target.is_cuda() && !stream.is_none())
    fail(Error::Kind::value, "a CPU tensor takes only stream=None");

  const bool is_versioned = max_version && max_version->first >= 1;
  const bool wants_copy = moves || copy == true;
  const char* obstacle = wants_copy ? nullptr : obstacle_to_sharing(tensor, is_versioned);
  if (obstacle && copy == false)
    fail(Error::Kind::buffer, "the tensor needs a copy, since ", obstacle, ", but copy=False");

  const bool copied = wants_copy || obstacle;
  Tensor exported = copied && !moves ? contiguous_copy(tensor) : to_device(tensor, target);
  if (device && device != dlpack_device(exported))
    fail(Error::Kind::buffer, "cannot export as DLPack's device type ", device->first);
  // A write that was meant for the tensor should fail, and not vanish in a copy.
  if (obstacle)
    exported = exported.view(exported.shape(), exported.strides(), 0, Access::read_only);
  if (target.is_cuda()) cuda::lend(exported, consumer_stream(stream, target));
  return is_versioned ? make_capsule<dlpack::Versioned>(exported, copied)
                      : make_capsule<dlpack::Legacy>(exported, copied);
}

Tensor import_dlpack(py::handle producer, bool may_copy, bool may_move) {
  if (const Tensor* tensor = as_tensor(producer)) return *tensor;
  return pytorch::is_tensor(producer) ? import_from_pytorch(producer, may_copy, may_move)
                                      : import_as_exported(producer, may_copy, may_move);
}

Tensor from_capsule(py::handle capsule, bool is_writable) {
  if (!PyCapsule_IsValid(capsule.ptr(), dlpack::Legacy::kName))
    fail(Error::Kind::type, "expected an unused DLPack capsule");
  return consume<dlpack::Legacy>(capsule, is_writable ? Access::writable : Access::read_only);
}

std::optional<Tensor> view_on(Device device, py::handle array, py::handle exchange_api,
                              std::optional<int>& elsewhere) {
  using dlpack::ExchangeApi;
  if (!PyCapsule_IsValid(exchange_api.ptr(), ExchangeApi::kName)) return {};
  const auto& api =
      *static_cast<ExchangeApi*>(PyCapsule_GetPointer(exchange_api.ptr(), ExchangeApi::kName));
  if (api.major != dlpack::kMajorVersion) return {};

  dlpack::Versioned* managed;
  if (api.export_object(array.ptr(), &managed) != 0) {
    PyErr_Clear();
    return {};
  }
  std::shared_ptr<Storage> storage = storage_owning(managed);
  const dlpack::View& view = managed->view;
  const bool is_on_gpu = view.device_type == dlpack::kCuda;
  if (device.is_cuda() ? !is_on_gpu || view.device_id != device.index()
                       : view.device_type != dlpack::kCpu) {
    if (is_on_gpu) elsewhere = view.device_id;
    return {};
  }
  try {
    return tensor_from(view, std::move(storage), Access::read_only);
  } catch (const Error&) {
    return {};
  }
}

py::object to_capsule(const Tensor& tensor) {
  if (tensor.device().is_cuda()) cuda::lend(tensor, cuda::current_stream(tensor.device()));
  return make_capsule<dlpack::Legacy>(tensor, false);
}

}  // namespace opweave::python
