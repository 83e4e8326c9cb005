#include "python/packs/formula_outlines.h"

#include <vector>

#include "core/copy.h"
#include "core/kernel_call.h"
#include "core/row_rule.h"
#include "python/exchange/numpy.h"

namespace opweave::python {
namespace {

// An int, or a symbol that acts as one.
struct Length {
  Length(int64_t number) : value(py::int_(number)) {}
  explicit Length(py::handle given) : value(py::reinterpret_borrow<py::object>(given)) {}

  bool operator==(const Length& other) const { return value.equal(other.value); }
  Length operator+(const Length& other) const { return Length(value + other.value); }

  py::object value;
};

using Lengths = std::vector<Length>;

Lengths lengths_of(py::handle shape) {
  Lengths lengths;
  for (py::handle length : shape) lengths.emplace_back(length);
  return lengths;
}

py::tuple as_tuple(const Lengths& lengths) {
  py::tuple shape(lengths.size());
  for (size_t axis = 0; axis < lengths.size(); ++axis) shape[axis] = lengths[axis].value;
  return shape;
}

std::ostream& operator<<(std::ostream& stream, const Lengths& lengths) {
  return stream << std::string(py::str(as_tuple(lengths)));
}

}  // namespace

py::list formula_outlines(const abi::Op& op, const OpDefinition& definition,
                          const FormulaCall& call, const py::tuple& shapes,
                          const py::function& broadcast) {
  const Kernel& kernel = KernelCall(definition, call).kernel();
  const auto joined = [&](const Lengths& first, const Lengths& second) {
    return lengths_of(broadcast(as_tuple(first), as_tuple(second)));
  };
  const auto for_each = [&](bool per_row, const auto& visit) {
    for (int i = 0; i < op.parameter_count; ++i) {
      const bool is_per_row = op.parameters[i].type == abi::Type::per_row;
      if (!shapes[i].is_none() && is_per_row == per_row) visit(lengths_of(shapes[i]));
    }
  };

  Lengths elements;
  for_each(false, [&](const Lengths& own) { elements = joined(elements, own); });
  std::optional<RowRule<Lengths>> rows;
  if (!kernel.map) {
    rows.emplace(Lengths(elements), call.axes, kernel.rows->scans, call.keepdims,
                 call.include_initial);
    rows->add_per_row([&](const auto& visit) { for_each(true, visit); }, joined);
  }

  py::list outlines;
  for (const Output& output : std::span(kernel.outputs, kernel.output_count)) {
    if (call.dtype) check_castable(output.result, *call.dtype);
    const py::handle dtype = dtype_object(call.dtype.value_or(output.result));
    outlines.append(
        py::make_tuple(as_tuple(rows ? rows->of_output(output.per_row) : elements), dtype));
  }
  return outlines;
}

}  // namespace opweave::python
