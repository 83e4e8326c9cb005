#include "core/row_shapes.h"

namespace opweave {
namespace {

Shape&& checked(Shape&& shape) {
  checked_size(shape, 1);
  return std::move(shape);
}

}  // namespace

RowShapes::RowShapes(const RowProgram& program, const FormulaCall& call, Shape elements)
    : RowRule(checked(std::move(elements)), call.axes, program.scans, call.keepdims,
              call.include_initial) {
  const auto for_each_per_row = [&](auto visit) {
    for (int index = 0; index < call.source_count(); ++index) {
      const Tensor* tensor = call.source(index).tensor();
      if (tensor && program.variables[index].per_row) visit(tensor->shape());
    }
  };
  add_per_row(for_each_per_row, broadcast_shapes);
  if (call.include_initial && full()[scan_axis()] == INT64_MAX) {
    fail(Error::Kind::value, "shape ", full(), " is too large to include an initial value");
  }
}

int64_t RowShapes::row_length() const {
  int64_t length = 1;
  for (int axis = 0; axis < rank(); ++axis) length *= axes()[axis] ? full()[axis] : 1;
  return length;
}

Shape RowShapes::of_output(bool per_row) const { return RowRule::of_output(per_row); }

Tensor RowShapes::across_rows(const Tensor& per_row) const {
  Shape shape = Shape::filled(rank(), 1);
  Strides strides = Strides::filled(rank(), 0);
  for (int axis = rank() - 1, own = per_row.ndim(); own > 0; --axis) {
    if (axes()[axis]) continue;
    shape[axis] = per_row.shape()[--own];
    strides[axis] = per_row.strides()[own];
  }
  return per_row.view(std::move(shape), std::move(strides));
}

Tensor RowShapes::along_scan(const Tensor& output, int64_t start, int64_t length) const {
  Shape shape = full();
  shape[scan_axis()] = length;
  const int64_t offset = output.size() == 0 ? 0 : start * output.strides()[scan_axis()];
  return output.view(std::move(shape), output.strides(), offset);
}

}  // namespace opweave
