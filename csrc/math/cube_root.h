// cbrt: a polynomial gives half the digits, and one step of Newton's method the rest.
#pragma once

#include "math/logarithm.h"

namespace opweave::math {

template <Float T>
OPWEAVE_INLINE T cbrt(T x) {
  using namespace detail;
  const T size = abs(x);
  const auto [k, f] = reduce_for_log(size);
  const Rounded<T> third = round_product(k, T{1} / 3, kBias<T>);
  const T left = fma(third.value, T{-3}, k);  // -1, 0 or 1.
  const T cube = (1 + f) * (left < 0 ? T{0.5} : 1 + left);
  const T rough = fit::cbrt(f) * (left < 0 ? 1 / kCbrtTwo<T> : fma(left, kCbrtTwo<T> - 1, T{1}));

  // The excess has all its digits, so a root that T can hold comes out exactly.
  const Extended<T> square = exact_product(rough, rough);
  const T excess = fma(square.low, rough, fma(square.high, rough, -cube));
  const T root = (rough - excess / (3 * square.high)) * from_exponent_field<T>(third.bits);
  return ((size > 0) & (size < infinity())) ? flip_sign(root, bits_of(x)) : x;
}

}  // namespace opweave::math
