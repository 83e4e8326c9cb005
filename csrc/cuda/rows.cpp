// Plans and launches a row kernel. The plan depends on the tensors and never on the GPU, so the
// order of additions is the same on all of them.
#include <bit>
#include <forward_list>
#include <vector>

#include "core/copy.h"
#include "core/positions.h"
#include "cuda/backend.h"
#include "cuda/launch.h"
#include "cuda/lines.h"
#include "cuda/storage.h"

namespace opweave::cuda {
namespace {

constexpr int64_t kBlocksToFillDevice = 512;

// Vectors that one thread visits in a pass. Fewer would not repay a launch, and more would make
// long chains of additions.
constexpr int64_t kFewestSteps = 4 * kTileVectors;
constexpr int64_t kMostSteps = 64 * kTileVectors;

// Threads that share a row. Each should have a tile to load, and where neighbouring threads hold
// neighbouring rows, a warp should still read memory in one run.
uint32_t lanes_for(Form form, int64_t rows, int64_t vectors) {
  const int64_t wanted = std::bit_floor<uint64_t>(std::max<int64_t>(vectors / kTileVectors, 1));
  if (form == Form::along) return std::min<int64_t>(wanted, kBlockThreads);
  const int64_t run = std::bit_ceil<uint64_t>(std::min<int64_t>(rows, 32));
  return std::min(wanted, kBlockThreads / run);
}

void share_rows(Geometry& geometry, uint32_t lanes) {
  const int64_t blocks = divide_up(geometry.results.count, kBlockThreads / lanes);
  geometry.lanes = lanes;
  geometry.row_blocks = std::min<int64_t>(blocks, UINT32_MAX);  // The launch refuses that many.
}

// Rows stay whole if they are short or fill the device. Spans are small enough for it to be
// filled several times over, so that little of it idles at the end.
int64_t span_for(const Geometry& geometry) {
  const int64_t steps = divide_up(geometry.elements.count, geometry.lanes);
  const bool fills_device = geometry.row_blocks >= kBlocksToFillDevice;
  if (steps <= (fills_device ? kMostSteps : 2 * kFewestSteps)) return geometry.elements.count;
  const int64_t wanted = steps / divide_up(8 * kBlocksToFillDevice, geometry.row_blocks);
  return geometry.lanes * std::bit_floor<uint64_t>(std::clamp(wanted, kFewestSteps, kMostSteps));
}

// What split rows need, counted as the kernel's `Rows` counts it.
struct Stages {
  int reductions = 0;
  SmallVector<uint8_t, 8> has_subtotals;  // For each stage.

