// Plans and launches a reduction. The plan depends on the tensors and never on the GPU, so the
// order of additions is the same on all of them.
#include <bit>
#include <forward_list>

#include "core/copy.h"
#include "cuda/backend.h"
#include "cuda/launch.h"

namespace opweave::cuda {
namespace {

constexpr int64_t kThreadsToFillDevice = 1 << 18;

// Threads that share a result. Each should have a few loads in flight, and where neighbouring
// threads hold neighbouring results, a warp should still read a whole row of them.
uint32_t lanes_for(Form form, int64_t results, int64_t elements) {
  const int64_t wanted = std::bit_floor<uint64_t>(std::max<int64_t>(elements / 4, 1));
  const int64_t row =
      form == Form::along ? 1 : std::bit_ceil<uint64_t>(std::min<int64_t>(results, 32));
  return std::min(wanted, kBlockThreads / row);
}

// The rows of a tensor of subtotals, as the output or the input of a launch.
void set_dense_strides(Loops& kept, int slot, int64_t stride) {
  for (Dimension& dimension : kept.dimensions)
    dimension.strides[slot] = std::exchange(stride, stride * dimension.length);
}

void fold(const Job& job, Form form, const ReductionLoops& loops, const Tensor* subtotals,
          int64_t reduced_count);

// Reduces the subtotals, which have a row for each span and a column for each result.
void merge(const Job& job, const Loops& kept, const Tensor& subtotals, int64_t reduced_count) {
  ReductionLoops loops{kept, {{{subtotals.shape()[0], {0, subtotals.strides()[0]}}, {1, {}}}, 2}};
  loops.kept.slots = 2;
  set_dense_strides(loops.kept, 1, itemsize(subtotals.dtype()));
  fold(job, Form::merge, loops, &subtotals, reduced_count);
}

void fold(const Job& job, Form form, const ReductionLoops& loops, const Tensor* subtotals,
          int64_t reduced_count) {
  Launch launch(job, form);
  Geometry& geometry = launch.geometry();
  geometry.reduced_count = reduced_count;
  geometry.results = launch.set_dimensions(0, loops.kept, rank_of(loops.kept));
  geometry.elements = launch.set_dimensions(kHalfRank, loops.reduced, rank_of(loops.reduced));
  if (form == Form::along) launch.try_vectors(kHalfRank, geometry.elements, 1);
  if (form == Form::across) launch.try_vectors(0, geometry.results, 1);
  if (form == Form::merge) launch.read_subtotals(*subtotals);

  const int64_t results = geometry.results.count;
  const int64_t elements = geometry.elements.count;
  const bool fills_device = static_cast<double>(results) * elements >= 64 * kThreadsToFillDevice;
  geometry.lanes = lanes_for(form, results, elements);
  geometry.span = geometry.lanes * (fills_device ? 64 : 16);
  const int64_t result_blocks = divide_up(results, kBlockThreads / geometry.lanes);
  const int64_t spans = divide_up(elements, geometry.span);
  geometry.result_blocks = result_blocks;
  if (spans <= 1) return launch.run(result_blocks);

  const Tensor next({spans, job.out.size()}, job.kernel.reduce.total, job.out.device());
  Loops dense = loops.kept;
  set_dense_strides(dense, 0, itemsize(next.dtype()));
  launch.write_subtotals(next);
  for (int i = 0; i < geometry.results.rank; ++i) launch.slot(0).strides[i] = dense[i].strides[0];
  if (form == Form::across) launch.slot(0).strides[0] *= launch.width();
  launch.run(result_blocks * spans);
  merge(job, loops.kept, next, reduced_count);
}

// For more dimensions than the kernel has: copies that put the reduced axes last have two.
void reduce_rearranged(const Job& job, AxisSet axes) {
  const int ndim = job.shape.size();
  Shape order;
  for (const bool reduced : {false, true}) {
    for (int axis = 0; axis < ndim; ++axis) {
      if (axes[axis] == reduced) order.push_back(axis);
    }
  }
  Shape shape;
  for (int64_t axis : order) shape.push_back(job.shape[axis]);

  std::forward_list<Tensor> copies;
  SmallVector<Input, kMaxOperands> inputs(job.inputs.data(), job.inputs.data() + job.inputs.size());
  for (Input& input : inputs) {
    if (input.tensor == nullptr) continue;
    Strides strides;
    for (int64_t axis : order) strides.push_back(input.tensor->broadcast_stride(axis, ndim));
    input.tensor = &copies.emplace_front(contiguous_copy(input.tensor->view(shape, strides)));
  }

  const int kept = ndim - axes.count();
  const Tensor out(Shape(shape.begin(), shape.begin() + kept), job.out.dtype(), job.out.device());
  const AxisSet last_axes = Axes().among(ndim) >> kept << kept;
  reduce({job.op, job.kernel, {inputs.begin(), inputs.end()}, job.attributes, shape, out},
         last_axes);
  copy_into(job.out,
            out.view(job.out.shape(), contiguous_strides(job.out.shape(), itemsize(out.dtype()))));
}

}  // namespace

void reduce(const Job& job, AxisSet axes) {
  ReductionLoops loops = reduction_loops(job, axes);
  const int64_t count = loops.reduced.size();
  if (count == 0) loops.reduced.dimensions = {{0, {}}, {1, {}}};
  if (rank_of(loops.kept) > kHalfRank || rank_of(loops.reduced) > kHalfRank)
    return reduce_rearranged(job, axes);
  fold(job, loops.reduces_innermost() ? Form::along : Form::across, loops, nullptr, count);
}

}  // namespace opweave::cuda
