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

template <class Formula, class AccessType, Form form>
class Rows {
  // Then neighbouring threads and the items of a vector hold elements of one row. Otherwise they
  // hold one element each of neighbouring rows.
  static constexpr bool along = form == Form::along || form == Form::kept;

 public:
  using Access = AccessType;
  using Index = typename Access::Index;
  using Place = Position<Index, Access::tensors>;
  using Types = Traits<typename Formula::Signature>;

  static constexpr Form kForm = form;
  static constexpr bool kAlong = along;
  static constexpr bool kScans = requires { Formula::kScans; };
  static constexpr int kVectorised = along ? kHalfRank : 0;
  static constexpr int kRows = along ? 1 : Access::width;
  // More than sixteen items at once would cost more in registers than they gain. Many tensors
  // fill the registers with one vector each, and with more would take minutes to compile.
  static constexpr int kItems = Access::tensors > 20 ? Access::width
                                : Access::width < 4  ? kTileVectors * Access::width
                                                     : 16;

  OPWEAVE_INLINE explicit Rows(const Parameter<Formula, Access>& arguments)
      : arguments_(arguments), span_(blockIdx.x / arguments.geometry.row_blocks) {
    const int thread = threadIdx.x;
    const int lanes = geometry().lanes;
    const int groups = kBlockThreads / lanes;
    lanes_ = along ? Lanes{lanes, 1, thread % lanes} : Lanes{lanes, groups, thread / groups};
    const int group = along ? thread / lanes : thread % groups;
    index_ = static_cast<Index>(blockIdx.x % geometry().row_blocks) * groups + group;

    // Threads past the last row stay, because every thread must reach the exchanges.
    exist_ = index_ < static_cast<Index>(geometry().results.count);
    if (!exist_) index_ = 0;
    start_ = advance<kRows, false>(Place{{}, Access::width}, index_, 0, geometry().results.rank,
                                   geometry(), arguments.slots());
    if constexpr (form == Form::kept) keep_rows(group, IndicesBelow<Access::tensors>());
  }

  OPWEAVE_INLINE void finish() const {
    if constexpr (form == Form::kept) deliver_rows(IndicesBelow<Types::outputs>());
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
    return __syncthreads_or(has_rare);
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
  OPWEAVE_INLINE bool is_split() const { return geometry().split.subtotals != nullptr; }

  template <bool may_peel = along && !kScans>
  OPWEAVE_INLINE Place place_of(Index vector) const {
    return advance<along ? Access::width : 1, may_peel>(
        start_, vector, kHalfRank, geometry().elements.rank, geometry(), arguments_.slots());
  }

  OPWEAVE_INLINE Index vector_in_line() const {
    const Divisor& line = geometry().lengths[0];
    return index_ - quotient(index_, line) * static_cast<Index>(line.length);
  }

  // What the slot's offsets count from.
  template <int number>
  OPWEAVE_INLINE char* data_of() const {
    if constexpr (form == Form::kept) return kept_data_[number];
    return slot(number).data;
  }

 private:
  // Bytes of a slot, as an offset and a count.
  struct Run {
    int64_t offset;
    int bytes;
  };

  static OPWEAVE_INLINE Lanes whole_block() {
    return {kBlockThreads, 1, static_cast<int>(threadIdx.x)};
  }

  OPWEAVE_INLINE int row_bytes(int number) const {
    return geometry().row_length * (slot(number).strides[kVectorised] / Access::width);
  }

  // All the block's rows, if they follow each other.
  OPWEAVE_INLINE Run run_of_block(int number) const {
    const int groups = kBlockThreads / lanes_.count, bytes = row_bytes(number);
    const int64_t first = int64_t{blockIdx.x} * groups;
    const int rows = math::minimum<int64_t>(geometry().results.count - first, groups);
    return {first * bytes, rows * bytes};
  }

  template <int... numbers>
  OPWEAVE_INLINE void keep_rows(int group, Indices<numbers...>) {
    char* room = dynamic_shared;
    (keep<numbers>(room, group), ...);
    __syncthreads();
  }

  // A slot that the launcher chose takes room for all the block's rows.
  template <int number>
  OPWEAVE_INLINE void keep(char*& room, int group) {
    char* data = kept_data_[number] = slot(number).data;
    if (!is_shared(geometry(), number)) return;
    const int bytes = row_bytes(number);
    const bool are_one_run =
        is_ragged(bytes) && geometry().results.rank == 1 && slot(number).strides[0] == bytes;
    const Run run =
        are_one_run ? run_of_block(number) : Run{start_.offsets[number], exist_ * bytes};
    const char* source = data + run.offset;
    char* copy =
        place_for_copy(room + (are_one_run ? 0 : room_for_rows(bytes, group, false)), source);
    if (number >= Types::outputs) {
      copy_run(copy, source, source, run.bytes, are_one_run ? whole_block() : lanes_);
    }
    kept_data_[number] = copy - run.offset;
    room += room_for_rows(bytes, kBlockThreads / lanes_.count, are_one_run);
  }

  // The launcher chooses an output only if its rows are one run.
  template <int... outputs>
  OPWEAVE_INLINE void deliver_rows(Indices<outputs...>) const {
    if ((is_shared(geometry(), outputs) || ...)) __syncthreads();
    const auto deliver = [&](int number, const char* kept) {
      if (!is_shared(geometry(), number)) return;
      const Run run = run_of_block(number);
      char* target = slot(number).data + run.offset;
      copy_run(target, kept + run.offset, target, run.bytes, whole_block());
    };
    (deliver(outputs, kept_data_[outputs]), ...);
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

  // Of one item of the vector at `place`. The items need not be neighbours in memory.
  OPWEAVE_INLINE Index offset_of(int number, const Place& place, int item) const {
    const int64_t stride = slot(number).strides[kVectorised] / Access::width;
    return place.offsets[number] + item * static_cast<Index>(stride);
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
  char* kept_data_[form == Form::kept ? Access::tensors : 1];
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

template <class Formula, class Access, Form form>
__global__ void __launch_bounds__(kBlockThreads)
    row_kernel(const __grid_constant__ Parameter<Formula, Access> arguments) {
  Rows<Formula, Access, form> rows(arguments);
  functor<Formula, Access>(arguments)(rows);
  rows.finish();
}

}  // namespace opweave::cuda
