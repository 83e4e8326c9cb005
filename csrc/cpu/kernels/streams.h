// Writes a large output around the cache, a strip at a time.
// Compiled once for each instruction set.
#pragma once

#include "cpu/kernels/streaming.h"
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
        target_(&tensor(first...)),
        streams_(cpu::kCanStream && is_wanted && bytes_ >= cpu::kCacheLine),
        elements_(streams_ ? room : target_) {
    if (!streams_) prefetch_ahead(tensor, lanes, first...);
  }

  OPWEAVE_INLINE T& operator()(int64_t lane) const { return elements_[lane - origin_]; }

  OPWEAVE_INLINE void finish() const {
    if (!streams_) return;
    char* to = reinterpret_cast<char*>(target_);
    const char* from = reinterpret_cast<const char*>(elements_);
    const bool has_whole_lines = (reinterpret_cast<uint64_t>(to) | bytes_) % cpu::kCacheLine == 0;
    has_whole_lines ? cpu::stream_lines(to, from, bytes_) : cpu::stream_run(to, from, bytes_);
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
