// Loads and stores in the forms that compilers vectorise.
#pragma once

#include "math/types.h"

// Before a loop whose output may be one of its inputs, but never a shifted one.
#ifdef __clang__
#define OPWEAVE_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define OPWEAVE_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace opweave::cpu {

template <class T>
OPWEAVE_INLINE T load(const void* data, int64_t index) {
  const T* elements = static_cast<const T*>(data);
  if constexpr (is_same<T, bool>) {
    return static_cast<const uint8_t*>(data)[index] != 0;
  } else if constexpr (ComplexFloat<T>) {
    return {elements[index].real, elements[index].imag};
  } else if constexpr (Half<T>) {
    return {elements[index].bits};
  } else {
    return elements[index];
  }
}

template <class T>
OPWEAVE_INLINE void store(void* data, int64_t index, T value) {
  T* elements = static_cast<T*>(data);
  if constexpr (is_same<T, bool>) {
    static_cast<uint8_t*>(data)[index] = value;
  } else if constexpr (ComplexFloat<T>) {
    elements[index].real = value.real;
    elements[index].imag = value.imag;
  } else if constexpr (Half<T>) {
    elements[index].bits = value.bits;
  } else {
    elements[index] = value;
  }
}

}  // namespace opweave::cpu
