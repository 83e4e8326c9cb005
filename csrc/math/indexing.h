// What the loops of an indexed formula are written with, on the CPU and on CUDA.
#pragma once

#include "math/folds.h"

namespace opweave::nests {

// Packs and the runtime exchange these three, so they never change.

struct Span {
  int64_t begin;
  int64_t end;

  OPWEAVE_INLINE bool has_any() const { return begin < end; }
  // For any ends, if it has any elements.
  OPWEAVE_INLINE uint64_t length() const { return math::wrapping(end) - math::wrapping(begin); }
  OPWEAVE_INLINE Span from(int64_t low) const { return {math::maximum(begin, low), end}; }
  OPWEAVE_INLINE Span below(int64_t high) const { return {begin, math::minimum(end, high)}; }
  OPWEAVE_INLINE Span only_if(bool test) const { return {begin, test ? end : begin}; }
};

// A tensor in one element of the batch. The stride of its last subscript is always 1.
struct Place {
  char* data;
  const int64_t* strides;  // In elements.
};

struct Fault {
  int64_t number = 0;  // From 1, in the kernel's list.
  int64_t position = 0;
  int64_t length = 0;
};

// What a thread is to do in a stage.
struct Work {
  const Place* tensors;
  const Span* parts;
  uint64_t streamed;  // A bit for each output that is best written around the cache.

  OPWEAVE_INLINE bool streams(int output) const { return output < 64 && streamed >> output & 1; }
};

// These choose among the functions of a kernel.
template <int number>
struct Stage {};
struct Admit {};

// If `packed` is not 0, it is the length of the last axis, and rows have no gaps between them.
template <class T, int rank, int packed = 0>
class Elements {
 public:
  OPWEAVE_INLINE Elements(Place place) : data_(reinterpret_cast<T*>(place.data)) {
    for (int axis = 0; axis + 1 < rank; ++axis) strides_[axis] = place.strides[axis];
    if constexpr (packed > 0) strides_[rank - 2] = packed;
  }

  template <class... Positions>
  OPWEAVE_INLINE T& operator()(Positions... positions) const {
    static_assert(sizeof...(positions) == rank);
    [[maybe_unused]] int axis = 0;
    int64_t offset = 0;
    ((offset += axis + 1 < rank ? positions * strides_[axis] : positions, ++axis), ...);
    return data_[offset];
  }

  // As an integer, so that the positions may be any.
  template <class... Positions>
  OPWEAVE_INLINE uint64_t address_of(Positions... positions) const {
    int axis = 0;
    uint64_t offset = 0;
    ((offset += static_cast<uint64_t>(positions) * (axis + 1 < rank ? strides_[axis] : 1), ++axis),
     ...);
    return reinterpret_cast<uint64_t>(data_) + offset * sizeof(T);
  }

 private:
  T* data_;
  int64_t strides_[rank + 1];
};

OPWEAVE_INLINE bool is_outside(int64_t position, int64_t length) {
  return (position < 0) | (position >= length);
}

OPWEAVE_INLINE int64_t quotient(int64_t x, int64_t y) {
  return math::floor_divide_as_integers(x, y);
}
OPWEAVE_INLINE int64_t modulo(int64_t x, int64_t y) {
  return math::left_over(x, y, quotient(x, y));
}
OPWEAVE_INLINE int64_t least(int64_t x, int64_t y) { return math::minimum(x, y); }
OPWEAVE_INLINE int64_t greatest(int64_t x, int64_t y) { return math::maximum(x, y); }

// The part of a span in which `factor * position + rest` is not negative.
OPWEAVE_INLINE Span where_not_negative(Span span, int64_t factor, int64_t rest) {
  if (factor == 0) return span.only_if(rest >= 0);
  const int64_t size = factor > 0 ? factor : -factor;
  const int64_t steps = size == 1 ? rest : quotient(rest, size);  // Dividing is slow.
  return factor > 0 ? span.from(-steps) : span.below(steps + 1);
}

// Where a piece begins, if `count` is cut as evenly as it can be.
OPWEAVE_INLINE int64_t boundary(int64_t count, int64_t pieces, int64_t piece) {
  if (count == pieces) return piece;
  return count / pieces * piece + least(piece, count % pieces);
}

// The piece that has a position.
OPWEAVE_INLINE int64_t piece_of(int64_t count, int64_t pieces, int64_t position) {
  if (count == pieces) return position;
  const int64_t shorter = count / pieces, longer_pieces = count % pieces;
  return greatest(position / (shorter + 1), (position - longer_pieces) / shorter);
}

// The best of bools is kept as a wider integer.
template <class Extreme, class T>
OPWEAVE_INLINE void keep_first_extreme(T& best, int64_t& position, typename Extreme::Total term,
                                       int64_t counter) {
  const bool wins = Extreme::beats(term, best);
  best = wins ? term : best;
  position = wins ? counter : position;
}

// Keeps a long sum accurate. Every 32 terms it moves them up a level, and so on for each level.
template <class T, int width = 1>
class Levels {
 public:
  // Each takes the number of terms so far, and the totals of the lanes from `first` to `last`.

  static OPWEAVE_INLINE uint64_t room(uint64_t terms) { return kTerms - terms % kTerms; }
  static OPWEAVE_INLINE bool is_due(uint64_t terms) { return terms % kTerms == 0; }

  OPWEAVE_INLINE void carry(uint64_t terms, T* totals, int first = 0, int last = 1) {
    int level = 0;
    for (; level + 1 < kLevels && held(terms, level) == 0; ++level) add(level, totals, first, last);
    if (held(terms, level) > 1) add(level, totals, first, last);
    for (int lane = first; lane < last; ++lane) {
      levels_[level][lane] = totals[lane];
      totals[lane] = math::Sum<T>::identity();
    }
  }

  static OPWEAVE_INLINE bool has_any(uint64_t terms) { return terms >= kTerms; }

  OPWEAVE_INLINE void finish(uint64_t terms, T* totals, int first = 0, int last = 1) const {
    for (int level = 0; level < kLevels && terms >> kBits * (level + 1); ++level) {
      if (held(terms, level) > 0) add(level, totals, first, last);
    }
  }

 private:
  static constexpr int kBits = 5;
  static constexpr int kTerms = 1 << kBits;
  static constexpr int kLevels = 6;  // The last takes any number.

  static OPWEAVE_INLINE uint64_t held(uint64_t terms, int level) {
    const uint64_t blocks = terms >> kBits * (level + 1);
    return level + 1 < kLevels ? blocks % kTerms : blocks;
  }

  OPWEAVE_INLINE void add(int level, T* totals, int first, int last) const {
    for (int lane = first; lane < last; ++lane) {
      totals[lane] = math::add(levels_[level][lane], totals[lane]);
    }
  }

  T levels_[kLevels][width];
};

// For one total.
template <class T>
class Blocks {
 public:
  OPWEAVE_INLINE void count(T& total) {
    if (levels_.is_due(++terms_)) levels_.carry(terms_, &total);
  }
  OPWEAVE_INLINE void finish(T& total) const { levels_.finish(terms_, &total); }

 private:
  uint64_t terms_ = 0;
  Levels<T> levels_;
};

}  // namespace opweave::nests
