// The shapes in a call of a formula that works along rows.
#pragma once

#include "core/call.h"
#include "core/kernel.h"

namespace opweave {

class RowShapes {
 public:
  // `elements` is what the sources that are not per row broadcast to.
  RowShapes(const RowProgram& program, const FormulaCall& call, Shape elements);

  const Shape& full() const { return full_; }
  AxisSet axes() const { return axes_; }
  int64_t row_length() const;

  // As the caller sees them.
  Shape of_output(bool per_row) const;

  // A tensor without the reduced axes, seen with a length of 1 along each.
  Tensor across_rows(const Tensor& per_row) const;

  // The part of a scan's output from `start` along its axis.
  Tensor along_scan(const Tensor& output, int64_t start, int64_t length) const;

 private:
  void choose_scan_axis(const Axes& axes);
  void check_drops_axes(const Shape& per_row) const;
  void broadcast_rows_with(const Shape& per_row);
  Shape without_axes() const;
  int scan_axis() const;

  Shape full_;
  AxisSet axes_;
  bool keepdims_;
  bool include_initial_;
};

}  // namespace opweave
