// What the loops of an indexed formula need on the CPU, where they work on a strip of lanes at a
// time. Compiled once for each instruction set.
#pragma once

#include "cpu/kernels/elements.h"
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
    const uint64_t left = math::wrapping(rest.end) - math::wrapping(rest.begin);
    return {rest.begin, left > width ? rest.begin + width : rest.end};
  }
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

template <class T, int width>
class StripBlocks {
 public:
  // The totals have an element for each lane from `origin` on, and those of `lanes` are in use.
  OPWEAVE_INLINE StripBlocks(Span lanes, int64_t origin)
      : first_(lanes.begin - origin), last_(lanes.end - origin) {}

  OPWEAVE_INLINE void count(T* totals) {
    if (blocks_.count()) carry(totals);
  }
  OPWEAVE_INLINE void finish(T* totals) const {
    if (blocks_.has_any()) add_blocks(totals);
  }

 private:
  [[gnu::noinline]] void carry(T* __restrict totals) { blocks_.carry(totals, first_, last_); }
  [[gnu::noinline]] void add_blocks(T* __restrict totals) const {
    blocks_.finish(totals, first_, last_);
  }

  int first_;
  int last_;
  Blocks<T, width> blocks_;
};

// The total of at least one term, in an order that is the same for vectors of any width.
template <class Fold, class T>
[[gnu::noinline]] T across(const T* terms, int64_t count) {
  constexpr int kLanes = 16;
  T total = terms[0];
  int64_t done = 1;
  if (count >= kLanes) {
    T lanes[kLanes];
#pragma GCC unroll 1
    for (int lane = 0; lane < kLanes; ++lane) lanes[lane] = terms[lane];
    for (done = kLanes; done + kLanes <= count; done += kLanes) {
#pragma GCC unroll 1
      for (int lane = 0; lane < kLanes; ++lane) {
        lanes[lane] = Fold::combine(lanes[lane], terms[done + lane]);
      }
    }
#pragma GCC unroll 1
    for (int lane = 0; lane < 8; ++lane) lanes[lane] = Fold::combine(lanes[lane], lanes[lane + 8]);
#pragma GCC unroll 1
    for (int lane = 0; lane < 4; ++lane) lanes[lane] = Fold::combine(lanes[lane], lanes[lane + 4]);
    total = Fold::combine(Fold::combine(lanes[0], lanes[2]), Fold::combine(lanes[1], lanes[3]));
  }
  for (; done < count; ++done) total = Fold::combine(total, terms[done]);
  return total;
}

template <class Extreme, class T>
OPWEAVE_INLINE void keep_first_across(T& best, int64_t& position, const T* terms, Span lanes) {
  const T extreme = across<Extreme>(terms, lanes.end - lanes.begin);
  if (!Extreme::beats(extreme, best)) return;
  best = extreme;
  position = lanes.begin;
  for (const T* term = terms; Extreme::beats(extreme, *term); ++term) ++position;
}

// Each of these two gives the fault of a lane whose position is outside the length, if any.

// For positions that rise or fall steadily.
template <class Position>
OPWEAVE_INLINE Fault check_ends(int number, Span lanes, int64_t length, const Position& at) {
  if (is_outside(at(lanes.begin), length)) return {number, at(lanes.begin), length};
  if (is_outside(at(lanes.end - 1), length)) return {number, at(lanes.end - 1), length};
  return {};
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

}  // namespace
}  // namespace opweave::nests
