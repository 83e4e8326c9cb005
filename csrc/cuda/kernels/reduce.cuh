// The reduction kernel. Lanes of threads fold a span of each result's elements, and then combine in
// a tree. With several spans it writes subtotals, which a further launch merges. There are no
// atomics, so the order of additions is fixed.
#pragma once

#include "cuda/kernels/formula.cuh"

namespace opweave::cuda {

inline constexpr int kWarpThreads = 32;

// Neighbouring threads, and the items of a vector, hold elements of one result.
template <class AccessType>
struct Along {
  using Access = AccessType;
  static constexpr bool along = true;
  static constexpr bool merges = false;
};

// They hold one element each of neighbouring results.
template <class AccessType>
struct Across : Along<AccessType> {
  static constexpr bool along = false;
};

// The same, but the input is the subtotals of an earlier launch.
template <class AccessType>
struct Merge : Across<AccessType> {
  static constexpr bool merges = true;
};

// The value of the thread whose index differs in the bit `distance`.
template <class T>
OPWEAVE_INLINE T exchange(T value, int distance) {
  if (distance >= kWarpThreads) {
    __shared__ T values[kBlockThreads];
    values[threadIdx.x] = value;
    __syncthreads();
    value = values[threadIdx.x ^ distance];
    __syncthreads();
    return value;
  }
  uint32_t words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, &value, sizeof(T));
#pragma unroll
  for (uint32_t& word : words) word = __shfl_xor_sync(0xffffffffu, word, distance);
  memcpy(&value, words, sizeof(T));
  return value;
}

template <class Formula, class Form>
class Reducer {
  using Access = typename Form::Access;
  using Index = typename Access::Index;
  using Total = typename Traits<Formula>::Mapped;
  using Parameter = typename Traits<Formula>::Parameter;
  static constexpr int kWidth = Access::width;
  static constexpr int kResultsPerThread = Form::along ? 1 : kWidth;
  static constexpr int kVectorised = Form::along ? kHalfRank : 0;
  static constexpr int kTensors = Form::merges ? 2 : Traits<Formula>::tensors;
  using Totals = Items<Total, kResultsPerThread>;
  using Place = Position<Index, kTensors>;

 public:
  OPWEAVE_INLINE explicit Reducer(const Parameter& arguments)
      : arguments_(arguments),
        geometry_(arguments.geometry),
        formula_(Traits<Formula>::functor(arguments)) {}

  OPWEAVE_INLINE void run() const {
    const int thread = threadIdx.x;
    const int lanes = geometry_.lanes;
    const int groups = kBlockThreads / lanes;
    const int lane = Form::along ? thread % lanes : thread / groups;
    const int group = Form::along ? thread / lanes : thread % groups;
    const Index result = static_cast<Index>(blockIdx.x % geometry_.result_blocks) * groups + group;
    const Index span = blockIdx.x / geometry_.result_blocks;

    // Threads past the last result stay, because every thread must reach the exchanges.
    const bool has_result = result < static_cast<Index>(geometry_.results.count);
    const Place place = advance<0, kHalfRank, kResultsPerThread>(
        Place{{}, kWidth}, has_result ? result : Index{0}, geometry_.results.rank, arguments_);
    Totals totals = has_result ? fold_span(place, span, lane) : identities();

    const int nearest = Form::along ? 1 : groups;
    for (int distance = nearest * lanes / 2; distance >= nearest; distance /= 2) {
#pragma unroll
      for (int i = 0; i < kResultsPerThread; ++i) {
        totals.at[i] = formula_.combine(totals.at[i], exchange(totals.at[i], distance));
      }
    }
    if (has_result && lane == 0) write_results(totals, place, span);
  }

 private:
  OPWEAVE_INLINE Totals identities() const {
    Totals totals;
#pragma unroll
    for (int i = 0; i < kResultsPerThread; ++i) totals.at[i] = formula_.identity();
    return totals;
  }

  OPWEAVE_INLINE Totals combine(Totals left, const Totals& right) const {
#pragma unroll
    for (int i = 0; i < kResultsPerThread; ++i)
      left.at[i] = formula_.combine(left.at[i], right.at[i]);
    return left;
  }

