// A thread's share of one step along its rows: a few vectors, whose loads are in flight together.
#pragma once

#include "cuda/kernels/shifted.cuh"

namespace opweave::cuda {

// A tile's items are numbered vector by vector. Item `i` is in the thread's row `i % kRows`.
template <class Rows>
class Tile {
  using Access = typename Rows::Access;
  using Index = typename Access::Index;
  static constexpr int kWidth = Access::width;
  static constexpr int kVectors = Rows::kItems / kWidth;
  static constexpr bool kIsHeld = Rows::kForm == Form::held;  // Then a pass has one tile.

 public:
  // The first of the tiles that cover the vectors from `begin` to `end`.
  OPWEAVE_INLINE Tile(const Rows& rows, Index begin, Index end, bool stores)
      : rows_(rows), begin_(begin), end_(end), stores_(stores) {}

  // Finds the tile's elements, or returns false at the end, in all threads of the block at once.
  OPWEAVE_INLINE bool locate() {
    if (kIsHeld ? begin_ > 0 : begin_ >= end_) return false;
    is_whole_ = true;
#pragma unroll
    for (int vector = 0; vector < kVectors; ++vector) {
      const Index index = vector_index(vector);
      const bool is_sure = kIsHeld && (Rows::kFit == Fit::exact || vector + 1 < kVectors);
      // Where it saves tests, a thread that has no row reads the first.
      const bool exists =
          Rows::kFit == Fit::ragged ? index < end_ && rows_.exist() : is_sure || index < end_;
      places_[vector] = rows_.place_of(exists ? index : Index{0});
      if (!exists) places_[vector].valid = 0;
      is_whole_ &= places_[vector].valid == kWidth;
    }
    return true;
  }

  OPWEAVE_INLINE void next() { begin_ += kIsHeld ? 1 : rows_.lanes().count * kVectors; }

  OPWEAVE_INLINE bool is_whole() const { return is_whole_; }
  OPWEAVE_INLINE bool has(int item) const { return item % kWidth < places_[item / kWidth].valid; }

  // In its row. Only the first of a peeled line's vectors is not moved back.
  OPWEAVE_INLINE int64_t position_of(int item) const {
    const int64_t vector = vector_index(item / kWidth);
    if constexpr (!Rows::kAlong) return vector;
    const int peeled = item < kWidth ? places_[0].peeled : places_[1 % kVectors].peeled;
    return vector * kWidth - peeled + item % kWidth;
  }

  OPWEAVE_INLINE Items<int64_t, Rows::kItems> positions() const {
    Items<int64_t, Rows::kItems> positions;
#pragma unroll
    for (int i = 0; i < Rows::kItems; ++i) positions[i] = position_of(i);
    return positions;
  }

  // Items that the tile lacks get arbitrary values, which no formula minds.
  template <int operand>
  OPWEAVE_INLINE auto load() const {
    if constexpr (kIsHeld) {
      auto& held = rows_.template held<operand>();
      if (!held.is_loaded) held = {from_memory<operand>(), true};
      return held.values;
    } else {
      return from_memory<operand>();
    }
  }

  // `values` may be per row.
  template <int output, class T, int count>
  OPWEAVE_INLINE void store(const Items<T, count>& values) const {
    if (!stores_ || !rows_.exist()) return;
#pragma unroll
    for (int vector = 0; vector < kVectors; ++vector) {
      T items[kWidth];
#pragma unroll
      for (int i = 0; i < kWidth; ++i) items[i] = values[vector * kWidth + i];
      cuda::store<typename Access::template Stored<output>, kWidth, Access::aligned>(
          rows_.slot(output).data + places_[vector].offsets[output], items, places_[vector].valid);
    }
  }

 private:
  template <int operand>
  OPWEAVE_INLINE auto from_memory() const {
    constexpr int number = Rows::Types::outputs + operand;
    using Loaded = typename Rows::Types::template Loaded<operand>;
    using Stored = typename Access::template Stored<number>;
    const Slot& slot = rows_.slot(number);
    Items<Loaded, Rows::kItems> items;
    if (!Rows::is_dense(number) && slot.data == nullptr) {
#pragma unroll
      for (int i = 0; i < kVectors; ++i) {
        load_constant<kWidth>(items.at + i * kWidth, slot, places_[i].offsets[number],
                              Rows::kVectorised);
      }
    } else if (Rows::kForm == Form::shifted && slot.strides[0] != 0) {
      load_shifted<number, Stored>(items.at);
    } else {
      load_vectors<number, Stored>(items.at);
    }
    return items;
  }

  // Nothing is converted until all the loads are under way.
  template <int number, class Stored, class Loaded>
  OPWEAVE_INLINE void load_vectors(Loaded* items) const {
    const char* data = rows_.template data_of<number>();
    const bool is_dense = Rows::is_dense(number);
    const bool moves = is_dense || rows_.slot(number).strides[Rows::kVectorised] != 0;
    const bool has_vectors =
        kWidth == 1 || is_dense ||
        (moves && starts_vector<Stored, kWidth>(data + aligned_offset<number>()));
    Vector<Stored, kWidth> vectors[kVectors] = {};
#pragma unroll
    for (int i = 0; i < kVectors; ++i) {
      if (has_vectors && places_[i].valid == kWidth)
        vectors[i] = read<Stored, kWidth, Access::aligned>(data + places_[i].offsets[number]);
    }
    if (kWidth > 1 && !(has_vectors && (is_whole_ || Rows::kFit != Fit::ragged))) {
#pragma unroll
      for (int i = 0; i < kVectors; ++i) {
        const int valid = places_[i].valid;
        if (valid == 0 || (has_vectors && valid == kWidth)) continue;
        vectors[i] = read_apart<Stored, kWidth, Access::aligned>(data + places_[i].offsets[number],
                                                                 moves ? valid : 1);
      }
    }
#pragma unroll
    for (int i = 0; i < kVectors; ++i) convert(items + i * kWidth, vectors[i]);
  }

  // Of a vector that is aligned as all the tile's whole ones are. A peeled line's first is not.
  template <int number>
  OPWEAVE_INLINE Index aligned_offset() const {
    const bool skips_first = kVectors > 1 && places_[0].valid < kWidth;
    return skips_first ? places_[1 % kVectors].offsets[number] : places_[0].offsets[number];
  }

  template <int number, class Stored, class Loaded>
  OPWEAVE_INLINE void load_shifted(Loaded* items) const {
    const Index before = rows_.vector_in_line() * kWidth;
    const int left = math::minimum<Index>(rows_.geometry().vectorised_length - before, 2 * kWidth);
    ShiftedVector<Stored, kWidth> vectors[kVectors];
#pragma unroll
    for (int i = 0; i < kVectors; ++i) {
      const char* address = rows_.slot(number).data + places_[i].offsets[number];
      vectors[i].fetch(address, before == 0, places_[i].valid > 0 ? left : 0);
    }
#pragma unroll
    for (int i = 0; i < kVectors; ++i) vectors[i].finish(items + i * kWidth);
  }

  // Lanes take turns, so that they read neighbouring vectors. For a scan each takes a run
  // instead, so that they exchange totals only once for a tile.
  OPWEAVE_INLINE Index vector_index(int vector) const {
    const int lane = rows_.lanes().own;
    return begin_ + (Rows::kScans ? lane * kVectors + vector : vector * rows_.lanes().count + lane);
  }

  const Rows& rows_;
  Index begin_;
  Index end_;
  bool stores_;
  bool is_whole_;
  typename Rows::Place places_[kVectors];
};

}  // namespace opweave::cuda
