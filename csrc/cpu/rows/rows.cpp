// Runs a row program, with threads that take either whole groups of rows or segments of one.
#include <bit>
#include <cstring>

#include "cpu/backend.h"
#include "cpu/rows/row_totals.h"
#include "cpu/rows/row_worker.h"
#include "cpu/threads.h"

namespace opweave::cpu {
namespace {

auto steps_that(Action action, const Pass& pass) {
  SmallVector<const Step*, 8> found;
  if (!(action == Action::fold ? pass.has_folds : pass.has_scans)) return found;
  for (const Step& step : pass.steps) {
    if (step.action == action) found.push_back(&step);
  }
  return found;
}

// Where a group of many short rows has its rare ones, if they are few. Else nothing.
auto rare_windows(const RowPlan& plan, const RowWorker& worker, Span rows) {
  constexpr int64_t kWindow = 16, kRowsForEach = 256, kMostWindows = 8;
  SmallVector<Span, kMostWindows> windows;
  if (plan.has_totals) return windows;  // The whole group's terms are still to be added.
  const char* is_rare = worker.values_of(plan.gate->inputs[0]);
  const int64_t most = std::min(rows.count / kRowsForEach, kMostWindows);
  for (int64_t next = 0; next < rows.count; next += kWindow) {
    const void* found = std::memchr(is_rare + next, true, rows.count - next);
    if (!found) break;
    if (std::ssize(windows) == most) return decltype(windows){};
    next = static_cast<const char*>(found) - is_rare;
    windows.push_back({rows.begin + next, std::min(kWindow, rows.count - next)});
  }
  return windows;
}

// `over_elements(pass, rows)` must finish the pass's folds.
template <class OverElements>
void run_passes(const RowPlan& plan, RowWorker& worker, Span rows,
                const OverElements& over_elements) {
  for (const Pass& pass : plan.passes) {
    if (plan.gate && pass.steps.data() == plan.gate + 1) {
      if (!worker.has_rare_rows()) return;
      // Starting over on a few rows is less work than going on with all.
      const auto windows = rare_windows(plan, worker, rows);
      for (const Span& window : windows) {
        worker.begin_group(window);
        run_passes(plan, worker, window, over_elements);
      }
      if (!windows.empty()) return;
    }
    pass.is_over_elements ? over_elements(pass, rows.count) : worker.run_over_rows(pass);
  }
}

// The worker will go on to the groups before `end`.
template <class OverElements>
void run_group(const RowPlan& plan, RowWorker& worker, int64_t group, int64_t end,
               const OverElements& over_elements) {
  worker.begin_group(plan.groups[group]);
  if (plan.fetched.size() > 0 && group + 1 < end) worker.look_ahead(plan.groups[group + 1]);
  run_passes(plan, worker, plan.groups[group], over_elements);
}

// A group goes through every pass while it is in one thread's cache.
void run_group_alone(const RowPlan& plan, RowWorker& worker, int64_t group, int64_t end) {
  run_group(plan, worker, group, end, [&](const Pass& pass, int64_t) {
    for (const Step* scan : steps_that(Action::scan, pass)) worker.start_scan(*scan);
    const int64_t leaves = worker.run_over_blocks(pass, {0, plan.blocks.count()});
    for (const Step* fold : steps_that(Action::fold, pass)) worker.finish_fold(*fold, leaves);
  });
}

void share_out_groups(const RowPlan& plan) {
  parallel_for(plan.groups.count(), plan.threads, [&](int64_t begin, int64_t end) {
    RowWorker worker(plan);
    worker.clear_padding();
    for (int64_t group = begin; group < end; ++group) run_group_alone(plan, worker, group, end);
  });
}

// Threads take whole subtrees of the bands' totals.
void share_out_bands(const RowPlan& plan, const RowTotals& totals) {
  const int64_t groups = plan.groups.count(), band = totals.band();
  const int64_t bands = divide_up(groups, band);
  const int64_t each = subtree_size(bands, plan.threads), subtrees = divide_up(bands, each);
  const int64_t bytes =
      divide_up(totals.count() * totals.sum().total_bytes, kCacheLine) * kCacheLine;
  const auto tree_in = [&](char* levels) {
    return PairwiseTree(totals.sum(), levels, bytes, totals.count());
  };

  const Allocation roots = allocate_host(subtrees * bytes);
  parallel_for(subtrees, plan.threads, [&](int64_t begin, int64_t end) {
    const Allocation levels = allocate_host(std::bit_width<uint64_t>(each) * bytes);
    const PairwiseTree tree = tree_in(levels.data);
    const int64_t last = std::min(end * each * band, groups);
    RowWorker worker(plan);
    worker.clear_padding();
    for (int64_t subtree = begin, group = begin * each * band; subtree < end; ++subtree) {
      int64_t leaves = 0;
      for (; leaves < each && group < last; tree.carry(leaves++)) {
        std::memset(tree.leaf(leaves), 0, bytes);
        worker.begin_band(totals, tree.leaf(leaves));
        for (const int64_t next = std::min(group + band, last); group < next; ++group)
          run_group_alone(plan, worker, group, last);
      }
      std::memcpy(roots.data + subtree * bytes, tree.root(leaves), bytes);
    }
  });

  // A leaf's level is never past its own place, so the tree can lie over the roots.
  const PairwiseTree top = tree_in(roots.data);
  for (int64_t subtree = 0; subtree < subtrees; top.carry(subtree++))
    std::memmove(top.leaf(subtree), roots.data + subtree * bytes, bytes);
  totals.copy_to_outputs(top.root(subtrees));
}

// One pass over a group by all the threads. A segment is a subtree of each fold's tree, and each
// scan's state at its start comes from a run that only skims, so the bits are those of one thread.
class SharedPass {
 public:
  SharedPass(const RowPlan& plan, RowWorker& leader, const Pass& pass, int64_t rows)
      : plan_(plan),
        leader_(leader),
        pass_(pass),
        rows_(rows),
        segments_(divide_up(plan.blocks.count(), plan.segment)),
        offsets_(plan.program.variable_count) {
    for (const Step& step : pass.steps) {
      if (step.action != Action::fold && step.action != Action::scan) continue;
      offsets_[step.outputs[0]] = segment_bytes_;
      segment_bytes_ += leader.placement_of(step).state_bytes;
    }
    states_ = allocate_host(segments_ * segment_bytes_);
  }

