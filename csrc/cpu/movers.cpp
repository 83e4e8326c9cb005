// Compiled once for each instruction set.
#include "cpu/movers.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "cpu/elements.h"
#include "math/cast.h"

namespace opweave::cpu::OPWEAVE_ISA {
namespace {

// Compilers do not vectorise float16 conversion. Returns how many elements it converted.
template <class To, class From>
int64_t convert_by_instruction([[maybe_unused]] To* out, [[maybe_unused]] const From* in,
                               [[maybe_unused]] int64_t count) {
  int64_t done = 0;
#ifdef __F16C__
  if constexpr (is_same<From, Float16> && is_same<To, float>) {
    for (; done + 8 <= count; done += 8) {
      const __m128i halves = _mm_loadu_si128(reinterpret_cast<const __m128i*>(in + done));
      _mm256_storeu_ps(out + done, _mm256_cvtph_ps(halves));
    }
  } else if constexpr (is_same<From, float> && is_same<To, Float16>) {
    for (; done + 8 <= count; done += 8) {
      const __m128i halves = _mm256_cvtps_ph(_mm256_loadu_ps(in + done), _MM_FROUND_TO_NEAREST_INT);
      _mm_storeu_si128(reinterpret_cast<__m128i*>(out + done), halves);
    }
  }
#endif
  return done;
}

template <class To, class From>
void convert(void* const* outputs, const void* const* inputs, int64_t count, const Value*) {
  void* out = outputs[0];
  const From* in = static_cast<const From*>(inputs[0]);
  const int64_t done = convert_by_instruction(static_cast<To*>(out), in, count);
  OPWEAVE_INDEPENDENT
  for (int64_t i = done; i < count; ++i) store(out, i, math::cast<To>(load<From>(in, i)));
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

#ifdef __x86_64__

void stream(char* destination, const char* source, int64_t bytes) {
#ifdef __AVX2__
  using Vector = __m256i;
  const auto copy = [](Vector* to, const Vector* from) {
    _mm256_stream_si256(to, _mm256_loadu_si256(from));
  };
#else
  using Vector = __m128i;
  const auto copy = [](Vector* to, const Vector* from) {
    _mm_stream_si128(to, _mm_loadu_si128(from));
  };
#endif
  // Only whole cache lines are streamed: a partial one would be read back from memory.
  constexpr int64_t line = 64;
  const int64_t unaligned = -reinterpret_cast<uintptr_t>(destination) & (line - 1);
  const int64_t head = unaligned < bytes ? unaligned : bytes;
  const int64_t tail = head + (bytes - head) / line * line;
  if (head != 0) __builtin_memcpy(destination, source, head);
#pragma GCC unroll 4
  for (int64_t i = head; i < tail; i += sizeof(Vector)) {
    copy(reinterpret_cast<Vector*>(destination + i), reinterpret_cast<const Vector*>(source + i));
  }
  if (tail != bytes) __builtin_memcpy(destination + tail, source + tail, bytes - tail);
}

void end_streaming() { _mm_sfence(); }

#else

void stream(char* destination, const char* source, int64_t bytes) {
  __builtin_memcpy(destination, source, bytes);
}

void end_streaming() {}

#endif

template <class T>
void repeat_as(char* destination, const char* element, int64_t count) {
  T value;
  __builtin_memcpy(&value, element, sizeof(T));
  for (int64_t i = 0; i < count; ++i)
    __builtin_memcpy(destination + i * sizeof(T), &value, sizeof(T));
}

void repeat(char* destination, const char* element, int64_t itemsize, int64_t count) {
  switch (itemsize) {
    case 1:
      return repeat_as<uint8_t>(destination, element, count);
    case 2:
      return repeat_as<uint16_t>(destination, element, count);
    case 4:
      return repeat_as<uint32_t>(destination, element, count);
    case 8:
      return repeat_as<uint64_t>(destination, element, count);
    default:
      return repeat_as<Value>(destination, element, count);
  }
}

template <class... Types>
consteval Movers make_movers(std::type_identity<std::tuple<Types...>>) {
  return {{conversions_from<Types, Types...>()...}, stream, end_streaming, repeat};
}

}  // namespace

extern constinit const Movers kMovers = make_movers(std::type_identity<ElementTypes>{});

}  // namespace opweave::cpu::OPWEAVE_ISA
