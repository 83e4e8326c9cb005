// Calls opweave's own native ops as a table describes them.
#pragma once

#include "runner/values.h"

namespace opweave::runner {

using BuiltinNative = Tensors (*)(Values given);

// Null unless it is a native op of the C++ API. The generator defines this.
BuiltinNative builtin_native(std::string_view name);

template <class T>
T value_as(const Given& given) {
  if constexpr (requires(T optional) { optional.has_value(); }) {
    const Axes* axes = std::get_if<Axes>(&given);
    if (std::holds_alternative<std::monostate>(given) || (axes && axes->all())) return std::nullopt;
    if constexpr (is_same<T, Axis>) {
      if (axes) return axes->listed()[0];
    }
    return value_as<typename T::value_type>(given);
  } else if constexpr (is_same<T, Tensor>) {
    return std::get<Operand>(given).to_tensor();
  } else if constexpr (OneOf<T, bool, int64_t, double>) {
    return std::get<Scalar>(given).as<T>();
  } else if constexpr (is_same<T, Seed>) {
    return value_as<int64_t>(given);
  } else {
    return std::get<T>(given);
  }
}

template <class Result, class... Parameters>
Tensors call_with(Result (*function)(Parameters...), Values given) {
  Result result = [&]<size_t... I>(std::index_sequence<I...>) {
    return function(value_as<std::remove_cvref_t<Parameters>>(given[I])...);
  }(std::index_sequence_for<Parameters...>());
  if constexpr (is_same<Result, Tensor>) {
    return {std::move(result)};
  } else {
    return {result.begin(), result.end()};
  }
}

template <auto function>
Tensors entry_to(Values given) {
  return call_with(function, given);
}

}  // namespace opweave::runner
