#include "cpu/rows/row_worker.h"

#include <bit>
#include <cstring>
#include <numeric>

#include "cpu/scratch.h"

namespace opweave::cpu {

char* PairwiseTree::leaf(uint64_t earlier) const { return level(std::popcount(earlier)); }

const char* PairwiseTree::carry(uint64_t earlier) const {
  int top = std::popcount(earlier);
  for (int carries = std::countr_one(earlier); carries > 0; --carries, --top)
    loops_.merge(level(top - 1), level(top), rows_);
  return level(top);
}

const char* PairwiseTree::root(uint64_t leaves) const {
  // The fold of no lines is the identity.
  if (leaves == 0)
    loops_.fold[static_cast<int>(Orientation::across)](levels_, {nullptr, 0, 0, rows_}, 0);
  for (int top = std::popcount(leaves) - 1; top > 0; --top)
    loops_.merge(level(top - 1), level(top), rows_);
  return levels_;
}

RowWorker::RowWorker(const RowPlan& plan)
    : plan_(plan),
      operand_count_(plan.job.inputs.size()),
      scratch_(scratch_of_this_thread(plan.scratch_bytes)),
      values_(scratch_),
      variables_(plan.program.variable_count),
      operands_(operand_count_) {
  for (int i = 0; i < plan.program.variable_count; ++i)
    variables_[i].viewed_in = variables_[i].repeated_in = kNever;
  std::fill_n(operands_.data(), operand_count_, OperandState{{}, kNever});
}

RowWorker::~RowWorker() {
  const std::span outputs(plan_.outputs.data(), plan_.job.outputs.size());
  if (std::ranges::any_of(outputs, &RowTensor::streams)) movers().end_streaming();
}

void RowWorker::clear_padding() {
  if (plan_.row_padding > 1) std::memset(values_, 0, plan_.values_bytes);
}

void RowWorker::begin_group(Span rows) {
  patch_ = {rows, {0, 1}, false};
  ++group_turn_;
  for (int i = 0; i < operand_count_; ++i) {
    if (plan_.variable(i).per_row) plan_.inputs[i].read(patch_, values_of(i), conversion_scratch());
  }
}

void RowWorker::look_ahead(Span rows) {
  const Patch next{rows, {0, plan_.row_length}, true};
  lookahead_.clear();
  for (const RowTensor* tensor : plan_.fetched)
    lookahead_.add(tensor->bytes_of(next), next.size() * plan_.fetching_steps);
}

void RowWorker::join(const RowWorker& leader) {
  patch_.rows = leader.patch_.rows;
  values_ = leader.values_;
}

bool RowWorker::has_rare_rows() const {
  return std::memchr(values_of(plan_.gate->inputs[0]), true, patch_.rows.count) != nullptr;
}

void RowWorker::run_over_rows(const Pass& pass) {
  patch_ = {patch_.rows, {0, 1}, false};
  is_over_elements_ = false;
  for (const Step& step : pass.steps) run_step(step);
}

int64_t RowWorker::run_over_blocks(const Pass& pass, Span blocks, const Step* skimmed) {
  const int orientation = static_cast<int>(plan_.orientation);
  const int64_t rows = patch_.rows.count;
  const int64_t last_segment = (blocks.begin + blocks.count - 1) & -plan_.segment;
  patch_.along = plan_.orientation == Orientation::along;
  is_over_elements_ = true;
  serves_rare_rows_ = pass.serves_rare_rows;

  int64_t leaves = 0;
  for (bool is_settled = false; leaves < blocks.count && !is_settled; ++leaves) {
    block_ = blocks.begin + leaves;
    patch_.positions = plan_.blocks[block_];
    ++block_turn_;
    is_settled = !plan_.keeps && !skimmed;

    for (const Step& step : pass.steps) {
      if (step.is_repeat && plan_.keeps && !serves_rare_rows_) continue;
      if (skimmed && (step.action == Action::fold || step.action == Action::store)) continue;

      if (step.action == Action::fold) {
        const FoldLoops& loops = *placement_of(step).fold;
        const PairwiseTree tree = tree_of(step);
        if (const Step* map = plan_.placements[step.inputs[0]].summed_map) {
          sum_lines(*map, tree.leaf(leaves));
        } else {
          loops.fold[orientation](tree.leaf(leaves), lines_of(step.inputs[0]),
                                  patch_.positions.begin);
        }
        const char* totals = tree.carry(leaves);
        is_settled = is_settled && loops.is_settled && loops.is_settled(totals, rows);
      } else if (step.action == Action::scan) {
        const ScanLoops& loops = *placement_of(step).scan;
        char* state = state_of(step);
        const Lines tile = lines_of(step.inputs[0]);
        if (leaves > 0 && (block_ & (plan_.segment - 1)) == 0)
          loops.pass_segment(state, state, rows);
        if (&step == skimmed || (loops.must_also_skim && block_ < last_segment))
          loops.skim[orientation](state, tile);
        if (&step == skimmed) break;
        const View out = output(step.outputs[0]);
        loops.scan[orientation](state, tile, patch_.positions.begin, out.data, out.stride);
      } else if (!step.lines.sum || !plan_.sums_by_lines) {
        run_step(step);
        is_settled &= step.action != Action::store;
      }
    }
  }
  for (int i = 0; plan_.keeps && leaves > 0 && i < operand_count_; ++i) {
    if (has_view(i)) operands_[i].kept_in = group_turn_;
  }
  return leaves;
}

PairwiseTree RowWorker::tree_of(const Step& fold) const {
  const Placement& placement = placement_of(fold);
  return {*placement.fold, scratch_ + placement.state, placement.state_bytes, patch_.rows.count};
}

void RowWorker::finish_fold(const Step& fold, int64_t leaves) {
  placement_of(fold).fold->finish(values_of(fold.outputs[0]), tree_of(fold).root(leaves),
                                  patch_.rows.count);
}

// Those that are the same over rows and over elements.
void RowWorker::run_step(const Step& step) {
  const LineLoops& loops = plan_.line_loops(step);
  if (loops.map && (plan_.maps_by_lines || &loops == &step.fixed_lines)) {
    map_lines(step);
  } else if (step.action == Action::map) {
    map(step);
  } else if (step.action == Action::index) {
    number_positions(step);
  } else if (step.action == Action::gather) {
    plan_.inputs[step.inputs[0]].gather(patch_, input(step.inputs[1]), output(step.outputs[0]),
                                        conversion_scratch());
  } else if (is_shift(step)) {
    shift(step);
  } else if (plan_.job.must_write(step.outputs[0])) {
    store(step);
  }
}

void RowWorker::store(const Step& step) {
  const int number = step.outputs[0];
  const View value = input(step.inputs[0]);
  if (plan_.is_total(number)) {
    const bool comes_later =
        !serves_rare_rows_ && (plan_.rare_totals >> number & 1) && has_rare_rows();
    const auto [layout, totals] = band_;
    if (!comes_later) layout->add(totals, number, patch_, value, conversion_scratch());
    return;
  }
  const RowTensor& tensor = plan_.outputs[number];
  const auto place = tensor.in_place(tensor.region_of(patch_), true);
  if (!place || place->data != value.data) tensor.write(patch_, value, conversion_scratch());
}

void RowWorker::map(const Step& step) {
  StepValues<const void*> inputs(step.input_count);
  StepValues<void*> outputs(step.output_count);
  StepValues<int64_t> input_strides(step.input_count);
  StepValues<int64_t> output_strides(step.output_count);
  bool is_dense = true;
  for (int i = 0; i < step.input_count; ++i) {
    const View view = input(step.inputs[i]);
    is_dense &= patch_.is_dense_in(view, itemsize_of(step.inputs[i]));
    inputs[i] = view.data;
    input_strides[i] = view.stride;
  }
  for (int i = 0; i < step.output_count; ++i) {
    const View view = output(step.outputs[i]);
    is_dense &= patch_.is_dense_in(view, itemsize_of(step.outputs[i]));
    outputs[i] = view.data;
    output_strides[i] = view.stride;
  }

  const Value* attributes = plan_.job.attributes.data();
  const bool fetches = is_over_elements_ && !lookahead_.is_done();
  if (is_dense && !fetches) {
    const int64_t padding = is_over_elements_ ? 1 : plan_.row_padding;
    const int64_t count = (patch_.size() + padding - 1) & -padding;
    return step.map(outputs.data(), inputs.data(), count, attributes);
  }

  // A call for each line, or else for each piece between two fetches.
  const int64_t piece = is_dense ? Lookahead::kElements : patch_.length();
  for (int i = 0; is_dense && i < step.input_count; ++i)
    input_strides[i] = piece * itemsize_of(step.inputs[i]);
  for (int i = 0; is_dense && i < step.output_count; ++i)
    output_strides[i] = piece * itemsize_of(step.outputs[i]);
  for (int64_t left = patch_.size();;) {
    if (fetches) lookahead_.advance(piece);
    step.map(outputs.data(), inputs.data(), std::min(piece, left), attributes);
    if ((left -= piece) <= 0) return;
    for (int i = 0; i < step.input_count; ++i)
      inputs[i] = static_cast<const char*>(inputs[i]) + input_strides[i];
    for (int i = 0; i < step.output_count; ++i)
      outputs[i] = static_cast<char*>(outputs[i]) + output_strides[i];
  }
}

void RowWorker::find_lines(const Step& step, View* inputs) {
  const bool* is_uniform = plan_.line_loops(step).is_uniform;
  for (int i = 0; i < step.input_count; ++i)
    inputs[i] = is_uniform[i] ? uniform(step.inputs[i]) : input(step.inputs[i]);
}

void RowWorker::sum_lines(const Step& map, char* totals) {
  StepValues<View> inputs(map.input_count);
  find_lines(map, inputs.data());
  // A line cannot be cut for fetches, since that would change the order of its sum.
  const int64_t length = patch_.length();
  const int64_t most = lookahead_.is_done() ? INT64_MAX : divide_up(Lookahead::kElements, length);
  View sums{totals, 0};
  for (int64_t left = patch_.lines(), lines; left > 0; left -= lines) {
    lines = std::min(most, left);
    lookahead_.advance(lines * length);
    plan_.line_loops(map).sum(&sums, inputs.data(), lines, length, plan_.job.attributes.data());
    sums.data += lines * itemsize_of(map.outputs[0]);
    for (int i = 0; i < map.input_count; ++i) inputs[i].data += lines * inputs[i].stride;
  }
}

void RowWorker::map_lines(const Step& step) {
  StepValues<View> inputs(step.input_count);
  StepValues<View> outputs(step.output_count);
  find_lines(step, inputs.data());
  for (int i = 0; i < step.output_count; ++i) outputs[i] = output(step.outputs[i]);

  const LineLoops& loops = plan_.line_loops(step);
  const Value* attributes = plan_.job.attributes.data();
  const int64_t lines = patch_.lines(), length = patch_.length();
  if (lookahead_.is_done())
    return loops.map(outputs.data(), inputs.data(), lines, length, attributes);

  // A call for each piece between two fetches.
  StepValues<View> from(step.input_count);
  StepValues<View> to(step.output_count);
  for (int64_t line = 0; line < lines; ++line) {
    for (int64_t first = 0; first < length; first += Lookahead::kElements) {
      const auto piece_of = [&](View view, int64_t itemsize) {
        return View{view.data + line * view.stride + first * itemsize, 0};
      };
      for (int i = 0; i < step.input_count; ++i)
        from[i] = piece_of(inputs[i], loops.is_uniform[i] ? 0 : itemsize_of(step.inputs[i]));
      for (int i = 0; i < step.output_count; ++i)
        to[i] = piece_of(outputs[i], itemsize_of(step.outputs[i]));
      const int64_t count = std::min(Lookahead::kElements, length - first);
      lookahead_.advance(count);
      loops.map(to.data(), from.data(), 1, count, attributes);
    }
  }
}

void RowWorker::number_positions(const Step& step) {
  View view = output(step.outputs[0]);
  Patch wanted{{0, patch_.rows.count}, patch_.positions, patch_.along};
  // One line serves every row, unless the whole tile is stored or kept.
  const Placement& placement = placement_of(step);
  if (plan_.maps_by_lines && placement.output < 0 && placement.host < 0 && !placement.tile_step) {
    view = set_view(step.outputs[0], {view.data, 0});
    wanted.rows.count = 1;
  }
  if (view.data == numbered_tile_ && wanted == numbered_) return;
  numbered_tile_ = view.data;
  numbered_ = wanted;
  for (int64_t line = 0; line < wanted.lines(); ++line) {
    auto* first = reinterpret_cast<int64_t*>(view.data + line * view.stride);
    if (patch_.along) {
      std::iota(first, first + patch_.length(), patch_.positions.begin);
    } else if (const int64_t position = patch_.positions.begin + line;
               patch_.length() < kShortRun) {
      std::fill_n(first, patch_.length(), position);
    } else {  // With this processor's widest vectors.
      movers().repeat(reinterpret_cast<char*>(first), reinterpret_cast<const char*>(&position),
                      sizeof position, patch_.length());
    }
  }
}

void RowWorker::shift(const Step& step) {
  const RowTensor& tensor = plan_.inputs[step.inputs[0]];
  const Shift shift(step, values_of(step.inputs[1]));
  const Placement& placement = placement_of(step);
  const bool is_kept = placement.tile_step != 0 || placement.host >= 0;
  if (const auto place = tensor.shifted_in_place(patch_, shift, plan_.may_have_gaps);
      place && !is_kept) {
    set_view(step.outputs[0], *place);
  } else {
    tensor.read_shifted(patch_, shift, output(step.outputs[0]), conversion_scratch());
  }
}

View RowWorker::input(int variable) {
  if (!is_over_elements_) return {values_of(variable), 0};
  if (has_view(variable)) return variables_[variable].view;
  if (plan_.variable(variable).per_row) return set_view(variable, repeated(variable));
  return set_view(variable, variable < operand_count_ ? operand(variable) : own_tile(variable));
}

// A variable that is stored is computed in the output itself, where that can be.
View RowWorker::output(int variable) {
  if (!is_over_elements_) return {values_of(variable), 0};
  const Placement& placement = plan_.placements[variable];
  std::optional<View> place;
  if (placement.output >= 0 && placement.tile_step == 0) {
    const RowTensor& tensor = plan_.outputs[placement.output];
    place = tensor.in_place(tensor.region_of(patch_), plan_.may_have_gaps);
  }
  return set_view(variable, place ? *place : own_tile(variable));
}

View RowWorker::operand(int index) {
  const RowTensor& tensor = plan_.inputs[index];
  const auto region = tensor.region_of(patch_);
  // A row that every group shares is copied once, where that saves a call for each line.
  const bool is_copied = patch_.along && region && region->row_stride == 0 && !plan_.maps_by_lines;
  if (const auto place = tensor.in_place(region, plan_.may_have_gaps && !is_copied)) return *place;

  const View tile = own_tile(index);
  if (plan_.placements[index].tile_step != 0) {
    if (operands_[index].kept_in == group_turn_) return tile;
  } else {
    // A constant or a broadcast operand is the same in many tiles.
    if (region == operands_[index].staged) return tile;
    operands_[index].staged = region.value_or(Region{});
  }
  tensor.read(patch_, tile.data, conversion_scratch());
  return tile;
}

// One element for each line.
View RowWorker::uniform(int variable) {
  if (plan_.variable(variable).per_row) return {values_of(variable), itemsize_of(variable)};
  const RowTensor& tensor = plan_.inputs[variable];
  const Patch firsts{patch_.rows, {patch_.positions.begin, 1}, true};
  if (const auto place = tensor.in_place(tensor.region_of(firsts), true)) return *place;
  char* own_values = scratch_ + plan_.placements[variable].values;
  tensor.read(firsts, own_values, conversion_scratch());
  return {own_values, itemsize_of(variable)};
}

// Filled once for the largest block, of which every other is a leading part.
View RowWorker::repeated(int variable) {
  char* values = values_of(variable);
  if (!patch_.along && plan_.may_have_gaps) return {values, 0};

  const View tile = own_tile(variable);
  if (std::exchange(variables_[variable].repeated_in, group_turn_) == group_turn_) return tile;
  const int64_t size = itemsize_of(variable), rows = patch_.rows.count, most = plan_.blocks.size();
  if (patch_.along) {
    copy_block(tile.data, {most * size, size}, values, {size, 0}, rows, most, size);
  } else {
    copy_block(tile.data, {rows * size, size}, values, {0, size}, most, rows, size);
  }
  return tile;
}

View RowWorker::own_tile(int variable) const {
  const Placement& placement = plan_.placements[variable];
  if (placement.host >= 0) {
    const RowTensor& host = plan_.outputs[placement.host];
    return *host.in_place(host.region_of(patch_), false);
  }
  return {scratch_ + placement.tile + block_ * placement.tile_step,
          patch_.length() * itemsize_of(variable)};
}

Lines RowWorker::lines_of(int variable) {
  const View view = input(variable);
  return {view.data, view.stride, patch_.lines(), patch_.length(), plan_.folds_from_memory};
}

}  // namespace opweave::cpu
