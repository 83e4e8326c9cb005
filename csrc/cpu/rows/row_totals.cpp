#include "cpu/rows/row_totals.h"

#include <cstring>

namespace opweave::cpu {
namespace {

// To one total in a band. A longer chain would be less accurate than a pairwise sum.
constexpr int64_t kMostAdditions = 32;
// Elements of a band for each total. Fewer would not repay clearing and merging the totals.
constexpr int64_t kFewestTerms = 8, kEnoughTerms = 32;
constexpr int64_t kEnoughBands = 16;  // For the threads to share.

// The most that a group makes to one total, or none if its tiles are not regular there.
std::optional<int64_t> additions_to(const RowPlan& plan, int output) {
  const RowTensor& tensor = plan.outputs[output];
  if (!tensor.has_regions(plan.groups.period(), plan.blocks.period())) return {};
  const Region tile = *tensor.region_of({plan.groups[0], plan.blocks[0], true});
  const int64_t each = tile.row_stride == 0 ? divide_up(tile.rows, kMostLines) : 1;
  if (tile.column_stride == 0) return each * plan.blocks.count();
  if (!tile.has_dense_rows(itemsize(plan.job.outputs[output].dtype()))) return {};
  return each * (plan.row_length / plan.blocks.period());
}

// Terms cannot be taken back, so a group must know of its rare rows before it adds any. What a pass
// finds out is known only at its end.
bool knows_rare_rows_in_time(const RowPlan& plan) {
  if (!plan.gate) return true;
  const auto adds = [&](const Step& step) {
    return step.action == Action::store && plan.is_total(step.outputs[0]);
  };
  const auto finds_them = [&](const Step& step) {
    const int32_t* end = step.outputs + step.output_count;
    return step.action != Action::store && std::count(step.outputs, end, plan.gate->inputs[0]) > 0;
  };
  bool has_added = false;
  for (const Pass& pass : plan.passes) {
    has_added |= std::ranges::any_of(pass.steps, adds);
    if (std::ranges::any_of(pass.steps, finds_them)) return !has_added;
  }
  return true;
}

}  // namespace

RowTotals::RowTotals(const RowPlan& plan) : plan_(plan), offsets_(plan.job.outputs.size()) {
  if (!plan.sums_by_lines || !knows_rare_rows_in_time(plan)) return;
  int64_t longest = kMostAdditions;
  for (int output = 0; output < plan.job.kernel.output_count; ++output) {
    if (!plan.is_total(output)) continue;
    const Tensor& total = plan.job.outputs[output];
    const FoldLoops* own = &sum_loops(total.dtype());
    const std::optional<int64_t> additions = additions_to(plan, output);
    if (!additions || (sum_ && sum_ != own)) return;
    sum_ = own;
    longest = std::min(longest, kMostAdditions / *additions);
    offsets_[output] = count_ * sum_->total_bytes;
    count_ += total.size();
  }
  const int64_t group = plan.groups.size() * plan.row_length;
  const int64_t shortest = divide_up(kFewestTerms * count_, group);
  if (shortest > std::min(longest, plan.groups.count())) return;
  const int64_t wanted =
      std::min(divide_up(kEnoughTerms * count_, group), plan.groups.count() / kEnoughBands);
  band_ = std::clamp(wanted, shortest, longest);
}

void RowTotals::add(char* totals, int output, const Patch& patch, View terms, char* scratch) const {
  const Region region = *plan_.outputs[output].region_of(patch);
  Lines lines{terms.data, terms.stride, region.rows, region.columns};
  if (region.column_stride == 0) {
    sum_->fold[static_cast<int>(Orientation::along)](scratch, lines, 0);
    lines = {scratch, sum_->total_bytes, lines.count, 1};
    scratch += lines.count * sum_->total_bytes;
  }

  totals += offsets_[output] + region.offset;
  const int64_t most = region.row_stride == 0 ? kMostLines : 1;
  for (int64_t line = 0; line < lines.count; line += most) {
    const Lines some{lines.data + line * lines.stride, lines.stride,
                     std::min(most, lines.count - line), lines.length};
    if (some.count > 1) sum_->fold[static_cast<int>(Orientation::across)](scratch, some, 0);
    sum_->merge(totals + line * region.row_stride, some.count > 1 ? scratch : some.data,
                lines.length);
  }
}

void RowTotals::copy_to_outputs(const char* totals) const {
  for (int output = 0; output < plan_.job.kernel.output_count; ++output) {
    const Tensor& tensor = plan_.job.outputs[output];
    if (plan_.is_total(output))
      std::memcpy(tensor.data(), totals + offsets_[output], tensor.size() * sum_->total_bytes);
  }
}

}  // namespace opweave::cpu
