// Gather and scatter, on any device. An index outside [-length, length) is an index error, which
// is raised before anything is written.
#pragma once

#include <span>
#include <vector>

#include "core/selection.h"

namespace opweave {

struct Lookup {
  int axis;
  Tensor indices;      // Of any integer dtype.
  int axis_count = 1;  // Any other number takes positions from true_positions.
  int axis_in_errors = axis;
};

// The stride that steps through `count` axes from `first` in row-major order, if one does.
std::optional<int64_t> flat_stride(const Tensor& x, int first, int count);

// Row-major positions in `shape`, as a coordinate for each axis.
std::vector<Tensor> unravel(Tensor positions, const Shape& shape);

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

// `values` made ready to be written to a part of `target` that has this shape.
Tensor assignable(const Tensor& target, const Shape& shape, const Tensor& values);

// As in NumPy, a value may have more axes than its target if they come first and have length 1.
Tensor without_leading_ones(const Tensor& values, int ndim);

[[noreturn]] void refuse_index(const Scalar& index, int axis, int64_t length);

}  // namespace opweave
