// The logarithm of the gamma function, and its first two derivatives. Each is a smooth part, which
// is its value at 1 + u for some u >= 0, and for x below 1 also a part that has the nearest pole:
//
//   x >= 1       gamma(x) = gamma(1 + u)                         u = x - 1
//   0 <= x < 1   gamma(x) = gamma(1 + u) / x                     u = x
//   x < 0        gamma(x) = pi / (sin(pi x) gamma(1 + u))        u = -x
//
// From kGammaSplit on, the smooth part is Stirling's series in |x|, since x - 1 may be rounded.
#pragma once

#include "math/logarithm.h"

namespace opweave::math {
namespace detail {

template <Float T>
struct GammaArgument {
  T size;
  T side;  // 1 for a negative x, else -1.
  T u;
  Extended<T> q;  // (u - 1) / (u + 3), the variable of the fits below kGammaSplit.
  T from_pole;
};

template <Float T>
OPWEAVE_INLINE GammaArgument<T> reduce_for_gamma(T x) {
  const T size = abs(x), u = x < 1 ? size : x - 1;
  return {size, x < 0 ? T{1} : T{-1}, u, ordered_sum(T{-1}, u) / ordered_sum(T{3}, u),
          x < 0 ? x - round(x) : x};
}

template <Float T>
OPWEAVE_INLINE Extended<T> smooth_lgamma(GammaArgument<T> x) {
  const T q = x.q.high;
  const Extended<T> near =
      around_level(kLgammaLevel<T>, kLgammaLevelLow<T>, q, fit::lgamma(q)) * x.q * x.u;

  const Extended<T> logarithm = normalized(extended_log(reduce_normal_for_log(x.size)));
  const Extended<T> leading = ordered_sum(logarithm.high - 1, logarithm.low) * x.size;
  const T inverse = 1 / x.size;
  const Extended<T> rest = around_level(kStirlingLevel<T>, kStirlingLevelLow<T>, inverse,
                                        fit::lgamma_tail(inverse * inverse));
  const Extended<T> far = leading + rest + scaled(logarithm, T{0.5} * x.side);
  return choose(x.size < kGammaSplit<T>, near, far);
}

template <Float T>
OPWEAVE_INLINE Extended<T> smooth_digamma(GammaArgument<T> x) {
  const T q = x.q.high;
  const Extended<T> gap = exact_sum(x.u, -kDigammaRoot<T>);
  const Extended<T> from_root = ordered_sum(gap.high, gap.low - kDigammaRootLow<T>);
  const Extended<T> near = around_level(kDigammaLevel<T>, kDigammaLevelLow<T>, q, fit::digamma(q)) *
                           (from_root / ordered_sum(T{3}, x.u));

  const Extended<T> logarithm = extended_log(reduce_normal_for_log(x.size));
  const T inverse = 1 / x.size;
  const T rest = inverse * fma(inverse, fit::digamma_tail(inverse * inverse), T{0.5} * x.side);
  const Extended<T> far = ordered_sum(logarithm.high, logarithm.low + rest);
  return choose(x.size < kGammaSplit<T>, near, far);
}

template <Float T>
OPWEAVE_INLINE T trigamma(T x) {
  const auto [size, side, u, q, r] = reduce_for_gamma(x);
  const T inverse = 1 / (size < kGammaSplit<T> ? 1 + u : size);
  const T rest = inverse * fma(inverse, fit::trigamma_tail(inverse * inverse), T{-0.5} * side);
  const T smooth =
      size < kGammaSplit<T> ? fit::trigamma(q.high) * inverse : fma(inverse, rest, inverse);
  const T regular = x < 0 ? fit::cosecant(r * r) - smooth : smooth;
  const T pole = x < 1 ? 1 / r : T{0};
  return fma(pole, pole, regular);
}

}  // namespace detail

template <Float T>
OPWEAVE_INLINE T lgamma(T x) {
  using namespace detail;
  const GammaArgument<T> argument = reduce_for_gamma(x);
  const T r = x < 1 ? abs(argument.from_pole) : T{1};
  const Extended<T> logarithm = extended_log(reduce_for_log(r));
  const T bend = x < 0 ? r * r * fit::log_sine(r * r) : T{0};
  const Extended<T> pole = ordered_sum(logarithm.high, logarithm.low + bend);
  const T result =
      (scaled(smooth_lgamma(argument), -argument.side) + scaled(pole, T{-1})).rounded();
  // An overflow leaves NaN in the low words.
  const T finite = ((r > 0) & (result == result)) ? result + 0 : T{infinity()};
  return x == x ? finite : x;
}

template <Float T>
OPWEAVE_INLINE T digamma(T x) {
  using namespace detail;
  const GammaArgument<T> argument = reduce_for_gamma(x);
  const T r = argument.from_pole;
  const T inverse = x < 1 ? -1 / r : T{0};
  const Extended<T> pole{inverse, inverse * fma(inverse, r, T{1})};
  const Extended<T> bend =
      around_level(kCotangentLevel<T>, kCotangentLevelLow<T>, r * r, fit::cotangent(r * r)) * r;
  const Extended<T> singular = ordered_sum(pole, choose<T>(x < 0, bend, {0, 0}));
  const T result = (smooth_digamma(argument) + singular).rounded();
  // At a negative integer the two sides disagree, but a zero has a sign to choose one.
  const T at_pole = x <= -1 ? T{not_a_number()} : inverse;
  return abs(inverse) == infinity() ? at_pole : x == infinity() ? x : result;
}

}  // namespace opweave::math
