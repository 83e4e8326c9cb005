#include "python/exchange/cuda_interface.h"

#include "core/overlap.h"
#include "cuda/storage.h"
#include "python/calls/casters.h"
#include "python/calls/gil.h"

namespace opweave::python {
namespace {

// The interface has no code for bfloat16. Two opaque bytes cannot be mistaken for float16.
constexpr const char* kBFloat16Type = "<V2";

template <class T>
T field(const py::dict& interface, const char* key) {
  py::detail::make_caster<T> caster;
  if (!interface.contains(key) || !caster.load(interface[key], true)) {
    fail(Error::Kind::type, "__cuda_array_interface__ has no valid '", key, "'");
  }
  return py::detail::cast_op<T>(std::move(caster));
}

bool is_given(const py::dict& interface, const char* key) {
  return interface.contains(key) && !interface[key].is_none();
}

DType read_dtype(const py::dict& interface) {
  const auto type = field<std::string>(interface, "typestr");
  return type == kBFloat16Type || type == "|V2" ? DType::bfloat16 : dtype_from(py::str(type));
}

Strides read_strides(const py::dict& interface, const Shape& shape, DType dtype) {
  if (!is_given(interface, "strides")) return contiguous_strides(shape, itemsize(dtype));
  Strides strides = field<Strides>(interface, "strides");
  if (strides.size() != shape.size() || !extent_fits(shape, strides, 1)) {
    fail(Error::Kind::value, "strides ", strides, " do not suit shape ", shape);
  }
  return strides;
}

Device device_holding(uintptr_t address) {
  int index = 0;
  if (cuda::driver().pointer_attribute(&index, cuda::kPointerDeviceOrdinal, address) !=
      cuda::kSuccess) {
    fail(Error::Kind::value, "__cuda_array_interface__ points to memory that CUDA does not know");
  }
  return Device::cuda(index);
}

}  // namespace

py::object export_cuda_interface(const Tensor& tensor) {
  using namespace py::literals;
  if (!tensor.device().is_cuda())
    throw py::attribute_error("a CPU tensor has no __cuda_array_interface__");
  const py::object type = tensor.dtype() == DType::bfloat16
                              ? py::str(kBFloat16Type)
                              : py::str(dtype_object(tensor.dtype()).attr("str"));
  const cuda::Address address = tensor.size() == 0 ? 0 : cuda::address_of(tensor.data());
  const py::object strides =
      tensor.is_contiguous() ? py::object(py::none()) : to_python(tensor.strides());
  return py::dict("version"_a = 3, "shape"_a = to_python(tensor.shape()), "typestr"_a = type,
                  "data"_a = py::make_tuple(address, !tensor.is_writable()), "strides"_a = strides,
                  "stream"_a = cuda::lend(tensor, std::nullopt).handle);
}

Tensor import_cuda_interface(py::handle producer) {
  const py::dict interface = producer.attr("__cuda_array_interface__");
  const int version = field<int>(interface, "version");
  if (version != 2 && version != 3) {
    fail(Error::Kind::value, "opweave reads __cuda_array_interface__ versions 2 and 3, not ",
         version);
  }
  if (is_given(interface, "mask")) fail(Error::Kind::value, "opweave has no masked tensors");
  const DType dtype = read_dtype(interface);
  const Shape shape = field<Shape>(interface, "shape");
  const int64_t bytes = checked_size(shape, itemsize(dtype)) * itemsize(dtype);
  if (bytes == 0) return Tensor(shape, dtype, Device::cuda());

  Strides strides = read_strides(interface, shape, dtype);
  const auto [address, read_only] = field<std::pair<uintptr_t, bool>>(interface, "data");
  const cuda::Stream stream = cuda::current_stream(device_holding(address));
  if (is_given(interface, "stream")) {
    const auto handle = field<uintptr_t>(interface, "stream");
    if (handle == 0) fail(Error::Kind::value, "__cuda_array_interface__ cannot have stream 0");
    cuda::order({stream.device, handle}, stream);
  }
  auto owner = foreign_storage([kept = producer.inc_ref()] { kept.dec_ref(); });
  return Tensor({cuda::adopt(std::move(owner), stream, bytes), reinterpret_cast<char*>(address)},
                shape, std::move(strides), dtype, stream.device,
                read_only ? Access::read_only : Access::writable);
}

}  // namespace opweave::python
