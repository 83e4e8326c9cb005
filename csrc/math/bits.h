// Operations that the host and the device have built in, with results that IEEE 754 fixes.
#pragma once

#include "math/types.h"

namespace opweave::math {

template <class To, class From>
OPWEAVE_INLINE To bit_cast(From value) {
  static_assert(sizeof(To) == sizeof(From));
#ifdef __CUDACC_RTC__
  To result;
  memcpy(&result, &value, sizeof(To));
  return result;
#else
  return __builtin_bit_cast(To, value);
#endif
}

#ifdef __CUDACC_RTC__
#define OPWEAVE_BUILTIN(name) ::name
#else
#define OPWEAVE_BUILTIN(name) __builtin_##name
#endif

OPWEAVE_INLINE float fma(float a, float b, float c) { return OPWEAVE_BUILTIN(fmaf)(a, b, c); }
OPWEAVE_INLINE double fma(double a, double b, double c) { return OPWEAVE_BUILTIN(fma)(a, b, c); }
OPWEAVE_INLINE float abs(float x) { return OPWEAVE_BUILTIN(fabsf)(x); }
OPWEAVE_INLINE double abs(double x) { return OPWEAVE_BUILTIN(fabs)(x); }
OPWEAVE_INLINE float sqrt(float x) { return OPWEAVE_BUILTIN(sqrtf)(x); }
OPWEAVE_INLINE double sqrt(double x) { return OPWEAVE_BUILTIN(sqrt)(x); }
OPWEAVE_INLINE float floor(float x) { return OPWEAVE_BUILTIN(floorf)(x); }
OPWEAVE_INLINE double floor(double x) { return OPWEAVE_BUILTIN(floor)(x); }
OPWEAVE_INLINE float ceil(float x) { return OPWEAVE_BUILTIN(ceilf)(x); }
OPWEAVE_INLINE double ceil(double x) { return OPWEAVE_BUILTIN(ceil)(x); }
OPWEAVE_INLINE float trunc(float x) { return OPWEAVE_BUILTIN(truncf)(x); }
OPWEAVE_INLINE double trunc(double x) { return OPWEAVE_BUILTIN(trunc)(x); }
// Ties go to the even neighbour.
OPWEAVE_INLINE float round(float x) { return OPWEAVE_BUILTIN(rintf)(x); }
OPWEAVE_INLINE double round(double x) { return OPWEAVE_BUILTIN(rint)(x); }
OPWEAVE_INLINE float copysign(float x, float y) { return OPWEAVE_BUILTIN(copysignf)(x, y); }
OPWEAVE_INLINE double copysign(double x, double y) { return OPWEAVE_BUILTIN(copysign)(x, y); }
// Exact, but a slow call: only for rare inputs.
OPWEAVE_INLINE float fmod(float x, float y) { return OPWEAVE_BUILTIN(fmodf)(x, y); }
OPWEAVE_INLINE double fmod(double x, double y) { return OPWEAVE_BUILTIN(fmod)(x, y); }

#undef OPWEAVE_BUILTIN

OPWEAVE_INLINE float infinity() { return bit_cast<float>(0x7f800000u); }
OPWEAVE_INLINE float not_a_number() { return bit_cast<float>(0x7fc00000u); }

}  // namespace opweave::math
