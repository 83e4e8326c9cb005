// Operations that are one instruction on the host and on the device.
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
OPWEAVE_INLINE float fma(float a, float b, float c) { return ::fmaf(a, b, c); }
OPWEAVE_INLINE double fma(double a, double b, double c) { return ::fma(a, b, c); }
OPWEAVE_INLINE float abs(float x) { return ::fabsf(x); }
OPWEAVE_INLINE double abs(double x) { return ::fabs(x); }
#else
OPWEAVE_INLINE float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
OPWEAVE_INLINE double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
OPWEAVE_INLINE float abs(float x) { return __builtin_fabsf(x); }
OPWEAVE_INLINE double abs(double x) { return __builtin_fabs(x); }
#endif

OPWEAVE_INLINE float infinity() { return bit_cast<float>(0x7f800000u); }
OPWEAVE_INLINE float not_a_number() { return bit_cast<float>(0x7fc00000u); }

}  // namespace opweave::math
