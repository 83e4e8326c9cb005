// The four operations, negation and absolute value. Integers wrap.
#pragma once

#include "math/cast.h"

namespace opweave::math {

// Unsigned, and too wide to be promoted to int, so that overflow is defined.
template <Integer T>
OPWEAVE_INLINE auto wrapping(T x) {
  if constexpr (sizeof(T) == 8) {
    return static_cast<uint64_t>(x);
  } else {
    return static_cast<uint32_t>(x);
  }
}

template <class T>
OPWEAVE_INLINE T add(T x, T y) {
  if constexpr (Integer<T>) {
    return static_cast<T>(wrapping(x) + wrapping(y));
  } else if constexpr (ComplexFloat<T>) {
    return {x.real + y.real, x.imag + y.imag};
  } else {
    return x + y;
  }
}

template <class T>
OPWEAVE_INLINE T subtract(T x, T y) {
  if constexpr (Integer<T>) {
    return static_cast<T>(wrapping(x) - wrapping(y));
  } else if constexpr (ComplexFloat<T>) {
    return {x.real - y.real, x.imag - y.imag};
  } else {
    return x - y;
  }
}

template <class T>
OPWEAVE_INLINE T negative(T x) {
  if constexpr (Integer<T>) {
    return static_cast<T>(0 - wrapping(x));
  } else if constexpr (ComplexFloat<T>) {
    return {-x.real, -x.imag};
  } else {
    return -x;
  }
}

// All ones for a negative `x`, else 0.
template <Integer T>
OPWEAVE_INLINE T sign_mask(T x) {
  return static_cast<T>(Signed<T> ? x >> int{8 * sizeof(T) - 1} : 0);
}

template <Integer T>
OPWEAVE_INLINE T abs(T x) {
  return x > 0 || Unsigned<T> ? x : negative(x);
}

template <class T>
OPWEAVE_INLINE T multiply(T x, T y) {
  if constexpr (Integer<T>) {
    return static_cast<T>(wrapping(x) * wrapping(y));
  } else if constexpr (ComplexFloat<T>) {
    // Fused by hand: GCC would fuse it for some instruction sets only, whatever the flags.
    return {fma(x.real, y.real, -(x.imag * y.imag)), fma(x.real, y.imag, x.imag * y.real)};
  } else {
    return x * y;
  }
}

template <Float T>
OPWEAVE_INLINE T divide(T x, T y) {
  return x / y;
}

// A power of two that moves `z` away from both ends of the range.
OPWEAVE_INLINE double safe_scale(Complex128 z) {
  const double larger = abs(z.real) > abs(z.imag) ? abs(z.real) : abs(z.imag);
  return larger >= 0x1p1022 ? 0.25 : larger < 0x1p-900 ? 0x1p200 : 1.0;
}

// Smith's method, which never squares the divisor.
OPWEAVE_INLINE Complex128 divide(Complex128 x, Complex128 y) {
  const double x_scale = safe_scale(x);
  const double y_scale = safe_scale(y);
  // Multiplying both by -i, where needed, makes the divisor's real part its larger one.
  const bool rotate = abs(y.imag) > abs(y.real);
  const double a = x_scale * (rotate ? x.imag : x.real);
  const double b = x_scale * (rotate ? -x.real : x.imag);
  const double c = y_scale * (rotate ? y.imag : y.real);
  const double d = y_scale * (rotate ? -y.real : y.imag);

  const bool by_zero = (c == 0) & (d == 0);
  const double ratio = d / c;
  const double divisor = by_zero ? 0.0 : fma(d, ratio, c);
  const double real = by_zero ? a : fma(b, ratio, a);
  const double imag = by_zero ? b : fma(-a, ratio, b);
  const double rescale = y_scale / x_scale;
  return {real / divisor * rescale, imag / divisor * rescale};
}

OPWEAVE_INLINE Complex64 divide(Complex64 x, Complex64 y) {
  return cast<Complex64>(divide(cast<Complex128>(x), cast<Complex128>(y)));
}

}  // namespace opweave::math
