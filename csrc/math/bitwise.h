// Logic on the bits of integers and bools, and shifts by any count.
#pragma once

#include "math/arithmetic.h"

namespace opweave::math {

template <class T>
OPWEAVE_INLINE T bitwise_and(T x, T y) {
  return x & y;
}

template <class T>
OPWEAVE_INLINE T bitwise_or(T x, T y) {
  return x | y;
}

template <class T>
OPWEAVE_INLINE T bitwise_xor(T x, T y) {
  return x ^ y;
}

template <class T>
OPWEAVE_INLINE T bitwise_invert(T x) {
  if constexpr (is_same<T, bool>) {
    return !x;
  } else {
    return static_cast<T>(~x);
  }
}

OPWEAVE_INLINE uint64_t multiply_high(uint64_t x, uint64_t y) {
  const uint64_t x_low = x & 0xffffffff, x_high = x >> 32, y_low = y & 0xffffffff, y_high = y >> 32;
  const uint64_t first = x_high * y_low + (x_low * y_low >> 32);
  const uint64_t second = x_low * y_high + (first & 0xffffffff);
  return x_high * y_high + (first >> 32) + (second >> 32);
}

// Narrow types shift as 32 bits, where 31 places are enough to clear them.
template <Integer T>
OPWEAVE_INLINE uint32_t narrow_count(T count) {
  return wrapping(count) < 31 ? wrapping(count) : 31;
}

// A count that is negative or past the width shifts every bit out.
template <Integer T>
OPWEAVE_INLINE T bitwise_left_shift(T x, T count) {
  constexpr int kWidth = 8 * sizeof(T);
  if constexpr (kWidth < 32) {
    return static_cast<T>(wrapping(x) << narrow_count(count));
  } else {
    return static_cast<T>(wrapping(count) < kWidth ? wrapping(x) << count : 0);
  }
}

template <Integer T>
OPWEAVE_INLINE T bitwise_right_shift(T x, T count) {
  constexpr int kWidth = 8 * sizeof(T);
  if constexpr (kWidth < 32) {
    return static_cast<T>(x >> narrow_count(count));
  } else {
    // AVX2 has no 64-bit shift that keeps the sign, so a negative value is inverted around it.
    const auto sign = wrapping(sign_mask(x));
    return static_cast<T>(sign ^ (wrapping(count) < kWidth ? (sign ^ x) >> count : 0));
  }
}

}  // namespace opweave::math
