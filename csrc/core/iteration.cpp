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
    if (job.shape[axis] != 1) dimensions.push_back(dimension_at(job, axis));
  }
  return sorted_and_merged(dimensions, job.slot_count(), [](const Dimension& dimension) {
    return std::abs(dimension.strides[0]);
  });
}

}  // namespace opweave
