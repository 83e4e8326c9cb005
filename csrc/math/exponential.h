// exp, exp2, expm1 and tanh. Each writes an exponential as 2^k exp(r), with |r| < 0.35.
#pragma once

#include "math/coefficients.h"
#include "math/exponent_field.h"
#include "math/extended.h"
#include "math/logarithm.h"

namespace opweave::math {
namespace detail {

// Beyond this, exp has overflowed or rounded to zero.
template <Float T>
inline constexpr T kExpLimit = is_same<T, float> ? 105 : 750;

// Beyond this, exp(-x) is lost when added to one.
template <Float T>
inline constexpr T kExpNegligible = is_same<T, float> ? 20 : 40;

// `result` if |x| is within kExpLimit, and otherwise exp(x). Unlike clamping x, this is done
// beside the long chain of arithmetic and not before it.
template <Float T>
OPWEAVE_INLINE T with_exp_limits(T x, T result) {
  const T beyond = x > 0 ? T{infinity()} : T{0};
  return abs(x) > kExpLimit<T> ? beyond : result;
}

// 2^k as two normal factors, so that k can pass both ends of the exponent range.
template <Float T>
struct Scale {
  T first;
  T second;

  OPWEAVE_INLINE T times(T x) const { return x * first * second; }
};

template <Float T>
struct ExpArgument {
  Extended<T> r;           // First, or Clang would leave the struct in memory and the loop scalar.
  BitsOf<T> twice_biased;  // k + 2 kBias, in the low bits.

  OPWEAVE_INLINE Scale<T> scale() const {
    const BitsOf<T> half = twice_biased >> 1;
    return {from_exponent_field<T>(half), from_exponent_field<T>(twice_biased - half)};
  }

  // 2^(k - 1), which is finite wherever exp(x) is.
  OPWEAVE_INLINE T half_scale() const {
    return from_exponent_field<T>(twice_biased - (kBias<T> + 1));
  }
};

template <Float T>
OPWEAVE_INLINE ExpArgument<T> reduce_for_exp(T x) {
  const Rounded<T> k = round_product(x, kLog2E<T>, 2 * kBias<T>);
  return {{fma(k.value, -kLn2<T>, x), k.value * -kLn2Low<T>}, k.bits};
}

// exp(r) - 1, to the precision that it has when 1 is added.
template <Float T>
OPWEAVE_INLINE T excess_of(ExpArgument<T> argument) {
  const T r = argument.r.rounded();
  return argument.r.high + fma(r * r, fit::exp(r), argument.r.low);
}

template <Float T>
OPWEAVE_INLINE T reduced_exp(ExpArgument<T> argument) {
  const T excess = excess_of(argument);
  const Scale<T> scale = argument.scale();
  return fma(excess, scale.first, scale.first) * scale.second;
}

// exp(r) - 1 for a reduced argument, with about four more bits than T has.
template <Float T>
OPWEAVE_INLINE Extended<T> reduced_expm1(Extended<T> argument) {
  const auto [r, r_low] = normalized(argument);
  const Extended<T> head = extended_fma(T{0.5} * r, r, r);
  return {head.high, fma(r * r * r, fit::expm1(r), head.low + fma(r_low, head.high, r_low))};
}

template <Float T>
struct ScaledExp {
  Extended<T> mantissa;
  Scale<T> scale;
};

// For |x| up to kExpLimit.
template <Float T>
OPWEAVE_INLINE ScaledExp<T> extended_exp(Extended<T> x) {
  const ExpArgument<T> argument = reduce_for_exp(x.high);
  const Extended<T> excess = reduced_expm1<T>({argument.r.high, argument.r.low + x.low});
  const Extended<T> sum = ordered_sum(T{1}, excess.high);
  return {ordered_sum(sum.high, sum.low + excess.low), argument.scale()};
}

// exp(x), for |x| up to kExpNegligible. It takes ln 2 as one word, which will do where the caller's
// result depends ever less on exp(x) as |x| grows.
template <Float T>
OPWEAVE_INLINE T quick_exp(T x) {
  const Rounded<T> k = round_product(x, kLog2E<T>, kBias<T>);
  const T r = fma(k.value, -kLn2<T>, x);
  const T scale = from_exponent_field<T>(k.bits);
  return fma(fma(r * r, fit::exp(r), r), scale, scale);
}

}  // namespace detail

template <Float T>
OPWEAVE_INLINE T exp(T x) {
  using namespace detail;
  return with_exp_limits(x, reduced_exp(reduce_for_exp(x)));
}

template <Float T>
OPWEAVE_INLINE T exp2(T x) {
  using namespace detail;
  const Rounded<T> k = round_product(x, T{1}, 2 * kBias<T>);
  return with_exp_limits(x * kLn2<T>, reduced_exp<T>({times_ln2(x - k.value), k.bits}));
}

template <Float T>
OPWEAVE_INLINE T expm1(T x) {
  using namespace detail;
  const ExpArgument<T> argument = reduce_for_exp(at_least(x, -kExpNegligible<T>));
  const T scale = argument.half_scale();
  const Extended<T> half =
      ordered_sum(exact_sum(scale, T{-0.5}), scaled(reduced_expm1(argument.r), scale));
  // The product overflows by itself until half_scale runs out of exponents, a little above this.
  const T result = x > (kBias<T> + T{1.25}) * kLn2<T> ? T{infinity()} : 2 * half.rounded();
  return abs(x) < two_to_the<T>(-kFractionBits<T> - 2) ? x : result;
}

template <Float T>
OPWEAVE_INLINE T tanh(T x) {
  using namespace detail;
  const T size = abs(x);
  const T z = x * x;
  const T near_zero = fma(size, z * fit::tanh(z), size);
  const T near_one = 1 - 2 / (quick_exp(size + size) + 1);
  const T result = size < kTanhSplit<T> ? near_zero : near_one;
  return flip_sign(size > kExpNegligible<T> / 2 ? T{1} : result, bits_of(x));
}

}  // namespace opweave::math
