// Counter-based random numbers: each is a function of a key and a position, and of nothing else.
//
// The generator is Threefry-2x32 with 20 rounds, from Salmon, Moraes, Dror and Shaw, "Parallel
// random numbers: as easy as 1, 2, 3" (2011). It has only 32-bit additions, rotations and xors,
// which every instruction set has in vectors.
#pragma once

#include "math/logarithm.h"

namespace opweave::math {
namespace detail {

struct Words {
  uint32_t low;
  uint32_t high;

  OPWEAVE_INLINE void mix(int rotation) {
    low += high;
    high = (high << rotation | high >> (32 - rotation)) ^ low;
  }

  OPWEAVE_INLINE void four_rounds(bool is_odd) {
    mix(is_odd ? 17 : 13);
    mix(is_odd ? 29 : 15);
    mix(is_odd ? 16 : 26);
    mix(is_odd ? 24 : 6);
  }

  OPWEAVE_INLINE void add(uint32_t to_low, uint32_t to_high) {
    low += to_low;
    high += to_high;
  }
};

OPWEAVE_INLINE Words threefry(uint64_t key, uint64_t position) {
  const uint32_t first = key, second = key >> 32, third = 0x1BD11BDA ^ first ^ second;
  Words words{static_cast<uint32_t>(position), static_cast<uint32_t>(position >> 32)};
  words.add(first, second);
  words.four_rounds(false);
  words.add(second, third + 1);
  words.four_rounds(true);
  words.add(third, first + 2);
  words.four_rounds(false);
  words.add(first, second + 3);
  words.four_rounds(true);
  words.add(second, third + 4);
  words.four_rounds(false);
  words.add(third, first + 5);
  return words;
}

// Every instruction set converts 31 bits in vectors.
template <Float T>
OPWEAVE_INLINE T leading(uint32_t word, int bits) {
  return static_cast<T>(static_cast<int32_t>(word >> (32 - bits)));
}

// In (0, 1], with the precision of T even near 0. Only a double takes the second word.
template <Float T>
OPWEAVE_INLINE T above_zero(uint32_t word, uint32_t further) {
  const T rest = is_same<T, float> ? T{0.5} : (leading<T>(further, 31) + T{0.5}) * T{0x1p-31};
  return (leading<T>(word, 31) + rest) * T{0x1p-31};
}

}  // namespace detail

OPWEAVE_INLINE uint64_t random_bits(uint64_t key, int64_t position) {
  const detail::Words words = detail::threefry(key, position);
  return uint64_t{words.high} << 32 | words.low;
}

// The leading 24 or 53 of those bits, as a fraction.
template <Float T>
OPWEAVE_INLINE T uniform(uint64_t key, int64_t position) {
  using namespace detail;
  const Words words = threefry(key, position);
  if constexpr (is_same<T, float>) return leading<T>(words.high, 24) * 0x1p-24f;
  return (leading<T>(words.high, 31) +
          leading<T>(words.high << 31 | words.low >> 1, 22) * T{0x1p-22}) *
         T{0x1p-31};
}

// By Box and Muller's method, with the angle within a quarter turn of 0. A double has further bits
// from the position's complement, so it differs from a float only in its later digits.
template <Float T>
OPWEAVE_INLINE T normal(uint64_t key, int64_t position) {
  using namespace detail;
  const Words words = threefry(key, position);
  const Words further = is_same<T, float> ? Words{} : threefry(key, ~position);
  const auto [k, f] = reduce_normal_for_log(above_zero<T>(words.high, further.high));
  const T logarithm = fma(k, kLn2<T>, f + fma(T{-0.5} * f, f, log_tail(f, k * kLn2Low<T>)));

  const T half = above_zero<T>(words.low, further.low) * T{0.78539816339744831};
  const T z = half * half;
  const T sine = fma(half * z, fit::sin(z), half);
  const T cosine = fma(z * z, fit::cos(z), fma(T{-0.5}, z, T{1}));
  const T size = sqrt(T{-8} * logarithm) * (sine * cosine);
  return (words.low & 1) != 0 ? -size : size;
}

}  // namespace opweave::math
