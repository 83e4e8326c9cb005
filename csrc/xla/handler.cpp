#include "xla/handler.h"

#include <cfenv>

#include "cuda/storage.h"
#include "xla/arguments.h"
#include "xla/targets.h"

namespace opweave::xla {
namespace {

static_assert(std::size(ffi::kDataTypes) == kDTypeCount);

// XLA's threads flush subnormal numbers to zero, and threads that we start would inherit that.
class DefaultArithmetic {
 public:
  DefaultArithmetic() {
    std::fegetenv(&displaced_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultArithmetic() { std::fesetenv(&displaced_); }

 private:
  std::fenv_t displaced_;
};

std::string_view attribute(const ffi::CallFrame& frame, std::string_view name) {
  const auto view = [](const ffi::Text* text) {
    return std::string_view(text->data, text->length);
  };
  const ffi::Attributes& all = frame.attributes;
  for (int64_t i = 0; i < all.count; ++i) {
    if (view(all.names[i]) == name && all.types[i] == ffi::kStringAttribute) {
      return view(static_cast<const ffi::Text*>(all.items[i]));
    }
  }
  fail(Error::Kind::runtime, "the call has no attribute '", name, "'");
}

// XLA keeps the memory for as long as the work on its stream needs it.
Tensors tensors_over(const ffi::Buffers& buffers, Device device, Access access) {
  Tensors tensors;
  tensors.reserve(buffers.count);
  for (const ffi::Buffer* buffer : std::span(buffers.items, buffers.count)) {
    const auto place = std::ranges::find(ffi::kDataTypes, buffer->dtype) - ffi::kDataTypes;
    if (place == kDTypeCount) fail(Error::Kind::type, "an array has a dtype that opweave lacks");
    const auto dtype = static_cast<DType>(place);
    const Shape shape(buffer->shape, buffer->shape + buffer->ndim);
    Allocation memory{nullptr, static_cast<char*>(buffer->data)};
    if (device.is_cuda()) memory.storage = cuda::adopt(nullptr, cuda::current_stream(device), 0);
    tensors.emplace_back(std::move(memory), shape, contiguous_strides(shape, itemsize(dtype)),
                         dtype, device, access);
  }
  return tensors;
}

void run(const Target& target, const ffi::CallFrame& frame, Device device) {
  const Tensors buffers = tensors_over(frame.arguments, device, Access::read_only);
  const Tensors results = tensors_over(frame.results, device, Access::writable);
  const Arguments arguments(target.first_record(), attribute(frame, "arguments"), buffers, device);
  target.run(arguments.values(), attribute(frame, "wanted"), results);
}

ffi::Status* run_on_cpu(const Target& target, const ffi::CallFrame& frame) {
  run(target, frame, Device::cpu());
  return nullptr;
}

ffi::Status* run_on_cuda(const Target& target, const ffi::CallFrame& frame) {
  ffi::Request<void*> stream{.context = frame.context};
  ffi::Request<int32_t> ordinal{.context = frame.context};
  if (ffi::Status* failure = frame.api->get_stream(&stream)) return failure;
  if (ffi::Status* failure = frame.api->get_device(&ordinal)) return failure;
  const Device device = Device::cuda(ordinal.answer);
  const cuda::Stream displaced = cuda::current_stream(device);
  const auto handle = reinterpret_cast<uintptr_t>(stream.answer);
  cuda::set_current_stream({device, handle ? handle : cuda::kLegacyStream});
  try {
    run(target, frame, device);
  } catch (...) {
    cuda::set_current_stream(displaced);
    throw;
  }
  cuda::set_current_stream(displaced);
  return nullptr;
}

ffi::Code code_of(const std::exception& exception) {
  using enum Error::Kind;
  const Error* error = dynamic_cast<const Error*>(&exception);
  if (!error || error->kind() == runtime) return ffi::kUnknown;
  if (error->kind() == memory) return ffi::kResourceExhausted;
  const bool is_range = error->kind() == index || error->kind() == overflow;
  return is_range ? ffi::kOutOfRange : ffi::kInvalidArgument;
}

ffi::Status* handle(const ffi::CallFrame& frame, decltype(run_on_cpu) run_there) {
  if (frame.extension && frame.extension->type == ffi::kMetadataExtension) {
    ffi::Metadata& metadata = *reinterpret_cast<ffi::MetadataExtension*>(frame.extension)->metadata;
    metadata.version = {};
    metadata.traits = 0;  // It allocates and may wait, so no command buffer can capture it.
    return nullptr;
  }
  const Target* target = nullptr;
  try {
    const DefaultArithmetic arithmetic;
    target = &target_named(attribute(frame, "target"));
    return run_there(*target, frame);
  } catch (const std::exception& error) {
    const std::string prefix = (target ? target->op_name() : "opweave") + ": ";
    std::string message = error.what();
    if (!message.starts_with(prefix)) message.insert(0, prefix);
    ffi::ErrorRequest request{.message = message.c_str(), .code = code_of(error)};
    return frame.api->create_error(&request);
  }
}

}  // namespace

ffi::Status* handle_on_cpu(ffi::CallFrame* frame) noexcept { return handle(*frame, run_on_cpu); }
ffi::Status* handle_on_cuda(ffi::CallFrame* frame) noexcept { return handle(*frame, run_on_cuda); }

}  // namespace opweave::xla
