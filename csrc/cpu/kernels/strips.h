// What the loops of an indexed formula need on the CPU, where they work on a strip of lanes at a
// time. Compiled once for each instruction set.
#pragma once

#include <type_traits>

#include "cpu/kernels/lanes.h"
#include "cpu/kernels/prefetch.h"
#include "cpu/kernels/sum_order.h"
#include "math/indexing.h"

namespace opweave::nests {
namespace {

// Cuts a range into strips, for a `for` loop. Its ends may be any integers.
template <int width>
struct Strips {
  Span rest;

  OPWEAVE_INLINE Strips(int64_t low, int64_t high) : rest{low, high} {}
  OPWEAVE_INLINE Strips begin() const { return *this; }
  OPWEAVE_INLINE int end() const { return 0; }
  OPWEAVE_INLINE bool operator!=(int) const { return rest.has_any(); }
  OPWEAVE_INLINE void operator++() { rest.begin = (**this).end; }
  OPWEAVE_INLINE Span operator*() const {
    return {rest.begin, rest.length() > width ? rest.begin + width : rest.end};
  }
};

// As a loop over `Strips`. `body` is compiled once more for a range of each `likely` length.
template <int width, int... likely, class Body>
OPWEAVE_INLINE Fault in_strips(int64_t low, int64_t high, const Body& body) {
  Fault fault;
  const uint64_t length = low < high ? Span{low, high}.length() : 0;
  if (((length == likely && (fault = body({low, low + likely}), true)) || ...)) return fault;
  for (const Span strip : Strips<width>(low, high)) {
    if (fault = body(strip); fault.number) break;
  }
  return fault;
}

// The turns of a scatter, but for those whose position is in another thread's range. A branch for
// each would be mispredicted, and would hide which rows to fetch ahead.
template <class Position>
class OwnTurns {
 public:
  OPWEAVE_INLINE OwnTurns(Span turns, Span own, int64_t length, const Position& at)
      : rest_(turns), own_(own), length_(length), at_(at) {}

  OPWEAVE_INLINE bool next(int64_t& turn) {
    if (owns_all()) return (turn = rest_.begin++) < rest_.end;
    while (found_ - taken_ <= kReserve && rest_.has_any()) sift();
    if (taken_ == found_) return false;
    turn = ring_[taken_++ % kRing];
    return true;
  }

  // So many after the current one, or else the last that is known.
  OPWEAVE_INLINE int64_t later(int turns) const {
    if (owns_all()) return least(rest_.begin + turns, rest_.end) - 1;
    return ring_[(math::minimum(taken_ + turns, found_) - 1) % kRing];
  }

 private:
  static constexpr uint64_t kRing = 128;
  static constexpr uint64_t kReserve = 32;

  OPWEAVE_INLINE bool owns_all() const { return own_.end - own_.begin == length_; }

  OPWEAVE_INLINE void sift() {
    const Span some = *Strips<kRing / 2>(rest_.begin, rest_.end);
    uint64_t found = found_;
    for (int64_t turn = some.begin; turn < some.end; ++turn) {
      const int64_t position = at_(turn);
      ring_[found % kRing] = turn;
      // A position that is nobody's must still meet its check.
      found += ((own_.begin <= position) & (position < own_.end)) | is_outside(position, length_);
    }
    found_ = found;
    rest_.begin = some.end;
  }

  Span rest_;
  Span own_;
  int64_t length_;
  Position at_;
  uint64_t found_ = 0;
  uint64_t taken_ = 0;
  int64_t ring_[kRing];
};

// The lanes of `whole` before and after `inner`, where there are any.
struct Around {
  Span parts[2];
  int count = 0;

  OPWEAVE_INLINE Around(Span whole, Span inner) {
    if (!inner.has_any()) inner = {whole.end, whole.end};
    if (whole.begin < inner.begin) parts[count++] = {whole.begin, inner.begin};
    if (inner.end < whole.end) parts[count++] = {inner.end, whole.end};
  }
  OPWEAVE_INLINE const Span* begin() const { return parts; }
  OPWEAVE_INLINE const Span* end() const { return parts + count; }
};

// The levels are apart from it, since calls get their address and so keep them out of registers.
template <class T, int width>
class StripBlocks {
 public:
  // The totals have an element for each lane from `origin` on, and those of `lanes` are in use.
  OPWEAVE_INLINE StripBlocks(Levels<T, width>& levels, Span lanes, int64_t origin)
      : levels_(levels), first_(lanes.begin - origin), last_(lanes.end - origin) {}

