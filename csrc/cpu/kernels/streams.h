// Writes a large output around the cache, a strip at a time. An ordinary store would first read
// its line from memory. Compiled once for each instruction set.
#pragma once

#include "cpu/kernels/strips.h"

namespace opweave::nests {
namespace {

// A strip's elements of an output. They wait in `room` if they are to be streamed.
template <class T>
class Stream {
 public:
  template <int rank, int packed, class... Positions>
  OPWEAVE_INLINE Stream(bool is_wanted, T* room, const Elements<T, rank, packed>& tensor,
                        Span lanes, Positions... first)
      : origin_(lanes.begin),
        bytes_((lanes.end - lanes.begin) * sizeof(T)),
        address_(tensor.address_of(first...)),
        streams_(kIsPossible && is_wanted && (address_ | bytes_) % cpu::kCacheLine == 0),
        elements_(streams_ ? room : reinterpret_cast<T*>(address_)) {
    if (!streams_) prefetch_ahead(tensor, lanes, first...);
  }

  OPWEAVE_INLINE T& operator()(int64_t lane) const { return elements_[lane - origin_]; }

  OPWEAVE_INLINE void finish() const {
    if (!streams_) return;
#pragma GCC unroll 1
    for (uint64_t done = 0; done < bytes_; done += sizeof(Vector)) {
      Vector vector;
      __builtin_memcpy(&vector, reinterpret_cast<const char*>(elements_) + done, sizeof vector);
      store(reinterpret_cast<Vector*>(address_ + done), vector);
    }
  }

 private:
  using Vector [[gnu::vector_size(cpu::kFloatsPerVector * sizeof(float)), gnu::may_alias]] = float;

#ifdef __x86_64__
  static constexpr bool kIsPossible = true;
#else
  static constexpr bool kIsPossible = false;
#endif

  // The intrinsics' header is slow to compile.
  static OPWEAVE_INLINE void store([[maybe_unused]] Vector* place, [[maybe_unused]] Vector vector) {
#if defined(__AVX2__)
    asm("vmovntps %1, %0" : "=m"(*place) : "v"(vector));
#elif defined(__x86_64__)
    asm("movntps %1, %0" : "=m"(*place) : "x"(vector));
#endif
  }

  int64_t origin_;
  uint64_t bytes_;
  uint64_t address_;
  bool streams_;
  T* elements_;
};

}  // namespace
}  // namespace opweave::nests
