// Writes an angle as k pi/2 + r, with |r| at most a little over pi/4.
#pragma once

#include "math/coefficients.h"
#include "math/exponent_field.h"
#include "math/extended.h"
#include "math/paths.h"

namespace opweave::math::detail {

// Below this, a rounded product gives k nearly enough, and three words of pi/2 give r.
template <Float T>
inline constexpr T kHugeAngle = is_same<T, float> ? 0x1p17 : 0x1p40;

template <Float T>
struct Angle {
  BitsOf<T> quadrant;  // k, in the low two bits.
  Extended<T> r;
};

OPWEAVE_INLINE uint64_t high_product(uint64_t x, uint64_t y) {
  const uint64_t x_low = x & 0xffffffff, x_high = x >> 32;
  const uint64_t y_low = y & 0xffffffff, y_high = y >> 32;
  const uint64_t first = x_high * y_low + (x_low * y_low >> 32);
  const uint64_t second = x_low * y_high + (first & 0xffffffff);
  return x_high * y_high + (first >> 32) + (second >> 32);
}

// The 64 digits that follow the first `skipped` of kTwoOverPiWords.
OPWEAVE_INLINE uint64_t digits_of_two_over_pi(int skipped) {
  const int index = skipped / 64, shift = skipped % 64;
  return (kTwoOverPiWords[index] << shift) | (kTwoOverPiWords[index + 1] >> 1 >> (63 - shift));
}

// Payne and Hanek's method. The leading digits of 2/pi add only whole turns to x * 2/pi, so 192
// digits from the right place give it in fixed point: two bits of quadrant and 126 of fraction.
// No double is within 2^-62 of a multiple of pi/2, so 64 of those are significant.
OPWEAVE_INLINE Angle<double> reduce_exactly(double x) {
  constexpr uint64_t implicit_one = uint64_t{1} << 52;
  const uint64_t mantissa = (bits_of(x) & (implicit_one - 1)) | implicit_one;
  const int exponent = static_cast<int>(bits_of(x) >> 52) - kBias<double> - 52;
  const int skipped = 64 + exponent - 2;

  const uint64_t middle_digits = digits_of_two_over_pi(skipped + 64);
  const uint64_t from_last = high_product(mantissa, digits_of_two_over_pi(skipped + 128));
  const uint64_t lower = mantissa * middle_digits + from_last;
  const uint64_t upper = mantissa * digits_of_two_over_pi(skipped) +
                         high_product(mantissa, middle_digits) + (lower < from_last);

  // Read as signed, the fraction is the distance to the nearest quadrant. Its pieces are exact.
  const double first = static_cast<double>(static_cast<int64_t>(upper << 2) >> 11) * 0x1p-53;
  const double second = static_cast<double>((upper & 0x1ff) << 44 | lower >> 20) * 0x1p-106;
  const double third = static_cast<double>(lower & 0xfffff) * 0x1p-126;
  const Extended<double> sum = ordered_sum(first, second);
  const Extended<double> half_pi{kHalfPi<double>, kHalfPiLow<double>};
  return {(upper + (uint64_t{1} << 61)) >> 62, ordered_sum(sum.high, sum.low + third) * half_pi};
}

template <Float T>
OPWEAVE_OUT_OF_LINE Angle<T> reduce_huge_angle(T x) {
  const auto [quadrant, r] = reduce_exactly(x);
  const T high = static_cast<T>(r.rounded());
  return {static_cast<BitsOf<T>>(quadrant), {high, static_cast<T>((r.high - high) + r.low)}};
}

// For x >= 0. Infinity and NaN give NaN.
template <class Path, Float T>
OPWEAVE_INLINE Angle<T> reduce_angle(Path& path, T x) {
  const bool huge = x >= kHugeAngle<T>;
  const bool finite = x < infinity();
  if (path.leaves(huge & finite)) return reduce_huge_angle(x);
  const auto [k, quadrant] = round_product(x, kTwoOverPi<T>);
  const T rough = fma(k, -kHalfPi<T>, x);  // Exact, as is rough - r.
  const T r = rough - k * kHalfPiLow<T>;
  return {quadrant, {r, fma(k, -kHalfPiLowest<T>, fma(k, -kHalfPiLow<T>, rough - r))}};
}

}  // namespace opweave::math::detail
