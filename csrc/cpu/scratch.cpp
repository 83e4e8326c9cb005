#include "cpu/scratch.h"

#include <bit>
#include <memory>

namespace opweave::cpu {

char* scratch_of_this_thread(int64_t bytes) {
  struct alignas(64) CacheLine {
    char bytes[64];
  };
  thread_local std::unique_ptr<CacheLine[]> lines;
  thread_local int64_t capacity = 0;
  if (bytes > capacity) {
    const int64_t enough = std::bit_ceil<uint64_t>(bytes);
    lines.reset(new CacheLine[enough / sizeof(CacheLine)]);
    capacity = enough;
  }
  return reinterpret_cast<char*>(lines.get());
}

}  // namespace opweave::cpu
