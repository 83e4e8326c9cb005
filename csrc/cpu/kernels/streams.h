// Writes a large output around the cache, a strip at a time. An ordinary store would first read
// its line from memory. Compiled once for each instruction set.
#pragma once

#include "cpu/kernels/strips.h"

namespace opweave::nests {
namespace {

#ifdef __x86_64__
constexpr bool kCanStream = true;
#else
constexpr bool kCanStream = false;
#endif

// The intrinsics' header is slow to compile.
OPWEAVE_INLINE void stream_lines(char* to, const char* from, uint64_t bytes) {
  using Vector [[gnu::vector_size(cpu::kFloatsPerVector * sizeof(float)), gnu::may_alias]] = float;
#pragma GCC unroll 1
  for (uint64_t done = 0; done < bytes; done += sizeof(Vector)) {
    Vector vector, &place = *reinterpret_cast<Vector*>(to + done);
    __builtin_memcpy(&vector, from + done, sizeof vector);
#if defined(__AVX2__)
    asm("vmovntps %1, %0" : "=m"(place) : "v"(vector));
#elif defined(__x86_64__)
    asm("movntps %1, %0" : "=m"(place) : "x"(vector));
#else
    place = vector;
#endif
  }
}

// For at least one line's bytes. A partial line at either end gets ordinary stores.
[[gnu::noinline, maybe_unused]] void stream_run(char* to, const char* from, uint64_t bytes) {
  uint64_t head = -reinterpret_cast<uint64_t>(to) % cpu::kCacheLine;
  uint64_t tail = (bytes - head) % cpu::kCacheLine;
  asm("" : "+r"(head), "+r"(tail));  // GCC would copy so few bytes with `rep movs`, which is slow.
  __builtin_memcpy(to, from, head);
  stream_lines(to + head, from + head, bytes - head - tail);
  __builtin_memcpy(to + bytes - tail, from + bytes - tail, tail);
}

// A strip's elements of an output. They wait in `room` if they are to be streamed.
template <class T>
class Stream {
 public:
  template <int rank, int packed, class... Positions>
  OPWEAVE_INLINE Stream(bool is_wanted, T* room, const Elements<T, rank, packed>& tensor,
                        Span lanes, Positions... first)
      : origin_(lanes.begin),
        bytes_((lanes.end - lanes.begin) * sizeof(T)),
        target_(&tensor(first...)),
        streams_(kCanStream && is_wanted && bytes_ >= cpu::kCacheLine),
        elements_(streams_ ? room : target_) {
    if (!streams_) prefetch_ahead(tensor, lanes, first...);
  }

  OPWEAVE_INLINE T& operator()(int64_t lane) const { return elements_[lane - origin_]; }

  OPWEAVE_INLINE void finish() const {
    if (!streams_) return;
    char* to = reinterpret_cast<char*>(target_);
    const char* from = reinterpret_cast<const char*>(elements_);
    const bool has_whole_lines = (reinterpret_cast<uint64_t>(to) | bytes_) % cpu::kCacheLine == 0;
    has_whole_lines ? stream_lines(to, from, bytes_) : stream_run(to, from, bytes_);
  }

 private:
  int64_t origin_;
  uint64_t bytes_;
  T* target_;
  bool streams_;
  T* elements_;
};

}  // namespace
}  // namespace opweave::nests
