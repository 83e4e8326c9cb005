// The threads that share an indexed formula's long totals, and how loops take their terms.
#pragma once

#include "cuda/kernels/lanes.cuh"
#include "math/indexing.h"

namespace opweave::nests {

inline constexpr int kBlockTerms = 32;

// Every `step`th position of a range, in runs that are each at most a block of a long sum.
template <int step>
class Runs {
 public:
  struct Run {
    int64_t first;
    int turns;

    struct Turn {
      int64_t first;
      int number;

      OPWEAVE_INLINE int64_t operator*() const { return first + number * step; }
      OPWEAVE_INLINE void operator++() { ++number; }
      OPWEAVE_INLINE bool operator!=(int turns) const { return number < turns; }
    };
    OPWEAVE_INLINE Turn begin() const { return {first, 0}; }
    OPWEAVE_INLINE int end() const { return turns; }
  };

  // A range from data may span more than an int64_t holds.
  OPWEAVE_INLINE Runs(int64_t low, int64_t high, int skipped = 0)
      : first_(math::add<int64_t>(low, skipped)),
        left_(low < high ? share_of(uint64_t(high) - uint64_t(low), skipped) : 0) {}

  OPWEAVE_INLINE Runs begin() const { return *this; }
  OPWEAVE_INLINE int end() const { return 0; }
  OPWEAVE_INLINE bool operator!=(int) const { return left_ > 0; }
  OPWEAVE_INLINE Run operator*() const { return {first_, turns()}; }
  OPWEAVE_INLINE void operator++() {
    first_ = math::add<int64_t>(first_, kBlockTerms * step);
    left_ -= turns();
  }

 private:
  static OPWEAVE_INLINE uint64_t share_of(uint64_t count, int skipped) {
    return count / step + (skipped < static_cast<int>(count % step));
  }

  OPWEAVE_INLINE int turns() const { return math::minimum<uint64_t>(left_, kBlockTerms); }

  int64_t first_;
  uint64_t left_;
};

// A short loop is quicker with all its turns, whose number the compiler may know.
OPWEAVE_INLINE Span whole_if_short(Span whole, Span needed) {
  return whole.end - whole.begin <= 16 ? whole : needed;
}

// Keeps a long sum accurate, as Blocks does, but in registers. A block ends with the first run that
// fills it.
template <class T>
class RunBlocks {
 public:
  OPWEAVE_INLINE void count(T& total, int terms = 1) {
    if ((pending_ += terms) < kBlockTerms) return;
    pending_ = 0;
    move(total, levels_[0]);
    uint32_t blocks = ++blocks_;
#pragma unroll
    for (int level = 1; level < kLevels; ++level, blocks /= kBlockTerms) {
      if (blocks % kBlockTerms != 0) return;
      move(levels_[level - 1], levels_[level]);
    }
  }

  OPWEAVE_INLINE void finish(T& total) const {
    if (blocks_ == 0) return;
#pragma unroll
    for (const T level : levels_) total = math::add(level, total);
  }

 private:
  static constexpr int kLevels = 4;  // The last takes any number.

  static OPWEAVE_INLINE void move(T& from, T& to) {
    to = math::add(to, from);
    from = math::Sum<T>::identity();
  }

  int pending_ = 0;
  uint64_t blocks_ = 0;
  T levels_[kLevels] = {};
};

// Part of a warp, or else a whole block. Its threads call each method together.
template <int size>
class Team {
 public:
  OPWEAVE_INLINE Runs<size> runs(int64_t low, int64_t high) const { return {low, high, own()}; }

  // Gives every thread the total of all.
  template <class Reduction, class Total>
  OPWEAVE_INLINE void combine(Reduction, Total& total) const {
    const cuda::Lanes lanes{size, 1, own(), mask()};
    total = lanes.fold_neighbours<Reduction>(total);
  }

  template <class Extreme, class T>
  OPWEAVE_INLINE void combine(Extreme, T best, int64_t& position) const {
    math::Positioned<T> total{best, position};
    combine(math::FirstExtreme<Extreme>(), total);
    position = total.position;
  }

  // So that no thread leaves while the others wait for it. They get a number that is not reported.
  template <class Loops>
  OPWEAVE_INLINE Fault any_fault(const Loops& loops) const {
    const Fault fault = loops();
    int32_t has_failed = fault.number != 0;
    combine(math::Max<int32_t>(), has_failed);
    return fault.number || !has_failed ? fault : Fault{-1};
  }

  template <class Store>
  OPWEAVE_INLINE void lead(const Store& store) const {
    if (own() == 0) store();
  }

  // For a tensor that the stage reads too.
  template <class Store>
  OPWEAVE_INLINE void lead_and_show(const Store& store) const {
    wait();
    lead(store);
    wait();
  }

 private:
  static OPWEAVE_INLINE int own() { return threadIdx.x % size; }

  static OPWEAVE_INLINE uint32_t mask() {
    if constexpr (size >= cuda::kWarpThreads) return 0xffffffff;
    return uint32_t((uint64_t{1} << size % 64) - 1) << (threadIdx.x % cuda::kWarpThreads - own());
  }

  static OPWEAVE_INLINE void wait() {
    if constexpr (size > cuda::kWarpThreads) {
      __syncthreads();
    } else if constexpr (size > 1) {
      __syncwarp(mask());
    }
  }
};

}  // namespace opweave::nests
