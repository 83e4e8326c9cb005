// All that a built pack and the runtime know of each other: one C function, and plain data.
//
// Built packs must open in later releases. So the records here, in core/kernel.h, core/nest.h and
// cuda/kernels/arguments.h grow by these rules, and tests/packs/abi_layout.cpp holds their layout:
//
// - A list is a pointer with a count, so it has no limit.
// - A record starts with its size, which is also the stride of a list of them.
// - A new field goes past the record's old size, and zero means what its absence meant.
// - A new enumerator goes last, and a pack that uses it also sets a new field.
//
// The runtime then reads an earlier pack's records as if zeros followed, and refuses a later pack
// only if that sets a field that it does not know. Any other change needs a new version.
#pragma once

#include "core/kernel.h"

namespace opweave::abi {

inline constexpr int32_t kVersion = 4;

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
  // These set `Traits::has_later_type`, as `scalar` and `device` do for a native function.
  tensors,
  literal,
  axis_pairs,
  counts,
  seed,
};

// What few parameters have.
struct Traits {
  bool has_later_type = false;
  bool takes_none = false;        // Although None is not its default.
  bool is_variadic = false;       // Its list is written `*name`.
  uint8_t unused[5] = {};         // Padding could be taken for a field that is set.
  const char* choices = nullptr;  // The words of a Literal, with a space after each.
};

struct Parameter {
  Parameter() = default;
  constexpr Parameter(const char* name, Type type, const char* fallback = nullptr,
                      bool has_dtype = false, DType dtype = {})
      : type(type), has_dtype(has_dtype), dtype(dtype), name(name), fallback(fallback) {}
  constexpr Parameter(const char* name, Type type, const char* fallback, Traits traits)
      : type(type), name(name), fallback(fallback), traits(traits) {}

  uint32_t size = sizeof(Parameter);
  Type type = {};
  bool has_dtype = false;  // As in Tensor[bool] and PerRow[int64].
  DType dtype = {};
  const char* name = nullptr;
  const char* fallback = nullptr;  // Its default as a Python literal, or null if it is required.
  Traits traits;                   // It is part of this record, so it cannot grow.
};

// An argument of a native function. Only the fields that its type needs are set.
// The runtime makes this and Host, so a pack checks their size before it reads a later field.
struct Argument {
  uint32_t size = sizeof(Argument);
  bool is_given = false;  // False for None.
  DType dtype = {};
  const void* data = nullptr;         // Aligned and row-major, or a word that ends in a zero.
  const int64_t* integers = nullptr;  // A shape, or axes.
  int64_t integer_count = 0;
  int64_t integer = 0;
  double real = 0;
  const Argument* items = nullptr;  // The tensors of a list, or the two lists of axis pairs.
  int64_t item_count = 0;
};

// What a native function can ask of the runtime. Neither function throws.
struct Host {
  uint32_t size = sizeof(Host);
  // Makes a result, filled with zeros. If it returns false, the call has failed.
  bool (*allocate)(Host* host, DType dtype, const int64_t* shape, int64_t ndim, void** data);
  void (*fail)(Host* host, Failure failure, const char* message);
  int64_t output = 0;  // The pack sets it, to the number of the result that `allocate` is to make.
};

using NativeFunction = void(const Argument* arguments, Host* host);

enum class Form : uint8_t { formula, composed, native };

struct Op {
  uint32_t size = sizeof(Op);
  const char* name = nullptr;
  Form form = {};
  DTypeSet dtypes = {};
  const Parameter* parameters = nullptr;
  int32_t parameter_count = 0;
  int32_t positional_only_count = 0;
  int32_t positional_count = 0;
  int32_t output_count = 0;

  // For a formula. core/definition.h describes these.
  // A list of kernels for each instruction set: baseline, and on x86-64 also AVX2 and AVX-512.
  const Kernel* const* kernels = nullptr;
  int32_t isa_count = 0;
  int32_t kernel_count = 0;
  const char* cuda_source = nullptr;
  bool is_exact = false;
  bool takes_initial = false;  // The runtime serves its `include_initial`.

  NativeFunction* native = nullptr;  // Null too for opweave's own, which have bindings.
  bool has_several_results = false;  // The native function sets `Host::output`.
  bool returns_list = false;         // It decides how many results it has.
  bool keeps_dtypes = false;         // It has `promote: exact`, so no operand is converted.
  bool has_limits = false;  // A formula with `promote: first`, or a kernel of its gradient.
  uint8_t unused[4] = {};
};

struct Table {
  int32_t version = kVersion;  // First in every version, so here the size is second.
  uint32_t size = sizeof(Table);
  int32_t op_count = 0;
  const Op* ops = nullptr;
  const CudaLayout* cuda_layout = nullptr;
};

// The record at `index` in a list that another release may have made, with another size.
template <class Record>
const Record* record_at(const Record* first, size_t index) {
  return reinterpret_cast<const Record*>(reinterpret_cast<const char*>(first) +
                                         index * first->size);
}

}  // namespace opweave::abi

extern "C" [[gnu::visibility("default")]] const opweave::abi::Table* opweave_pack();
