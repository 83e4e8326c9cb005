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

 public:
  // The first of the tiles that cover the vectors from `begin` to `end`.
  OPWEAVE_INLINE Tile(const Rows& rows, Index begin, Index end, bool stores)
      : rows_(rows), begin_(begin), end_(end), stores_(stores) {}

  // Finds the tile's elements, or returns false at the end, in all threads of the block at once.
  OPWEAVE_INLINE bool locate() {
    if (begin_ >= end_) return false;
    is_whole_ = true;
#pragma unroll
    for (int vector = 0; vector < kVectors; ++vector) {
      const Index index = vector_index(vector);
      places_[vector] = rows_.place_of(index < end_ ? index : Index{0});
      if (index >= end_ || !rows_.exist()) places_[vector].valid = 0;
      is_whole_ &= places_[vector].valid == kWidth;
    }
    return true;
  }

  OPWEAVE_INLINE void next() { begin_ += rows_.lanes().count * kVectors; }

  OPWEAVE_INLINE bool is_whole() const { return is_whole_; }
  OPWEAVE_INLINE bool has(int item) const { return item % kWidth < places_[item / kWidth].valid; }

  // Of each item in its row.
  OPWEAVE_INLINE Items<int64_t, Rows::kItems> positions() const {
    Items<int64_t, Rows::kItems> positions;
#pragma unroll
    for (int i = 0; i < Rows::kItems; ++i) {
      const Index vector = vector_index(i / kWidth);
      positions[i] = Rows::kAlong
                         ? int64_t{vector} * kWidth - places_[i / kWidth].peeled + i % kWidth
                         : vector;
    }
    return positions;
  }

  // Items that the tile lacks get arbitrary values, which no formula minds.
  template <int operand>
  OPWEAVE_INLINE auto load() const {
    constexpr int number = Rows::Types::outputs + operand;
    using Loaded = typename Rows::Types::template Loaded<operand>;
    using Stored = typename Access::template Stored<number>;
    const Slot& slot = rows_.slot(number);
    Items<Loaded, Rows::kItems> items{};
    const char* data = rows_.template data_of<number>();
    if (Rows::kForm == Form::shifted && slot.data != nullptr && slot.strides[0] != 0) {
      const Index before = rows_.vector_in_line() * kWidth;
      const int left =
          math::minimum<Index>(rows_.geometry().vectorised_length - before, 2 * kWidth);
      ShiftedVector<Stored, kWidth> vectors[kVectors];
#pragma unroll
      for (int i = 0; i < kVectors; ++i) {
        const char* address = data + places_[i].offsets[number];
        vectors[i].fetch(address, before == 0, places_[i].valid > 0 ? left : 0);
      }
#pragma unroll
      for (int i = 0; i < kVectors; ++i) vectors[i].finish(items.at + i * kWidth);
      return items;
    }
    const bool has_vectors =
        kWidth == 1 || (slot.strides[Rows::kVectorised] != 0 &&
                        starts_vector<Stored, kWidth>(data + places_[0].offsets[number]));
    if (is_whole_ && slot.data != nullptr && has_vectors) {
#pragma unroll
      for (int vector = 0; vector < kVectors; ++vector) {
        cuda::load<Loaded, Stored, kWidth, Access::aligned, true>(
            items.at + vector * kWidth, slot, data, places_[vector].offsets[number],
            Rows::kVectorised, kWidth);
      }
    } else {
#pragma unroll
      for (int vector = 0; vector < kVectors; ++vector) {
        if (places_[vector].valid == 0) continue;
        cuda::load<Loaded, Stored, kWidth, Access::aligned>(
            items.at + vector * kWidth, slot, data, places_[vector].offsets[number],
            Rows::kVectorised, places_[vector].valid);
      }
    }
    return items;
  }

  // `values` may be per row.
  template <int output, class T, int count>
  OPWEAVE_INLINE void store(const Items<T, count>& values) const {
    if (!stores_) return;
#pragma unroll
    for (int vector = 0; vector < kVectors; ++vector) {
      T items[kWidth];
#pragma unroll
      for (int i = 0; i < kWidth; ++i) items[i] = values[vector * kWidth + i];
      cuda::store<typename Access::template Stored<output>, kWidth, Access::aligned>(
          rows_.template data_of<output>() + places_[vector].offsets[output], items,
          places_[vector].valid);
    }
  }

 private:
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
