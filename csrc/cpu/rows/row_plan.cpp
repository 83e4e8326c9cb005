#include "cpu/rows/row_plan.h"

#include <bit>

#include "cpu/fetching.h"
#include "cpu/threads.h"

namespace opweave::cpu {

namespace {

constexpr int64_t kTilesBytes = 40 << 10;  // All of a program's tiles: about the L1 cache.
// With several passes, fewer calls repay the L2 cache.
constexpr int64_t kManyTilesBytes = 256 << 10;
constexpr int64_t kInPlaceBytes = 128 << 10;  // A tile that is only read, and needs no buffer.
constexpr int64_t kKeptBytes = 1 << 20;       // What a group keeps between passes.
constexpr int64_t kAheadBytes = 128 << 10;    // The most of a tensor that is fetched ahead.
constexpr int64_t kFewestElements = 512;      // A smaller tile is not worth its calls.
constexpr int64_t kMostRows = 2048;           // In a group.
constexpr int64_t kNarrowestBytes = 512;      // A group is not narrowed past this by choice.
// Fewer rows than this are quicker one by one, and with more the last few hardly count.
constexpr int64_t kFewestPaddedRows = 8, kMostPaddedRows = 256;

void find_passes(RowPlan& plan) {
  for (const Step& step : std::span(plan.program.steps, plan.program.step_count)) {
    const Action action = step.action;
    if (action == Action::over_rare_rows) plan.gate = &step;
    if (action == Action::over_rows || action == Action::over_elements || &step == plan.gate) {
      plan.passes.push_back({.steps = {&step + 1, &step + 1},
                             .is_over_elements = action == Action::over_elements,
                             .serves_rare_rows = plan.gate != nullptr});
      continue;
    }
    Pass& pass = plan.passes.back();
    pass.steps = {pass.steps.data(), &step + 1};
    pass.has_folds |= action == Action::fold;
    pass.has_scans |= action == Action::scan;
    if (plan.gate && action == Action::store && plan.is_total(step.outputs[0]))
      plan.rare_totals |= uint64_t{1} << step.outputs[0];
  }
}

// How the passes over elements use a variable.
struct Use {
  int first_pass;      // Counted from 1, or 0 if none does.
  bool is_spread;      // Some step has it for each element, even in a loop by line.
  bool outlives_pass;  // Worth keeping, since a later pass reads it again.
  bool may_be_fixed;   // An optional operand, which some step has a second loop for.
  bool serves_rare_rows;

  bool has_tile() const { return first_pass != 0 || serves_rare_rows; }
};

// What planning needs to know of a program. The passes for rare rows get room, but no say.
struct Survey {
  explicit Survey(const RowPlan& plan);

  int element_passes = 0;
  int maps = 0;  // Over elements, without repeats and those that are run with a sum.
  int summed_maps = 0;
  bool only_folds = true;
  bool searches = false;  // For the position of an extreme, which takes a second reading.
  int64_t widest = 1;
  int64_t widest_input = 0;  // Before it is converted.
  int64_t bytes_per_element = 0;
  int64_t uniform_bytes = 0;  // The part of that which loops by line do not need.
  int64_t moved_bytes = 0;    // What shifts and gathers read for each element, with no tile.
  SmallArray<Use, kFewVariables> uses;

