#include "core/selection.h"

namespace opweave {

SelectionWalk::SelectionWalk(const Selection& selection, const Tensor& listed)
    : loops(kSlotCount), run_bytes(itemsize(listed.dtype())) {
  constexpr int64_t within_run[kSlotCount] = {1, 1, 0};
  const Tensor& origin = selection.origin;
  const int ndim = origin.ndim();
  for (int axis = ndim - 1; axis >= 0; --axis) {
    const int64_t strides[kSlotCount] = {listed.broadcast_stride(axis, ndim),
                                         origin.strides()[axis],
                                         selection.indices.broadcast_stride(axis, ndim)};
    const Dimension next{origin.shape()[axis], strides};
    if (next.length == 1) continue;
    if (loops.rank() == 0 && continues({run_bytes, within_run}, next, 0, kSlotCount)) {
      run_bytes *= next.length;
    } else {
      loops.add(next);
    }
  }
  loops.pad();
}

}  // namespace opweave
