// Fetches the next group's operands and results while the steps for this one keep the core busy.
//
// Left alone, a first pass waits for memory, and the later ones leave it idle.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "cpu/kernels/prefetch.h"

namespace opweave::cpu {

class Lookahead {
 public:
  // A step runs on this many elements at a time. With more, the fetches that go before it would
  // fill the core's queue of misses, and it would wait for them.
  static constexpr int64_t kElements = 1024;
  static constexpr int kMostStreams = 4;

  void clear() { count_ = 0; }

  // All of it is fetched once the steps have gone through `elements`.
  void add(std::span<const char> bytes, int64_t elements) {
    if (!bytes.empty()) streams_[count_++] = {bytes, static_cast<double>(bytes.size()) / elements};
  }

  bool is_done() const { return count_ == 0 || streams_[0].unfetched.empty(); }

  void advance(int64_t elements) {
    for (auto& [unfetched, pace] : std::span(streams_, count_)) {
      const size_t due = (static_cast<int64_t>(pace * elements) + kCacheLine - 1) & -kCacheLine;
      const size_t bytes = std::min(unfetched.size(), due);
      prefetch_bytes<kSecondCache>(reinterpret_cast<uintptr_t>(unfetched.data()), bytes);
      unfetched = unfetched.subspan(bytes);
    }
  }

 private:
  struct Stream {
    std::span<const char> unfetched;
    double pace;  // In bytes for each element.
  };

  Stream streams_[kMostStreams];
  int count_ = 0;
};

}  // namespace opweave::cpu
