#include "core/row_shapes.h"

#include <bit>

namespace opweave {

RowShapes::RowShapes(const RowProgram& program, const FormulaCall& call, Shape elements)
    : full_(std::move(elements)), keepdims_(call.keepdims), include_initial_(call.include_initial) {
  checked_size(full_, 1);
  if (program.scans) {
    choose_scan_axis(call.axes);
  } else {
    axes_ = call.axes.among(full_.size());
  }
  const auto for_each_per_row = [&](auto visit) {
    for (int index = 0; index < call.source_count(); ++index) {
      const Tensor* tensor = call.source(index).tensor();
      if (tensor && program.variables[index].per_row) visit(tensor->shape());
    }
  };
  for_each_per_row([&](const Shape& own) { check_drops_axes(own); });
  for_each_per_row([&](const Shape& own) { broadcast_rows_with(own); });
}

// With its axes kept, a per-row operand would pair each of its values with every row.
void RowShapes::check_drops_axes(const Shape& per_row) const {
  const int reduced = axes_.count();
  if (per_row.size() != full_.size() || reduced == 0 || reduced == full_.size()) return;
  for (int axis = 0; axis < full_.size(); ++axis) {
    if (per_row[axis] != 1 && (axes_[axis] || per_row[axis] != full_[axis])) return;
  }
  fail(Error::Kind::value, "an operand with one value for each row has shape ", per_row,
       ", but the rows of ", full_, " have shape ", without_axes(),
       "; drop the axis of length 1, as squeeze does");
}

void RowShapes::choose_scan_axis(const Axes& axes) {
  if (full_.empty()) full_.push_back(1);
  axes_ = axes.among(full_.size());
  if (axes_.count() != 1) {
    fail(Error::Kind::value, "a running total needs one axis of a ", full_.size(), "-D tensor");
  }
}

void RowShapes::broadcast_rows_with(const Shape& per_row) {
  const Shape before = without_axes();
  const Shape rows = broadcast_shapes(before, per_row);
  const int added = rows.size() - before.size();
  Shape full(rows.begin(), rows.begin() + added);
  for (int axis = 0, kept = added; axis < full_.size(); ++axis) {
    full.push_back(axes_[axis] ? full_[axis] : rows[kept++]);
  }
  checked_size(full, 1);
  full_ = std::move(full);
  axes_ <<= added;
}

Shape RowShapes::without_axes() const {
  Shape shape;
  for (int axis = 0; axis < full_.size(); ++axis) {
    if (!axes_[axis]) shape.push_back(full_[axis]);
  }
  return shape;
}

int RowShapes::scan_axis() const { return std::countr_zero(axes_.to_ullong()); }

int64_t RowShapes::row_length() const {
  int64_t length = 1;
  for (int axis = 0; axis < full_.size(); ++axis) length *= axes_[axis] ? full_[axis] : 1;
  return length;
}

Shape RowShapes::of_output(bool per_row) const {
  if (per_row && !keepdims_) return without_axes();
  Shape shape = full_;
  for (int axis = 0; per_row && axis < shape.size(); ++axis) {
    if (axes_[axis]) shape[axis] = 1;
  }
  if (include_initial_ && __builtin_add_overflow(shape[scan_axis()], 1, &shape[scan_axis()])) {
    fail(Error::Kind::value, "shape ", full_, " is too large to include an initial value");
  }
  return shape;
}

Tensor RowShapes::across_rows(const Tensor& per_row) const {
  Shape shape = Shape::filled(full_.size(), 1);
  Strides strides = Strides::filled(full_.size(), 0);
  for (int axis = full_.size() - 1, own = per_row.ndim(); own > 0; --axis) {
    if (axes_[axis]) continue;
    shape[axis] = per_row.shape()[--own];
    strides[axis] = per_row.strides()[own];
  }
  return per_row.view(std::move(shape), std::move(strides));
}

Tensor RowShapes::along_scan(const Tensor& output, int64_t start, int64_t length) const {
  Shape shape = full_;
  shape[scan_axis()] = length;
  const int64_t offset = output.size() == 0 ? 0 : start * output.strides()[scan_axis()];
  return output.view(std::move(shape), output.strides(), offset);
}

}  // namespace opweave
