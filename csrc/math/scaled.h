// Products that carry their own exponent, so that no part of one overflows or underflows. Without
// it, a zero in one part and an overflow in another would make a NaN of the whole.
#pragma once

#include "math/folds.h"

namespace opweave::math {

// Where sums and products of T have digits and range to spare, if there is such a type.
template <class T>
OPWEAVE_INLINE auto in_double(T x) {
  if constexpr (ComplexFloat<T>) {
    return cast<Complex128>(x);
  } else {
    return cast<double>(x);
  }
}

template <class T>
using InDouble = decltype(in_double(T{}));

template <class T>
struct Scaled {
  T value;
  int64_t exponent;
};

template <class T>
struct ScaledProd {
  using Wide = InDouble<T>;
  using Total = Scaled<Wide>;

  static OPWEAVE_INLINE Total identity() { return {cast<Wide>(1), 0}; }

  static OPWEAVE_INLINE Total of(T element) {
    const Total total{in_double(element), 0};
    return is_same<T, Wide> ? normalized(total) : total;
  }

  // Safe for a total and four elements. Then it needs `combine`.
  static OPWEAVE_INLINE Total combine_few(Total a, Total b) {
    return {multiply(a.value, b.value), a.exponent + b.exponent};
  }

  static OPWEAVE_INLINE Total combine(Total a, Total b) { return normalized(combine_few(a, b)); }

  static OPWEAVE_INLINE T result(Total total) {
    const int32_t exponent = minimum<int64_t>(maximum<int64_t>(total.exponent, -2400), 2400);
    const int32_t third = exponent / 3;
    const Wide nearly = times(times(total.value, power_of_two(third)), power_of_two(third));
    return cast<T>(times(nearly, power_of_two(exponent - 2 * third)));
  }

  // The same, for a value and a scale that both lie between 2^-500 and 2^500.
  static OPWEAVE_INLINE T moderate_result(Total total) {
    return cast<T>(times(total.value, power_of_two(total.exponent)));
  }

 private:
  static OPWEAVE_INLINE double power_of_two(int64_t exponent) {
    return bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
  }

  static OPWEAVE_INLINE Wide times(Wide x, double scale) {
    if constexpr (ComplexFloat<Wide>) {
      return {x.real * scale, x.imag * scale};
    } else {
      return x * scale;
    }
  }

  // A power of two within 2^128 below |x|, and so coarse that its reciprocal is always normal.
  static OPWEAVE_INLINE double scale_of(double x) {
    return bit_cast<double>(bits_of(x) & 0x7800000000000000);
  }

  static OPWEAVE_INLINE double scale_of(Complex128 z) {
    return scale_of(z.real) < scale_of(z.imag) ? scale_of(z.imag) : scale_of(z.real);
  }

  // Zeros, infinities and NaN stay as they are.
  static OPWEAVE_INLINE Total normalized(Total total) {
    const uint64_t power = bits_of(scale_of(total.value));
    const double reciprocal = bit_cast<double>((uint64_t{2046} << 52) - power);
    return {times(total.value, reciprocal),
            total.exponent + static_cast<int64_t>(power >> 52) - 1023};
  }
};

}  // namespace opweave::math