 private:
  void note_step(const RowPlan& plan, const Step& step);
  void note_rare_step(const Step& step);
  Use& note_use(int variable);
};

Survey::Survey(const RowPlan& plan) : uses(plan.program.variable_count) {
  std::fill_n(uses.data(), plan.program.variable_count, Use{});
  for (const Pass& pass : plan.passes) {
    if (!pass.is_over_elements) continue;
    element_passes += !pass.serves_rare_rows;
    for (const Step& step : pass.steps)
      pass.serves_rare_rows ? note_rare_step(step) : note_step(plan, step);
  }
  for (int i = 0; i < plan.program.variable_count; ++i) {
    if (!uses[i].has_tile()) continue;
    const int64_t size = itemsize(plan.variable(i).dtype);
    widest = std::max(widest, size);
    if (uses[i].first_pass == 0) continue;
    bytes_per_element += size;
    if (plan.variable(i).per_row && !uses[i].is_spread) uniform_bytes += size;
  }
  for (const Input& input : plan.job.inputs) {
    if (input.tensor) widest_input = std::max(widest_input, itemsize(input.tensor->dtype()));
  }
}

void Survey::note_step(const RowPlan& plan, const Step& step) {
  only_folds &= step.action == Action::fold;
  searches |= step.reduction == Reduction::argmax || step.reduction == Reduction::argmin;
  maps += step.action == Action::map && !step.is_repeat && !step.lines.sum;
  summed_maps += step.lines.sum != nullptr;
  if (is_shift(step) || step.action == Action::gather)
    moved_bytes += itemsize(plan.variable(step.inputs[0]).dtype);
  // An operand that is read elsewhere needs no tile, and nor does a shift's start.
  for (int i = is_shift(step) ? 2 : step.action == Action::gather; i < step.input_count; ++i) {
    const int input = step.inputs[i];
    Use& use = note_use(input);
    if (!step.lines.map || !step.lines.is_uniform[i]) use.is_spread = true;
    if (step.fixed_lines.map && step.fixed_lines.is_uniform[i] && !plan.variable(input).per_row)
      use.may_be_fixed = true;
    if (!step.is_repeat && use.first_pass < element_passes && !plan.variable(input).per_row)
      use.outlives_pass = true;
  }
  if (step.action == Action::fold || step.action == Action::store) return;
  for (int i = 0; i < step.output_count; ++i) note_use(step.outputs[i]);
}

void Survey::note_rare_step(const Step& step) {
  for (int i = 0; i < step.input_count; ++i) uses[step.inputs[i]].serves_rare_rows = true;
  if (step.action == Action::fold || step.action == Action::store) return;
  for (int i = 0; i < step.output_count; ++i) uses[step.outputs[i]].serves_rare_rows = true;
}

Use& Survey::note_use(int variable) {
  Use& use = uses[variable];
  if (!use.has_tile()) use.first_pass = element_passes;
  return use;
}

// How many of the innermost elements are evenly spaced in every input.
int64_t input_run(const Job& job, const Loops& loops) {
  int64_t run = loops[0].length;
  for (int i = 1; i < loops.rank(); ++i) {
    if (!continues(loops[i - 1], loops[i], job.input_slot(0), loops.slots())) break;
    run *= loops[i].length;
  }
  return run;
}

// Alignment is left out, so that it cannot change a result.
bool lines_are_usable(const Job& job, int input, const Dimension& line) {
  const Tensor* tensor = job.inputs[input].tensor;
  return tensor && tensor->dtype() == job.kernel.loads[input] &&
         line.strides[job.input_slot(input)] == itemsize(tensor->dtype());
}

int64_t rounded_down(int64_t value, int64_t step) {
  return value < step ? value : value / step * step;
}

// A span stays within one run if that makes a large enough tile, and else takes whole runs.
Cuts cut(int64_t total, int64_t run, bool stays_in_run, int64_t size) {
  if (stays_in_run || run == total) return {total, run, size};
  return {total, total, rounded_down(size, run)};
}

// A loop's last elements are computed one by one, unless they fill its vectors.
bool fills_vectors(int64_t length) {
  return length >= 2 * kWholeVectors &&
         (length % kWholeVectors == 0 || length >= 32 * kWholeVectors);
}

void choose_tiles(RowPlan& plan, const Survey& survey) {
  const Job& job = plan.job;
  const int64_t rows = plan.row_count, length = plan.row_length, widest = survey.widest;
  const int64_t kept_run = input_run(job, plan.loops.kept);
  const int64_t run = length == 0 ? 0 : input_run(job, plan.loops.reduced);
  const bool along = length > 0 && plan.loops.reduces_innermost && run >= std::min(kShortRun, rows);
  plan.orientation = along ? Orientation::along : Orientation::across;
  if (rows * std::max<int64_t>(length, 1) <= kShortRun * 2) {
    plan.groups = {rows, rows, rows};
    plan.blocks = {length, length, kShortRun * 2};
    plan.may_have_gaps = true;
    return;
  }

  const bool groups_in_runs = kept_run * length >= kFewestElements;
  const bool blocks_in_runs = run * kept_run >= kFewestElements;
  bool in_place = survey.only_folds && (groups_in_runs || kept_run == rows) &&
                  (blocks_in_runs || run == length);
  for (size_t i = 0; i < job.inputs.size(); ++i) {
    const Loops& lines = along ? plan.loops.reduced : plan.loops.kept;
    in_place = in_place && (!survey.uses[i].has_tile() || lines_are_usable(job, i, lines[0]));
  }
  // A fold of an operand that is staged has one tile, which must leave room for its source.
  const int64_t each = std::max(survey.bytes_per_element, widest + survey.widest_input);
  const int64_t buffered = (survey.element_passes > 1 ? kManyTilesBytes : kTilesBytes) / each;
  const int64_t capacity =
      in_place ? kInPlaceBytes / widest : std::max(rounded_down(buffered, 256), kFewestElements);

  if (along) {
    const int64_t by_lines = capacity * each / (each - survey.uniform_bytes);
    plan.blocks = cut(length, run, blocks_in_runs, rounded_down(by_lines, 256));
    if (survey.element_passes > 1 || !fills_vectors(plan.blocks.size()))
      plan.blocks = cut(length, run, blocks_in_runs, capacity);
    plan.maps_by_lines = fills_vectors(plan.blocks.size());
    const int64_t room = plan.maps_by_lines ? by_lines : capacity;
    const int64_t width = plan.blocks.size() < plan.blocks.period() ? 1 : room / plan.blocks.size();
    plan.groups = cut(rows, kept_run, groups_in_runs, std::min(width, kMostRows));
    plan.sums_by_lines = plan.blocks.size() >= 128;
    plan.may_have_gaps = survey.only_folds || plan.sums_by_lines;
    return;
  }

  int64_t width =
      std::min(kMostRows, rounded_down(capacity / std::clamp<int64_t>(length, 1, 4), 64));
  const int64_t cached_width = kKeptBytes / 2 / widest / std::max<int64_t>(length, 1);
  if (survey.element_passes > 1 && cached_width * widest >= kNarrowestBytes)
    width = std::min(width, rounded_down(cached_width, 32));
  plan.groups = cut(rows, kept_run, groups_in_runs, width);
  width = plan.groups.size();

  if (width * widest < kVectorizedBytes && length >= 2 * kShortRun) {
    plan.orientation = Orientation::interleaved;
    const int64_t lines = std::min(capacity, kMostInterleavedBytes / widest) / width;
    plan.blocks = cut(length, run, run * width >= kFewestElements, rounded_down(lines, 64));
    plan.may_have_gaps = false;
  } else {
    const int64_t lines =
        in_place ? kMostLines : std::clamp<int64_t>(capacity / width / 4 * 4, 8, kMostLines);
    plan.blocks = cut(length, run, blocks_in_runs, lines);
    plan.may_have_gaps = survey.only_folds || width >= 128;
  }
}

bool can_fix_options(const RowPlan& plan, const Survey& survey) {
  if (!plan.sums_by_lines) return false;
  for (size_t i = 0; i < plan.job.inputs.size(); ++i) {
    if (survey.uses[i].may_be_fixed && !plan.inputs[i].is_fixed_within(plan.blocks.period()))
      return false;
  }
  return true;
}

// A scan rounds where its segments meet, so they cannot depend on the threads. A fold's tree is
// the same for any power of two.
int64_t choose_segment(const RowPlan& plan) {
  const uint64_t blocks = plan.blocks.count();
  if (blocks <= 1) return 1;
  if (plan.program.scans) {
    const uint64_t fewest = std::max<int64_t>(8, divide_up(1024, plan.blocks.size()));
    return std::max(std::bit_ceil(fewest), uint64_t{1} << std::bit_width(blocks) / 2);
  }
  return subtree_size(blocks, plan.threads);
}

// Narrows the groups until each thread has as many as the others. No row's bits depend on that.
void even_out_groups(RowPlan& plan) {
  if (plan.groups.period() != plan.row_count || plan.groups.count() < plan.threads) return;
  const int64_t count = divide_up(plan.groups.count(), plan.threads) * plan.threads;
  const int64_t step = plan.orientation == Orientation::along ? 1 : kShortRun;
  const int64_t width = divide_up(divide_up(plan.row_count, count), step) * step;
  if (width < plan.groups.size()) plan.groups = {plan.row_count, plan.row_count, width};
}

void choose_threads(RowPlan& plan, const Survey& survey) {
  const double per_element =
      std::max(survey.bytes_per_element + survey.moved_bytes, survey.widest_input) *
      (survey.searches ? 2 : 1);
  plan.bytes = plan.row_count * (plan.row_length * per_element + 8);
  if (plan.job.kernel.has_loop) plan.bytes *= kLoopWeight;
  plan.threads = threads_for(plan.bytes);
  plan.segment = choose_segment(plan);
  plan.shares_rows = false;
  if (plan.threads == 1 || plan.has_totals) return;

  // Vectors across rows give the same bits in a group of any width.
  if (plan.orientation == Orientation::across && plan.groups.count() < plan.threads &&
      (survey.element_passes > 1 || plan.program.scans || plan.blocks.count() < plan.threads)) {
    const int64_t share = divide_up(divide_up(plan.row_count, plan.threads), 64) * 64;
    const int64_t width = std::max(share, kNarrowestBytes / survey.widest);
    if (width < plan.groups.size()) plan.groups = {plan.row_count, plan.groups.period(), width};
  }

  even_out_groups(plan);

  const int64_t groups = plan.groups.count();
  const double busy_apart = static_cast<double>(groups) / divide_up(groups, plan.threads);
  const int64_t busy_together = std::min<int64_t>(threads_for(plan.bytes / groups),
                                                  divide_up(plan.blocks.count(), plan.segment));
  plan.shares_rows = busy_together > 1.25 * busy_apart;
  if (plan.shares_rows) plan.threads = busy_together;
}

void choose_lookahead(RowPlan& plan, const Survey& survey) {
  const Job& job = plan.job;
  const bool is_in_place = job.inputs.size() == 1 && plan.orientation == Orientation::along &&
                           lines_are_usable(job, 0, plan.loops.reduced[0]);
  plan.folds_from_memory = is_in_place && survey.only_folds && plan.bytes >= 2 * kStreamingBytes;
  plan.fetching_steps = survey.maps + (plan.sums_by_lines ? survey.summed_maps : 0);
  if (plan.orientation != Orientation::along || plan.groups.count() <= plan.threads) return;
  if (survey.element_passes < 2 || plan.fetching_steps == 0) return;

  int64_t bytes = 0;
  const auto fetch = [&](const Tensor& tensor, const RowTensor& rows) {
    const int64_t size = itemsize(tensor.dtype());
    if (tensor.size() != plan.row_count * plan.row_length || is_broadcast(tensor)) return;
    if (plan.groups.size() * plan.row_length * size > kAheadBytes) return;
    if (plan.fetched.size() == Lookahead::kMostStreams) return;
    plan.fetched.push_back(&rows);
    bytes += tensor.size() * size;
  };
  for (size_t i = 0; i < job.inputs.size(); ++i) {
    if (job.inputs[i].tensor && !is_positions(job, i)) fetch(*job.inputs[i].tensor, plan.inputs[i]);
  }
  // The processor keeps ahead of a single input for as long as that comes from a cache.
  if (plan.fetched.size() < 2 && bytes < kStreamingBytes) {
    plan.fetched = {};
  } else if (!plan.outputs[0].streams() && plan.job.must_write(0)) {
    fetch(job.outputs[0], plan.outputs[0]);
  }
}

bool is_stored(const RowPlan& plan, int output) {
  return plan.job.must_write(output) && !plan.is_total(output);
}

// A row too long for the scratch memory can keep one variable in an output that is not yet written.
void keep_in_output(RowPlan& plan, const Survey& survey) {
  if (plan.keeps || plan.orientation != Orientation::along || plan.groups.size() != 1) return;
  const std::span uses(survey.uses.data(), plan.program.variable_count);
  const std::span computed = uses.subspan(plan.job.inputs.size());
  if (std::ranges::count_if(computed, &Use::outlives_pass) != 1) return;
  const int kept = std::ranges::find_if(computed, &Use::outlives_pass) - uses.begin();
  if (plan.placements[kept].output >= 0) return;

  const Patch row{{0, 1}, {0, plan.row_length}, true};
  for (int host = 0; host < plan.job.kernel.output_count; ++host) {
    const Output& output = plan.job.kernel.outputs[host];
    const RowTensor& tensor = plan.outputs[host];
    if (output.per_row || output.stores != plan.variable(kept).dtype) continue;
    if (!is_stored(plan, host) || !tensor.in_place(tensor.region_of(row), false)) continue;
    plan.keeps = true;
    plan.placements[kept].host = host;
    // Nothing may be computed there while the variable is still read.
    for (Placement& other : std::span(plan.placements.data(), plan.program.variable_count)) {
      if (other.output == host) other.output = -1;
    }
    return;
  }
}

// Lays out a thread's scratch memory.
void place_variables(RowPlan& plan, const Survey& survey) {
  const Job& job = plan.job;
  const int64_t width = plan.groups.size(), blocks = plan.blocks.count();
  const int64_t tile = width * plan.blocks.size();
  const auto padded = [](int64_t bytes) { return (bytes + 63) & -64; };
  int64_t used = 0;
  const auto take = [&](int64_t bytes) { return std::exchange(used, used + padded(bytes)); };

  // A row that does not exist might never leave a loop.
  const bool pads = width >= kFewestPaddedRows && width < kMostPaddedRows && !job.kernel.has_loop;
  plan.row_padding = pads ? kWholeVectors / 2 : 1;
  const int64_t values = divide_up(width, plan.row_padding) * plan.row_padding;
  for (int i = 0; i < plan.program.variable_count; ++i) {
    const Variable& variable = plan.variable(i);
    const bool has_values = variable.per_row || survey.uses[i].may_be_fixed;
    plan.placements[i].values = take(has_values * values * itemsize(variable.dtype));
  }
  plan.values_bytes = used;

  const Loops& lines =
      plan.orientation == Orientation::along ? plan.loops.reduced : plan.loops.kept;
  const auto is_worth_keeping = [&](int i) {
    const bool is_operand = i < static_cast<int>(job.inputs.size());
    return survey.uses[i].outlives_pass &&
           !(is_operand && plan.may_have_gaps && lines_are_usable(job, i, lines[0]));
  };
  int64_t kept_itemsizes = 0;
  for (int i = 0; survey.element_passes > 1 && i < plan.program.variable_count; ++i) {
    if (is_worth_keeping(i)) kept_itemsizes += itemsize(plan.variable(i).dtype);
  }
  plan.keeps = kept_itemsizes > 0 && !plan.shares_rows &&
               (blocks == 1 || static_cast<double>(blocks) * tile * kept_itemsizes <= kKeptBytes);

  for (int i = 0; i < plan.program.variable_count; ++i) {
    const int64_t size = itemsize(plan.variable(i).dtype);
    Placement& placement = plan.placements[i];
    placement.output = placement.host = -1;
    placement.summed_map = nullptr;
    placement.tile_step = plan.keeps && is_worth_keeping(i) ? padded(tile * size) : 0;
    const int64_t one_tile = survey.uses[i].has_tile() ? tile * size : 0;
    placement.tile = take(placement.tile_step ? placement.tile_step * blocks : one_tile);
  }

  for (const Step& step : std::span(plan.program.steps, plan.program.step_count)) {
    if (step.action == Action::store && is_stored(plan, step.outputs[0]))
      plan.placements[step.inputs[0]].output = step.outputs[0];
    if (step.lines.sum && plan.sums_by_lines) plan.placements[step.outputs[0]].summed_map = &step;
    if ((step.action != Action::fold && step.action != Action::scan) || step.is_repeat) continue;
    Placement& placement = plan.placements[step.outputs[0]];
    if (step.action == Action::fold) {
      placement.fold = &fold_loops(plan.program, step);
      placement.state_bytes = padded(width * placement.fold->total_bytes);
      placement.state = take(placement.state_bytes * (std::bit_width<uint64_t>(blocks) + 1));
    } else {
      placement.scan = &scan_loops(plan.program, step);
      placement.state_bytes = padded(width * placement.scan->state_bytes);
      placement.state = take(placement.state_bytes);
    }
  }
  plan.conversion_scratch = take(tile * widest_itemsize(job));
  plan.scratch_bytes = used;
}

}  // namespace

int64_t subtree_size(uint64_t leaves, int threads) {
  const bool splits_evenly = std::has_single_bit(leaves) && leaves % threads == 0;
  return std::bit_ceil<uint64_t>(divide_up(leaves, (splits_evenly ? 1 : 16) * threads));
}

RowPlan::RowPlan(const Job& job, AxisSet axes, bool has_totals)
    : job(job),
      program(*job.kernel.rows),
      loops(row_loops(job, axes)),
      row_count(loops.kept.size()),
      row_length(loops.reduced.size()),
      has_totals(has_totals),
      placements(program.variable_count),
      inputs(job.inputs.size()),
      outputs(job.outputs.size()) {
  find_passes(*this);
  const Survey survey(*this);
  const bool pairs_inputs = !survey.only_folds || (gate && job.inputs.size() > 1);
  for (size_t i = 0; i < job.inputs.size(); ++i) {
    const bool is_orderless = !pairs_inputs && !program.needs_order && !variable(i).per_row;
    inputs[i].open_input(job, loops, i, is_orderless);
  }
  for (size_t i = 0; i < job.outputs.size(); ++i) outputs[i].open_output(job, loops, i);
  choose_tiles(*this, survey);
  fixes_options = can_fix_options(*this, survey);
  choose_threads(*this, survey);
  if (fetches_ahead()) choose_lookahead(*this, survey);
  place_variables(*this, survey);
  keep_in_output(*this, survey);
}

}  // namespace opweave::cpu
