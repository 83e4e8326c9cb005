// asin, acos, atan and atan2. Each is a multiple of pi/4, plus or minus a series in an argument of
// at most 1/2.
#pragma once

#include "math/coefficients.h"
#include "math/exponent_field.h"
#include "math/extended.h"

namespace opweave::math {
namespace detail {

// eighths * pi/4 + factor * rest, where the factor is a signed power of two.
template <Float T>
struct Arc {
  T eighths;
  T factor;
  Extended<T> rest;

  // Takes the arc from so many eighths of a turn, if `wanted`.
  OPWEAVE_INLINE Arc subtracted_from(T total, bool wanted = true) const {
    return {wanted ? total - eighths : eighths, wanted ? -factor : factor, rest};
  }

  OPWEAVE_INLINE T radians() const {
    const Extended<T> eighth{kHalfPi<T> / 2, kHalfPiLow<T> / 2};
    return ordered_sum(eighth * eighths, scaled(rest, factor)).rounded();
  }
};

// For x >= 0. Above 1/2, asin(x) = pi/2 - 2 asin(sqrt((1 - x) / 2)).
template <Float T>
OPWEAVE_INLINE Arc<T> arc_of_sine(T x) {
  const bool direct = x <= T{0.5};
  const T z = direct ? x * x : fma(x, T{-0.5}, T{0.5});
  const T root = sqrt(z);
  const T root_low = fma(-root, root, z) / (root + root);
  const T r = direct ? x : root;
  const T r_low = (direct | (x == 1)) ? T{0} : root_low;
  const Extended<T> rest{r, fma(r * z, fit::asin(z), r_low)};
  return Arc<T>{0, direct ? T{1} : T{2}, rest}.subtracted_from(2, !direct);
}

// For x, y >= 0, where the larger is far from both ends of the range. Above 1/2,
// atan(t) = pi/4 + atan((t - 1) / (t + 1)).
template <Float T>
OPWEAVE_INLINE Arc<T> arc_of_slope(T y, T x) {
  const bool steep = y > x;
  const T smaller = steep ? x : y;
  const T larger = steep ? y : x;
  const T eighths = smaller + smaller > larger ? 1 : 0;
  const auto [t, t_low] =
      Extended<T>{fma(-eighths, larger, smaller), 0} / ordered_sum(larger, eighths * smaller);
  const T z = t * t;
  const Extended<T> rest{t, fma(t * z, fit::atan(z), fma(-z, t_low, t_low))};
  return Arc<T>{eighths, 1, rest}.subtracted_from(2, steep);
}

// A slope above this is vertical to within rounding.
template <Float T>
inline constexpr T kVertical = 32 * kIntegersStart<T>;

}  // namespace detail

template <Float T>
OPWEAVE_INLINE T asin(T x) {
  return copysign(detail::arc_of_sine(abs(x)).radians(), x);
}

template <Float T>
OPWEAVE_INLINE T acos(T x) {
  return detail::arc_of_sine(abs(x)).subtracted_from(2).subtracted_from(4, x < 0).radians();
}

template <Float T>
OPWEAVE_INLINE T atan(T x) {
  using namespace detail;
  return copysign(arc_of_slope(at_most(abs(x), kVertical<T>), T{1}).radians(), x);
}

template <Float T>
OPWEAVE_INLINE T atan2(T y, T x) {
  using namespace detail;
  const T height = abs(y), width = abs(x);
  const T larger = height > width ? height : width;
  // Scaling keeps the quotient's remainder from underflow and the sum from overflow. Beside an
  // infinity, which becomes 1, a finite side becomes 0. The origin counts as lying on the x axis.
  const T finite_scale = larger > kVertical<T> ? T{0x1p-8} : kVertical<T> * kVertical<T>;
  const T scale = larger == infinity() ? T{0} : finite_scale;
  const T rise = height == infinity() ? T{1} : height * scale;
  const T run = ((width == infinity()) | (larger == 0)) ? T{1} : width * scale;
  const bool leftward = copysign(T{1}, x) < 0;
  return copysign(arc_of_slope(rise, run).subtracted_from(4, leftward).radians(), y);
}

}  // namespace opweave::math
