#include "core/iteration.h"

#include <cstdlib>

namespace opweave {
namespace {

using Dimensions = decltype(Loops::dimensions);

int slot_count(const Job& job) { return 1 + static_cast<int>(job.inputs.size()); }

Dimension dimension_at(const Job& job, int axis, int64_t out_stride) {
  Dimension dimension{job.shape[axis], {out_stride}};
  int slot = 1;
  for (const Input& input : job.inputs) {
    if (input.tensor)
      dimension.strides[slot] = input.tensor->broadcast_stride(axis, job.shape.size());
    ++slot;
  }
  return dimension;
}

int64_t input_distance(const Dimension& dimension, int slots) {
  int64_t distance = 0;
  for (int slot = 1; slot < slots; ++slot) distance += std::abs(dimension.strides[slot]);
  return distance;
}

bool continues(const Dimension& inner, const Dimension& outer, int slots) {
  for (int slot = 0; slot < slots; ++slot) {
    if (outer.strides[slot] != inner.strides[slot] * inner.length) return false;
  }
  return true;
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
    if (!loops.dimensions.empty() && continues(loops.dimensions.back(), dimension, slots)) {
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
    if (job.shape[axis] == 1) continue;
    dimensions.push_back(dimension_at(job, axis, job.out.strides()[axis]));
  }
  return sorted_and_merged(dimensions, slot_count(job), [](const Dimension& dimension) {
    return std::abs(dimension.strides[0]);
  });
}

ReductionLoops reduction_loops(const Job& job, AxisSet axes) {
  const bool keeps_dimensions = job.out.ndim() == job.shape.size();
  Dimensions kept;
  Dimensions reduced;
  int out_axis = job.out.ndim();
  for (int axis = job.shape.size() - 1; axis >= 0; --axis) {
    if (keeps_dimensions || !axes[axis]) --out_axis;
    if (job.shape[axis] == 1) continue;
    if (axes[axis]) {
      reduced.push_back(dimension_at(job, axis, 0));
    } else {
      kept.push_back(dimension_at(job, axis, job.out.strides()[out_axis]));
    }
  }
  const int slots = slot_count(job);
  const auto distance = [&](const Dimension& dimension) {
    return input_distance(dimension, slots);
  };
  return {sorted_and_merged(kept, slots, distance), sorted_and_merged(reduced, slots, distance)};
}

bool ReductionLoops::reduces_innermost() const {
  if (kept[0].length == 1 || reduced[0].length == 1) return kept[0].length == 1;
  return input_distance(reduced[0], kept.slots) < input_distance(kept[0], kept.slots);
}

}  // namespace opweave
