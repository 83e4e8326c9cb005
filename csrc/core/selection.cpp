#include "core/selection.h"

namespace opweave {

SelectionWalk::SelectionWalk(const Selection& selection, const Tensor& listed)
    : loops{{}, kSlotCount}, run_bytes(itemsize(listed.dtype())) {
  const Tensor& origin = selection.origin;
  const int ndim = origin.ndim();
  auto& dimensions = loops.dimensions;
  for (int axis = ndim - 1; axis >= 0; --axis) {
    const Dimension next{origin.shape()[axis],
                         {listed.broadcast_stride(axis, ndim), origin.strides()[axis],
                          selection.indices.broadcast_stride(axis, ndim)}};
    const Dimension run{run_bytes, {1, 1, 0}};
    if (next.length == 1) continue;
    if (dimensions.empty() && continues(run, next, 0, kSlotCount)) {
      run_bytes *= next.length;
    } else if (!dimensions.empty() && continues(dimensions.back(), next, 0, kSlotCount)) {
      dimensions.back().length *= next.length;
    } else {
      dimensions.push_back(next);
    }
  }
  while (dimensions.size() < 2) dimensions.push_back({1, {}});
}

}  // namespace opweave
