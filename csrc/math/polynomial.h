// Polynomial evaluation. Coefficients come lowest degree first.
#pragma once

#include "math/bits.h"

namespace opweave::math::detail {

// Horner's rule in x^2 over pairs of terms: as many operations, in a chain half as long.
template <Float T, class... Rest>
OPWEAVE_INLINE T in_pairs(T x, T square, T even, T odd, Rest... rest) {
  const T pair = fma(odd, x, even);
  if constexpr (sizeof...(rest) == 0) {
    return pair;
  } else if constexpr (sizeof...(rest) == 1) {
    return fma(rest..., square, pair);
  } else {
    return fma(in_pairs(x, square, rest...), square, pair);
  }
}

// The lowest term is always added last, since it decides the rounding error.
template <Float T, class... Rest>
OPWEAVE_INLINE T polynomial(T x, T lowest, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return lowest;
  } else if constexpr (sizeof...(rest) < 4) {
    return fma(polynomial(x, rest...), x, lowest);
  } else {
    return fma(in_pairs(x, x * x, rest...), x, lowest);
  }
}

}  // namespace opweave::math::detail
