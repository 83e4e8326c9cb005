// A stable radix sort, from the most significant digit down. Each level cuts its digit from the
// range of keys that it finds, so clustered keys and small integers take few levels.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <vector>

#include "core/small_vector.h"
#include "cpu/threads.h"
#include "math/types.h"

namespace opweave::cpu {

// Takes no template argument, because the many loops below would each pay for it at compile time.
[[gnu::noinline]] inline void run_parts(int64_t length, int parts, const void* function,
                                        void (*call)(const void*, int64_t, int64_t, int64_t)) {
  if (parts == 1) return call(function, 0, 0, length);
  run_in_threads(parts, parts, [=](int64_t first, int64_t last) {
    for (int64_t part = first; part < last; ++part) {
      call(function, part, length * part / parts, length * (part + 1) / parts);
    }
  });
}

// Calls `function(part, begin, end)` in threads, for the same parts of [0, length) each time.
template <class Function>
void for_each_part(int64_t length, int parts, const Function& function) {
  run_parts(length, parts, &function, [](const void* erased, auto... range) {
    // No store can alias a copy, so what it captured stays in registers.
    const Function copy = *static_cast<const Function*>(erased);
    copy(range...);
  });
}

struct KeyRange {
  uint64_t lowest;
  uint64_t highest;

  uint64_t span() const { return highest - lowest; }
};

template <class KeyAt>
KeyRange key_range(int64_t length, int threads, KeyAt key_at) {
  auto parts = SmallVector<KeyRange, 8>::filled(threads, {});
  for_each_part(length, threads, [&parts, key_at](int64_t part, int64_t begin, int64_t end) {
    auto lowest = key_at(0), highest = lowest;
    for (int64_t i = begin; i < end; ++i) {
      lowest = std::min(lowest, key_at(i));
      highest = std::max(highest, key_at(i));
    }
    parts[part] = {lowest, highest};
  });
  KeyRange all = parts[0];
  for (const KeyRange& part : parts) {
    all = {std::min(all.lowest, part.lowest), std::max(all.highest, part.highest)};
  }
  return all;
}

// One pass of a counting sort. `digit_at(i)`, which is below `count`, is the bucket of item i.
template <class DigitAt>
class Buckets {
 public:
  Buckets(int64_t length, int64_t count, int threads, DigitAt digit_at)
      : length_(length),
        count_(count),
        parts_(threads == 1 ? 1 : std::clamp<int64_t>(length / count / 4, 1, threads)),
        digit_at_(digit_at),
        table_(1 + count + parts_ * count) {
    for_each_part(length, parts_, [this, digit_at](int64_t part, int64_t begin, int64_t end) {
      int64_t* sizes = cursors(part);
      for (int64_t i = begin; i < end; ++i) ++sizes[digit_at(i)];
    });
    int64_t total = 0;
    for (int64_t digit = 0; digit < count; ++digit) {
      for (int part = 0; part < parts_; ++part) {
        total += std::exchange(table_[(1 + part) * count + 1 + digit], total);
      }
      table_[1 + digit] = total;
    }
  }

  int64_t begin(int64_t digit) const { return table_[digit]; }
  int64_t size(int64_t digit) const { return table_[digit + 1] - table_[digit]; }

  // Calls `put(i, place)` for each item.
  template <class Put>
  void deal(Put put) {
    for_each_part(length_, parts_,
                  [this, put, digit_at = digit_at_](int64_t part, int64_t begin, int64_t end) {
                    int64_t* next = cursors(part);
                    for (int64_t i = begin; i < end; ++i) put(i, next[digit_at(i)]++);
                  });
  }

 private:
  int64_t* cursors(int64_t part) { return &table_[(1 + part) * count_ + 1]; }

  int64_t length_;
  int64_t count_;
  int parts_;
  DigitAt digit_at_;
  std::vector<int64_t> table_;  // The buckets' bounds, then each part's next place in each.
};

template <Unsigned Word>
struct KeyAndPosition {
  Word key;
  Word position;
};

template <Unsigned Word>
Word key_of(Word key) {
  return key;
}
template <class Word>
Word key_of(const KeyAndPosition<Word>& item) {
  return item.key;
}

// `from` may be `to`.
template <class Item>
void insertion_sort(const Item* from, Item* to, int64_t length) {
  for (int64_t i = 0; i < length; ++i) {
    const Item item = from[i];
    int64_t place = i;
    for (; place > 0 && key_of(item) < key_of(to[place - 1]); --place) to[place] = to[place - 1];
    to[place] = item;
  }
}

inline constexpr int64_t kLongestInsertion = 24;
inline constexpr int kDigitBits = 11;  // A cache line for each bucket still fits in L2.

inline int threads_to_sort(int64_t items) { return threads_for(32.0 * items); }

// Sorts `items` with the help of `spare`, and leaves them in `result`, which is one of the two.
template <class Item>
void radix_sort(Item* items, Item* spare, Item* result, int64_t length, int threads) {
  if (length <= kLongestInsertion) return insertion_sort(items, result, length);
  const KeyRange range = key_range(length, threads, [=](int64_t i) { return key_of(items[i]); });
  if (range.span() == 0) {
    if (result != items) std::copy_n(items, length, result);
    return;
  }

  const int bits = std::min<int>(kDigitBits, std::bit_width<uint64_t>(length));
  const int shift = std::max<int>(0, std::bit_width(range.span()) - bits);
  const int64_t count = (range.span() >> shift) + 1;
  Buckets buckets(length, count, threads,
                  [=](int64_t i) { return (key_of(items[i]) - range.lowest) >> shift; });
  buckets.deal([=](int64_t i, int64_t place) { spare[place] = items[i]; });

  const auto sort_bucket = [&](int64_t digit, int bucket_threads) {
    const int64_t begin = buckets.begin(digit);
    radix_sort(spare + begin, items + begin, result + begin, buckets.size(digit), bucket_threads);
  };
  if (threads == 1) {
    // One insertion sort runs over all the small buckets between two large ones.
    int64_t done = 0;
    for (int64_t digit = 0; digit < count; ++digit) {
      if (buckets.size(digit) <= kLongestInsertion) continue;
      insertion_sort(spare + done, result + done, buckets.begin(digit) - done);
      sort_bucket(digit, 1);
      done = buckets.begin(digit + 1);
    }
    return insertion_sort(spare + done, result + done, length - done);
  }

  // Threads share a bucket that would keep the others waiting, and take the rest in turn.
  const auto is_shared = [&](int64_t digit) { return buckets.size(digit) > length / threads / 2; };
  for (int64_t digit = 0; digit < count; ++digit) {
    if (is_shared(digit)) sort_bucket(digit, threads_to_sort(buckets.size(digit)));
  }
  std::atomic<int64_t> next = 0;
  for_each_part(threads, threads, [&](int64_t, int64_t, int64_t) {
    for (int64_t digit = next++; digit < count; digit = next++) {
      if (!is_shared(digit)) sort_bucket(digit, 1);
    }
  });
}

}  // namespace opweave::cpu
