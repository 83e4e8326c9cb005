// The row kernel. A formula's functor makes its passes over the rows that `Rows` gives its thread.
//
// Whole rows take one launch. Split rows take one for each stage, and one more to merge a stage's
// subtotals. Each such launch runs the formula from the start: it skips the passes that are done,
// reads their totals from memory, and stops after its own.
#pragma once

#include "cuda/kernels/formula.cuh"
#include "cuda/kernels/kept_rows.cuh"
#include "cuda/kernels/reductions.cuh"

namespace opweave::cuda {

template <class Formula, class AccessType, Form form, Lines lines>
class Rows {
  // Then neighbouring threads and the items of a vector hold elements of one row. Otherwise they
  // hold one element each of neighbouring rows.
  static constexpr bool along = form == Form::along || is_line(form);

 public:
  using Access = AccessType;
  using Index = typename Access::Index;
  using Place = Position<Index, Access::tensors>;
  using Types = Traits<typename Formula::Signature>;

  static constexpr Form kForm = form;
  static constexpr Fit kFit = lines.fit;
  static constexpr bool kAlong = along;
  static constexpr bool kScans = requires { Formula::kScans; };
  static constexpr int kVectorised = along ? kHalfRank : 0;
  static constexpr int kRows = along ? 1 : Access::width;
  static constexpr int kTileItems = tile_items(Access::tensors, Access::width);
  // The many threads of a kept row have half the registers.
  static constexpr int kItems = form == Form::held ? lines.vectors * Access::width
                                : form == Form::kept && kTileItems > Access::width ? kTileItems / 2
                                                                                   : kTileItems;

  OPWEAVE_INLINE explicit Rows(const Parameter<Formula, Access>& arguments)
      : arguments_(arguments), span_(is_split() ? blockIdx.x / geometry().row_blocks : 0) {
    const int thread = threadIdx.x;
    constexpr int threads = lines.threads;
    const int lanes = threads > kBlockThreads ? threads : geometry().lanes;
    const int groups = divided(threads, lanes);
    lanes_ = along ? Lanes{lanes, 1, thread & (lanes - 1)}
                   : Lanes{lanes, groups, divided(thread, groups)};
    const int group = along ? divided(thread, lanes) : thread & (groups - 1);
    index_ = (static_cast<Index>(blockIdx.x) - span_ * geometry().row_blocks) * groups + group;

    // Threads past the last row stay, because every thread must reach the exchanges.
    exist_ = index_ < static_cast<Index>(geometry().results.count);
    if (!exist_) index_ = 0;
    start_ = advance<kRows, false>(Place{{}, Access::width}, index_, 0, geometry().results.rank,
                                   geometry(), arguments.slots());
    if (is_line(form) && kFit == Fit::ragged && Access::width > 1 && geometry().peeling.is_on)
      skew_ = skew_of<Access::width>(start_, geometry().peeling, arguments.slots());
    if constexpr (form == Form::kept) keep_row(IndicesBelow<Access::tensors>());
  }

  // A pass declares its folds and new scans, loops over its tiles, and then calls `end_pass`.
  template <class Reduction>
  OPWEAVE_INLINE Fold<Reduction, Rows> fold(Reduction) {
    return {*this, reductions_++};
  }

  template <class Reduction>
  OPWEAVE_INLINE Scan<Reduction, Rows> scan(Reduction) {
    return {*this, reductions_++, stage_++};
  }

  OPWEAVE_INLINE Tile<Rows> begin_pass() const {
    if constexpr (is_line(form)) return {*this, 0, Index(geometry().elements.count), true};
    const Split& split = geometry().split;
    const bool is_due =
        !is_split() || (!split.merges && first_stage_ <= split.stage && split.stage <= stage_);
    const Index length = static_cast<Index>(geometry().span);
    const Index begin = span_ * length;
    const Index left = static_cast<Index>(geometry().elements.count) - begin;
    const Index end = is_due ? begin + (left < length ? left : length) : begin;
    return {*this, begin, end, !is_split() || split.stage == stage_};
  }

  // Returns whether the folds have their results, and the formula may go on.
  template <class... Reductions>
  OPWEAVE_INLINE bool end_pass(Reductions&... reductions) {
    const Split& split = geometry().split;
    (reductions.finish(stage_), ...);
    const bool awaits_merge = (Reductions::kFolds || ...) && !split.merges;
    const bool is_done =
        !is_split() || split.stage > stage_ || (split.stage == stage_ && !awaits_merge);
    first_stage_ = ++stage_;
    return is_done;
  }

