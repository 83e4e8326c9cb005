// pow, as exp(y log |x|). The exponential magnifies the logarithm's relative error by up to
// kExpLimit, so the logarithm needs that many times the precision of the result.
#pragma once

#include "math/exponential.h"
#include "math/logarithm.h"

namespace opweave::math {
namespace detail {

// The logarithm to 65 bits.
OPWEAVE_INLINE Extended<double> precise_log(double x) {
  const auto [k, f] = reduce_for_log(x);
  const double reciprocal = 1 / (2 + f);
  const double s = f * reciprocal;
  const double s_low = fma(-s, f, f - 2 * s) * reciprocal;

  const Extended<double> square = exact_product(s, s);
  const double z = square.high;
  const Extended<double> factor = extended_fma(z, fit::log_for_pow(z), kTwoThirds<double>);
  const Extended<double> rest =
      square * s * Extended<double>{factor.high, factor.low + kTwoThirdsLow<double>};
  // The series has the slope 2 / (1 - z).
  const Extended<double> first{2 * s, 2 * s_low * fma(z, z, 1 + z)};
  return normalized(ordered_sum(times_ln2(k), ordered_sum(first, rest)));
}

// These two take x >= 0, and give NaN where y log(x) is 0 * inf.
OPWEAVE_INLINE double positive_pow(double x, double y) {
  const Extended<double> logarithm = precise_log(x);
  const Extended<double> exponent =
      Extended<double>{with_log_limits(x, logarithm.high), logarithm.low} * y;
  const auto [mantissa, scale] = extended_exp(exponent);
  return with_exp_limits(exponent.high, scale.times(mantissa.high));
}

OPWEAVE_INLINE float positive_pow(float x, float y) {
  const LogArgument<float> argument = reduce_for_log(x);
  const double f = argument.f;
  const double s = f / (2 + f);
  const double series = s * fma(s * s, fit::log_for_float(s * s), 2.0);
  const double exponent = y * fma(double{with_log_limits(x, argument.k)}, kLn2<double>, series);

  const Rounded<double> k = round_product(exponent, kLog2E<double>, kBias<double>);
  const double r = fma(k.value, -kLn2<double>, exponent);
  const double scale = from_exponent_field<double>(k.bits);
  const float result = static_cast<float>(fma(fma(r * r, fit::exp_for_float(r), r), scale, scale));
  return with_exp_limits(static_cast<float>(exponent), result);
}

}  // namespace detail

template <Float T>
OPWEAVE_INLINE T pow(T x, T y) {
  using namespace detail;
  const T size = abs(x);
  const T power = positive_pow(size, y);
  const bool whole = floor(y) == y;
  const bool even = 2 * floor(T{0.5} * y) == y;
  const T with_sign = (whole & !even) ? flip_sign(power, bits_of(x)) : power;
  const T result = ((x < 0) & (size < infinity()) & !whole) ? T{not_a_number()} : with_sign;
  const bool is_one = (y == 0) | (x == 1) | ((size == 1) & even);
  // A square is expected to equal the product to the last bit.
  return is_one ? T{1} : y == 2 ? x * x : result;
}

}  // namespace opweave::math