  explicit Stages(const RowProgram& program) {
    for (const Step& step : std::span(program.steps, program.step_count)) {
      const bool is_new_scan = step.action == Action::scan && !step.is_repeat;
      reductions += is_new_scan || step.action == Action::fold;
      if (step.action == Action::over_elements) has_subtotals.push_back(false);
      if (step.action == Action::fold) has_subtotals.back() = true;
      // A scan's stage goes before the last one of its pass.
      if (is_new_scan) has_subtotals.push_back(std::exchange(has_subtotals.back(), true));
    }
  }
};

void run_split(const Job& job, Form form, Launch& launch, const Stages& stages) {
  Geometry& geometry = launch.geometry();
  const int64_t spans = divide_up(geometry.elements.count, geometry.span);
  const int64_t rows = geometry.results.count * (form == Form::across ? launch.width() : 1);
  const Shape entries{std::max(stages.reductions, 1), rows, spans + 1};
  const Tensor subtotals =
      scratch(checked_size(entries, kSubtotalBytes) * kSubtotalBytes, job.device());
  launch.split_rows(subtotals, spans);

  const uint32_t lanes = geometry.lanes;
  for (const bool has_subtotals : stages.has_subtotals) {
    geometry.split.merges = false;
    share_rows(geometry, lanes);
    launch.run(geometry.row_blocks * spans);
    if (has_subtotals) {
      geometry.split.merges = true;
      share_rows(geometry, lanes_for(Form::along, rows, spans));
      launch.run(geometry.row_blocks);
    }
    ++geometry.split.stage;
  }
}

void run(const Job& job, const RowLoops& loops) {
  const RowProgram& program = *job.kernel.rows;
  const Form form = loops.reduces_innermost ? Form::along : Form::across;
  Launch launch(job, form);
  Geometry& geometry = launch.geometry();
  geometry.row_length = loops.reduced.size();
  geometry.results = launch.set_dimensions(0, loops.kept, rank_of(loops.kept));
  geometry.elements = launch.set_dimensions(kHalfRank, loops.reduced, rank_of(loops.reduced));
  // Positions are worked out from vectors, so only the last vector of a row may then be partial.
  const bool keeps_positions = !program.needs_order || geometry.elements.rank == 1 ||
                               loops.reduced[0].length % kVectorBytes == 0;
  if (form == Form::across) {
    launch.try_vectors(0, geometry.results, Edges::may_be_shifted);
  } else if (keeps_positions) {
    // A scan counts on a row's missing elements coming last.
    const bool may_peel = !program.scans && geometry.elements.rank == 1;
    launch.try_vectors(kHalfRank, geometry.elements,
                       may_peel ? Edges::may_be_peeled : Edges::aligned);
  }

  if (form == Form::along && plan_lines(job, loops, launch)) {
    return launch.run(divide_up(geometry.results.count, launch.threads() / geometry.lanes));
  }
  share_rows(geometry, lanes_for(form, geometry.results.count, geometry.elements.count));
  geometry.span = span_for(geometry);
  if (geometry.span < geometry.elements.count) {
    const Stages stages(program);
    if (!stages.has_subtotals.empty()) return run_split(job, form, launch, stages);
  }
  launch.run(geometry.row_blocks);
}

// One dimension of no elements, however many the empty rows have.
Loops empty_loops(int slots) {
  const std::vector<int64_t> strides(slots);
  Loops loops(slots);
  loops.add({0, strides.data()});
  loops.pad();
  return loops;
}

// The tensor broadcast to `shape`, but for the `dropped` axes, and with its axes in `order`.
Tensor rearranged(const Tensor& tensor, const Shape& shape, const Shape& order, AxisSet dropped) {
  Shape lengths;
  Strides strides;
  for (int64_t axis : order) {
    lengths.push_back(dropped[axis] ? 1 : shape[axis]);
    strides.push_back(tensor.broadcast_stride(axis, shape.size()));
  }
  return tensor.view(lengths, strides);
}

// For more dimensions than the kernel has: copies that put the reduced axes last have two.
void run_on_copies(const Job& job, AxisSet axes) {
  const int ndim = job.shape.size();
  Shape order;
  Shape shape;
  for (const bool reduced : {false, true}) {
    for (int axis = 0; axis < ndim; ++axis) {
      if (axes[axis] != reduced) continue;
      order.push_back(axis);
      shape.push_back(job.shape[axis]);
    }
  }
  const auto view = [&](const Tensor& tensor, int slot) {
    return rearranged(tensor, job.shape, order, is_per_row(job, slot) ? axes : AxisSet());
  };

  std::forward_list<Tensor> copies;
  std::vector<Input> inputs(job.inputs.begin(), job.inputs.end());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor*& tensor = inputs[i].tensor;
    const auto copy = is_positions(job, i) ? stored_positions : contiguous_copy;
    if (tensor) tensor = &copies.emplace_front(copy(view(*tensor, job.input_slot(i))));
  }
  std::vector<Tensor> outputs;
  for (const Tensor& output : job.outputs) {
    outputs.emplace_back(view(output, outputs.size()).shape(), output.dtype(), output.device());
  }

  const int kept = ndim - axes.count();
  rows({job.op, job.kernel, inputs, job.attributes, shape, outputs},
       Axes().among(ndim) >> kept << kept);
  for (size_t i = 0; i < outputs.size(); ++i) copy_into(view(job.outputs[i], i), outputs[i]);
}

}  // namespace

void rows(const Job& job, AxisSet axes) {
  RowLoops loops = row_loops(job, axes);
  if (loops.reduced.size() == 0) loops.reduced = empty_loops(job.slot_count());
  if (std::max(rank_of(loops.kept), rank_of(loops.reduced)) > kHalfRank) {
    return run_on_copies(job, axes);
  }
  run(job, loops);
}

}  // namespace opweave::cuda
