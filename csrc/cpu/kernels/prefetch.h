// Asks for memory before it is needed.
#pragma once

#include <cstdint>

namespace opweave::cpu {

inline constexpr int64_t kCacheLine = 64;

// As __builtin_prefetch has them. The second can wait for more lines at once.
enum Cache { kSecondCache = 2, kFirstCache = 3 };

// The bytes may lie past a tensor's end, so their address is only a number.
template <Cache cache>
[[gnu::always_inline]] inline void prefetch_bytes(uintptr_t first, int64_t count) {
  for (int64_t done = 0; done < count; done += kCacheLine) {
    __builtin_prefetch(reinterpret_cast<const void*>(first + done), 0, cache);
  }
}

// A processor's own fetching stops at the end of a page.
inline constexpr int kPageAhead = 4096;

}  // namespace opweave::cpu
