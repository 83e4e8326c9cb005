// Python's `//` and `%`: the quotient rounds down, so the remainder has the divisor's sign.
#pragma once

#include "math/arithmetic.h"
#include "math/encoding.h"

namespace opweave::math {

// Whether a quotient that leaves `rest` is one too large.
template <class T>
OPWEAVE_INLINE bool overshoots(T rest, T divisor) {
  return ((rest < 0) & (divisor > 0)) | ((rest > 0) & (divisor < 0));
}

// Up to here, a float can hold every integer.
template <Float T>
inline constexpr T kConsecutiveIntegers = is_same<T, float> ? 0x1p24 : 0x1p53;

// The floor of the exact quotient: 1 // 0.1 is 9, though 1 / 0.1 rounds up to 10.
template <Float T>
OPWEAVE_INLINE T floor_divide(T x, T y) {
  const T quotient = floor(x / y);
  const bool can_step = abs(quotient) <= kConsecutiveIntegers<T>;
  return (can_step & overshoots(fma(-quotient, y, x), y)) ? quotient - 1 : quotient;
}

template <class Path, Float T>
OPWEAVE_INLINE T remainder(Path& path, T x, T y) {
  const T quotient = trunc(x / y);
  T rest = quotient == 0 ? x : fma(-quotient, y, x);  // 0 * y is NaN for an infinite y.
  const bool is_huge = abs(quotient) >= kConsecutiveIntegers<T>;
  if (path.leaves(is_huge & (y != 0))) rest = fmod(x, y);
  return copysign(overshoots(rest, y) ? rest + y : rest, y);
}

// An integer that is added to a float this large shows in the low bits of its encoding.
template <Float T>
inline constexpr T kIntegerCarrier = is_same<T, float> ? 0x1.8p23 : 0x1.8p52;

template <Integer T>
OPWEAVE_INLINE auto small_to_float(T x) {
  if constexpr (sizeof(T) <= 2) {
    return static_cast<float>(x);
  } else if constexpr (is_same<T, int32_t>) {
    return static_cast<double>(x);
  } else {
    constexpr double carrier = kIntegerCarrier<double>;
    return bit_cast<double>(bits_of(carrier) + static_cast<uint64_t>(x)) - carrier;
  }
}

// Wraps, and is defined for every float.
template <Integer T, Float From>
OPWEAVE_INLINE T small_to_integer(From x) {
  return static_cast<T>(bits_of(x + kIntegerCarrier<From>) - bits_of(kIntegerCarrier<From>));
}

// Vectors cannot divide integers, but floats with a few bits to spare do it exactly. Division by
// zero gives 0, and the lowest value divided by -1 wraps.
template <Integer T>
OPWEAVE_INLINE T floor_divide_as_floats(T x, T y) {
  const T quotient = small_to_integer<T>(floor(small_to_float(x) / small_to_float(y)));
  return y == 0 ? T{0} : quotient;
}

template <Integer T>
OPWEAVE_INLINE T floor_divide_as_integers(T x, T y) {
  if (y == 0) return 0;
  if constexpr (Signed<T>) {
    return y == -1 ? negative(x) : x / y - overshoots(x % y, y);
  } else {
    return x / y;
  }
}

template <Integer T>
OPWEAVE_INLINE T left_over(T x, T y, T quotient) {
  return y == 0 ? T{0} : subtract(x, multiply(quotient, y));
}

// With more bits to spare, a fixed divisor needs only one division. The offset puts the product
// nearer to the floor than to any other integer, by more than the roundings can move it.
template <Integer T>
  requires(sizeof(T) < 8)
OPWEAVE_INLINE T floor_divide(T x, T y) {
  using Real = decltype(small_to_float(y));
  const Real divisor = small_to_float(y);
  const Real reciprocal = divisor == 0 ? 0 : 1 / divisor;
  const Real offset = fma(abs(reciprocal), Real{0.5}, Real{-0.5});
  return small_to_integer<T>(fma(small_to_float(x), reciprocal, offset));
}

template <Integer T>
  requires(sizeof(T) < 8)
OPWEAVE_INLINE T remainder(T x, T y) {
  return left_over(x, y, floor_divide(x, y));
}

template <class Path, OneOf<int64_t, uint64_t> T>
OPWEAVE_INLINE T floor_divide(Path& path, T x, T y) {
  constexpr uint64_t offset = Signed<T> ? uint64_t{1} << 50 : 0;
  const bool is_large = (((wrapping(x) + offset) | (wrapping(y) + offset)) >> 51) != 0;
  return path.leaves(is_large) ? floor_divide_as_integers(x, y) : floor_divide_as_floats(x, y);
}

template <class Path, OneOf<int64_t, uint64_t> T>
OPWEAVE_INLINE T remainder(Path& path, T x, T y) {
  return left_over(x, y, floor_divide(path, x, y));
}

}  // namespace opweave::math
