// Folds and scans, as one thread of a row kernel sees them.
#pragma once

#include "cuda/kernels/lanes.cuh"
#include "cuda/kernels/tile.cuh"
#include "math/scaled.h"

namespace opweave::cuda {

template <class T>
concept HasPosition = requires(T total) { total.position; };
template <class T>
concept IsScaled = requires(T total) { total.exponent; };

// An element as a total, and back.
template <class Reduction, class T>
OPWEAVE_INLINE typename Reduction::Total term_of(T element) {
  if constexpr (IsScaled<typename Reduction::Total>) {
    return Reduction::of(element);
  } else {
    return math::cast<typename Reduction::Total>(element);
  }
}

template <class Reduction, class Total>
OPWEAVE_INLINE auto result_of(Total total) {
  if constexpr (HasPosition<Total>) {
    return total.position;
  } else if constexpr (IsScaled<Total>) {
    return Reduction::result(total);
  } else {
    return total;
  }
}

template <class Reduction, int count>
using Results = Items<decltype(result_of<Reduction>(Reduction::identity())), count>;

// A reduction's totals for a thread's rows, and their place in memory when rows are split.
template <class Total, class Rows>
class Subtotals {
  static_assert(sizeof(Total) <= kSubtotalBytes);

 public:
  using Totals = Items<Total, Rows::kRows>;

  OPWEAVE_INLINE Subtotals(const Rows& rows, int reduction) : rows_(rows), reduction_(reduction) {}

  // There is room for each span's, and then for those of the whole rows.
  OPWEAVE_INLINE Totals& operator[](int64_t span) const {
    const Geometry& geometry = rows_.geometry();
    const int64_t rows = geometry.results.count;
    const int64_t room = rows * (geometry.split.spans + 1) * Rows::kRows * kSubtotalBytes;
    Totals* all = reinterpret_cast<Totals*>(geometry.split.subtotals + reduction_ * room);
    // So that a thread's totals move as vectors.
    constexpr int kAlignment = Rows::kRows > 1 && sizeof(Totals) % 16 == 0 ? 16 : alignof(Totals);
    return *static_cast<Totals*>(
        __builtin_assume_aligned(all + span * rows + rows_.index(), kAlignment));
  }

 private:
  const Rows& rows_;
  int reduction_;
};

template <class Reduction, class Rows>
class Fold {
  using Total = typename Reduction::Total;
  static constexpr int kRows = Rows::kRows;

 public:
  static constexpr bool kFolds = true;

  OPWEAVE_INLINE Fold(const Rows& rows, int number) : rows_(rows), subtotals_(rows, number) {
#pragma unroll
    for (Total& total : totals_.at) total = Reduction::identity();
  }

  template <class T, int count>
  OPWEAVE_INLINE void add(const Tile<Rows>& tile, const Items<T, count>& values) {
    if constexpr (HasPosition<Total>) {
      add_candidates(tile, values);
    } else {
      add_terms(tile, values);
    }
  }

  // Ends the pass, whose last stage is `stage`.
  OPWEAVE_INLINE void finish(int stage) {
    const Split& split = rows_.geometry().split;
    const Lanes& lanes = rows_.lanes();
    if (rows_.is_split()) {
      if (split.stage > stage) totals_ = subtotals_[split.spans];
      if (split.stage != stage) return;
      if (split.merges) {
#pragma unroll 8
        for (int64_t span = lanes.own; span < split.spans; span += lanes.count) {
          include(subtotals_[span].at);
        }
      }
    }
    if constexpr (Rows::kAlong) {
      totals_[0] = lanes.fold_neighbours<Reduction>(totals_[0]);
    } else {
      lanes.fold<Reduction, kRows>(totals_.at);
    }
    if (rows_.is_split() && rows_.leads()) {
      subtotals_[split.merges ? split.spans : rows_.span()] = totals_;
    }
  }

  OPWEAVE_INLINE Results<Reduction, kRows> result() const {
    Results<Reduction, kRows> results;
#pragma unroll
    for (int row = 0; row < kRows; ++row) results[row] = result_of<Reduction>(totals_[row]);
    return results;
  }

