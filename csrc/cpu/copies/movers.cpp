// Compiled once for each instruction set.
#include "cpu/copies/movers.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "core/positions.h"
#include "cpu/copies/block_copies.h"
#include "cpu/kernels/elements.h"
#include "cpu/kernels/half_conversions.h"
#include "cpu/kernels/streaming.h"
#include "math/cast.h"

namespace opweave::cpu::OPWEAVE_ISA {
namespace {

#ifdef __AVX2__

// Narrows `count` vectors of numbers into one. Saturation keeps them from becoming zero.
template <class From, int count>
OPWEAVE_INLINE __m256i packed(const From* in) {
  constexpr int per_vector = sizeof(__m256i) / sizeof(From);
  if constexpr (count == 1) {
    const __m256i bits = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(in));
    if constexpr (Integer<From>) return bits;
    return sizeof(From) == 8   ? _mm256_slli_epi64(bits, 1)
           : sizeof(From) == 4 ? _mm256_slli_epi32(bits, 1)
                               : _mm256_slli_epi16(bits, 1);
  } else {
    const __m256i low = packed<From, count / 2>(in);
    const __m256i high = packed<From, count / 2>(in + count / 2 * per_vector);
    return count == sizeof(From) ? _mm256_packs_epi16(low, high) : _mm256_packs_epi32(low, high);
  }
}

// 32 of them. Packing works on each half of a vector, so the halves are interleaved at the end.
template <class From>
OPWEAVE_INLINE void to_bools(bool* out, const From* in) {
  const __m256i bytes = _mm256_min_epu8(packed<From, sizeof(From)>(in), _mm256_set1_epi8(1));
  const __m128i low = _mm256_castsi256_si128(bytes), high = _mm256_extracti128_si256(bytes, 1);
  const auto store_both = [&](__m128i first, __m128i second) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(out), first);
    _mm_storeu_si128(reinterpret_cast<__m128i*>(out + 16), second);
  };
  if constexpr (sizeof(From) == 2) {
    store_both(_mm_unpacklo_epi64(low, high), _mm_unpackhi_epi64(low, high));
  } else if constexpr (sizeof(From) == 4) {
    store_both(_mm_unpacklo_epi32(low, high), _mm_unpackhi_epi32(low, high));
  } else {
    store_both(_mm_unpacklo_epi16(low, high), _mm_unpackhi_epi16(low, high));
  }
}

#endif

// Compilers do not vectorise float16 conversion, and are slow to narrow to bool. Returns how many
// elements it converted.
template <class To, class From>
int64_t convert_by_instruction([[maybe_unused]] To* out, [[maybe_unused]] const From* in,
                               [[maybe_unused]] int64_t count) {
  int64_t done = 0;
  if constexpr (OneOf<To(From), float(Float16), Float16(float)>) {
    for (; done + 64 <= count; done += 64) convert_halves<64>(out + done, in + done);
    for (; done + 8 <= count; done += 8) convert_halves<8>(out + done, in + done);
  }
#ifdef __AVX2__
  if constexpr (is_same<To, bool> && sizeof(From) > 1 && !ComplexFloat<From>) {
    for (; done + 32 <= count; done += 32) to_bools(out + done, in + done);
  }
#endif
  return done;
}

// math::cast, in forms that AVX2 has instructions for.
template <class To, class From>
OPWEAVE_INLINE To cast_element(const From* in, int64_t index) {
  if constexpr (is_same<From, bool> && Float<To>) {
    const uint8_t byte = load<uint8_t>(in, index);
    return static_cast<int32_t>(byte < 1 ? byte : 1);
  } else if constexpr (Integer<From> && sizeof(From) == 8 && is_same<To, double>) {
    // Each half becomes the low bits of a double. Only the last addition rounds.
    const uint64_t bits = static_cast<uint64_t>(in[index]) ^ uint64_t { Signed<From> } << 63;
    const double high = math::bit_cast<double>(bits >> 32 | math::bit_cast<uint64_t>(0x1p84));
    const double low =
        math::bit_cast<double>((bits & 0xffffffff) | math::bit_cast<uint64_t>(0x1p52));
    return (high - (0x1p84 + 0x1p52 + (Signed<From> ? 0x1p63 : 0))) + low;
  } else {
    return math::cast<To>(load<From>(in, index));
  }
}

template <class To, class From>
void convert(void* const* outputs, const void* const* inputs, int64_t count, const Value*) {
  void* out = outputs[0];
  const From* in = static_cast<const From*>(inputs[0]);
  const int64_t done = convert_by_instruction(static_cast<To*>(out), in, count);
  OPWEAVE_INDEPENDENT
  for (int64_t i = done; i < count; ++i) store(out, i, cast_element<To>(in, i));
}

template <class To, class From>
consteval MapFunction* conversion() {
  if constexpr (math::Castable<To, From>) return convert<To, From>;
  return nullptr;
}

template <class From, class... To>
consteval Conversions conversions_from() {
  return {{conversion<To, From>()...}};
}

void stream(char* destination, const char* source, int64_t bytes) {
  if (kCanStream && bytes >= kCacheLine) return stream_run(destination, source, bytes);
  __builtin_memcpy(destination, source, bytes);
}

void end_streaming() {
#ifdef __x86_64__
  _mm_sfence();
#endif
}

void repeat(char* destination, const char* element, int64_t itemsize, int64_t count) {
  switch (itemsize) {
    case 1:
      return BlockCopy<uint8_t>::repeat(destination, element, count);
    case 2:
      return BlockCopy<uint16_t>::repeat(destination, element, count);
    case 4:
      return BlockCopy<uint32_t>::repeat(destination, element, count);
    case 8:
      return BlockCopy<uint64_t>::repeat(destination, element, count);
    default:
      return BlockCopy<Value>::repeat(destination, element, count);
  }
}

void copy_positions(char* to, Steps to_steps, const char* from, Steps from_steps, int64_t rows,
                    int64_t columns) {
  const int64_t step = from_steps.column >> kPositionShift, gap = to_steps.column / sizeof(int64_t);
  for (int64_t row = 0; row < rows; ++row) {
    int64_t* line = reinterpret_cast<int64_t*>(to + row * to_steps.row);
    int64_t position = position_at(from + row * from_steps.row);
    for (int64_t i = 0; i < columns; ++i, position += step) line[i * gap] = position;
  }
}

template <class... Types>
consteval Movers make_movers(std::type_identity<std::tuple<Types...>>) {
  return {{conversions_from<Types, Types...>()...},
          stream,
          end_streaming,
          repeat,
          {BlockCopy<uint8_t>::run, BlockCopy<uint16_t>::run, BlockCopy<uint32_t>::run,
           BlockCopy<uint64_t>::run, BlockCopy<Value>::run},
          copy_positions};
}

}  // namespace

extern constinit const Movers kMovers = make_movers(std::type_identity<ElementTypes>{});

}  // namespace opweave::cpu::OPWEAVE_ISA
