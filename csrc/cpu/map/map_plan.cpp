#include "cpu/map/map_plan.h"

#include <bit>
#include <cstdlib>

#include "cpu/fetching.h"
#include "cpu/threads.h"

namespace opweave::cpu {
namespace {

// Short enough that reading the next tile overlaps with writing the last, and that a column's
// value is repeated over only a part of a long row.
constexpr int64_t kShortTileBytes = 2048;
// Inputs this large together come from memory, not from a cache.
constexpr int64_t kFetchedBytes = 2 * kStreamingBytes;
// Beside them only a tensor under this size stays cached. The rest are fetched or streamed.
constexpr int64_t kResidentBytes = kStreamingBytes / 4;
// A tile's fetches must fit the core's queue of misses, or it would wait for them. A costly
// kernel gains more from longer runs, and gets twice this.
constexpr int64_t kBurstBytes = 2048;
// A costly kernel takes at least as long as going through this many times its bytes.
constexpr double kCostlyWeight = 3;
// From here on, a kernel's call for each row costs less than a copy that joins the rows.
constexpr int64_t kLongRowBytes = 512;
// Large enough that finding a panel costs nothing, and small enough to share out evenly.
constexpr int64_t kPlainPanelBytes = 16 << 10;
constexpr int64_t kMostPanelBytes = 128 << 10;
constexpr int64_t kEnoughPanels = 64;
// More panels than this would push each other out of the cache, so the rest are gathered by tile.
constexpr int kMostTurned = 12;

// Null if the slot has no memory.
const Tensor* tensor_in(const Job& job, int slot) {
  const int input = slot - job.input_slot(0);
  if (input < 0) return &job.outputs[slot];
  return is_positions(job, input) ? nullptr : job.inputs[input].tensor;
}

DType kernel_dtype(const Job& job, int slot) {
  const int input = slot - job.input_slot(0);
  return input < 0 ? job.kernel.outputs[slot].stores : job.kernel.loads[input];
}

int64_t stored_itemsize(const Job& job, int slot) {
  const Tensor* tensor = tensor_in(job, slot);
  return itemsize(tensor ? tensor->dtype() : kernel_dtype(job, slot));
}

bool is_closer(const Dimension& first, const Dimension& second, int slot) {
  return first.strides[slot] != 0 && std::abs(first.strides[slot]) < std::abs(second.strides[slot]);
}

// Makes the dimension along which a transposed input runs the panels' second.
void bring_in_transposed_dimension(const Job& job, Loops& loops) {
  for (int slot = job.input_slot(0); slot < loops.slots(); ++slot) {
    if (!tensor_in(job, slot)) continue;
    int closest = 0;
    for (int i = 1; i < loops.rank(); ++i) {
      if (is_closer(loops[i], loops[closest], slot)) closest = i;
    }
    if (closest != 0) return loops.swap(1, closest);
  }
}

bool is_input(const Job& job, const Tensor& output) {
  return std::ranges::any_of(job.inputs, [&](const Input& input) {
    return input.tensor && input.tensor->data() == output.data();
  });
}

bool is_worth_streaming(const Job& job, const Tensor& output, bool fetches) {
  const int64_t least = fetches ? kResidentBytes : kStreamingBytes;
  return output.size() * itemsize(output.dtype()) >= least && !is_input(job, output);
}

// A processor keeps ahead of one input that a kernel reads in place, but not of several, nor
// between the steps of converting or gathering one.
void choose_fetches(const Job& job, MapPlan& plan) {
  const Loops& loops = plan.loops;
  int64_t total = 0;
  int reads = 0;
  for (int slot = job.input_slot(0); slot < loops.slots(); ++slot) {
    const Tensor* tensor = tensor_in(job, slot);
    if (tensor == nullptr) continue;
    const int64_t step = loops[0].strides[slot];
    const bool is_gathered = step > itemsize(tensor->dtype());
    reads += is_gathered || tensor->dtype() != kernel_dtype(job, slot) ? 2 : 1;
    const bool is_large = step < kCacheLine && loops[0].length * step >= kFetchDistance &&
                          tensor->size() * step >= kResidentBytes;
    plan.slots[slot].fetches = is_large;
    if (is_large) total += tensor->size() * step;
  }
  // A costly kernel that works in place, as an optimizer's step does, gains more from long runs.
  const bool prefers_runs = job.kernel.is_costly && is_input(job, job.outputs[0]);
  plan.fetches = reads > 1 && total >= kFetchedBytes && !prefers_runs && fetches_ahead();
  for (int slot = 0; !plan.fetches && slot < loops.slots(); ++slot)
    plan.slots[slot].fetches = false;
}

// As many whole rows as hold at most `capacity` elements, or else a part of one.
BlockSize rows_within(const Loops& loops, int64_t capacity) {
  if (loops[0].length >= capacity) return {1, capacity};
  return {std::min(loops[1].length, capacity / loops[0].length), loops[0].length};
}

BlockSize choose_tile(const Job& job, const MapPlan& plan, int64_t widest) {
  const Loops& loops = plan.loops;
  // A long row gets a kernel's call to itself, unless every tensor has its rows in sequence or
  // has the same one throughout.
  bool joins_rows = true;
  bool has_column = false;
  uint64_t fetched_per_element = 0;
  for (int slot = 0; slot < loops.slots(); ++slot) {
    const auto [steps, is_dense] = plan.slots[slot].layout;
    if (plan.slots[slot].fetches) fetched_per_element += steps.column;
    if (tensor_in(job, slot) == nullptr || loops[0].length * widest < kLongRowBytes) continue;
    has_column |= steps.column == 0 && steps.row != 0;
    joins_rows &= steps.row == 0 || (is_dense && steps.row == steps.column * loops[0].length);
  }

  const int64_t bytes = plan.streams || has_column ? kShortTileBytes : kTileBytes;
  const BlockSize tile = rows_within(loops, bytes / widest);
  if (!plan.fetches) return {joins_rows ? tile.rows : 1, tile.columns};
  const int64_t burst = job.kernel.is_costly ? 2 * kBurstBytes : kBurstBytes;
  const int64_t columns = std::max<int64_t>(std::bit_floor(burst / fetched_per_element), 128);
  return {1, std::min(tile.columns, columns)};
}

BlockSize choose_panel(const Job& job, const MapPlan& plan, int64_t widest) {
  if (plan.turned_count > 0) {
    const int64_t rows = std::min(plan.loops[1].length, kTurnedSide / widest);
    const int64_t columns = std::max(kTurnedSide, kPlainPanelBytes / (rows * widest));
    return {rows, std::min(plan.loops[0].length, columns)};
  }
  const int64_t share = std::bit_floor<uint64_t>(job.outputs[0].size() / kEnoughPanels);
  const int64_t fewest = job.kernel.has_loop ? 2 * kWholeVectors : kPlainPanelBytes / widest;
  return rows_within(plan.loops, std::clamp(share, fewest, kMostPanelBytes / widest));
}

// Whether the kernel can use all memory as it is, so that a tile may be as large as a panel.
bool needs_no_staging(const Job& job, const MapPlan& plan) {
  for (int slot = 0; slot < plan.loops.slots(); ++slot) {
    const Tensor* tensor = tensor_in(job, slot);
    if (!tensor || !is_usable_as(*tensor, kernel_dtype(job, slot))) return false;
    if (!plan.slots[slot].layout.is_dense) return false;
  }
  return plan.turned_count == 0 && !plan.fetches && !plan.streams;
}

}  // namespace

double work_of(const Job& job, int64_t widest) {
  // At least 3, so that a copy has the threads of `x + y`, and each core keeps its own elements.
  const double bytes =
      static_cast<double>(job.outputs[0].size()) * widest * std::max(job.slot_count(), 3);
  return bytes * (job.kernel.is_costly ? kCostlyWeight : 1) *
         (job.kernel.has_loop ? kLoopWeight : 1);
}

MapPlan::MapPlan(const Job& job) : loops(elementwise_loops(job)), slots(loops.slots()) {
  const int64_t widest = widest_itemsize(job);
  const int64_t row_bytes = loops[0].length * widest;
  const int first_input = job.input_slot(0);
  bytes = work_of(job, widest);
  if (row_bytes >= kCacheLine) bring_in_transposed_dimension(job, loops);

  for (int slot = 0; slot < loops.slots(); ++slot) {
    const Steps steps{loops[1].strides[slot], loops[0].strides[slot]};
    const bool turns = slot >= first_input && tensor_in(job, slot) && row_bytes >= kLongRowBytes &&
                       turned_count < kMostTurned && is_closer(loops[1], loops[0], slot);
    slots[slot] = {{steps, steps.column == stored_itemsize(job, slot)}, turns, false, false};
    turned_count += turns;
  }
  if (turned_count == 0) choose_fetches(job, *this);
  for (int slot = 0; slot < first_input; ++slot) {
    slots[slot].streams = is_worth_streaming(job, job.outputs[slot], fetches);
    streams |= slots[slot].streams;
  }

  panel = choose_panel(job, *this, widest);
  tile = panel.rows == 1 && needs_no_staging(job, *this) ? panel : choose_tile(job, *this, widest);

  for (int slot = 0; slot < loops.slots(); ++slot) {
    const int64_t size = stored_itemsize(job, slot);
    auto& [steps, is_dense] = slots[slot].layout;
    // The padding keeps a buffer's rows in different sets of the cache.
    if (slots[slot].turns) slots[slot].layout = {{panel.columns * size + kCacheLine, size}, true};
    is_dense &= tile.rows == 1 || steps.row == tile.columns * size;
  }
}

}  // namespace opweave::cpu
