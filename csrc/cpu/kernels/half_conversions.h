// Converts between the half dtypes and float32. Compiled once for each instruction set.
#pragma once

#include "cpu/kernels/elements.h"
#include "math/cast.h"

namespace opweave::cpu {
namespace {

#if defined(__AVX512F__)
constexpr int kFloatsPerVector = 16;
#elif defined(__AVX2__)
constexpr int kFloatsPerVector = 8;
#else
constexpr int kFloatsPerVector = 4;
#endif

#ifdef __F16C__

// Compilers do not vectorise float16 conversion. Its intrinsics' header is slow to compile.
template <int count>
struct Float16Vector {
  using Halves [[gnu::vector_size(count * sizeof(Float16))]] = int16_t;
  using Floats [[gnu::vector_size(count * sizeof(float))]] = float;

  static OPWEAVE_INLINE void convert(float* out, const Float16* in) {
    Halves halves;
    Floats floats;
    __builtin_memcpy(&halves, in, sizeof halves);
    asm("vcvtph2ps %1, %0" : "=v"(floats) : "v"(halves));
    __builtin_memcpy(out, &floats, sizeof floats);
  }

  static OPWEAVE_INLINE void convert(Float16* out, const float* in) {
    Floats floats;
    Halves halves;
    __builtin_memcpy(&floats, in, sizeof floats);
    asm("vcvtps2ph $0, %1, %0" : "=v"(halves) : "v"(floats));  // To nearest, ties to even.
    __builtin_memcpy(static_cast<void*>(out), &halves, sizeof halves);
  }
};

#endif

// `count` is a multiple of 8.
template <int count, class To, class From>
OPWEAVE_INLINE void convert_halves(To* out, const From* in) {
#ifdef __F16C__
  if constexpr (is_same<To, Float16> || is_same<From, Float16>) {
    constexpr int width = count < kFloatsPerVector ? count : kFloatsPerVector;
#pragma GCC unroll 8
    for (int i = 0; i < count; i += width) Float16Vector<width>::convert(out + i, in + i);
    return;
  }
#endif
  OPWEAVE_INDEPENDENT
  for (int i = 0; i < count; ++i) store(out, i, math::cast<To>(load<From>(in, i)));
}

}  // namespace
}  // namespace opweave::cpu
