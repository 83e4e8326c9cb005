// Gather and scatter, on any device. An index outside [-length, length) is an index error, which
// is raised before anything is written.
#pragma once

#include <span>

#include "core/selection.h"

namespace opweave {

struct Lookup {
  int axis;
  Tensor indices;  // Of any integer dtype.
};

// `x` without the axes that are looked up, and with the indices' broadcast shape inserted before
// the `position`th of the others.
Selection select(const Tensor& x, std::span<const Lookup> lookups, int position, Promise promise);

// `x` with one axis replaced by those of the indices.
inline Selection select(const Tensor& x, const Lookup& lookup, Promise promise) {
  return select(x, {&lookup, 1}, lookup.axis, promise);
}

// Each row along the axis has indices of its own. The other axes broadcast.
Selection select_in_rows(const Tensor& x, const Lookup& lookup, Promise promise);

// A new row-major tensor.
Tensor gather(const Selection& selection);

// Broadcasts and converts `values`. Where indices repeat, the last in row-major order wins, but
// those of select_in_rows must be distinct. `values` and the indices may overlap the target.
void scatter(const Tensor& target, const Selection& selection, const Tensor& values);

}  // namespace opweave
