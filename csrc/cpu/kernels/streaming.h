// Stores that go around the cache. An ordinary one would first read its line from memory.
// Compiled once for each instruction set.
#pragma once

#include "cpu/kernels/lanes.h"
#include "cpu/kernels/prefetch.h"

namespace opweave::cpu {
namespace {

#ifdef __x86_64__
constexpr bool kCanStream = true;
#else
constexpr bool kCanStream = false;
#endif

// The intrinsics' header is slow to compile.
OPWEAVE_INLINE void stream_lines(char* to, const char* from, uint64_t bytes) {
  using Vector [[gnu::vector_size(kFloatsPerVector * sizeof(float)), gnu::may_alias]] = float;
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
  uint64_t head = -reinterpret_cast<uint64_t>(to) % kCacheLine;
  uint64_t tail = (bytes - head) % kCacheLine;
  asm("" : "+r"(head), "+r"(tail));  // GCC would copy so few bytes with `rep movs`, which is slow.
  if (head != 0) __builtin_memcpy(to, from, head);
  stream_lines(to + head, from + head, bytes - head - tail);
  if (tail != 0) __builtin_memcpy(to + bytes - tail, from + bytes - tail, tail);
}

}  // namespace
}  // namespace opweave::cpu