  // Where a loop that is at `turn` must next count its terms.
  OPWEAVE_INLINE int64_t end_of_block(int64_t turn, int64_t end) const {
    return turn + math::minimum(Span{turn, end}.length(), levels_.room(terms_));
  }

  OPWEAVE_INLINE void count(T* totals, int64_t terms = 1) {
    if (levels_.is_due(terms_ += terms)) [[unlikely]] {
      if (has_known_lanes()) return levels_.carry(terms_, totals, first_, last_);
      carry(levels_, terms_, totals, first_, last_);
    }
  }

  OPWEAVE_INLINE void finish(T* totals) const {
    if (!levels_.has_any(terms_)) return;
    if (has_known_lanes()) return levels_.finish(terms_, totals, first_, last_);
    finish(levels_, terms_, totals, first_, last_);
  }

 private:
  // The code is then short, and with no call the totals can stay in registers.
  OPWEAVE_INLINE bool has_known_lanes() const { return __builtin_constant_p(last_ - first_); }

  [[gnu::noinline]] static void carry(Levels<T, width>& levels, uint64_t terms,
                                      T* __restrict totals, int first, int last) {
    levels.carry(terms, totals, first, last);
  }
  [[gnu::noinline]] static void finish(const Levels<T, width>& levels, uint64_t terms,
                                       T* __restrict totals, int first, int last) {
    levels.finish(terms, totals, first, last);
  }

