// Functions of a float's bits.
#pragma once

#include "math/cast.h"

namespace opweave::math {

OPWEAVE_INLINE uint16_t bits_of(Float16 x) { return x.bits; }
OPWEAVE_INLINE uint16_t bits_of(BFloat16 x) { return x.bits; }
OPWEAVE_INLINE uint32_t bits_of(float x) { return bit_cast<uint32_t>(x); }
OPWEAVE_INLINE uint64_t bits_of(double x) { return bit_cast<uint64_t>(x); }

template <class T>
using BitsOf = decltype(bits_of(T{}));

template <class T>
inline constexpr BitsOf<T> kSignBit = BitsOf<T>{1} << (8 * sizeof(T) - 1);

template <Float T>
OPWEAVE_INLINE bool signbit(T x) {
  return bits_of(x) >= kSignBit<T>;
}

// Both it and its reciprocal are normal, whatever `x` is.
template <Float T>
OPWEAVE_INLINE T binade(T x) {
  constexpr T smallest = is_same<T, float> ? 0x1p-126 : 0x1p-1022;
  const T power = bit_cast<T>(bits_of(x) & bits_of(T{infinity()}));
  const T raised = power < smallest ? smallest : power;
  return raised > 1 / smallest ? 1 / smallest : raised;
}

// The neighbour of `x` toward `y`, whose values as a type with comparisons are `from` and `to`.
template <class T, Float Wide>
OPWEAVE_INLINE BitsOf<T> bits_of_neighbour(T x, T y, Wide from, Wide to) {
  using Bits = BitsOf<T>;
  const bool grows = (from < to) ^ (from < 0);
  const Bits stepped = grows ? Bits(bits_of(x) + 1) : Bits(bits_of(x) - 1);
  const Bits smallest = (bits_of(y) & kSignBit<T>) | 1;
  const Bits moved = from == 0 ? smallest : stepped;
  const Bits unmoved = from != from ? bits_of(x) : bits_of(y);
  return ((from < to) | (from > to)) ? moved : unmoved;
}

template <Float T>
OPWEAVE_INLINE T nextafter(T x, T y) {
  return bit_cast<T>(bits_of_neighbour(x, y, x, y));
}

template <Half T>
OPWEAVE_INLINE T nextafter(T x, T y) {
  return {bits_of_neighbour(x, y, widen(x), widen(y))};
}

}  // namespace opweave::math
