#include "python/dlpack.h"

#include "core/copy.h"
#include "core/error.h"
#include "core/overlap.h"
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
  if (view.device_type != dlpack::kCpu && view.device_type != dlpack::kCudaHost) {
    fail(Error::Kind::buffer, "opweave cannot use memory of DLPack's device type ",
         view.device_type);
  }
  if (view.ndim < 0 || view.ndim > kMaxDimensions || (view.ndim > 0 && view.shape == nullptr)) {
    fail(Error::Kind::buffer, "the DLPack tensor has no valid shape");
  }
  const DType dtype = dtype_for(view.dtype);
  const Shape shape(view.shape, view.shape + view.ndim);
  Strides strides = byte_strides(view, shape, itemsize(dtype));
  if (view.data == nullptr) {
    if (checked_size(shape, 1) != 0) fail(Error::Kind::buffer, "the DLPack tensor has no data");
    return Tensor(shape, dtype);
  }
  return Tensor({std::move(storage), static_cast<char*>(view.data) + view.byte_offset}, shape,
                std::move(strides), dtype, Device::cpu(), access);
}

template <class Managed>
Tensor consume(py::handle capsule) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), Managed::kName));
  std::shared_ptr<Storage> storage = foreign_storage([managed] {
    if (managed->deleter) managed->deleter(managed);
  });
  PyCapsule_SetName(capsule.ptr(), Managed::kUsedName);

  // The old form cannot say that memory is immutable, as JAX's is, so it is never written.
  Access access = Access::read_only;
  if constexpr (is_same<Managed, dlpack::Versioned>) {
    if (managed->major != dlpack::kMajorVersion) {
      fail(Error::Kind::buffer, "opweave reads DLPack version 1, not ", managed->major);
    }
    if (!(managed->flags & dlpack::kReadOnly)) access = Access::writable;
  }
  return tensor_from(managed->view, std::move(storage), access);
}

py::object request_capsule(py::handle producer, bool may_copy) {
  const py::object method = producer.attr("__dlpack__");
  py::dict keywords(py::arg("max_version") = py::make_tuple(dlpack::kMajorVersion, 0));
  if (!may_copy) keywords["copy"] = false;
  try {
    return method(**keywords);
  } catch (const py::error_already_set& error) {
    if (!error.matches(PyExc_TypeError)) throw;
  }
  return method();
}

}  // namespace

IntPair dlpack_device(const Tensor&) { return {dlpack::kCpu, 0}; }

py::object export_dlpack(const Tensor& tensor, py::handle stream,
                         std::optional<IntPair> max_version, std::optional<IntPair> device,
                         std::optional<bool> copy) {
  if (!stream.is_none()) fail(Error::Kind::value, "a CPU tensor takes only stream=None");
  if (device && device != dlpack_device(tensor)) {
    fail(Error::Kind::buffer, "cannot export to DLPack device (", device->first, ", ",
         device->second, ")");
  }
  const bool copied = copy.value_or(false);
  const Tensor exported = copied ? contiguous_copy(tensor) : tensor;
  if (!has_whole_element_strides(exported)) {
    fail(Error::Kind::buffer, "DLPack needs strides of whole elements; pass copy=True");
  }
  if (max_version && max_version->first >= 1)
    return make_capsule<dlpack::Versioned>(exported, copied);
  if (!exported.is_writable()) {
    fail(Error::Kind::buffer, "DLPack before 1.0 cannot mark a tensor read-only; pass copy=True");
  }
  return make_capsule<dlpack::Legacy>(exported, copied);
}

Tensor import_dlpack(py::handle producer, bool may_copy) {
  const py::object capsule = request_capsule(producer, may_copy);
  if (PyCapsule_IsValid(capsule.ptr(), dlpack::Versioned::kName))
    return consume<dlpack::Versioned>(capsule);
  if (PyCapsule_IsValid(capsule.ptr(), dlpack::Legacy::kName))
    return consume<dlpack::Legacy>(capsule);
  fail(Error::Kind::type, "__dlpack__ did not return an unused DLPack capsule");
}

}  // namespace opweave::python