  template <int first, int count>
  OPWEAVE_INLINE Total fold_items(const Items<Total, kWidth>& items, int valid) const {
    if constexpr (count == 1) {
      return first < valid ? items.at[first] : formula_.identity();
    } else {
      return formula_.combine(fold_items<first, count / 2>(items, valid),
                              fold_items<first + count / 2, count / 2>(items, valid));
    }
  }

  // What the `index`th vector of elements adds to the thread's totals.
  template <bool plain>
  OPWEAVE_INLINE Totals element(const Place& result, Index index) const {
    const Place place = advance<kHalfRank, kHalfRank, Form::along ? kWidth : 1>(
        result, index, plain ? 1 : geometry_.elements.rank, arguments_);
    if constexpr (Form::merges) {
      return load<Total, Total, Access, 0, true>(arguments_.slots[1], place.offsets[1], 1);
    } else {
      const auto items =
          Traits<Formula>::template map_at<kVectorised, plain>(Access{}, place, arguments_);
      if constexpr (Form::along) {
        return {fold_items<0, kWidth>(items, plain ? kWidth : place.valid)};
      } else {
        return items;
      }
    }
  }

  // How many of a result's first vectors are whole, in memory, and evenly spaced.
  OPWEAVE_INLINE Index plain_count(const Place& result) const {
    bool plain = geometry_.elements.rank == 1 && result.valid == kWidth;
#pragma unroll
    for (int i = 1; i < kTensors; ++i) {
      const Slot& slot = arguments_.slots[i];
      plain = plain && slot.data != nullptr && (kWidth == 1 || slot.strides[kVectorised] != 0);
    }
    const int64_t whole =
        Form::along && kWidth > 1 ? geometry_.row_elements / kWidth : geometry_.elements.count;
    return plain ? static_cast<Index>(whole) : 0;
  }

  // Adds plain vectors four at a time, in pairs, while `index` leaves four before `end`.
  OPWEAVE_INLINE Totals fold_fours(const Place& result, Index& index, Index end) const {
    const Index step = geometry_.lanes;
    Totals totals = identities();
#pragma unroll 1
    for (; index + 3 * step < end; index += 4 * step) {
      const Totals a = element<true>(result, index), b = element<true>(result, index + step);
      const Totals c = element<true>(result, index + 2 * step),
                   d = element<true>(result, index + 3 * step);
      totals = combine(totals, combine(combine(a, b), combine(c, d)));
    }
    return totals;
  }

  OPWEAVE_INLINE Totals fold_span(const Place& result, Index span, int lane) const {
    const Index length = static_cast<Index>(geometry_.span);
    const Index end = smaller(static_cast<Index>(geometry_.elements.count), (span + 1) * length);
    Index index = span * length + lane;
    // With no branch between them, the four loads are in flight together.
    Totals totals = fold_fours(result, index, smaller(end, plain_count(result)));
#pragma unroll 1
    for (; index < end; index += static_cast<Index>(geometry_.lanes))
      totals = combine(totals, element<false>(result, index));
    return totals;
  }

  static OPWEAVE_INLINE Index smaller(Index a, Index b) { return a < b ? a : b; }

  OPWEAVE_INLINE void write_results(const Totals& totals, const Place& place, Index span) const {
    const Slot& out = arguments_.slots[0];
    char* first = out.data + place.offsets[0] + span * geometry_.span_stride;
#pragma unroll
    for (int i = 0; i < kResultsPerThread; ++i) {
      if (i >= place.valid) break;
      char* address = first + i * (out.strides[0] / kResultsPerThread);
      if (geometry_.span_stride != 0) {
        store_one<Total, true>(address, totals.at[i]);
      } else {
        store_one<typename Access::Out, Access::aligned>(
            address, formula_.finish(totals.at[i], geometry_.reduced_count));
      }
    }
  }

  const Parameter& arguments_;
  const Geometry& geometry_;
  const Formula formula_;
};

template <class Formula, class Form>
OPWEAVE_INLINE void reduce(const typename Traits<Formula>::Parameter& arguments) {
  Reducer<Formula, Form>(arguments).run();
}

}  // namespace opweave::cuda
