// Loops over lanes that go a whole vector at a time. Left to itself, a compiler would end each with
// scalar turns: up to a vector of them if it reads every second element.
#pragma once

#include <type_traits>
#include <utility>

#include "cpu/kernels/half_conversions.h"
#include "cpu/kernels/lanes.h"
#include "math/indexing.h"

// Before a loop over a `WholeVector`, which is to be vectorised rather than unrolled.
#define OPWEAVE_ONE_VECTOR OPWEAVE_INDEPENDENT _Pragma("GCC unroll 1")

namespace opweave::nests {
namespace {

constexpr int kRegisterBytes = cpu::kFloatsPerVector * sizeof(float);

template <int width>
struct WholeVector : Span {};

template <class T, int width>
class EverySecond {
 public:
  OPWEAVE_INLINE EverySecond(WholeVector<width> lanes, const T& first) : origin_(lanes.begin) {
    if constexpr (std::is_arithmetic_v<T> && width > 1) {
      shuffle(&first, std::make_integer_sequence<int, width>());
    } else {
      for (int lane = 0; lane < width; ++lane) elements_[lane] = (&first)[2 * lane];
    }
  }

  OPWEAVE_INLINE T operator()(int64_t lane) const { return elements_[lane - origin_]; }

 private:
  // With AVX2, a shuffle within halves and then one of pairs beat one across two whole vectors.
  static constexpr bool kHasSlowPermutes = kRegisterBytes == 32;

  // The two loads share an element, so that the second ends with the last one that is wanted.
  template <int... lanes>
  OPWEAVE_INLINE void shuffle(const T* first, std::integer_sequence<int, lanes...>) {
    using Vector [[gnu::vector_size(width * sizeof(T))]] = T;
    Vector low, high;
    __builtin_memcpy(&low, first, sizeof low);
    __builtin_memcpy(&high, first + width - 1, sizeof high);
    if constexpr (kHasSlowPermutes && sizeof(T) == 4 && width == 8) {
      using Floats [[gnu::vector_size(32)]] = float;
      using Pairs [[gnu::vector_size(32)]] = double;
      const Pairs pairs =
          Pairs(__builtin_shufflevector(Floats(low), Floats(high), 0, 2, 9, 11, 4, 6, 13, 15));
      low = Vector(__builtin_shufflevector(pairs, pairs, 0, 2, 1, 3));
    } else {
      low = __builtin_shufflevector(low, high, (2 * lanes + (2 * lanes >= width))...);
    }
    __builtin_memcpy(elements_, &low, sizeof low);
  }

  int64_t origin_;
  T elements_[width];
};

template <int width, class Body>
OPWEAVE_INLINE void in_vectors_of(Span lanes, const Body& body) {
#pragma GCC unroll 1
  for (int64_t next = lanes.begin; next < lanes.end; next += width) {
    const int64_t first = width > 1 ? least(next, lanes.end - width) : next;
    body(WholeVector<width>{{first, first + width}});
  }
}

// The last vector overlaps the one before, so `body` must be able to do a lane twice.
template <class T, class Body>
OPWEAVE_INLINE void in_whole_vectors(Span lanes, const Body& body) {
  constexpr int kWidth = kRegisterBytes / sizeof(T);
  const int64_t count = lanes.end - lanes.begin;
  if (count >= kWidth) return in_vectors_of<kWidth>(lanes, body);
  if constexpr (kRegisterBytes > 16) {
    if (count >= kWidth / 2) return in_vectors_of<kWidth / 2>(lanes, body);
  }
  in_vectors_of<1>(lanes, body);
}

}  // namespace
}  // namespace opweave::nests
