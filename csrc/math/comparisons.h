// Comparisons, and the choices that are made from them.
#pragma once

#include "math/encoding.h"

namespace opweave::math {

template <class T>
OPWEAVE_INLINE bool less(T x, T y) {
  return x < y;
}

template <class T>
OPWEAVE_INLINE bool less_equal(T x, T y) {
  return x <= y;
}

template <class T>
OPWEAVE_INLINE bool equal(T x, T y) {
  if constexpr (ComplexFloat<T>) {
    return (x.real == y.real) & (x.imag == y.imag);
  } else {
    return x == y;
  }
}

// No type holds both int64 and uint64, so the sign is tested apart.
OPWEAVE_INLINE bool less(int64_t x, uint64_t y) { return (x < 0) | (static_cast<uint64_t>(x) < y); }
OPWEAVE_INLINE bool less(uint64_t x, int64_t y) { return (y > 0) & (x < static_cast<uint64_t>(y)); }
OPWEAVE_INLINE bool less_equal(int64_t x, uint64_t y) { return !less(y, x); }
OPWEAVE_INLINE bool less_equal(uint64_t x, int64_t y) { return !less(y, x); }
OPWEAVE_INLINE bool equal(int64_t x, uint64_t y) {
  return (x >= 0) & (static_cast<uint64_t>(x) == y);
}
OPWEAVE_INLINE bool equal(uint64_t x, int64_t y) { return equal(y, x); }

template <class X, class Y>
OPWEAVE_INLINE bool not_equal(X x, Y y) {
  return !equal(x, y);
}

template <class T>
OPWEAVE_INLINE T where(bool condition, T x, T y) {
  if constexpr (ComplexFloat<T>) {
    return {condition ? x.real : y.real, condition ? x.imag : y.imag};
  } else if constexpr (Half<T>) {
    return {condition ? x.bits : y.bits};
  } else if constexpr (is_same<T, bool>) {
    return (condition & x) | (!condition & y);
  } else {
    return condition ? x : y;
  }
}

namespace detail {

// Against such a bound, one comparison is enough. The zero that loses a tie would need two.
template <Float T>
OPWEAVE_INLINE bool is_literal_bound([[maybe_unused]] T bound, [[maybe_unused]] T losing_zero) {
#ifdef __CUDACC__
  return false;
#else
  return __builtin_constant_p(bound) && bound == bound && bits_of(bound) != bits_of(losing_zero);
#endif
}

}  // namespace detail

// NaN wins, and -0 is below +0. Choosing in both orders gives the answer twice, or else each
// operand once: then they are zeros or one is NaN, and their bits are merged.
template <class T>
OPWEAVE_INLINE T minimum(T x, T y) {
  if constexpr (Float<T>) {
    if (detail::is_literal_bound(y, T{0})) return x >= y ? y : x;
    return bit_cast<T>(bits_of(x < y ? x : y) | bits_of(y < x ? y : x));
  } else if constexpr (is_same<T, bool>) {
    return x & y;
  } else {
    return x < y ? x : y;
  }
}

template <class T>
OPWEAVE_INLINE T maximum(T x, T y) {
  if constexpr (Float<T>) {
    if (detail::is_literal_bound(y, -T{0})) return x <= y ? y : x;
    const auto first = bits_of(y < x ? x : y);
    const auto second = bits_of(x < y ? y : x);
    return bit_cast<T>((first | second) ^ ((first ^ second) & kSignBit<T>));
  } else if constexpr (is_same<T, bool>) {
    return x | y;
  } else {
    return x < y ? y : x;
  }
}

#if __CUDA_ARCH__ >= 800
// These instructions follow the same rules.

template <>
OPWEAVE_INLINE float minimum(float x, float y) {
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(y));
  return x;
}

template <>
OPWEAVE_INLINE float maximum(float x, float y) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(y));
  return x;
}
#endif

}  // namespace opweave::math
