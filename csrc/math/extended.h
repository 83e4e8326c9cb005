// Numbers carried as the sum of two floats, for the few steps that need more precision than one.
#pragma once

#include "math/bits.h"

namespace opweave::math::detail {

template <Float T>
struct Extended {
  T high;
  T low;

  OPWEAVE_INLINE T rounded() const { return high + low; }
};

template <Float T>
OPWEAVE_INLINE Extended<T> choose(bool first, Extended<T> x, Extended<T> y) {
  return {first ? x.high : y.high, first ? x.low : y.low};
}

template <Float T>
OPWEAVE_INLINE Extended<T> exact_sum(T x, T y) {
  const T sum = x + y;
  const T from_y = sum - x;
  return {sum, (x - (sum - from_y)) + (y - from_y)};
}

// Exact if `larger` is a multiple of the last place of `smaller`, as it is when it is larger or 0.
template <Float T>
OPWEAVE_INLINE Extended<T> ordered_sum(T larger, T smaller) {
  const T sum = larger + smaller;
  return {sum, (larger - sum) + smaller};
}

template <Float T>
OPWEAVE_INLINE Extended<T> ordered_sum(Extended<T> larger, Extended<T> smaller) {
  const Extended<T> sum = ordered_sum(larger.high, smaller.high);
  return {sum.high, sum.low + (larger.low + smaller.low)};
}

template <Float T>
OPWEAVE_INLINE Extended<T> operator+(Extended<T> x, Extended<T> y) {
  const Extended<T> sum = exact_sum(x.high, y.high);
  return {sum.high, sum.low + (x.low + y.low)};
}

// x * y + addend, where the product changes the addend by less than a factor of two.
template <Float T>
OPWEAVE_INLINE Extended<T> extended_fma(T x, T y, T addend) {
  const T sum = fma(x, y, addend);
  return {sum, fma(x, y, addend - sum)};
}

// The same for an addend of two words: the level about which a fitted factor varies.
template <Float T>
OPWEAVE_INLINE Extended<T> around_level(T level, T level_low, T x, T y) {
  const Extended<T> sum = extended_fma(x, y, level);
  return {sum.high, sum.low + level_low};
}

template <Float T>
OPWEAVE_INLINE Extended<T> exact_product(T x, T y) {
  const T product = x * y;
  return {product, fma(x, y, -product)};
}

// Leaves in `low` only what does not fit in `high`. Products and quotients need that of their
// operands, since they neglect the second order.
template <Float T>
OPWEAVE_INLINE Extended<T> normalized(Extended<T> x) {
  return ordered_sum(x.high, x.low);
}

// Exact for a power of two of either sign.
template <Float T>
OPWEAVE_INLINE Extended<T> scaled(Extended<T> x, T factor) {
  return {x.high * factor, x.low * factor};
}

template <Float T>
OPWEAVE_INLINE Extended<T> operator*(Extended<T> x, T y) {
  const Extended<T> product = exact_product(x.high, y);
  return {product.high, fma(x.low, y, product.low)};
}

template <Float T>
OPWEAVE_INLINE Extended<T> operator*(Extended<T> x, Extended<T> y) {
  const Extended<T> product = x * y.high;
  return {product.high, fma(x.high, y.low, product.low)};
}

// The reciprocal of `y` must be a normal number.
template <Float T>
OPWEAVE_INLINE Extended<T> operator/(Extended<T> x, Extended<T> y) {
  const T reciprocal = 1 / y.high;
  const T quotient = x.high * reciprocal;
  const T remainder = fma(-quotient, y.high, x.high) + fma(-quotient, y.low, x.low);
  return {quotient, remainder * reciprocal};
}

// For a positive, normal `x`.
template <Float T>
OPWEAVE_INLINE Extended<T> extended_sqrt(Extended<T> x) {
  const T root = sqrt(x.high);
  return {root, (fma(-root, root, x.high) + x.low) * (T{0.5} * (1 / root))};
}

}  // namespace opweave::math::detail
