// The fifteen dtypes, and how they combine.
#pragma once

#include <initializer_list>
#include <iosfwd>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "math/types.h"

namespace opweave {

// clang-format off
enum class DType : uint8_t {
  bool_,
  int8, int16, int32, int64,
  uint8, uint16, uint32, uint64,
  float16, bfloat16, float32, float64,
  complex64, complex128,
};

using ElementTypes = std::tuple<
  bool,
  int8_t, int16_t, int32_t, int64_t,
  uint8_t, uint16_t, uint32_t, uint64_t,
  Float16, BFloat16, float, double,
  Complex64, Complex128>;
// clang-format on

inline constexpr int kDTypeCount = std::tuple_size_v<ElementTypes>;

enum class Kind : uint8_t { boolean, integer, floating, complex };

struct DTypeInfo {
  const char* name;
  Kind kind;
  int itemsize;
  int digits;  // Bits of magnitude that it holds exactly.
  bool is_signed;
};

inline constexpr DTypeInfo kDTypes[kDTypeCount] = {
    {"bool", Kind::boolean, 1, 1, false},        {"int8", Kind::integer, 1, 7, true},
    {"int16", Kind::integer, 2, 15, true},       {"int32", Kind::integer, 4, 31, true},
    {"int64", Kind::integer, 8, 63, true},       {"uint8", Kind::integer, 1, 8, false},
    {"uint16", Kind::integer, 2, 16, false},     {"uint32", Kind::integer, 4, 32, false},
    {"uint64", Kind::integer, 8, 64, false},     {"float16", Kind::floating, 2, 11, true},
    {"bfloat16", Kind::floating, 2, 8, true},    {"float32", Kind::floating, 4, 24, true},
    {"float64", Kind::floating, 8, 53, true},    {"complex64", Kind::complex, 8, 24, true},
    {"complex128", Kind::complex, 16, 53, true},
};

constexpr const DTypeInfo& info(DType dtype) { return kDTypes[static_cast<int>(dtype)]; }
constexpr Kind kind_of(DType dtype) { return info(dtype).kind; }
constexpr int64_t itemsize(DType dtype) { return info(dtype).itemsize; }
constexpr int64_t alignment(DType dtype) {
  return kind_of(dtype) == Kind::complex ? itemsize(dtype) / 2 : itemsize(dtype);
}

template <int index>
using ElementType = std::tuple_element_t<index, ElementTypes>;

template <class T, int index = 0>
consteval DType dtype_of() {
  if constexpr (is_same<T, ElementType<index>>) {
    return static_cast<DType>(index);
  } else {
    return dtype_of<T, index + 1>();
  }
}

// Returns `function(T{})`, where T is the element type of `dtype`.
template <int index = 0, class Function>
auto with_element_type(DType dtype, const Function& function) {
  if constexpr (index + 1 < kDTypeCount) {
    if (static_cast<int>(dtype) != index) return with_element_type<index + 1>(dtype, function);
  }
  return function(ElementType<index>{});
}

class DTypeSet {
 public:
  constexpr DTypeSet(std::initializer_list<DType> dtypes) {
    for (DType dtype : dtypes) bits_ |= 1u << static_cast<int>(dtype);
  }

  constexpr bool contains(DType dtype) const { return (bits_ >> static_cast<int>(dtype)) & 1; }
  constexpr int size() const { return __builtin_popcount(bits_); }

 private:
  uint32_t bits_ = 0;
};

std::optional<DType> dtype_named(std::string_view name);
std::ostream& operator<<(std::ostream& stream, DType dtype);
std::ostream& operator<<(std::ostream& stream, DTypeSet dtypes);

// What a Python number of this kind becomes by itself.
DType default_dtype(Kind kind);

// The narrowest dtype that holds both, of the lowest kind that has one.
DType promote(DType first, DType second);

// The dtype of a tensor combined with a Python number.
DType promote(DType tensor, Kind number);

// NumPy's "safe" and "same_kind" casting rules.
bool casts_safely(DType from, DType to);
bool casts_within_kind(DType from, DType to);

// Throws for complex to real, the one conversion that opweave refuses.
void check_castable(DType from, DType to);

}  // namespace opweave
