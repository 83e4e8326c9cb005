// One thread's part of a row program: it runs passes over one group of rows at a time.
#pragma once

#include "cpu/rows/row_plan.h"
#include "cpu/rows/row_totals.h"

namespace opweave::cpu {

// Merges a fold's totals as a binary counter carries, so it needs one level for each bit.
class PairwiseTree {
 public:
  PairwiseTree(const FoldLoops& loops, char* levels, int64_t level_bytes, int64_t rows)
      : loops_(loops), levels_(levels), level_bytes_(level_bytes), rows_(rows) {}

  // Where the totals go that come after this many others. `carry` must follow.
  char* leaf(uint64_t earlier) const;
  // Returns the totals that now include that leaf.
  const char* carry(uint64_t earlier) const;
  const char* root(uint64_t leaves) const;

 private:
  char* level(int index) const { return levels_ + index * level_bytes_; }

  const FoldLoops& loops_;
  char* levels_;
  int64_t level_bytes_;
  int64_t rows_;
};

// Workers on one thread have the same scratch memory.
class RowWorker {
 public:
  explicit RowWorker(const RowPlan& plan);
  RowWorker(const RowWorker&) = delete;
  ~RowWorker();

  // Whatever was there before might be slow to compute with, as subnormal numbers are.
  void clear_padding();
  void begin_group(Span rows);
  void look_ahead(Span rows);
  void begin_band(const RowTotals& layout, char* totals) { band_ = {&layout, totals}; }
  // Works on the group that `leader` has begun, and reads its per-row variables.
  void join(const RowWorker& leader);

  char* values_of(int variable) const { return values_ + plan_.placements[variable].values; }
  bool has_rare_rows() const;
  void run_over_rows(const Pass& pass);

  // Goes on from the scans' states, and returns how many leaves each fold's tree then has. With
  // `skimmed`, a scan, it does only what is needed to skim that.
  int64_t run_over_blocks(const Pass& pass, Span blocks, const Step* skimmed = nullptr);

  PairwiseTree tree_of(const Step& fold) const;
  void finish_fold(const Step& fold, int64_t leaves);

  char* state_of(const Step& scan) const { return scratch_ + placement_of(scan).state; }
  void start_scan(const Step& scan) {
    placement_of(scan).scan->start(state_of(scan), patch_.rows.count);
  }

  const Placement& placement_of(const Step& step) const {
    return plan_.placements[step.outputs[0]];
  }

 private:
  template <class T>
  using StepValues = SmallArray<T, kFewStepValues>;

  // Groups and blocks are counted as they come, so that moving on to another clears nothing.
  using Turn = int64_t;
  static constexpr Turn kNever = -1;

  struct VariableState {
    View view;
    Turn viewed_in;    // The block that `view` is of.
    Turn repeated_in;  // The group whose per-row values its tile repeats.
  };

  struct OperandState {
    Region staged;  // What its tile holds, if it is not kept.
    Turn kept_in;   // The group for whose every block an earlier pass has staged it.
  };

  void run_step(const Step& step);
  void map(const Step& step);
  void find_lines(const Step& step, View* inputs);
  void map_lines(const Step& step);
  void sum_lines(const Step& map, char* totals);
  void number_positions(const Step& step);
  void shift(const Step& step);
  void store(const Step& step);

  bool has_view(int variable) const { return variables_[variable].viewed_in == block_turn_; }
  View set_view(int variable, View view) {
    variables_[variable].viewed_in = block_turn_;
    return variables_[variable].view = view;
  }

  View input(int variable);
  View output(int variable);
  View operand(int index);
  View uniform(int variable);
  View repeated(int variable);
  View own_tile(int variable) const;
  Lines lines_of(int variable);
  char* conversion_scratch() const { return scratch_ + plan_.conversion_scratch; }
  int64_t itemsize_of(int variable) const { return itemsize(plan_.variable(variable).dtype); }

  const RowPlan& plan_;
  const int operand_count_;
  char* const scratch_;
  char* values_;  // The scratch memory that has the per-row variables.

  Patch patch_;
  int64_t block_;
  bool is_over_elements_;
  bool serves_rare_rows_;
  Turn group_turn_ = 0;
  Turn block_turn_ = 0;
  Lookahead lookahead_;
  std::pair<const RowTotals*, char*> band_;
  const char* numbered_tile_ = nullptr;  // It holds the positions of `numbered_`.
  Patch numbered_;
  SmallArray<VariableState, kFewVariables> variables_;
  SmallArray<OperandState, kFewInputs> operands_;
};

}  // namespace opweave::cpu