  // The passes that follow are for rare rows, so a thread that has none stays only for the
  // exchanges. Returns whether the block has any.
  OPWEAVE_INLINE bool keep_only(const Items<bool, kRows>& is_rare) {
    bool has_rare = false;
#pragma unroll
    for (int row = 0; row < kRows; ++row) has_rare |= has(row) && is_rare[row];
    exist_ = has_rare;
    held_ = {};  // Reading them again is rare, and costs other rows no registers.
    return __builtin_expect(__syncthreads_or(has_rare), 0);
  }

  // An operand with one value for each row.
  template <int operand>
  OPWEAVE_INLINE auto load() const {
    Items<typename Types::template Loaded<operand>, kRows> values{};
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      if (has(row)) values.at[row] = element<operand>(start_, row);
    }
    return values;
  }

  // The operand at each of the positions in its row. Outside the row it is NaN, or 0.
  template <int operand, int count>
  OPWEAVE_INLINE auto gather(const Items<int64_t, count>& positions) const {
    constexpr int width = along ? Access::width : 1;
    using Loaded = typename Types::template Loaded<operand>;
    Items<Loaded, count> values{};
#pragma unroll
    for (int i = 0; i < count; ++i) {
      if constexpr (!Integer<Loaded> && !is_same<Loaded, bool>)
        values[i] = math::cast<Loaded>(math::not_a_number());
      if (positions[i] < 0 || positions[i] >= geometry().row_length || !has(i % kRows)) continue;
      const Index position = static_cast<Index>(positions[i]);
      const int item = along ? static_cast<int>(position % width) : i % kRows;
      values[i] = element<operand>(place_of<false>(position / width), item);
    }
    return values;
  }

  // Gathers at each row's start plus, or minus, the tile's positions.
  template <int operand>
  OPWEAVE_INLINE auto shift(const Tile<Rows>& tile, const Items<int64_t, kRows>& starts) const {
    return gather<operand>(stepped<1>(starts, tile.positions()));
  }

  template <int operand>
  OPWEAVE_INLINE auto reverse(const Tile<Rows>& tile, const Items<int64_t, kRows>& starts) const {
    return gather<operand>(stepped<-1>(starts, tile.positions()));
  }

