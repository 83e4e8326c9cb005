// Loops over one run that compilers do not vectorise by themselves. Their results are exact, so
// the width of a vector may vary with the instruction set.
#pragma once

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <utility>

#include "math/folds.h"

namespace opweave::cpu {
namespace {

#ifdef __AVX2__
constexpr int64_t kVectorBytes = 32;
#else
constexpr int64_t kVectorBytes = 16;
#endif

template <class T>
using Vector [[gnu::vector_size(kVectorBytes)]] = T;

template <class T>
constexpr int64_t kWidth = kVectorBytes / sizeof(T);

template <class T>
OPWEAVE_INLINE Vector<T> load_vector(const T* elements) {
  Vector<T> vector;
  __builtin_memcpy(&vector, elements, sizeof vector);
  return vector;
}

// Far enough to cross into the next page, where the processor would not look by itself.
OPWEAVE_INLINE void prefetch_ahead(const void* data, int64_t bytes) {
  constexpr int64_t kDistance = 2048;
  for (int64_t line = 0; line < bytes; line += 64) {
    __builtin_prefetch(
        reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(data) + kDistance + line));
  }
}

// A bit for each byte of a comparison's result.
template <class Mask>
OPWEAVE_INLINE uint32_t bits_of_mask(Mask mask) {
#if defined(__AVX2__)
  return _mm256_movemask_epi8(math::bit_cast<__m256i>(mask));
#elif defined(__x86_64__)
  return _mm_movemask_epi8(math::bit_cast<__m128i>(mask));
#else
  const auto bytes = math::bit_cast<Vector<uint8_t>>(mask);
  uint32_t bits = 0;
  for (int i = 0; i < kVectorBytes; ++i) bits |= (bytes[i] & 1u) << i;
  return bits;
#endif
}

// The first element that `matches`, or `count`. The test must suit elements and vectors alike.
template <class T, class Test>
OPWEAVE_INLINE int64_t find_first(const T* run, int64_t count, Test matches) {
  constexpr int64_t width = kWidth<T>;
  int64_t i = 0;
  if (count < width) {
    while (i < count && !matches(run[i])) ++i;
    return i;
  }
  const auto test = [&](int64_t at) { return matches(load_vector(run + at)); };
  const auto first_of = [](uint64_t bits) -> int64_t { return __builtin_ctzll(bits) / sizeof(T); };
  for (; i + 4 * width <= count; i += 4 * width) {
    const auto a = test(i), b = test(i + width), c = test(i + 2 * width), d = test(i + 3 * width);
    if (bits_of_mask((a | b) | (c | d)) == 0) continue;
    const uint64_t early = bits_of_mask(a) | uint64_t{bits_of_mask(b)} << kVectorBytes;
    const uint64_t late = bits_of_mask(c) | uint64_t{bits_of_mask(d)} << kVectorBytes;
    return i + (early == 0) * 2 * width + first_of(early != 0 ? early : late);
  }
  for (; i < count; i += width) {
    const int64_t start = math::minimum(i, count - width);
    if (const uint32_t bits = bits_of_mask(test(start))) return start + first_of(bits);
  }
  return count;
}

OPWEAVE_INLINE int64_t count_nonzero_bytes(const uint8_t* run, int64_t count) {
  constexpr int64_t width = kWidth<uint8_t>;
  int64_t zeros = 0;
  int64_t i = 0;
  const auto is_zero = [&](int64_t at) { return load_vector(run + at) == 0; };
  while (i + 4 * width <= count) {
    Vector<uint8_t> lanes{};
    const int64_t last = math::minimum(count - 4 * width, i + 248 * width);
    for (; i <= last; i += 4 * width) {
      lanes -= math::bit_cast<Vector<uint8_t>>((is_zero(i) + is_zero(i + width)) +
                                               (is_zero(i + 2 * width) + is_zero(i + 3 * width)));
    }
    // A multiplication adds four 16-bit fields into the top one.
    const auto pairs = math::bit_cast<Vector<uint16_t>>(lanes);
    const auto words = math::bit_cast<Vector<uint64_t>>((pairs & 0xff) + (pairs >> 8));
    uint64_t fields = 0;
    for (int word = 0; word < kWidth<uint64_t>; ++word) fields += words[word];
    zeros += fields * 0x0001000100010001 >> 48;
  }
  uint8_t last_zeros = 0;
  for (; i < count; ++i) last_zeros += run[i] == 0;
  return count - zeros - last_zeros;
}

// The extreme of a run of numbers, for math::Max or math::Min.
template <class Fold>
class Extreme {
  using T = typename Fold::Total;
  using Lanes = Vector<T>;
  static constexpr int64_t width = kWidth<T>;
  static constexpr bool is_max = is_same<Fold, math::Max<T>>;
  // Of floats the minimum takes fewer instructions, and of uint64 the signed order.
  static constexpr bool negates = Float<T> && is_max;
  static constexpr bool is_signed_first = is_same<T, uint64_t>;

  static OPWEAVE_INLINE Lanes flipped(Lanes lanes) {
    if constexpr (negates) return -lanes;
    if constexpr (is_signed_first) return lanes ^ math::kSignBit<double>;
    return lanes;
  }

  static OPWEAVE_INLINE Lanes better(Lanes a, Lanes b) {
    using Words = Vector<int64_t>;
    if constexpr (Float<T>) {
      return math::bit_cast<Lanes>(math::bit_cast<Words>(a < b ? a : b) |
                                   math::bit_cast<Words>(b < a ? b : a));
    } else if constexpr (is_signed_first) {
      const Words x = math::bit_cast<Words>(a), y = math::bit_cast<Words>(b);
      return (is_max ? x > y : x < y) ? a : b;
    } else if constexpr (is_max) {
      return a > b ? a : b;
    } else {
      return a < b ? a : b;
    }
  }

  template <size_t distance, size_t... lane>
  static OPWEAVE_INLINE Lanes best_in_every_lane(Lanes lanes, std::index_sequence<lane...> all) {
    if constexpr (distance == 0) {
      return lanes;
    } else {
      const Lanes partners = __builtin_shufflevector(lanes, lanes, (lane ^ distance)...);
      return best_in_every_lane<distance / 2>(better(lanes, partners), all);
    }
  }

 public:
  static OPWEAVE_INLINE T of(const T* run, int64_t count) {
    if (count < width) {
      T best = Fold::identity();
      for (int64_t i = 0; i < count; ++i) best = Fold::combine(best, run[i]);
      return best;
    }
    const auto at = [&](int64_t index) { return flipped(load_vector(run + index)); };
    // It does no harm to meet an element twice, so the last vector overlaps the others.
    Lanes a = at(count - width), b = a, c = a, d = a;
    int64_t i = 0;
    for (; i + 8 * width <= count; i += 8 * width) {
      prefetch_ahead(run + i, 8 * kVectorBytes);
      a = better(a, better(at(i), at(i + width)));
      b = better(b, better(at(i + 2 * width), at(i + 3 * width)));
      c = better(c, better(at(i + 4 * width), at(i + 5 * width)));
      d = better(d, better(at(i + 6 * width), at(i + 7 * width)));
    }
    for (; i + width < count; i += width) a = better(a, at(i));
    a = better(better(a, b), better(c, d));
    return flipped(best_in_every_lane<width / 2>(a, std::make_index_sequence<width>{}))[0];
  }
};

}  // namespace
}  // namespace opweave::cpu
