// The memory layout of DLPack 1.x.
#pragma once

#include <cstdint>

namespace opweave::dlpack {

inline constexpr uint32_t kMajorVersion = 1;

enum DeviceType : int32_t { kCpu = 1, kCuda = 2, kCudaHost = 3, kCudaManaged = 13 };
enum TypeCode : uint8_t { kInt = 0, kUInt = 1, kFloat = 2, kBFloat = 4, kComplex = 5, kBool = 6 };
enum Flags : uint64_t { kReadOnly = 1, kCopied = 2 };

struct DataType {
  uint8_t code;
  uint8_t bits;
  uint16_t lanes;

  bool operator==(const DataType&) const = default;
};

struct View {
  void* data;
  int32_t device_type;
  int32_t device_id;
  int32_t ndim;
  DataType dtype;
  int64_t* shape;
  int64_t* strides;  // In elements. Null means row-major.
  uint64_t byte_offset;
};

// A consumer takes over a capsule by renaming it.
struct Legacy {
  static constexpr const char* kName = "dltensor";
  static constexpr const char* kUsedName = "used_dltensor";

  View view;
  void* context;
  void (*deleter)(Legacy*);
};

struct Versioned {
  static constexpr const char* kName = "dltensor_versioned";
  static constexpr const char* kUsedName = "used_dltensor_versioned";

  uint32_t major;
  uint32_t minor;
  void* context;
  void (*deleter)(Versioned*);
  uint64_t flags;
  View view;
};

// The start of the table that an array type offers as `__dlpack_c_exchange_api__`.
struct ExchangeApi {
  static constexpr const char* kName = "dlpack_exchange_api";

  uint32_t major;
  uint32_t minor;
  const ExchangeApi* older;
  void* allocate;
  // It waits for no stream. Unless it returns 0, it has set a Python error.
  int (*export_object)(void* object, Versioned** exported);
};

}  // namespace opweave::dlpack