  // An output with one value for each row.
  template <int output, class T>
  OPWEAVE_INLINE void store(const Items<T, kRows>& values) const {
    if (!leads() || span_ != 0) return;
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      cuda::store<typename Access::template Stored<output>, 1, Access::aligned>(
          slot(output).data + offset_of(output, start_, row), values.at + row, has(row));
    }
  }

  // The rest is for tiles and reductions.
  OPWEAVE_INLINE const Geometry& geometry() const { return arguments_.geometry; }
  OPWEAVE_INLINE const Slot& slot(int number) const { return arguments_.slots()[number]; }
  OPWEAVE_INLINE const Lanes& lanes() const { return lanes_; }
  OPWEAVE_INLINE Index index() const { return index_; }
  OPWEAVE_INLINE Index span() const { return span_; }
  OPWEAVE_INLINE bool exist() const { return exist_; }
  OPWEAVE_INLINE bool leads() const { return exist_ && lanes_.own == 0; }
  OPWEAVE_INLINE bool is_split() const { return !is_line(form) && geometry().split.subtotals; }

  template <bool may_peel = along && !kScans>
  OPWEAVE_INLINE Place place_of(Index vector) const {
    if constexpr (is_line(form)) return place_in_line(vector, may_peel ? skew_ : 0);
    return advance<along ? Access::width : 1, may_peel>(
        start_, vector, kHalfRank, geometry().elements.rank, geometry(), arguments_.slots());
  }

  static OPWEAVE_INLINE bool is_dense(int number) {
    return number < kFewTensors && (lines.dense_slots >> number & 1);
  }

  OPWEAVE_INLINE Index vector_in_line() const {
    const Divisor& line = geometry().lengths[0];
    return index_ - quotient(index_, line) * static_cast<Index>(line.length);
  }

  // What the slot's offsets count from.
  template <int number>
  OPWEAVE_INLINE const char* data_of() const {
    if constexpr (form == Form::kept) return kept_data_[number];
    return slot(number).data;
  }

  template <int operand>
  OPWEAVE_INLINE auto& held() const {
    using Values = Items<typename Types::template Loaded<operand>, kItems>;
    return static_cast<HeldOperand<operand, Values>&>(held_);
  }

 private:
  static OPWEAVE_INLINE int divided(int number, int power_of_two) {
    return number >> __popc(power_of_two - 1);
  }

  // What `advance` would give, with less work for each vector.
  OPWEAVE_INLINE Place place_in_line(Index vector, int skew) const {
    constexpr int width = Access::width;
    Place place = start_;
    place.peeled = vector == 0 ? 0 : skew;
    const Index first = vector * width - place.peeled;
#pragma unroll
    for (int number = 0; number < Access::tensors; ++number) {
      place.offsets[number] += first * item_stride(number);
    }
    const Index length = static_cast<Index>(geometry().row_length);
    const Index end = math::minimum<Index>(vector * width + width - skew, length);
    place.valid = width == 1 || kFit != Fit::ragged ? width : math::maximum<Index>(end - first, 0);
    return place;
  }

  template <int... numbers>
  OPWEAVE_INLINE void keep_row(Indices<numbers...>) {
    char* room = dynamic_shared;
    (keep<numbers>(room), ...);
    __syncthreads();
  }

  // The launcher chooses only inputs.
  template <int number>
  OPWEAVE_INLINE void keep(char*& room) {
    kept_data_[number] = slot(number).data;
    if (number < Types::outputs || !is_shared(geometry(), number)) return;
    const int bytes = geometry().row_length * item_stride(number);
    const char* row = slot(number).data + start_.offsets[number];
    char* copy = place_for_copy(room, row);
    copy_row(copy, row, bytes);
    kept_data_[number] = copy - start_.offsets[number];
    room += room_for_row(bytes);
  }

  OPWEAVE_INLINE bool has(int row) const { return exist_ && row < start_.valid; }

  // Unsigned, since any start is allowed.
  template <int direction>
  static OPWEAVE_INLINE auto stepped(const Items<int64_t, kRows>& starts,
                                     Items<int64_t, kItems> steps) {
#pragma unroll
    for (int i = 0; i < kItems; ++i)
      steps[i] = static_cast<uint64_t>(starts[i % kRows]) + direction * steps[i];
    return steps;
  }

  // The items of a vector need not be neighbours in memory.
  OPWEAVE_INLINE Index item_stride(int number) const {
    if (is_dense(number)) return Access::size_of(number);
    return static_cast<Index>(slot(number).strides[kVectorised]) / Access::width;
  }

  OPWEAVE_INLINE Index offset_of(int number, const Place& place, int item) const {
    return place.offsets[number] + item * item_stride(number);
  }

  template <int operand>
  OPWEAVE_INLINE auto element(const Place& place, int item) const {
    constexpr int number = Types::outputs + operand;
    using Loaded = typename Types::template Loaded<operand>;
    Loaded value;
    cuda::load<Loaded, typename Access::template Stored<number>, 1, Access::aligned>(
        &value, slot(number), data_of<number>(), offset_of(number, place, item), kVectorised, 1);
    return value;
  }

  const Parameter<Formula, Access>& arguments_;
  Index span_;
  Index index_;  // Of the thread's row, or its vector of rows.
  bool exist_;
  Lanes lanes_;
  Place start_;
  int skew_ = 0;  // How many elements past a whole vector a peeled line starts.
  const char* kept_data_[form == Form::kept ? Access::tensors : 1];
  mutable decltype(held_operands<Types, kItems>(
      IndicesBelow<form == Form::held ? Types::operands : 0>())) held_;
  // These count what the formula has declared so far, which the compiler works out.
  int reductions_ = 0;
  int first_stage_ = 0;
  int stage_ = 0;
};

// What a formula holds in a thread: a value for each of its rows, or each item of a tile.
template <class T, class Rows>
using PerRow = Items<T, Rows::kRows>;
template <class T, class Rows>
using PerElement = Items<T, Rows::kItems>;

template <class Formula, class Access, Form form, int threads = kBlockThreads, int blocks = 1,
          int vectors = 0, Fit fit = Fit::ragged, uint32_t dense_slots = 0>
__global__ void __launch_bounds__(threads, is_line(form) ? blocks : 0)
    row_kernel(const __grid_constant__ Parameter<Formula, Access> arguments) {
  Rows<Formula, Access, form, Lines{threads, blocks, vectors, fit, dense_slots}> rows(arguments);
  functor<Formula, Access>(arguments)(rows);
}

}  // namespace opweave::cuda
