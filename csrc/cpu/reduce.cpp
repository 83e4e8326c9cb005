// Runs a reduction.
//
// Results are computed a group at a time. The elements of each are cut into blocks, which the
// kernel folds, and the blocks' totals are merged in a binary tree. Threads take whole subtrees,
// so the order of additions does not depend on how many there are.
#include <bit>
#include <cstring>

#include "cpu/backend.h"
#include "cpu/staging.h"
#include "cpu/threads.h"

namespace opweave::cpu {
namespace {

constexpr int64_t kShortRun = 16;      // Too short to vectorise along.
constexpr int64_t kRowsPerBlock = 32;  // Where the vectors run across results.
constexpr int64_t kRowsPerStep = 4;    // The kernel adds this many in pairs.

// Merges totals as a binary counter carries, so it needs one buffer for each bit.
class PairwiseTree {
 public:
  PairwiseTree(const ReduceFunctions& functions, int64_t width, Workspace& workspace)
      : merge_(functions.merge), width_(width), levels_(workspace.totals) {}

  // `produce(totals)` writes the next leaf.
  template <class Produce>
  void add(const Produce& produce) {
    produce(levels_[depth_++]);
    for (int64_t carries = std::countr_zero(++leaves_); carries > 0; --carries) merge_top();
  }

  const char* root() {
    while (depth_ > 1) merge_top();
    return levels_[0];
  }

 private:
  void merge_top() {
    --depth_;
    merge_(levels_[depth_ - 1], levels_[depth_], width_);
  }

  decltype(ReduceFunctions::merge) merge_;
  int64_t width_;
  Workspace::Buffer* levels_;
  int depth_ = 0;
  uint64_t leaves_ = 0;
};

// Whether a vector holds several elements of one result, or one element of several results.
// Whichever is adjacent in memory is best, unless it is too short.
bool vectors_run_along(const ReductionLoops& loops) {
  const int64_t elements = loops.reduced.size();
  const int64_t results = loops.kept[0].length;
  if (elements == 0) return false;
  if (loops.reduces_innermost()) return elements >= std::min(kShortRun, results);
  return results < std::min(kShortRun, elements);
}

// Whether every input has rows along the results that the kernel can use as they are.
bool reads_in_place(const Job& job, const Loops& kept) {
  for (size_t i = 0; i < job.inputs.size(); ++i) {
    const Tensor* tensor = job.inputs[i].tensor;
    if (!tensor || !is_usable_as(*tensor, job.kernel.loads[i])) return false;
    if (kept[0].strides[i + 1] != itemsize(tensor->dtype())) return false;
  }
  return true;
}

struct Plan {
  const Job& job;
  const Loops& kept;
  const Loops& reduced;
  bool along;
  int64_t rows_per_call;  // When not `along`: as many as the tile buffers hold.
  Tiling groups;          // Of results, each one row.
  Tiling blocks;          // Of the elements of one result.
};

Plan make_plan(const Job& job, const ReductionLoops& loops, int64_t widest) {
  const auto& [kept, reduced] = loops;
  const int64_t capacity = kTileBytes / widest;
  if (!vectors_run_along(loops)) {
    const bool in_place = reads_in_place(job, kept);
    const Tiling groups = Tiling::by_row(kept, in_place ? capacity : capacity / kRowsPerStep);
    const int64_t rows =
        in_place ? kRowsPerBlock : capacity / groups.columns() / kRowsPerStep * kRowsPerStep;
    return {job, kept, reduced, false, rows, groups, Tiling::by_row(reduced, kRowsPerBlock)};
  }
  // Interleaved results share their cache lines, and short ones share a call to the kernel.
  const int64_t width =
      loops.reduces_innermost() ? std::max<int64_t>(capacity / reduced.size(), 1) : kept[0].length;
  const int64_t share = capacity / width;
  return {job, kept, reduced, true, 0, Tiling::by_row(kept, width), Tiling(reduced, share, share)};
}

// One thread's part of a reduction.
class Reducer {
 public:
  explicit Reducer(const Plan& plan)
      : plan_(plan),
        functions_(plan.job.kernel.reduce),
        attributes_(plan.job.attributes.data()),
        input_count_(plan.kept.slots - 1),
        workspace_(Workspace::of_this_thread()),
        writer_(plan.job, workspace_, false) {
    for (int i = 0; i < input_count_; ++i) readers_[i].open(plan.job, i, workspace_);
  }

  PairwiseTree new_tree(const Tile& group) { return {functions_, group.columns, workspace_}; }

  // The totals of a group over a range of blocks.
  const char* fold(const Tile& group, int64_t begin, int64_t end) {
    PairwiseTree tree = new_tree(group);
    if (begin == end) tree.add([&](char* totals) { set_to_identity(totals, group); });
    for (int64_t index = begin; index < end; ++index) {
      const Tile block = plan_.blocks[index];
      tree.add([&](char* totals) {
        plan_.along ? fold_along(totals, group, block) : fold_across(totals, group, block);
      });
    }
    return tree.root();
  }

  void finish(const Tile& group, const char* totals) {
    writer_.write(region_of(group, plan_.kept, 0), [&](void* out) {
      functions_.finish(out, totals, group.columns, plan_.reduced.size(), attributes_);
    });
  }

 private:
  void set_to_identity(char* totals, const Tile& group) {
    functions_.fold_each_column(totals, {{}, {}, 0, group.columns}, true, attributes_);
  }

