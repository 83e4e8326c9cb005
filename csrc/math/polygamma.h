// The derivatives of digamma, so that it can be differentiated any number of times. The first is
// vectorised. The others are rare, and are summed term by term in double precision.
#pragma once

#include "math/gamma.h"
#include "math/paths.h"

namespace opweave::math {
namespace detail {

inline constexpr int kHighestOrder = 100;

// order! / x^(order + 1), in steps that keep it within range.
OPWEAVE_INLINE double pole_term(int order, double x) {
  double term = 1 / x;
  for (int factor = 1; factor <= order; ++factor) term *= factor / x;
  return term;
}

// The sum of pole_term at x, x + 1 and so on, for x >= 0. Euler and Maclaurin's formula gives that
// of the far terms.
OPWEAVE_INLINE double sum_of_pole_terms(int order, double x) {
  const int near_count = 12 + order;
  const double far = x + near_count;
  double series = 0;
  for (int k = sizeof(kBernoulliRatios) / sizeof(double); k > 0; --k) {
    series = (series + kBernoulliRatios[k - 1]) * (order + 2 * k - 2) * (order + 2 * k - 1);
    series /= far * far;
  }
  double sum = pole_term(order - 1, far) * (1 + (0.5 * order / far + series));
  for (int k = near_count - 1; k >= 0; --k) sum += pole_term(order, x + k);
  return sum;
}

template <Float T>
OPWEAVE_OUT_OF_LINE T slow_polygamma(T order, T x) {
  if (order == 0) return digamma(x);
  if (!(order > 0 && order <= kHighestOrder && order == floor(order))) return not_a_number();
  const int n = static_cast<int>(order);
  const double sign = n % 2 == 1 ? 1 : -1, r = x < 0 ? x - round(x) : x;
  if (x < 0 && r == 0 && sign < 0) return not_a_number();
  double sum = pole_term(n, r) + sum_of_pole_terms(n, 1 + r);
  // The poles on the other side of x, but for those that would lie above 0.
  if (x < 0) sum += sign * (sum_of_pole_terms(n, 1 - r) - sum_of_pole_terms(n, 1.0 - x));
  return static_cast<T>(sign * sum);
}

}  // namespace detail

template <class Path, Float T>
OPWEAVE_INLINE T polygamma(Path& path, T order, T x) {
  if (path.leaves(order != 1)) return detail::slow_polygamma(order, x);
  return detail::trigamma(x);
}

}  // namespace opweave::math
