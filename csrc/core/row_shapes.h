// The shapes in a call of a formula that works along rows, and views of its tensors in them.
#pragma once

#include "core/call.h"
#include "core/kernel.h"
#include "core/row_rule.h"

namespace opweave {

class RowShapes : public RowRule<Shape> {
 public:
  RowShapes(const RowProgram& program, const FormulaCall& call, Shape elements);

  int64_t row_length() const;
  Shape of_output(bool per_row) const;  // Inlined, it would crowd out more of a small call's path.

  // A tensor without the reduced axes, seen with a length of 1 along each.
  Tensor across_rows(const Tensor& per_row) const;

  // The part of a scan's output from `start` along its axis.
  Tensor along_scan(const Tensor& output, int64_t start, int64_t length) const;
};

}  // namespace opweave
