// A call's arguments, in the order and the form that an op's record in a table gives them.
#pragma once

#include <variant>

#include "ops/parameters.h"
#include "pack/abi.h"

namespace opweave::runner {

// The first stands for None and for any `object`. Numbers of every type are Scalars, and so are a
// seed's bits as int64 and a formula's word as its place among the choices.
using Given = std::variant<std::monostate, Operand, Scalar, Shape, Axes, DType, Device, Tensors,
                           AxisPairs, std::string_view>;

struct Values : std::span<const Given> {
  using span::span;

  // Null if that argument is something else.
  template <class T>
  const T* get(int index) const {
    return std::get_if<T>(&(*this)[index]);
  }
};

inline bool is_input(abi::Type type) {
  return type == abi::Type::operand || type == abi::Type::fixed || type == abi::Type::per_row;
}

inline bool is_number(abi::Type type) {
  using enum abi::Type;
  return type == float_ || type == int_ || type == bool_ || type == scalar;
}

inline bool is_attribute(abi::Type type) {
  return is_number(type) || type == abi::Type::literal || type == abi::Type::seed;
}

// An axis or a seed is not counted, since its own type holds None.
inline bool is_optional(const abi::Parameter& parameter) {
  using enum abi::Type;
  const bool defaults_to_none =
      parameter.fallback && std::string_view(parameter.fallback) == "None";
  return (defaults_to_none || parameter.traits.takes_none) && parameter.type != axis &&
         parameter.type != axes && parameter.type != seed;
}

}  // namespace opweave::runner
