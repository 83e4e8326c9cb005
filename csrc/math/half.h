// float16 and bfloat16 to and from float32, rounding to nearest even.
#pragma once

#include "math/bits.h"

namespace opweave::math {

OPWEAVE_INLINE float widen(BFloat16 value) { return bit_cast<float>(uint32_t{value.bits} << 16); }

OPWEAVE_INLINE BFloat16 to_bfloat16(float value) {
  const uint32_t bits = bit_cast<uint32_t>(value);
  const uint32_t rounded = bits + 0x7fff + ((bits >> 16) & 1);
  const uint32_t quiet_nan = bits | 0x00400000;
  return {static_cast<uint16_t>((value != value ? quiet_nan : rounded) >> 16)};
}

#ifdef __CUDA_ARCH__

// These instructions make every NaN positive, so the sign is carried over by hand.

OPWEAVE_INLINE float widen(Float16 value) {
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value.bits));
  return bit_cast<float>(bit_cast<uint32_t>(result) | (value.bits & 0x8000u) << 16);
}

OPWEAVE_INLINE Float16 to_float16(float value) {
  Float16 result;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result.bits) : "f"(value));
  return {static_cast<uint16_t>(result.bits | (bit_cast<uint32_t>(value) >> 16 & 0x8000))};
}

#if __CUDA_ARCH__ >= 800
// The bits of two neighbours, which one instruction converts.
template <Half T>
OPWEAVE_INLINE uint32_t to_halves(float first, float second) {
  uint32_t pair;
  if constexpr (is_same<T, Float16>) {
    asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(first), "f"(second));
  } else {
    asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(first), "f"(second));
  }
  const uint32_t tops = __byte_perm(bit_cast<uint32_t>(first), bit_cast<uint32_t>(second), 0x7632);
  return pair | (tops & 0x80008000);
}
#endif

#else

inline constexpr uint32_t kFloat16Rebias = (127 - 15) << 23;

OPWEAVE_INLINE float widen(Float16 value) {
  const uint32_t sign = (value.bits & 0x8000u) << 16;
  const int32_t magnitude = value.bits & 0x7fff;
  const uint32_t shifted = static_cast<uint32_t>(magnitude) << 13;
  const uint32_t subnormal = bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24f);
  const uint32_t finite = magnitude < 0x0400 ? subnormal : shifted + kFloat16Rebias;
  return bit_cast<float>(sign | (magnitude < 0x7c00 ? finite : shifted | 0x7f800000));
}

OPWEAVE_INLINE Float16 to_float16(float value) {
  const uint32_t sign = (bit_cast<uint32_t>(value) >> 16) & 0x8000;
  const float magnitude = abs(value);
  const uint32_t bits = bit_cast<uint32_t>(magnitude);
  const uint32_t normal = (bits - kFloat16Rebias + 0x0fff + ((bits >> 13) & 1)) >> 13;
  // Floats just above 0.5 are 2^-24 apart, as subnormal halves are, so this sum does the rounding.
  const uint32_t subnormal = bit_cast<uint32_t>(magnitude + 0.5f) - bit_cast<uint32_t>(0.5f);
  const uint32_t finite = magnitude < 0x1p-14f ? subnormal : normal;
  const uint32_t beyond = value != value ? 0x7e00 | ((bits >> 13) & 0x03ff) : 0x7c00;
  return {static_cast<uint16_t>(sign | (magnitude < 0x1p16f ? finite : beyond))};
}

#endif

}  // namespace opweave::math
