// How a row program is cut up, and where its variables live.
//
// Rows are taken a group at a time, and a group's positions a block at a time. Whatever decides
// the order of additions depends on the program and on the inputs' strides alone.
#pragma once

#include "cpu/rows/row_lookahead.h"
#include "cpu/rows/row_loops.h"
#include "cpu/rows/row_tensor.h"

namespace opweave::cpu {

inline constexpr int64_t kShortRun = 16;  // Too short to vectorise along.

// Spans of at most `size` that cover [0, total), and do not cross a multiple of `period`.
class Cuts {
 public:
  Cuts() = default;
  Cuts(int64_t total, int64_t period, int64_t size)
      : period_(period),
        size_(std::min(size, std::max<int64_t>(period, 1))),
        per_period_(divide_up(period, size_)),
        count_(per_period_ * divide_up(total, period)) {}

  int64_t count() const { return count_; }
  int64_t size() const { return size_; }
  int64_t period() const { return period_; }

  Span operator[](int64_t index) const {
    const int64_t periods = index < per_period_ ? 0 : index / per_period_;
    const int64_t start = (index - periods * per_period_) * size_;
    return {periods * period_ + start, std::min(size_, period_ - start)};
  }

 private:
  int64_t period_;
  int64_t size_;
  int64_t per_period_;
  int64_t count_;
};

// How many leaves of a pairwise tree a thread takes at a time. It is a power of two.
int64_t subtree_size(uint64_t leaves, int threads);

// The steps after one that begins a pass, up to the next.
struct Pass {
  std::span<const Step> steps;
  bool is_over_elements;
  bool serves_rare_rows;
  bool has_folds = false;
  bool has_scans = false;
};

// Offsets are into a thread's scratch memory.
struct Placement {
  int64_t tile;       // Of a per-row variable, for repeating it along its rows.
  int64_t tile_step;  // From one block to the next, or 0 unless the variable is kept.
  int64_t values;     // Of a per-row variable, or of an operand that is fixed along lines.
  int64_t state;      // Of the fold or scan that writes it. A fold has one for each level.
  int64_t state_bytes;
  const FoldLoops* fold;
  const ScanLoops* scan;
  const Step* summed_map;  // The one that writes it, if that is run with its sum.
  int output;              // One that stores it, or -1.
  int host;                // An output in whose memory it is kept, or -1.
};

struct RowPlan {
  // With `has_totals`, outputs may be smaller than the job. See cpu/rows/row_totals.h.
  RowPlan(const Job& job, AxisSet axes, bool has_totals = false);
  RowPlan(const RowPlan&) = delete;

  const Variable& variable(int number) const { return program.variables[number]; }

  const LineLoops& line_loops(const Step& step) const {
    return fixes_options && step.fixed_lines.map ? step.fixed_lines : step.lines;
  }

  bool is_total(int output) const {
    return has_totals && !job.kernel.outputs[output].per_row && job.must_write(output) &&
           job.outputs[output].size() != row_count * row_length;
  }

  const Job& job;
  const RowProgram& program;
  const RowLoops loops;
  const int64_t row_count;
  const int64_t row_length;
  const bool has_totals;

  SmallVector<Pass, 24> passes;
  const Step* gate = nullptr;  // The `over_rare_rows`, if there is one.
  uint64_t rare_totals = 0;    // A bit for each total that the steps after that add to.

  Orientation orientation;
  Cuts groups;
  Cuts blocks;
  bool may_have_gaps;          // Lines are long enough to be worth a call each.
  bool maps_by_lines = false;  // And a loop each, which need not have per-row values repeated.
  bool sums_by_lines = false;  // A map that only feeds a sum is run with that.
  bool fixes_options = false;  // Each optional operand has one value along a line.

  double bytes;  // How much work it is.
  int threads;
  bool shares_rows;  // The threads work on one group together, and not on one each.
  int64_t segment;   // This many blocks, a power of two, are what a thread then takes at a time.

  SmallVector<const RowTensor*, Lookahead::kMostStreams> fetched;  // A group ahead.
  bool folds_from_memory = false;  // It only folds an input that no cache holds, where that lies.
  int fetching_steps = 0;          // So many of a group's steps share the fetches.

  bool keeps;  // Later passes skip the steps that they repeat.
  // A map over rows runs on to a multiple of this, so that it computes no row by itself.
  int64_t row_padding;
  int64_t values_bytes;  // The per-row values come first in the scratch memory.
  int64_t conversion_scratch;
  int64_t scratch_bytes;
  SmallArray<Placement, kFewVariables> placements;
  SmallArray<RowTensor, kFewInputs> inputs;
  SmallArray<RowTensor, kFewOutputs> outputs;
};

}  // namespace opweave::cpu
