// Complex numbers, taken apart and put together.
#pragma once

#include "math/types.h"

namespace opweave::math {

template <Float T>
OPWEAVE_INLINE T real(Complex<T> z) {
  return z.real;
}

template <Float T>
OPWEAVE_INLINE T imag(Complex<T> z) {
  return z.imag;
}

template <Float T>
OPWEAVE_INLINE Complex<T> complex(T re, T im) {
  return {re, im};
}

}  // namespace opweave::math
