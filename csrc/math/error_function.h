// erf and erfc: a series near zero, and exp(-x^2) times a slowly varying factor elsewhere.
// ndtr: such a factor everywhere, with one division.
// erfinv: x times the root of a factor that is nearly linear in log(1 - x^2).
#pragma once

#include "math/exponential.h"
#include "math/logarithm.h"

namespace opweave::math {
namespace detail {

// For x from kErfcSplit to kErfcEnd. The factor that is fitted is nearly constant, so the roundings
// of its argument and its terms hardly show.
template <Float T>
OPWEAVE_INLINE T erfc_tail(T x) {
  const T q = (x - kErfcCentre<T>) / (x + kErfcCentre<T>);
  const Extended<T> factor = around_level(kErfcLevel<T>, kErfcLevelLow<T>, q, fit::erfc(q)) /
                             ordered_sum(x, kErfcShift<T>);
  const auto [mantissa, scale] = extended_exp(exact_product(-x, x));
  return scale.times((mantissa * factor).rounded());
}

}  // namespace detail

template <Float T>
OPWEAVE_INLINE T erf(T x) {
  using namespace detail;
  const T size = abs(x);
  const T near_zero = fma(size, fit::erf(x * x), size);
  const T near_one = 1 - quick_exp(fma(-x, x, fit::log_erfc(size - kErfSplit<T>)));
  const T result = size < kErfSplit<T> ? near_zero : near_one;
  return flip_sign(size > kErfEnd<T> ? T{1} : result, bits_of(x));
}

template <Float T>
OPWEAVE_INLINE T erfc(T x) {
  using namespace detail;
  const T size = abs(x);
  const Extended<T> head = ordered_sum(T{1}, -x);
  const T near_zero = head.high + fma(-x, fit::erf(x * x), head.low);
  const T tail = size > kErfcEnd<T> ? T{0} : erfc_tail(size);
  return size < kErfcSplit<T> ? near_zero : x < 0 ? 2 - tail : tail;
}

template <Float T>
OPWEAVE_INLINE T ndtr(T x) {
  using namespace detail;
  constexpr T centre = kNdtrCentre<T>;
  const T size = at_most(abs(x), kNdtrEnd<T>);
  const T inverse = 1 / (size + centre);
  const T q = fma(inverse, -2 * centre, T{1});
  const Extended<T> factor =
      around_level(kNdtrLevel<T>, kNdtrLevelLow<T>, q, fit::ndtr(q)) * inverse;
  // The factor is that of a nearby argument, by the rounding of `inverse`. The exponent makes up
  // for that, and for its own rounding.
  const T shortfall = fma(-inverse, size, fma(-inverse, centre, T{1}));
  const T slope = fma(fma(q, T{0.3}, T{-1.1}), q, T{1.8});
  const Extended<T> exponent = exact_product(T{-0.5} * size, size);
  ExpArgument<T> argument = reduce_for_exp(exponent.high);
  argument.r.low += fma(shortfall, slope, exponent.low);
  const T tail =
      argument.scale().times(factor.high + fma(excess_of(argument), factor.high, factor.low));
  return x < 0 ? tail : 1 - tail;
}

template <Float T>
OPWEAVE_INLINE T erfinv(T x) {
  using namespace detail;
  const T size = abs(x);
  const Extended<T> w =
      scaled(normalized(extended_log(reduce_normal_for_log(fma(-x, x, T{1})))), T{-1});
  const T q = (w.high - kErfinvCentre<T>) / (w.high + kErfinvCentre<T>);
  const Extended<T> slope = around_level(kErfinvLevel<T>, kErfinvLevelLow<T>, q, fit::erfinv(q));
  const Extended<T> quarter_pi{kHalfPi<T> / 2, kHalfPiLow<T> / 2};
  const T result = (extended_sqrt(quarter_pi + slope * w) * size).rounded();
  const T outside = size == 1 ? T{infinity()} : T{not_a_number()};
  return flip_sign(size < 1 ? result : outside, bits_of(x));
}

}  // namespace opweave::math