  void run() {
    for (const Step* scan : steps_that(Action::scan, pass_)) {
      run_segments(scan);
      carry_through_segments(*scan);
    }
    run_segments(nullptr);
    for (const Step* fold : steps_that(Action::fold, pass_)) {
      const PairwiseTree tree = leader_.tree_of(*fold);
      for (int64_t segment = 0; segment < segments_; ++segment) {
        copy(*fold, tree.leaf(segment), state_of(*fold, segment));
        tree.carry(segment);
      }
      leader_.finish_fold(*fold, segments_);
    }
  }

 private:
  char* state_of(const Step& step, int64_t segment) const {
    return states_.data + segment * segment_bytes_ + offsets_[step.outputs[0]];
  }

  void copy(const Step& step, char* to, const char* from) const {
    std::memcpy(to, from, leader_.placement_of(step).state_bytes);
  }

  void run_segments(const Step* skimmed) const {
    parallel_for(segments_, plan_.threads, [&](int64_t begin, int64_t end) {
      RowWorker worker(plan_);
      worker.join(leader_);
      for (int64_t segment = begin; segment < end; ++segment) run_segment(worker, segment, skimmed);
    });
  }

  void run_segment(RowWorker& worker, int64_t segment, const Step* skimmed) const {
    for (const Step* scan : steps_that(Action::scan, pass_)) {
      if (scan == skimmed) {
        worker.start_scan(*scan);
        break;
      }
      copy(*scan, worker.state_of(*scan), state_of(*scan, segment));
    }
    const int64_t first = segment * plan_.segment;
    const Span blocks{first, std::min(plan_.segment, plan_.blocks.count() - first)};
    const int64_t leaves = worker.run_over_blocks(pass_, blocks, skimmed);
    if (skimmed) return copy(*skimmed, state_of(*skimmed, segment), worker.state_of(*skimmed));
    for (const Step* fold : steps_that(Action::fold, pass_))
      copy(*fold, state_of(*fold, segment), worker.tree_of(*fold).root(leaves));
  }

  // Replaces what each segment adds with the state that it starts from.
  void carry_through_segments(const Step& scan) {
    const Placement& placement = leader_.placement_of(scan);
    const Allocation skimmed = allocate_host(placement.state_bytes);
    leader_.start_scan(scan);
    for (int64_t segment = 0; segment < segments_; ++segment) {
      copy(scan, skimmed.data, state_of(scan, segment));
      copy(scan, state_of(scan, segment), leader_.state_of(scan));
      placement.scan->pass_segment(leader_.state_of(scan), skimmed.data, rows_);
    }
  }

  const RowPlan& plan_;
  RowWorker& leader_;
  const Pass& pass_;
  int64_t rows_;
  int64_t segments_;
  int64_t segment_bytes_ = 0;
  SmallArray<int64_t, kFewVariables> offsets_;
  Allocation states_;
};

// For too few groups to occupy the threads. The leader runs only what is per row, so it leaves
// the tiles of its scratch memory to the worker on its thread.
void share_out_segments(const RowPlan& plan) {
  RowWorker leader(plan);
  leader.clear_padding();
  for (int64_t group = 0; group < plan.groups.count(); ++group) {
    run_group(plan, leader, group, plan.groups.count(),
              [&](const Pass& pass, int64_t rows) { SharedPass(plan, leader, pass, rows).run(); });
  }
}

}  // namespace

void rows(const Job& job, AxisSet axes) {
  const RowPlan plan(job, axes);
  const BlockingScope blocking(is_long(plan.bytes));
  plan.shares_rows ? share_out_segments(plan) : share_out_groups(plan);
}

bool rows_with_totals(const Job& job, AxisSet axes) {
  const RowPlan plan(job, axes, true);
  const RowTotals totals(plan);
  if (totals.band() == 0) return false;
  const BlockingScope blocking(is_long(plan.bytes));
  share_out_bands(plan, totals);
  return true;
}

}  // namespace opweave::cpu
