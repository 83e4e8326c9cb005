// Loops over one run that compilers do not vectorise by themselves. Their results are exact, so
// the width of a vector may vary with the instruction set.
#pragma once

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <stddef.h>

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

// Compilers keep these loads in the order written. A processor that sees a run's addresses out of
// order stops fetching ahead, and memory is then a third slower.
template <class T>
OPWEAVE_INLINE Vector<T> load_in_order(const T* elements) {
  struct [[gnu::packed, gnu::may_alias]] Unaligned {
    Vector<T> vector;
  };
  return reinterpret_cast<const volatile Unaligned*>(elements)->vector;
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

// The extreme of a run of numbers, for math::Max or math::Min, but with either sign if it is zero.
template <class Fold>
class Extreme {
  using T = typename Fold::Total;
  // x86 compares only signed 64-bit integers.
  static constexpr bool is_shifted = is_same<T, uint64_t>;
  static constexpr uint64_t kShift = uint64_t{1} << 63;
  using Lanes = Vector<std::conditional_t<is_shifted, int64_t, T>>;
  static constexpr int64_t width = kWidth<T>;

  static OPWEAVE_INLINE Lanes lanes_at(const T* elements) {
    if constexpr (is_shifted) {
      return math::bit_cast<Lanes>(load_in_order(elements) ^ kShift);
    } else {
      return load_in_order(elements);
    }
  }

  static OPWEAVE_INLINE Lanes better(Lanes a, Lanes b) {
    if constexpr (is_same<Fold, math::Max<T>>) {
      return a > b ? a : b;
    } else {
      return a < b ? a : b;
    }
  }

  static OPWEAVE_INLINE auto has_nan(Lanes a, Lanes b) {
#ifdef __AVX2__
    using Mask = decltype(a != b);
    if constexpr (is_same<T, float>) return math::bit_cast<Mask>(_mm256_cmp_ps(a, b, _CMP_UNORD_Q));
    if constexpr (is_same<T, double>)
      return math::bit_cast<Mask>(_mm256_cmp_pd(a, b, _CMP_UNORD_Q));
#endif
    return (a != a) | (b != b);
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
    // It does no harm to meet an element twice, so the last vector overlaps the others.
    Lanes a = lanes_at(run + count - width), b = a, c = a, d = a;
    auto nans = has_nan(a, a);
    const auto better_of = [&](int64_t first, int64_t second) {
      const Lanes x = lanes_at(run + first), y = lanes_at(run + second);
      nans |= has_nan(x, y);
      return better(x, y);
    };
    int64_t i = 0;
    for (; i + 8 * width <= count; i += 8 * width) {
      a = better(a, better_of(i, i + width));
      b = better(b, better_of(i + 2 * width, i + 3 * width));
      c = better(c, better_of(i + 4 * width, i + 5 * width));
      d = better(d, better_of(i + 6 * width, i + 7 * width));
    }
    for (; i + width < count; i += width) a = better(a, better_of(i, i));
    if constexpr (Float<T>) {
      if (bits_of_mask(nans) != 0) return math::not_a_number();
    }
    a = better(better(a, b), better(c, d));
    const T best = best_in_every_lane<width / 2>(a, std::make_index_sequence<width>{})[0];
    if constexpr (is_shifted) return best ^ kShift;
    return best;
  }
};

}  // namespace
}  // namespace opweave::cpu
