#include "core/dtype.h"

#include <array>

#include "core/error.h"

namespace opweave {
namespace {

constexpr bool is_half(DType dtype) { return dtype == DType::float16 || dtype == DType::bfloat16; }

constexpr bool keeps_kind_and_sign(DType from, DType to) {
  return kind_of(to) >= kind_of(from) && (info(to).is_signed || !info(from).is_signed);
}

constexpr bool holds(DType to, DType from) {
  if (!keeps_kind_and_sign(from, to)) return false;
  if (is_half(to) && is_half(from)) return to == from;
  // The widest floats take 64-bit integers, since nothing else could.
  return info(to).digits >= info(from).digits || to == DType::float64 || to == DType::complex128;
}

constexpr DType narrowest_holding(DType first, DType second) {
  const auto rank = [](DType dtype) { return std::pair(kind_of(dtype), info(dtype).digits); };
  DType best = DType::complex128;
  for (int index = 0; index < kDTypeCount; ++index) {
    const auto dtype = static_cast<DType>(index);
    if (holds(dtype, first) && holds(dtype, second) && rank(dtype) < rank(best)) best = dtype;
  }
  return best;
}

constexpr auto kPromotions = [] {
  std::array<std::array<DType, kDTypeCount>, kDTypeCount> table{};
  for (int i = 0; i < kDTypeCount; ++i) {
    for (int j = 0; j < kDTypeCount; ++j) {
      table[i][j] = narrowest_holding(static_cast<DType>(i), static_cast<DType>(j));
    }
  }
  return table;
}();

}  // namespace

std::optional<DType> dtype_named(std::string_view name) {
  for (int index = 0; index < kDTypeCount; ++index) {
    if (name == kDTypes[index].name) return static_cast<DType>(index);
  }
  return std::nullopt;
}

std::ostream& operator<<(std::ostream& stream, DType dtype) { return stream << info(dtype).name; }

std::ostream& operator<<(std::ostream& stream, DTypeSet dtypes) {
  const char* separator = "";
  for (int index = 0; index < kDTypeCount; ++index) {
    if (!dtypes.contains(static_cast<DType>(index))) continue;
    stream << std::exchange(separator, ", ") << kDTypes[index].name;
  }
  return stream;
}

DType default_dtype(Kind kind) {
  constexpr DType defaults[] = {DType::bool_, DType::int64, DType::float64, DType::complex128};
  return defaults[static_cast<int>(kind)];
}

DType promote(DType first, DType second) {
  return kPromotions[static_cast<int>(first)][static_cast<int>(second)];
}

DType promote(DType tensor, Kind number) {
  if (number <= kind_of(tensor)) return tensor;
  if (kind_of(tensor) == Kind::floating) return promote(tensor, DType::complex64);
  return default_dtype(number);
}

bool casts_safely(DType from, DType to) { return holds(to, from); }

bool casts_within_kind(DType from, DType to) { return keeps_kind_and_sign(from, to); }

void check_castable(DType from, DType to) {
  if (kind_of(from) == Kind::complex && kind_of(to) != Kind::complex && to != DType::bool_) {
    fail(Error::Kind::type, "cannot convert ", from, " to ", to,
         ", which would drop the imaginary part");
  }
}

}  // namespace opweave
