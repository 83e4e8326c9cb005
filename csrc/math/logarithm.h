// Logarithms. Each writes x as 2^k (1 + f), with 1 + f between sqrt(1/2) and sqrt(2), and sums a
// series in s = f / (2 + f).
#pragma once

#include "math/coefficients.h"
#include "math/exponent_field.h"
#include "math/extended.h"

namespace opweave::math {
namespace detail {

template <Float T>
struct LogArgument {
  T k;
  T f;
};

// For a positive, normal x that has been multiplied by 2^raised.
template <Float T>
OPWEAVE_INLINE LogArgument<T> reduce_normal_for_log(T x, T raised = 0) {
  constexpr BitsOf<T> fraction_mask = ~(~BitsOf<T>{0} << kFractionBits<T>);
  // The addition carries into the exponent when the mantissa is sqrt(2) or more.
  const BitsOf<T> bits = bits_of(x) + (bits_of(T{1}) - bits_of(kSqrtHalf<T>));
  const T field = bit_cast<T>((bits >> kFractionBits<T>) | bits_of(kIntegersStart<T>));
  const T mantissa = bit_cast<T>((bits & fraction_mask) + bits_of(kSqrtHalf<T>));
  return {field - (kIntegersStart<T> + kBias<T> + raised), mantissa - 1};
}

template <Float T>
OPWEAVE_INLINE LogArgument<T> reduce_for_log(T x) {
  const bool subnormal = x < two_to_the<T>(1 - kBias<T>);
  return reduce_normal_for_log(subnormal ? x * kIntegersStart<T> : x,
                               subnormal ? T{kFractionBits<T>} : T{0});
}

// `result` if x is positive and finite, and otherwise the logarithm of x in any base.
template <Float T>
OPWEAVE_INLINE T with_log_limits(T x, T result) {
  const T outside = x == 0 ? T{-infinity()} : x < 0 ? T{not_a_number()} : x;
  return ((x > 0) & (x < infinity())) ? result : outside;
}

// log(1 + f) - f + f^2 / 2 + addend.
template <Float T>
OPWEAVE_INLINE T log_tail(T f, T addend) {
  const T s = f / (2 + f);
  const T z = s * s;
  return fma(s, fma(z, fit::log(z), T{0.5} * f * f), addend);
}

template <Float T>
OPWEAVE_INLINE Extended<T> times_ln2(T k) {
  return Extended<T>{kLn2<T>, kLn2Low<T>} * k;
}

// The logarithm, with about three more bits than T has. Not normalized.
template <Float T>
OPWEAVE_INLINE Extended<T> extended_log(LogArgument<T> argument) {
  const auto [k, f] = argument;
  const Extended<T> head = extended_fma(T{-0.5} * f, f, f);
  return ordered_sum(times_ln2(k), Extended<T>{head.high, log_tail(f, head.low)});
}

template <Float T>
OPWEAVE_INLINE T log_times(T x, Extended<T> factor) {
  return with_log_limits(x, (normalized(extended_log(reduce_for_log(x))) * factor).rounded());
}

}  // namespace detail

template <Float T>
OPWEAVE_INLINE T log(T x) {
  using namespace detail;
  const auto [k, f] = reduce_for_log(x);
  const T rest = fma(-(T{0.5} * f), f, log_tail(f, k * kLn2Low<T>));
  return with_log_limits(x, fma(k, kLn2<T>, f + rest));
}

template <Float T>
OPWEAVE_INLINE T log1p(T x) {
  using namespace detail;
  const Extended<T> sum = exact_sum(T{1}, x);
  const auto [k, f] = reduce_normal_for_log(sum.high);
  // Where k is 0, x is the exact f. Elsewhere the rounding of 1 + x is made good to first order.
  const Extended<T> rough = extended_log<T>({k, k == 0 ? x : f});
  const T correction = k == 0 ? T{0} : sum.low / sum.high;
  return x == 0 ? x : with_log_limits(sum.high, rough.high + (rough.low + correction));
}

template <Float T>
OPWEAVE_INLINE T log2(T x) {
  return detail::log_times<T>(x, {detail::kLog2E<T>, detail::kLog2ELow<T>});
}

template <Float T>
OPWEAVE_INLINE T log10(T x) {
  return detail::log_times<T>(x, {detail::kLog10E<T>, detail::kLog10ELow<T>});
}

}  // namespace opweave::math
