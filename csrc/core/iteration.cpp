#include "core/iteration.h"

#include <cstdlib>

namespace opweave {
namespace {

using Dimensions = decltype(Loops::dimensions);

Dimension dimension_at(const Job& job, int axis) {
  const int ndim = job.shape.size();
  Dimension dimension{job.shape[axis], {}};
  int64_t* stride = dimension.strides;
  for (const Tensor& output : job.outputs) *stride++ = output.broadcast_stride(axis, ndim);
  for (const Input& input : job.inputs) {
    *stride++ = input.tensor ? input.tensor->broadcast_stride(axis, ndim) : 0;
  }
  return dimension;
}

template <class Distance>
Loops sorted_and_merged(Dimensions& dimensions, int slots, const Distance& distance) {
  // An insertion sort: stable, without allocation, and quick when already in order.
  const auto closer = [&](const Dimension& a, const Dimension& b) {
    return distance(a) < distance(b);
  };
  for (Dimension* next = dimensions.begin(); next != dimensions.end(); ++next) {
    std::rotate(std::upper_bound(dimensions.begin(), next, *next, closer), next, next + 1);
  }

  Loops loops;
  loops.slots = slots;
  for (const Dimension& dimension : dimensions) {
    if (!loops.dimensions.empty() && continues(loops.dimensions.back(), dimension, 0, slots)) {
      loops.dimensions.back().length *= dimension.length;
    } else {
      loops.dimensions.push_back(dimension);
    }
  }
  while (loops.dimensions.size() < 2) loops.dimensions.push_back({1, {}});
  return loops;
}

}  // namespace

int64_t Loops::size() const {
  int64_t size = 1;
  for (const Dimension& dimension : dimensions) size *= dimension.length;
  return size;
}

Loops elementwise_loops(const Job& job) {
  Dimensions dimensions;
  for (int axis = job.shape.size() - 1; axis >= 0; --axis) {
    if (job.shape[axis] != 1) dimensions.push_back(dimension_at(job, axis));
  }
  return sorted_and_merged(dimensions, job.slot_count(), [](const Dimension& dimension) {
    return std::abs(dimension.strides[0]);
  });
}

RowLoops row_loops(const Job& job, AxisSet axes) {
  Dimensions kept;
  Dimensions reduced;
  for (int axis = job.shape.size() - 1; axis >= 0; --axis) {
    if (job.shape[axis] != 1) (axes[axis] ? reduced : kept).push_back(dimension_at(job, axis));
  }
  const int slots = job.slot_count();
  const auto distance = [&](const Dimension& dimension) {
    int64_t sum = 0;
    for (int slot = job.input_slot(0); slot < slots; ++slot)
      sum += std::abs(dimension.strides[slot]);
    return sum;
  };
  const auto reduced_distance = [&](const Dimension& dimension) {
    return job.kernel.rows->needs_order ? 0 : distance(dimension);
  };
  RowLoops loops{sorted_and_merged(kept, slots, distance),
                 sorted_and_merged(reduced, slots, reduced_distance), kept.empty()};
  if (!kept.empty() && !reduced.empty())
    loops.reduces_innermost = distance(loops.reduced[0]) < distance(loops.kept[0]);
  return loops;
}

}  // namespace opweave