  Levels<T, width>& levels_;
  uint64_t terms_ = 0;
  int first_;
  int last_;
};

// Floats as integers of the same order, whose extremes a compiler can find in vectors.
template <Float T>
OPWEAVE_INLINE auto in_order(T x) {
  using Key = std::make_signed_t<math::BitsOf<T>>;
  const Key bits = math::bit_cast<Key>(x);
  return bits ^ (math::sign_mask(bits) & math::highest<Key>());
}

template <bool is_max, Float T>
OPWEAVE_INLINE T float_extreme(const T* terms, int64_t count) {
  using Key = decltype(in_order(terms[0]));
  // Moves the infinity that never wins to the end of the range. The NaNs past it wrap around.
  const T loser = is_max ? -math::infinity() : math::infinity();
  const Key end = is_max ? math::lowest<Key>() : math::highest<Key>();
  const Key shift = math::subtract(end, in_order(loser));
  Key best = end;
  for (int64_t i = 0; i < count; ++i) {
    const Key key = math::add(in_order(terms[i]), shift);
    best = is_max ? math::maximum(best, key) : math::minimum(best, key);
  }
  const Key winner = math::add(in_order(-loser), shift);
  if (is_max ? best > winner : best < winner) [[unlikely]]
    return math::not_a_number();
  return math::bit_cast<T>(in_order(math::bit_cast<T>(math::subtract(best, shift))));
}

// In an order that is the same for vectors of any width.
template <Float T>
OPWEAVE_INLINE T float_sum(const T* terms, int64_t count) {
  using Eight [[gnu::vector_size(8 * sizeof(T))]] = T;
  constexpr int64_t kRound = cpu::kRoundBytes / sizeof(T), kStep = 4 * kRound;
  const auto term = [&](int64_t i) OPWEAVE_LAMBDA { return terms[i]; };
  int64_t done = count / kStep * kStep;
  T total = done > 0 ? cpu::sum_of_chain<T>(term, 0, done / kRound) : 0;
  if (count - done >= 8) {
    Eight even = {}, odd = {}, next;
    for (; done + 16 <= count; done += 16) {
      __builtin_memcpy(&next, terms + done, sizeof next);
      even += next;
      __builtin_memcpy(&next, terms + done + 8, sizeof next);
      odd += next;
    }
    if (done + 8 <= count) {
      __builtin_memcpy(&next, terms + done, sizeof next);
      even += next;
      done += 8;
    }
    even += odd;
    const auto four = __builtin_shufflevector(even, even, 0, 1, 2, 3) +
                      __builtin_shufflevector(even, even, 4, 5, 6, 7);
    total += (four[0] + four[2]) + (four[1] + four[3]);
  }
#pragma GCC unroll 1
  for (; done < count; ++done) total += terms[done];
  return total;
}

template <class Fold, class T>
OPWEAVE_INLINE T total_of(const T* terms, int64_t count) {
  if constexpr (Float<T> && is_same<Fold, math::Sum<T>>) {
    return float_sum(terms, count);
  } else if constexpr (Float<T> && !is_same<Fold, math::Prod<T>>) {
    return float_extreme<is_same<Fold, math::Max<T>>>(terms, count);
  } else {
    T total = Fold::identity();
    for (int64_t i = 0; i < count; ++i) total = Fold::combine(total, terms[i]);
    return total;
  }
}

template <class Fold, class T>
[[gnu::noinline]] T total_of_any_number(const T* terms, int64_t count) {
  return total_of<Fold>(terms, count);
}

// The total of at least one term. Only for a known count is its code short enough to repeat.
template <class Fold, class T>
OPWEAVE_INLINE T across(const T* terms, int64_t count) {
  return __builtin_constant_p(count) ? total_of<Fold>(terms, count)
                                     : total_of_any_number<Fold>(terms, count);
}

// For a short row, comparing with the identity would take a good part of the time.
template <class Extreme, class T>
OPWEAVE_INLINE void extreme_across(T& best, const T* terms, int64_t count) {
  const T extreme = across<Extreme>(terms, count);
  const bool is_first = best == Extreme::identity();
  best = __builtin_constant_p(is_first) && is_first ? extreme : Extreme::combine(best, extreme);
}

template <class Extreme, class T>
OPWEAVE_INLINE void keep_first_across(T& best, int64_t& position, const T* terms, Span lanes) {
  const T extreme = across<Extreme>(terms, lanes.end - lanes.begin);
  if (!Extreme::beats(extreme, best)) return;
  best = extreme;
  position = lanes.begin;
  for (const T* term = terms; Extreme::beats(extreme, *term); ++term) ++position;
}

// `first` is the place of the first lane's element, which need not exist.
template <class T, int rank, int packed, class... Positions>
OPWEAVE_INLINE void prefetch(const Elements<T, rank, packed>& tensor, Span lanes,
                             Positions... first) {
  const int64_t bytes = (lanes.end - lanes.begin) * sizeof(T);
  cpu::prefetch_bytes<cpu::kFirstCache>(tensor.address_of(first...), bytes);
}

// As much as these lanes go through, for a later strip.
template <int step = 1, class T, int rank, int packed, class... Positions>
OPWEAVE_INLINE void prefetch_ahead(const Elements<T, rank, packed>& tensor, Span lanes,
                                   Positions... first) {
  constexpr int kLeastBytes = 128;  // For a shorter row, asking costs more than it saves.
  const int64_t bytes = (lanes.end - lanes.begin) * step * sizeof(T);
  if (bytes < kLeastBytes) return;
  cpu::prefetch_bytes<cpu::kSecondCache>(tensor.address_of(first...) + cpu::kPageAhead, bytes);
}

// Each of these two gives the fault of the first lane whose position is outside the length, if any.

// For positions that rise or fall steadily.
template <class Position>
OPWEAVE_INLINE Fault check_ends(int number, Span lanes, int64_t length, const Position& at) {
  if (!is_outside(at(lanes.begin), length) && !is_outside(at(lanes.end - 1), length)) return {};
  while (!is_outside(at(lanes.begin), length)) ++lanes.begin;
  return {number, at(lanes.begin), length};
}

template <class Position>
OPWEAVE_INLINE Fault check_each(int number, Span lanes, int64_t length, const Position& at) {
  uint64_t has_any = 0;
  for (int64_t lane = lanes.begin; lane < lanes.end; ++lane)
    has_any |= is_outside(at(lane), length);
  for (int64_t lane = lanes.begin; has_any && lane < lanes.end; ++lane) {
    if (is_outside(at(lane), length)) return {number, at(lane), length};
  }
  return {};
}

// Runs a loop without the slow code for rare inputs, and again with it if it has met one.
template <class Loop>
OPWEAVE_INLINE void with_rare_inputs(const Loop& loop) {
  if (loop(math::FastPath()).met_rare) loop(math::FullPath());
}

// Runs one of a formula's own loops. `each(path, lane)` calls it, and keeps its results.
template <class Loop, class Each>
OPWEAVE_INLINE void with_loop(Span lanes, const Each& each) {
  math::FastPath fast;
  cpu::in_blocks<Tuple<Loop>>(
      fast, lanes.end - lanes.begin,
      [&](auto& path, int64_t lane) OPWEAVE_LAMBDA { return each(path, lanes.begin + lane), 0; },
      [](int64_t, int) {});
  math::FullPath full;
  for (int64_t lane = lanes.begin; fast.met_rare && lane < lanes.end; ++lane) each(full, lane);
}

}  // namespace
}  // namespace opweave::nests
