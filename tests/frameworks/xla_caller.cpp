// Calls a handler as XLA does, with jaxlib's own structs. It compiles only if opweave's agree.
#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "xla/ffi/api/c_api.h"
#include "xla/ffi_abi.h"

using namespace opweave::xla::ffi;

#define SAME(Ours, ours, Theirs, theirs)                            \
  static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs) && \
                sizeof(Ours::ours) == sizeof(Theirs::theirs))

// By its field, since releases of JAX name it differently.
using TheirExtension = std::remove_pointer_t<decltype(XLA_FFI_CallFrame::extension_start)>;
SAME(Extension, type, TheirExtension, type);
SAME(Version, major, XLA_FFI_Api_Version, major_version);
SAME(Version, minor, XLA_FFI_Api_Version, minor_version);
SAME(Metadata, version, XLA_FFI_Metadata, api_version);
SAME(Metadata, traits, XLA_FFI_Metadata, traits);
SAME(MetadataExtension, metadata, XLA_FFI_Metadata_Extension, metadata);
SAME(Buffer, dtype, XLA_FFI_Buffer, dtype);
SAME(Buffer, data, XLA_FFI_Buffer, data);
SAME(Buffer, ndim, XLA_FFI_Buffer, rank);
SAME(Buffer, shape, XLA_FFI_Buffer, dims);
SAME(Buffers, count, XLA_FFI_Args, size);
SAME(Buffers, items, XLA_FFI_Args, args);
SAME(Buffers, count, XLA_FFI_Rets, size);
SAME(Buffers, items, XLA_FFI_Rets, rets);
SAME(Text, data, XLA_FFI_ByteSpan, ptr);
SAME(Text, length, XLA_FFI_ByteSpan, len);
SAME(Attributes, count, XLA_FFI_Attrs, size);
SAME(Attributes, types, XLA_FFI_Attrs, types);
SAME(Attributes, names, XLA_FFI_Attrs, names);
SAME(Attributes, items, XLA_FFI_Attrs, attrs);
SAME(ErrorRequest, message, XLA_FFI_Error_Create_Args, message);
SAME(ErrorRequest, code, XLA_FFI_Error_Create_Args, errc);
SAME(Request<void*>, context, XLA_FFI_Stream_Get_Args, ctx);
SAME(Request<void*>, answer, XLA_FFI_Stream_Get_Args, stream);
SAME(Request<int32_t>, context, XLA_FFI_DeviceOrdinal_Get_Args, ctx);
SAME(Request<int32_t>, answer, XLA_FFI_DeviceOrdinal_Get_Args, device_ordinal);
SAME(Api, create_error, XLA_FFI_Api, XLA_FFI_Error_Create);
SAME(Api, get_stream, XLA_FFI_Api, XLA_FFI_Stream_Get);
SAME(Api, get_device, XLA_FFI_Api, XLA_FFI_DeviceOrdinal_Get);
SAME(CallFrame, extension, XLA_FFI_CallFrame, extension_start);
SAME(CallFrame, api, XLA_FFI_CallFrame, api);
SAME(CallFrame, context, XLA_FFI_CallFrame, ctx);
SAME(CallFrame, arguments, XLA_FFI_CallFrame, args);
SAME(CallFrame, results, XLA_FFI_CallFrame, rets);
SAME(CallFrame, attributes, XLA_FFI_CallFrame, attrs);

static_assert(kMajorVersion == XLA_FFI_API_MAJOR && kMinorVersion <= XLA_FFI_API_MINOR);
static_assert(kMetadataExtension == XLA_FFI_Extension_Metadata);
static_assert(kStringAttribute == XLA_FFI_AttrType_STRING);
static_assert(+kUnknown == XLA_FFI_Error_Code_UNKNOWN);
static_assert(+kInvalidArgument == XLA_FFI_Error_Code_INVALID_ARGUMENT);
static_assert(+kResourceExhausted == XLA_FFI_Error_Code_RESOURCE_EXHAUSTED);
static_assert(+kOutOfRange == XLA_FFI_Error_Code_OUT_OF_RANGE);

constexpr int32_t kTheirTypes[] = {
    XLA_FFI_DataType_PRED, XLA_FFI_DataType_S8,  XLA_FFI_DataType_S16,  XLA_FFI_DataType_S32,
    XLA_FFI_DataType_S64,  XLA_FFI_DataType_U8,  XLA_FFI_DataType_U16,  XLA_FFI_DataType_U32,
    XLA_FFI_DataType_U64,  XLA_FFI_DataType_F16, XLA_FFI_DataType_BF16, XLA_FFI_DataType_F32,
    XLA_FFI_DataType_F64,  XLA_FFI_DataType_C64, XLA_FFI_DataType_C128};
static_assert(std::ranges::equal(kDataTypes, kTheirTypes));

struct Place {
  void* stream;
  int device;
};

static std::string last_error;

// The buffers are float32 vectors, and the last is the result. Returns an error's message, or null.
extern "C" const char* call(XLA_FFI_Handler* handler, void* stream, int device, const char** texts,
                            void** addresses, int64_t* lengths, int count) {
  XLA_FFI_Api api{};
  api.XLA_FFI_Error_Create = [](XLA_FFI_Error_Create_Args* request) {
    last_error = request->message;
    return reinterpret_cast<XLA_FFI_Error*>(&last_error);
  };
  api.XLA_FFI_Stream_Get = [](XLA_FFI_Stream_Get_Args* request) -> XLA_FFI_Error* {
    request->stream = reinterpret_cast<Place*>(request->ctx)->stream;
    return nullptr;
  };
  api.XLA_FFI_DeviceOrdinal_Get = [](XLA_FFI_DeviceOrdinal_Get_Args* request) -> XLA_FFI_Error* {
    request->device_ordinal = reinterpret_cast<Place*>(request->ctx)->device;
    return nullptr;
  };

  std::vector<XLA_FFI_Buffer> buffers(count);
  std::vector<void*> items;
  for (int i = 0; i < count; ++i) {
    buffers[i] = {sizeof buffers[i], nullptr, XLA_FFI_DataType_F32, addresses[i], 1, lengths + i};
    items.push_back(&buffers[i]);
  }

  const char* keys[] = {"arguments", "target", "wanted"};
  XLA_FFI_ByteSpan names[3], values[3], *named[3];
  XLA_FFI_AttrType types[3];
  void* attributes[3];
  for (int i = 0; i < 3; ++i) {
    named[i] = &(names[i] = {keys[i], std::strlen(keys[i])});
    attributes[i] = &(values[i] = {texts[i], std::strlen(texts[i])});
    types[i] = XLA_FFI_AttrType_STRING;
  }

  Place context{stream, device};
  XLA_FFI_CallFrame frame{.api = &api,
                          .ctx = reinterpret_cast<XLA_FFI_ExecutionContext*>(&context),
                          .stage = XLA_FFI_ExecutionStage_EXECUTE};
  frame.args = {.size = count - 1, .args = items.data()};
  frame.rets = {.size = 1, .rets = &items.back()};
  frame.attrs = {.size = 3, .types = types, .names = named, .attrs = attributes};
  return handler(&frame) ? last_error.c_str() : nullptr;
}
