// The memory layout of what opweave uses of XLA's foreign function interface. A test holds it to
// jaxlib's c_api.h.
#pragma once

#include <cstddef>
#include <cstdint>

namespace opweave::xla::ffi {

inline constexpr int kMajorVersion = 0, kMinorVersion = 3;

// In the order of DType.
inline constexpr int32_t kDataTypes[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 16, 11, 12, 15, 18};

inline constexpr int32_t kMetadataExtension = 1;
inline constexpr int32_t kStringAttribute = 4;

enum Code : int32_t {
  kUnknown = 2,
  kInvalidArgument = 3,
  kResourceExhausted = 8,
  kOutOfRange = 11
};

struct Context;
struct Status;  // Null is success.

struct Extension {
  size_t size;
  int32_t type;
  Extension* next;
};

struct Version {
  size_t size = sizeof(Version);
  Extension* extension = nullptr;
  int major = kMajorVersion;
  int minor = kMinorVersion;
};

struct Metadata {
  size_t size;
  Version version;
  uint32_t traits;
};

struct MetadataExtension {
  Extension base;
  Metadata* metadata;
};

// Dense and row-major.
struct Buffer {
  size_t size;
  Extension* extension;
  int32_t dtype;
  void* data;
  int64_t ndim;
  int64_t* shape;
};

struct Buffers {
  size_t size;
  Extension* extension;
  int64_t count;
  int32_t* types;
  Buffer** items;
};

struct Text {
  const char* data;
  size_t length;
};

struct Attributes {
  size_t size;
  Extension* extension;
  int64_t count;
  int32_t* types;
  Text** names;
  void** items;
};

struct ErrorRequest {
  size_t size = sizeof(ErrorRequest);
  Extension* extension = nullptr;
  const char* message;
  Code code;
};

template <class Answer>
struct Request {
  size_t size = sizeof(Request);
  Extension* extension = nullptr;
  Context* context;
  Answer answer = {};
};

struct Api {
  size_t size;
  Extension* extension;
  Version version;
  const void* internal;
  Status* (*create_error)(ErrorRequest*);
  void* unused[3];
  Status* (*get_stream)(Request<void*>*);
  void* also_unused[12];
  Status* (*get_device)(Request<int32_t>*);
};

struct CallFrame {
  size_t size;
  Extension* extension;
  const Api* api;
  Context* context;
  int32_t stage;
  Buffers arguments;
  Buffers results;
  Attributes attributes;
};

}  // namespace opweave::xla::ffi