 private:
  // Combines them in pairs first, which keeps long sums accurate.
  template <class Values>
  OPWEAVE_INLINE void add_terms(const Tile<Rows>& tile, const Values& values) {
    Total terms[Rows::kItems];
#pragma unroll
    for (int i = 0; i < Rows::kItems; ++i) terms[i] = term_of<Reduction>(values[i]);
    if (!tile.is_whole()) {
#pragma unroll
      for (int i = 0; i < Rows::kItems; ++i) {
        if (!tile.has(i)) terms[i] = Reduction::identity();
      }
    }
    // Neighbours first, so that the order does not depend on how many items a tile has room for.
#pragma unroll
    for (int gap = kRows; gap < Rows::kItems; gap *= 2) {
#pragma unroll
      for (int i = 0; i + gap < Rows::kItems; ++i) {
        if (i % (2 * gap) < kRows) terms[i] = Reduction::combine(terms[i], terms[i + gap]);
      }
    }
    include(terms);
  }

  // A row's items come in the order of their positions, so only the winner's is worked out.
  template <class Values>
  OPWEAVE_INLINE void add_candidates(const Tile<Rows>& tile, const Values& values) {
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      auto best = values[row];
      int winner = row;
#pragma unroll
      for (int i = row + kRows; i < Rows::kItems; i += kRows) {
        const bool wins = Reduction::beats(values[i], best) & tile.has(i);
        best = wins ? values[i] : best;
        winner = wins ? i : winner;
      }
      if (!tile.has(row)) continue;
      totals_[row] = Reduction::combine(totals_[row], {best, tile.position_of(winner)});
    }
  }

  OPWEAVE_INLINE void include(const Total* terms) {
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      totals_.at[row] = Reduction::combine(totals_.at[row], terms[row]);
    }
  }

  const Rows& rows_;
  Subtotals<Total, Rows> subtotals_;
  Items<Total, kRows> totals_;
};

// When rows are split, a scan has a stage of its own that totals each span. Merging replaces those
// subtotals with the total of the earlier spans, from which later stages start.
template <class Reduction, class Rows>
class Scan {
  using Total = typename Reduction::Total;
  static constexpr int kRows = Rows::kRows;

 public:
  static constexpr bool kFolds = false;

  OPWEAVE_INLINE Scan(const Rows& rows, int number, int stage)
      : rows_(rows), subtotals_(rows, number), stage_(stage) {
    restart();
  }

  // For a later pass that needs the running totals again.
  OPWEAVE_INLINE void restart() {
    const bool continues = rows_.span() > 0 && rows_.geometry().split.stage > stage_;
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      carries_[row] = {continues ? subtotals_[rows_.span()].at[row] : Total{}, continues};
    }
  }

  // The running totals for the next tile. Items that it lacks come last, and so spoil none.
  template <class T, int count>
  OPWEAVE_INLINE Results<Reduction, Rows::kItems> next(const Items<T, count>& values) {
    Items<Total, Rows::kItems> running;
#pragma unroll
    for (int i = 0; i < Rows::kItems; ++i) {
      running[i] = term_of<Reduction>(values[i]);
      if (i >= kRows) running[i] = Reduction::combine(running[i - kRows], running[i]);
    }
    Results<Reduction, Rows::kItems> results;
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      const auto before = rows_.lanes().scan(running[Rows::kItems - kRows + row], carries_[row]);
#pragma unroll
      for (int i = row; i < Rows::kItems; i += kRows) {
        results[i] = result_of<Reduction>(before.with(running[i]));
      }
    }
    return results;
  }

  OPWEAVE_INLINE void finish(int /*stage*/) {
    const Split& split = rows_.geometry().split;
    if (!rows_.is_split() || split.stage != stage_) return;
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      if (split.merges) {
        merge(row, split.spans);
      } else if (rows_.leads()) {
        subtotals_[rows_.span()].at[row] = carries_[row].total;
      }
    }
  }

 private:
  OPWEAVE_INLINE void merge(int row, int64_t spans) const {
    const Lanes& lanes = rows_.lanes();
    Partial<Reduction> carry{};
#pragma unroll 1
    for (int64_t first = 0; first < spans; first += lanes.count) {
      const int64_t span = first + lanes.own;
      const bool exists = rows_.exist() && span < spans;
      const auto before = lanes.scan(exists ? subtotals_[span].at[row] : Total{}, carry);
      if (exists) subtotals_[span].at[row] = before.total;
    }
  }

  const Rows& rows_;
  Subtotals<Total, Rows> subtotals_;
  int stage_;
  Partial<Reduction> carries_[kRows];
};

}  // namespace opweave::cuda
