// sin, cos and tan. They differ only in their last steps, so a formula that needs several of them
// for one angle pays for little more than one.
#pragma once

#include "math/angles.h"

namespace opweave::math {
namespace detail {

// Of the reduced angle, and not normalized.
template <Float T>
struct SineAndCosine {
  BitsOf<T> quadrant;
  Extended<T> sine;
  Extended<T> cosine;

  // The sine of the whole angle plus some quarter turns.
  OPWEAVE_INLINE T turned(BitsOf<T> quarters) const {
    const BitsOf<T> k = quadrant + quarters;
    const T odd = cosine.rounded(), even = sine.rounded();
    return flip_sign((k & 1) != 0 ? odd : even, k << (kSignPosition<T> - 1));
  }
};

template <class Path, Float T>
OPWEAVE_INLINE SineAndCosine<T> sine_and_cosine(Path& path, T x) {
  const Angle<T> angle = reduce_angle(path, x);
  const auto [r, r_low] = angle.r;
  const T z = r * r;
  const Extended<T> head = extended_fma(T{-0.5} * r, r, T{1});
  return {angle.quadrant,
          {r, fma(r * z, fit::sin(z), r_low * head.high)},
          {head.high, fma(z * z, fit::cos(z), fma(-r, r_low, head.low))}};
}

template <class Path, Float T>
OPWEAVE_INLINE T turned_sine(Path& path, T x, int quarters) {
  return sine_and_cosine(path, x).turned(quarters);
}

template <Float T>
OPWEAVE_OUT_OF_LINE T called_turned_sine(T x, int quarters) {
  FullPath path;
  return turned_sine(path, x, quarters);
}

template <Float T>
OPWEAVE_INLINE T turned_sine(RetryPath&, T x, int quarters) {
  return called_turned_sine(x, quarters);
}

}  // namespace detail

template <class Path, Float T>
OPWEAVE_INLINE T sin(Path& path, T x) {
  using namespace detail;
  return flip_sign(turned_sine(path, abs(x), 0), bits_of(x));
}

template <class Path, Float T>
OPWEAVE_INLINE T cos(Path& path, T x) {
  return detail::turned_sine(path, abs(x), 1);
}

template <class Path, Float T>
OPWEAVE_INLINE T tan(Path& path, T x) {
  using namespace detail;
  const SineAndCosine<T> parts = sine_and_cosine(path, abs(x));
  const Extended<T> sine = normalized(parts.sine), cosine = normalized(parts.cosine);
  // A quarter turn takes the tangent to minus its reciprocal.
  const bool odd = (parts.quadrant & 1) != 0;
  const T ratio = (choose(odd, cosine, sine) / choose(odd, sine, cosine)).rounded();
  return flip_sign(ratio, bits_of(x) ^ (parts.quadrant << kSignPosition<T>));
}

}  // namespace opweave::math
