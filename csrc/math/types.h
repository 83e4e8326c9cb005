// The element types. Everything in this folder also compiles under NVRTC, so it includes no
// standard header there.
#pragma once

#ifdef __CUDACC_RTC__
using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned int;
using uint64_t = unsigned long long;
#define OPWEAVE_INLINE __device__ __forceinline__
#define OPWEAVE_OUT_OF_LINE static __device__ __attribute__((noinline))
#define OPWEAVE_TABLE static __device__ const
#else
#include <stdint.h>
// Always inlined: the linker would merge out-of-line copies built for different instruction sets.
#define OPWEAVE_INLINE inline __attribute__((always_inline))
// For slow paths, which depend only on their arguments. Internal linkage keeps the copies apart.
#define OPWEAVE_OUT_OF_LINE [[maybe_unused]] static __attribute__((noinline, const))
#define OPWEAVE_TABLE static constexpr
#endif

namespace opweave {

struct Float16 {
  uint16_t bits;
};

struct BFloat16 {
  uint16_t bits;
};

template <class T>
struct Complex {
  T real;
  T imag;
};
using Complex64 = Complex<float>;
using Complex128 = Complex<double>;

inline constexpr int kValueBytes = 16;

// Room for one element of any dtype.
struct alignas(kValueBytes) Value {
  unsigned char bytes[kValueBytes];
};

template <class A, class B>
inline constexpr bool is_same = false;
template <class A>
inline constexpr bool is_same<A, A> = true;

template <class T, class... Choices>
concept OneOf = (is_same<T, Choices> || ...);

template <class T>
concept Signed = OneOf<T, signed char, short, int, long, long long>;
template <class T>
concept Unsigned =
    OneOf<T, unsigned char, unsigned short, unsigned, unsigned long, unsigned long long>;
template <class T>
concept Integer = Signed<T> || Unsigned<T>;
template <class T>
concept Float = OneOf<T, float, double>;
template <class T>
concept Half = OneOf<T, Float16, BFloat16>;
template <class T>
concept ComplexFloat = OneOf<T, Complex64, Complex128>;

}  // namespace opweave
