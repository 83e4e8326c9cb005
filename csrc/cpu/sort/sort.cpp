// Sorts each row in the way that suits its length and the range of its keys.

#include "cpu/backend.h"
#include "cpu/sort/radix.h"

namespace opweave::cpu {
namespace {

constexpr int kLongestRanked = 32;
constexpr uint64_t kMostCounters = 1 << 16;
constexpr uint64_t kShortestFill = 8;  // Runs of one value that are quicker to write than to move.

// Memory that is allocated by the first row to need it, and kept for the rest.
class Scratch {
 public:
  template <class T>
  T* get(int64_t count) {
    if (!memory_.data) memory_ = allocate_host(count * sizeof(T));
    return reinterpret_cast<T*>(memory_.data);
  }

 private:
  Allocation memory_{};
};

template <class Bits, Sorted gives>
struct Row {
  using Result = std::conditional_t<gives == Sorted::values, Bits, int64_t>;

  math::Ordering<Bits> ordering;
  const Bits* source;
  Result* result;
  int64_t length;
  int threads;

  Bits key(int64_t i) const { return ordering.key(source[i]); }
  void put(int64_t i, int64_t place) const {
    result[place] = gives == Sorted::values ? static_cast<Result>(source[i]) : i;
  }

  template <class Function>
  void for_each(Function function) const {
    for_each_part(length, threads, [=, *this](int64_t, int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) function(*this, i);
    });
  }

  void sort(Scratch& scratch) const {
    if (length <= kLongestRanked) return sort_by_rank();
    if (copy_if_monotonic()) return;
    if constexpr (sizeof(Bits) == 1) {
      sort_by_count({0, UINT8_MAX});
    } else {
      const KeyRange range = key_range(length, threads, [*this](int64_t i) { return key(i); });
      if (range.span() < std::min<uint64_t>(kMostCounters, 4 * length)) return sort_by_count(range);
      sort_by_digits(scratch);
    }
  }

  // For a row that is in order, or strictly in reverse. Any other stops it, as a rule at once.
  bool copy_if_monotonic() const {
    const bool falls = key(0) > key(1);
    std::atomic<bool> holds = true;
    const auto copy = [&holds, falls, *this](int64_t, int64_t begin, int64_t end) {
      Bits previous = key(begin);
      for (int64_t i = begin + 1; i <= end; ++i) {
        if ((std::exchange(previous, key(i)) > key(i)) != falls) return holds.store(false);
        put(i, falls ? length - 1 - i : i);
      }
    };
    put(0, falls ? length - 1 : 0);
    for_each_part(length - 1, threads, copy);
    return holds;
  }

  // An element's place is the number that come before it. This has no branch to mispredict.
  void sort_by_rank() const {
    Bits keys[kLongestRanked];
    int places[kLongestRanked];
    for (int i = 0; i < length; ++i) {
      keys[i] = key(i);
      int place = i;
      for (int earlier = 0; earlier < i; ++earlier) {
        const int is_passed = keys[i] < keys[earlier];
        places[earlier] += is_passed;
        place -= is_passed;
      }
      places[i] = place;
    }
    for (int i = 0; i < length; ++i) put(i, places[i]);
  }

  // With a bucket for each possible key.
  void sort_by_count(KeyRange range) const {
    Buckets buckets(length, range.span() + 1, threads,
                    [=, *this](int64_t i) { return key(i) - range.lowest; });
    if constexpr (gives == Sorted::values) {
      if (range.span() < length / kShortestFill) {
        for (uint64_t digit = 0; digit <= range.span(); ++digit) {
          std::fill_n(result + buckets.begin(digit), buckets.size(digit),
                      ordering.element(range.lowest + digit));
        }
        return restore_shared_keys();
      }
    }
    buckets.deal([*this](int64_t i, int64_t place) { put(i, place); });
  }

  void sort_by_digits(Scratch& scratch) const {
    if constexpr (gives == Sorted::values) {
      for_each([](const Row& row, int64_t i) { row.result[i] = row.key(i); });
      radix_sort(result, scratch.get<Bits>(length), result, length, threads);
      for_each(
          [](const Row& row, int64_t i) { row.result[i] = row.ordering.element(row.result[i]); });
      restore_shared_keys();
    } else {
      if constexpr (sizeof(Bits) <= 4) {
        if (length <= UINT32_MAX) return sort_with_positions<uint32_t>(scratch);
      }
      sort_with_positions<uint64_t>(scratch);
    }
  }

  template <class Word>
  void sort_with_positions(Scratch& scratch) const {
    auto* items = scratch.get<KeyAndPosition<Word>>(2 * length);
    for_each([=](const Row& row, int64_t i) { items[i] = {Word(row.key(i)), Word(i)}; });
    radix_sort(items, items + length, items, length, threads);
    for_each([=](const Row& row, int64_t i) { row.result[i] = items[i].position; });
  }

  // A key does not say which zero or NaN it came from, so those are copied again, in order.
  void restore_shared_keys() const {
    if (ordering.infinity == 0) return;
    for (const Bits shared : {ordering.key(0), ordering.kLast}) {
      Bits* place = std::partition_point(result, result + length,
                                         [&](Bits bits) { return ordering.key(bits) < shared; });
      if (place == result + length || *place != ordering.element(shared)) continue;
      std::copy_if(source, source + length, place,
                   [&](Bits bits) { return ordering.key(bits) == shared; });
    }
  }
};

template <Sorted gives, class Bits>
void sort_rows(const SortJob& job, math::Ordering<Bits> ordering) {
  const auto* source = reinterpret_cast<const Bits*>(job.source.data());
  auto* result = reinterpret_cast<typename Row<Bits, gives>::Result*>(job.result.data());
  const int64_t length = job.length(), rows = job.source.size() / length;
  const int threads = threads_to_sort(job.source.size());
  // Threads take whole rows, unless sharing each row keeps more of them busy.
  const int row_threads = threads_to_sort(length) > rows ? threads_to_sort(length) : 1;
  const int parts = row_threads > 1 ? 1 : std::min<int64_t>(rows, threads);
  for_each_part(rows, parts, [=](int64_t, int64_t begin, int64_t end) {
    Scratch scratch;
    for (int64_t first = begin * length; first < end * length; first += length) {
      Row<Bits, gives>{ordering, source + first, result + first, length, row_threads}.sort(scratch);
    }
  });
}

}  // namespace

void sort(const SortJob& job) {
  const BlockingScope blocking(is_long(32.0 * job.source.size()));
  job.with_ordering([&](auto ordering) {
    if (job.gives == Sorted::values) return sort_rows<Sorted::values>(job, ordering);
    sort_rows<Sorted::positions>(job, ordering);
  });
}

}  // namespace opweave::cpu
