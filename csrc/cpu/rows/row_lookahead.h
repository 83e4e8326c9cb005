// Fetches the next group's input while the steps for this one keep the core busy.
//
// Left alone, a first pass waits for memory, and the later ones leave it idle.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

namespace opweave::cpu {

class Lookahead {
 public:
  // A step runs on this many elements at a time. With more, the fetches that go before it would
  // fill the core's queue of misses, and it would wait for them.
  static constexpr int64_t kElements = 256;

  void aim(std::span<const char> bytes, int64_t share) {
    unfetched_ = bytes;
    share_ = share;
  }

  bool is_done() const { return unfetched_.empty(); }

  void advance() {
    constexpr size_t kCacheLine = 64;
    const size_t bytes = std::min(unfetched_.size(), share_);
    for (size_t offset = 0; offset < bytes; offset += kCacheLine)
      __builtin_prefetch(&unfetched_[offset], 0, 2);
    unfetched_ = unfetched_.subspan(bytes);
  }

 private:
  std::span<const char> unfetched_;
  size_t share_ = 0;
};

}  // namespace opweave::cpu
