// The results of a formula that has several.
#pragma once

#include "math/types.h"

namespace opweave {

template <class... Types>
struct Tuple {};

template <class First, class... Rest>
struct Tuple<First, Rest...> {
  First first;
  Tuple<Rest...> rest;

  Tuple() = default;
  OPWEAVE_INLINE Tuple(First head, Rest... tail) : first(head), rest{tail...} {}

  template <int index>
  OPWEAVE_INLINE auto get() const {
    if constexpr (index == 0) {
      return first;
    } else {
      return rest.template get<index - 1>();
    }
  }
};

// A pack of numbers, since a recursion over many values would nest too deeply for NVRTC.
template <int... numbers>
struct Indices {};
template <int count, int... later>
struct IndicesBelow : IndicesBelow<count - 1, count - 1, later...> {};
template <int... numbers>
struct IndicesBelow<0, numbers...> : Indices<numbers...> {};

}  // namespace opweave