  // Rows are results and columns are their elements.
  Region results_by_elements(const Tile& group, const Tile& block, int slot) const {
    return {group.offsets[slot] + block.offsets[slot], group.columns, block.columns,
            plan_.kept[0].strides[slot], plan_.reduced[0].strides[slot]};
  }

  // Rows are `count` of the block's elements from `first`, and columns are results.
  Region elements_by_results(const Tile& group, const Tile& block, int slot, int64_t first,
                             int64_t count) const {
    const int64_t stride = plan_.reduced[0].strides[slot];
    return {group.offsets[slot] + block.offsets[slot] + first * stride, count, group.columns,
            stride, plan_.kept[0].strides[slot]};
  }

  template <class RegionOf>
  const Rows& read_rows(const RegionOf& region_for_slot) {
    for (int i = 0; i < input_count_; ++i) {
      const Region region = region_for_slot(i + 1);
      const TileReader::Block block = readers_[i].read_rows(region);
      rows_.inputs[i] = block.data;
      rows_.strides[i] = block.row_stride;
      rows_.rows = region.rows;
      rows_.columns = region.columns;
    }
    return rows_;
  }

  void fold_along(char* totals, const Tile& group, const Tile& block) {
    if (block.rows == 1) {
      const Rows& rows =
          read_rows([&](int slot) { return results_by_elements(group, block, slot); });
      return functions_.fold_each_row(totals, rows, attributes_);
    }
    // The block spans two dimensions, which leaves none for the results.
    rows_.rows = 1;
    rows_.columns = block.rows * block.columns;
    for (int64_t result = 0; result < group.columns; ++result) {
      for (int i = 0; i < input_count_; ++i) {
        Region region = region_of(block, plan_.reduced, i + 1);
        region.offset += group.offsets[i + 1] + result * plan_.kept[0].strides[i + 1];
        rows_.inputs[i] = readers_[i].read_dense(region);
        rows_.strides[i] = 0;
      }
      functions_.fold_each_row(totals + result * itemsize(functions_.total), rows_, attributes_);
    }
  }

  void fold_across(char* totals, const Tile& group, const Tile& block) {
    const int64_t batch = plan_.rows_per_call;
    for (int64_t first = 0; first < block.columns; first += batch) {
      const int64_t count = std::min(batch, block.columns - first);
      const Rows& rows = read_rows(
          [&](int slot) { return elements_by_results(group, block, slot, first, count); });
      functions_.fold_each_column(totals, rows, first == 0, attributes_);
    }
  }

  const Plan& plan_;
  const ReduceFunctions& functions_;
  const Value* attributes_;
  int input_count_;
  Workspace& workspace_;
  TileWriter writer_;
  TileReader readers_[kMaxOperands];
  Rows rows_;
};

void share_out_groups(const Plan& plan, int threads) {
  parallel_for(plan.groups.count(), threads, [&](int64_t begin, int64_t end) {
    Reducer reducer(plan);
    for (int64_t index = begin; index < end; ++index) {
      const Tile group = plan.groups[index];
      reducer.finish(group, reducer.fold(group, 0, plan.blocks.count()));
    }
  });
}

// For too few groups to occupy the threads. A span of 2^n blocks is a subtree of the whole.
void share_out_blocks(const Plan& plan, int threads) {
  const int64_t blocks = plan.blocks.count();
  const bool splits_evenly = std::has_single_bit<uint64_t>(blocks) && blocks % threads == 0;
  const int64_t span =
      std::bit_ceil<uint64_t>(divide_up(blocks, splits_evenly ? threads : 16 * threads));
  const int64_t spans = divide_up(blocks, span);
  const int64_t groups = plan.groups.count();
  const int64_t bytes = plan.groups.columns() * itemsize(plan.job.kernel.reduce.total);
  const Allocation subtotals = allocate_host(spans * groups * bytes);

  parallel_for(spans * groups, threads, [&](int64_t begin, int64_t end) {
    Reducer reducer(plan);
    for (int64_t task = begin; task < end; ++task) {
      const int64_t first = task / groups * span;
      const char* totals =
          reducer.fold(plan.groups[task % groups], first, std::min(first + span, blocks));
      std::memcpy(subtotals.data + task * bytes, totals, bytes);
    }
  });

  Reducer reducer(plan);
  for (int64_t index = 0; index < groups; ++index) {
    const Tile group = plan.groups[index];
    PairwiseTree tree = reducer.new_tree(group);
    for (int64_t task = index; task < spans * groups; task += groups) {
      tree.add([&](char* totals) { std::memcpy(totals, subtotals.data + task * bytes, bytes); });
    }
    reducer.finish(group, tree.root());
  }
}

}  // namespace

void reduce(const Job& job, AxisSet axes) {
  const ReductionLoops loops = reduction_loops(job, axes);
  const int64_t widest = std::max(widest_itemsize(job), itemsize(job.kernel.reduce.total));
  const Plan plan = make_plan(job, loops, widest);
  const double elements = static_cast<double>(loops.reduced.size()) * job.inputs.size();
  const double bytes = (elements + 1) * job.out.size() * widest;
  const int threads = threads_for(bytes);

  const BlockingScope blocking(is_long(bytes));
  if (threads > 1 && plan.groups.count() < 4 * threads && plan.blocks.count() > 1) {
    share_out_blocks(plan, threads);
  } else {
    share_out_groups(plan, threads);
  }
}

}  // namespace opweave::cpu
