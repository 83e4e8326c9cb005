// Powers of integers, by repeated squaring. They wrap.
#pragma once

#include "math/arithmetic.h"

namespace opweave::math {

// A negative power truncates toward zero, and is 0 for a base of 0 as a division by it is.
template <class Path, Integer T>
OPWEAVE_INLINE T pow(Path& path, T base, T exponent) {
  // Six bits hold the exponent of every power that does not overflow, but for those of 0 and ±1.
  constexpr int kUsualBits = sizeof(T) == 1 ? 8 : 6;
  // Only ±1 survives a negative exponent, and then only the exponent's lowest bit matters.
  const T bits = exponent & (~sign_mask(exponent) | 1);
  T power = abs(base) == 1 ? 1 : 1 + sign_mask(exponent);
  T square = base;
  for (int bit = 0; bit < kUsualBits; ++bit) {
    power = multiply(power, (bits & static_cast<T>(1 << bit)) != 0 ? square : T{1});
    square = multiply(square, square);
  }
  const auto high_bits = wrapping(bits) >> kUsualBits;
  if (path.leaves(high_bits != 0)) {
    for (auto rest = high_bits; rest != 0; rest >>= 1) {
      power = multiply(power, (rest & 1) != 0 ? square : T{1});
      square = multiply(square, square);
    }
  }
  return power;
}

}  // namespace opweave::math
