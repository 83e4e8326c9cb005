#include "python/dlpack.h"

#include "core/copy.h"
#include "core/error.h"
#include "core/overlap.h"
#include "cuda/storage.h"
#include "python/dlpack_abi.h"
#include "python/gil.h"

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

Device device_for(IntPair device) {
  const auto [type, index] = device;
  if (type == dlpack::kCpu || type == dlpack::kCudaHost) return Device::cpu();
  if (type == dlpack::kCuda || type == dlpack::kCudaManaged) return Device::cuda(index);
  fail(Error::Kind::buffer, "opweave cannot use memory of DLPack's device type ", type);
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

bool has_whole_element_strides(const Tensor& tensor) {
  for (int axis = 0; axis < tensor.ndim(); ++axis) {
    if (tensor.broadcast_stride(axis, tensor.ndim()) % itemsize(tensor.dtype()) != 0) return false;
  }
  return true;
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
  for (int64_t& stride : owner->strides) stride /= itemsize(tensor.dtype());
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

py::object request_capsule(py::handle producer, std::optional<bool> copy) {
  const py::object method = producer.attr("__dlpack__");
  py::dict stream;
  if (py::hasattr(producer, "__dlpack_device__")) {
    const Device device = device_for(producer.attr("__dlpack_device__")().cast<IntPair>());
    if (device.is_cuda()) stream["stream"] = cuda::current_stream(device).handle;
  }
  py::dict keywords(**stream, py::arg("max_version") = py::make_tuple(dlpack::kMajorVersion, 0));
  if (copy) keywords["copy"] = *copy;
  try {
    return method(**keywords);
  } catch (const py::error_already_set& error) {
    // Some producers copy what they cannot share only when told to.
    if (!copy && error.matches(PyExc_BufferError)) return request_capsule(producer, true);
    if (!error.matches(PyExc_TypeError)) throw;
  }
  return method(**stream);  // Producers from before version 1 take only that.
}

// PyTorch can put off negating a tensor, and exports it as if it had not been negated.
py::object with_sign_applied(py::handle producer, bool may_copy) {
  if (!py::hasattr(producer, "is_neg") || !py::bool_(producer.attr("is_neg")())) {
    return py::reinterpret_borrow<py::object>(producer);
  }
  if (!may_copy) fail(Error::Kind::value, "a lazily negated tensor needs a copy, but copy=False");
  return producer.attr("resolve_neg")();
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
  const bool copied = copy == true || target != tensor.device();
  if (copied && copy == false)
    fail(Error::Kind::buffer, tensor.device(), " to ", target, " needs a copy, but copy=False");
  if (!target.is_cuda() && !stream.is_none())
    fail(Error::Kind::value, "a CPU tensor takes only stream=None");

  const Tensor exported =
      copied && target == tensor.device() ? contiguous_copy(tensor) : to_device(tensor, target);
  if (device && device != dlpack_device(exported))
    fail(Error::Kind::buffer, "cannot export as DLPack's device type ", device->first);
  const bool is_versioned = max_version && max_version->first >= 1;
  if (!has_whole_element_strides(exported)) {
    fail(Error::Kind::buffer, "DLPack needs strides of whole elements; pass copy=True");
  }
  if (!is_versioned && !exported.is_writable()) {
    fail(Error::Kind::buffer, "DLPack before 1.0 cannot mark a tensor read-only; pass copy=True");
  }
  if (target.is_cuda()) cuda::lend(exported, consumer_stream(stream, target));
  return is_versioned ? make_capsule<dlpack::Versioned>(exported, copied)
                      : make_capsule<dlpack::Legacy>(exported, copied);
}

Tensor import_dlpack(py::handle producer, bool may_copy) {
  const py::object capsule = request_capsule(with_sign_applied(producer, may_copy),
                                             may_copy ? std::nullopt : std::optional(false));
  if (PyCapsule_IsValid(capsule.ptr(), dlpack::Versioned::kName))
    return consume<dlpack::Versioned>(capsule);
  if (PyCapsule_IsValid(capsule.ptr(), dlpack::Legacy::kName))
    return consume<dlpack::Legacy>(capsule);
  fail(Error::Kind::type, "__dlpack__ did not return an unused DLPack capsule");
}

Tensor from_capsule(py::handle capsule, bool is_writable) {
  if (!PyCapsule_IsValid(capsule.ptr(), dlpack::Legacy::kName))
    fail(Error::Kind::type, "expected an unused DLPack capsule");
  return consume<dlpack::Legacy>(capsule, is_writable ? Access::writable : Access::read_only);
}

std::optional<Tensor> view_on_cpu(py::handle array, py::handle exchange_api) {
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
  if (managed->view.device_type != dlpack::kCpu) return {};
  try {
    return tensor_from(managed->view, std::move(storage), Access::read_only);
  } catch (const Error&) {
    return {};
  }
}

py::object to_capsule(const Tensor& tensor) {
  if (tensor.device().is_cuda()) cuda::lend(tensor, cuda::current_stream(tensor.device()));
  return make_capsule<dlpack::Legacy>(tensor, false);
}

}  // namespace opweave::python
