// All that a built pack and the runtime know of each other: one C function, and plain data.
//
// Built packs must open in every later release. So nothing here, in core/kernel.h or in
// cuda/kernels/arguments.h changes its layout or meaning but with a new version, and a step for it
// in core/pack_upgrade.cpp. tests/packs/abi_layout.cpp holds that.
#pragma once

#include "core/kernel.h"

namespace opweave::abi {

inline constexpr int32_t kVersion = 2;
inline constexpr int32_t kOldestVersion = 1;

// A parameter's type in the spec.
enum class Type : uint8_t {
  operand,
  fixed,
  per_row,
  tensor,
  float_,
  int_,
  bool_,
  scalar,
  shape,
  dtype,
  device,
  axis,
  axes,
  object,
};

struct Parameter {
  const char* name;
  Type type;
  const char* fallback = nullptr;  // Its default as a Python literal, or null if it is required.
  bool has_dtype = false;          // As in Tensor[bool] and PerRow[int64].
  DType dtype = {};
};

// An argument of a native function. Only the fields that its type needs are set.
struct Argument {
  bool is_given;  // False for None.
  DType dtype;
  const void* data;         // Aligned and row-major.
  const int64_t* integers;  // A shape, or axes.
  int64_t integer_count;
  int64_t integer;
  double real;
};

// What a native function can ask of the runtime. Neither function throws.
struct Host {
  // Makes the result, filled with zeros. If it returns false, the call has failed.
  bool (*allocate)(Host* host, DType dtype, const int64_t* shape, int64_t ndim, void** data);
  void (*fail)(Host* host, Failure failure, const char* message);
};

using NativeFunction = void(const Argument* arguments, Host* host);

enum class Form : uint8_t { formula, composed, native };

struct Op {
  const char* name;
  Form form;
  DTypeSet dtypes;
  const Parameter* parameters;
  int32_t parameter_count;
  int32_t positional_only_count;
  int32_t positional_count;
  int32_t output_count;

  // For a formula. core/definition.h describes the first three.
  const Kernel* kernels[3] = {};  // Baseline, AVX2 and AVX-512. Other processors have the first.
  const char* cuda_source = nullptr;
  bool is_exact = false;
  bool takes_initial = false;  // The runtime serves its `include_initial`.

  NativeFunction* native = nullptr;  // Null too for opweave's own, which have bindings.
};

struct Table {
  int32_t version;  // First in every version.
  int32_t op_count;
  const Op* ops;
};

}  // namespace opweave::abi

extern "C" [[gnu::visibility("default")]] const opweave::abi::Table* opweave_pack();
