#include "cpu/copies/join.h"

#include <cstring>

#include "cpu/copies/movers.h"
#include "cpu/copies/staging.h"
#include "cpu/threads.h"

namespace opweave::cpu {

void join(const Tensor& result, std::span<const Tensor> pieces) {
  const int64_t size = itemsize(result.dtype()), bytes = result.size() * size;
  const bool streaming = bytes >= kStreamingBytes;
  const BlockingScope blocking(is_long(2.0 * bytes));
  parallel_for(bytes, threads_for(2.0 * bytes), [&](int64_t begin, int64_t end) {
    int64_t start = 0;
    for (const Tensor& piece : pieces) {
      const int64_t stop = start + piece.size() * size;
      const int64_t first = std::max(start, begin), count = std::min(stop, end) - first;
      if (count > 0) {
        const char* source = piece.data() + (first - start);
        if (streaming) {
          movers().stream(result.data() + first, source, count);
        } else {
          std::memcpy(result.data() + first, source, count);
        }
      }
      start = stop;
    }
    if (streaming) movers().end_streaming();
  });
}

}  // namespace opweave::cpu
