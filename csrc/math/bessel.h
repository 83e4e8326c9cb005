// The modified Bessel functions i0 and i1: a series near zero, and elsewhere exp(x) / sqrt(x) times
// a slowly varying factor.
#pragma once

#include "math/exponential.h"

namespace opweave::math {
namespace detail {

template <Float T>
OPWEAVE_INLINE T bessel_variable(T x) {
  return (x - kBesselCentre<T>) / (x + kBesselShift<T>);
}

// exp(x) factor / sqrt(radicand). The power of two comes last, since exp(x) would overflow early.
template <Float T>
OPWEAVE_INLINE T bessel_tail(T x, Extended<T> factor, Extended<T> radicand) {
  const auto [mantissa, scale] = extended_exp<T>({x, 0});
  const T result = scale.times((mantissa * (factor / extended_sqrt(radicand))).rounded());
  return x > kBesselEnd<T> ? T{infinity()} : result;
}

}  // namespace detail

template <Float T>
OPWEAVE_INLINE T i0(T x) {
  using namespace detail;
  const T size = abs(x), half = T{0.5} * size, y = half * half;
  const Extended<T> head = extended_fma(half, half, T{1});
  const T near_zero = head.high + fma(y * y, fit::i0(y), head.low);
  const T q = bessel_variable(size);
  const Extended<T> factor = around_level(kI0Level<T>, kI0LevelLow<T>, q, fit::i0_tail(q));
  const T tail = bessel_tail(size, factor, {size, 0});
  return size < kBesselSplit<T> ? near_zero : tail;
}

template <Float T>
OPWEAVE_INLINE T i1(T x) {
  using namespace detail;
  const T size = abs(x), half = T{0.5} * size, y = half * half;
  const T near_zero = fma(half, y * fit::i1(y), half);
  const T q = bessel_variable(size);
  const Extended<T> factor = around_level(kI1Level<T>, kI1LevelLow<T>, q, fit::i1_tail(q));
  const T tail = bessel_tail(size, factor, ordered_sum(size, kI1Offset<T>));
  return flip_sign(size < kBesselSplit<T> ? near_zero : tail, bits_of(x));
}

}  // namespace opweave::math
