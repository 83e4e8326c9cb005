// The part of CUDA C++ that kernels may use, in terms of the host compiler.
#pragma once

#include "common/kernel_abi.h"

#define __CUDACC__ 1
#define __CUDACC_RTC__ 1
#define __CUDA_ARCH__ 750

#define __global__
#define __device__
#define __host__
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ inline
#define __align__(bytes) __attribute__((aligned(bytes)))
// Blocks run one at a time, so any static storage would do. This kind has a segment to itself,
// which lets the driver fill it with junk before each block.
#define __shared__ thread_local

#define STANDIN_EXPORT __attribute__((visibility("protected")))

using size_t = decltype(sizeof 0);

extern "C" {
STANDIN_EXPORT standin::Machine standin_machine;
void* memcpy(void* to, const void* from, size_t size);
}

static constexpr const standin::Dim3& threadIdx = standin_machine.thread_index;
static constexpr const standin::Dim3& blockIdx = standin_machine.block_index;
static constexpr const standin::Dim3& blockDim = standin_machine.block_size;
static constexpr const standin::Dim3& gridDim = standin_machine.grid_size;
static constexpr int warpSize = standin::kWarpSize;

namespace standin {

// A source beyond the caller's group of `width` lanes gives the caller its own value.
template <class T>
T shuffle(unsigned mask, T value, unsigned source_lane, unsigned width) {
  unsigned lane = standin_machine.lane;
  unsigned long long bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  bits =
      standin_machine.shuffle(mask, bits, source_lane > (lane | (width - 1)) ? lane : source_lane);
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

template <class Parameter>
Parameter parameter_of(void (*kernel)(Parameter));

template <auto kernel>
constexpr Kernel describe(const char* name) {
  using Parameter = decltype(parameter_of(kernel));
  static_assert(sizeof(Parameter) <= kMaxParameterSize, "formal parameter space overflowed");
  return {name, [](const void* parameter) { kernel(*static_cast<const Parameter*>(parameter)); },
          sizeof(Parameter)};
}

}  // namespace standin

inline void __syncthreads(int line = __builtin_LINE()) { standin_machine.barrier(line); }

inline int __syncthreads_or(int predicate, int line = __builtin_LINE()) {
  __shared__ bool votes[1024];
  votes[threadIdx.x] = predicate;
  __syncthreads(line);
  bool any = false;
  for (unsigned thread = 0; thread < blockDim.x; ++thread) any |= votes[thread];
  __syncthreads(line);
  return any;
}

namespace standin {

// cvt.f32.f16, which gives the canonical NaN for any NaN.
template <class Half>
void convert(float& result, Half value) {
  const int exponent = value.bits >> 10 & 31, fraction = value.bits & 1023;
  const int scaled = exponent ? 1024 + fraction : 2 * fraction;
  const float size = exponent == 31 ? __builtin_inff() : scaled * 0x1p-25f * (1u << exponent);
  result = value.bits >> 15 ? -size : size;
  if (exponent == 31 && fraction) result = __builtin_bit_cast(float, 0x7fffffffu);
}

// cvt.rn.f16.f32, likewise.
template <class Half>
void convert(Half& result, float value) {
  const float size = __builtin_fabsf(value);
  const unsigned bits = __builtin_bit_cast(unsigned, value), field = bits >> 23 & 255;
  const int exponent = field > 113 ? field - 113 : 0;  // Subnormals have the spacing of the first.
  const int sign = bits >> 16 & 0x8000;
  if (!(size < 0x1p16f)) {
    result.bits = value != value ? 0x7fff : sign | 0x7c00;
  } else {
    result.bits =
        sign | ((exponent << 10) + int(__builtin_rintf(size * 0x1p24f / (1 << exponent))));
  }
}

}  // namespace standin

// The only PTX that kernels have is those two instructions, from `value` to `result`.
#define asm(...)                                                                \
  static_assert(__builtin_strncmp(#__VA_ARGS__, "\"cvt.f32.f16 ", 13) == 0 ||   \
                __builtin_strncmp(#__VA_ARGS__, "\"cvt.rn.f16.f32 ", 16) == 0); \
  standin::convert(result, value)

// Overloads rather than templates: CUDA shuffles these types and no others.
#define STANDIN_SHUFFLES(T)                                                                 \
  inline T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize) { \
    return standin::shuffle(mask, value, standin_machine.lane + delta % warpSize, width);   \
  }                                                                                         \
  inline T __shfl_xor_sync(unsigned mask, T value, int flip, int width = warpSize) {        \
    return standin::shuffle(mask, value, (standin_machine.lane ^ flip) % warpSize, width);  \
  }
STANDIN_SHUFFLES(int)
STANDIN_SHUFFLES(unsigned)
STANDIN_SHUFFLES(long)
STANDIN_SHUFFLES(unsigned long)
STANDIN_SHUFFLES(long long)
STANDIN_SHUFFLES(unsigned long long)
STANDIN_SHUFFLES(float)
STANDIN_SHUFFLES(double)

inline unsigned __ballot_sync(unsigned mask, int predicate) {
  const unsigned alike = standin_machine.shuffle(mask, predicate != 0, standin::kMatchingLanes);
  return predicate ? alike : mask & ~alike;
}
inline void __syncwarp(unsigned mask = 0xffffffff) {
  standin_machine.shuffle(mask, 0, standin_machine.lane);
}
template <class T>
T __ldg(const T* address) {
  return *address;
}
inline int __popc(unsigned bits) {
  bits -= bits >> 1 & 0x55555555;
  bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
  return ((bits + (bits >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}
inline int __popcll(unsigned long long bits) { return __popc(bits) + __popc(bits >> 32); }

// With --count-sectors, the compiler calls these before each access through a pointer.
#ifdef __SANITIZE_ADDRESS__
#define STANDIN_TOUCH(name, size, ...)                                                     \
  extern "C" [[gnu::no_sanitize_address, gnu::no_sanitize_coverage]] void name(            \
      unsigned long address __VA_OPT__(, ) __VA_ARGS__) {                                  \
    standin_machine.touch(address, size, static_cast<void**>(__builtin_frame_address(0))); \
  }
#define STANDIN_TOUCHES(action)                  \
  STANDIN_TOUCH(__asan_##action##1_noabort, 1)   \
  STANDIN_TOUCH(__asan_##action##2_noabort, 2)   \
  STANDIN_TOUCH(__asan_##action##4_noabort, 4)   \
  STANDIN_TOUCH(__asan_##action##8_noabort, 8)   \
  STANDIN_TOUCH(__asan_##action##16_noabort, 16) \
  STANDIN_TOUCH(__asan_##action##N_noabort, size, unsigned long size)
STANDIN_TOUCHES(load)
STANDIN_TOUCHES(store)
extern "C" void __asan_handle_no_return() {}

// And this at the start of each basic block.
extern "C" [[gnu::no_sanitize_address, gnu::no_sanitize_coverage]] void __sanitizer_cov_trace_pc() {
  if (standin_machine.reach) standin_machine.reach(static_cast<void**>(__builtin_frame_address(0)));
}
#endif

// A thread runs until it shuffles or waits, so nothing comes between the read and the write.
inline unsigned long long atomicCAS(unsigned long long* address, unsigned long long expected,
                                    unsigned long long value) {
  const unsigned long long old = *address;
  if (old == expected) *address = value;
  return old;
}
inline unsigned atomicAdd(unsigned* address, unsigned value) { return (*address += value) - value; }
inline unsigned long long atomicMax(unsigned long long* address, unsigned long long value) {
  const unsigned long long old = *address;
  if (old < value) *address = value;
  return old;
}

__forceinline__ unsigned __umulhi(unsigned a, unsigned b) {
  return static_cast<unsigned long long>(a) * b >> 32;
}
__forceinline__ unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<unsigned __int128>(a) * b >> 64;
}

// Only functions whose result IEEE 754 fixes, so that host and device agree to the bit.
#define STANDIN_MATH(name, parameters, ...)                                                     \
  __forceinline__ float name##f(parameters(float)) { return __builtin_##name##f(__VA_ARGS__); } \
  __forceinline__ float name(parameters(float)) { return __builtin_##name##f(__VA_ARGS__); }    \
  __forceinline__ double name(parameters(double)) { return __builtin_##name(__VA_ARGS__); }
#define STANDIN_UNARY(T) T x
#define STANDIN_BINARY(T) T x, T y
#define STANDIN_TERNARY(T) T x, T y, T z
STANDIN_MATH(fabs, STANDIN_UNARY, x)
STANDIN_MATH(sqrt, STANDIN_UNARY, x)
STANDIN_MATH(floor, STANDIN_UNARY, x)
STANDIN_MATH(ceil, STANDIN_UNARY, x)
STANDIN_MATH(trunc, STANDIN_UNARY, x)
STANDIN_MATH(rint, STANDIN_UNARY, x)
STANDIN_MATH(copysign, STANDIN_BINARY, x, y)
STANDIN_MATH(fmod, STANDIN_BINARY, x, y)
STANDIN_MATH(fma, STANDIN_TERNARY, x, y, z)
