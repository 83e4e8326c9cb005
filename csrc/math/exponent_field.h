// The bit layout of float and double, for moving between numbers and exponents. AVX2 has neither
// conversions nor arithmetic shifts for 64-bit integers, so none are used.
#pragma once

#include "math/encoding.h"

namespace opweave::math::detail {

template <Float T>
inline constexpr int kFractionBits = is_same<T, float> ? 23 : 52;
template <Float T>
inline constexpr int kBias = is_same<T, float> ? 127 : 1023;
template <Float T>
inline constexpr int kSignPosition = 8 * sizeof(T) - 1;

// From here to twice this, neighbouring numbers are consecutive integers.
template <Float T>
inline constexpr T kIntegersStart = static_cast<T>(BitsOf<T>{1} << kFractionBits<T>);

// The power of two whose exponent field is the low bits of `biased`.
template <Float T>
OPWEAVE_INLINE T from_exponent_field(BitsOf<T> biased) {
  return bit_cast<T>(biased << kFractionBits<T>);
}

template <Float T>
OPWEAVE_INLINE T two_to_the(int exponent) {
  return from_exponent_field<T>(static_cast<BitsOf<T>>(exponent + kBias<T>));
}

// Negates `x` if the top bit of `sign` is set.
template <Float T>
OPWEAVE_INLINE T flip_sign(T x, BitsOf<T> sign) {
  return bit_cast<T>(bits_of(x) ^ (sign & kSignBit<T>));
}

template <Float T>
struct Rounded {
  T value;
  BitsOf<T> bits;  // Its low bits hold value + offset, in two's complement.
};

// The integer nearest to x * factor, which must be far below kIntegersStart to mean anything.
template <Float T>
OPWEAVE_INLINE Rounded<T> round_product(T x, T factor, int offset = 0) {
  const T shift = T{1.5} * kIntegersStart<T> + static_cast<T>(offset);
  const T shifted = fma(x, factor, shift);
  return {shifted - shift, bits_of(shifted)};
}

// These keep NaN.
template <Float T>
OPWEAVE_INLINE T at_most(T x, T limit) {
  return limit < x ? limit : x;
}

template <Float T>
OPWEAVE_INLINE T at_least(T x, T limit) {
  return limit > x ? limit : x;
}

}  // namespace opweave::math::detail
