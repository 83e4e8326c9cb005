#include "python/packs/formula_outlines.h"

#include <functional>
#include <vector>

#include "core/copy.h"
#include "core/kernel_call.h"
#include "core/nest_rule.h"
#include "core/row_rule.h"
#include "python/calls/errors.h"
#include "python/exchange/numpy.h"
#include "runner/values.h"

namespace opweave::python {
namespace {

// An int, or a symbol that acts as one.
struct Length {
  Length(int64_t number) : value(py::int_(number)) {}
  explicit Length(py::handle given) : value(py::reinterpret_borrow<py::object>(given)) {}

  bool operator==(const Length& other) const { return value.equal(other.value); }
  bool operator<(const Length& other) const { return value < other.value; }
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

std::ostream& operator<<(std::ostream& stream, const Length& length) {
  return stream << std::string(py::str(length.value));
}

struct Symbols {
  using Number = Length;
  using Shape = Lengths;

  const py::function& broadcast_function;

  Lengths broadcast(const Lengths& first, const Lengths& second) const {
    return lengths_of(broadcast_function(as_tuple(first), as_tuple(second)));
  }
  static std::string text(const Lengths& shape) { return py::str(as_tuple(shape)); }

  static Length apply(NestLength::Kind kind, const Length& x, const Length& y) {
    using enum NestLength::Kind;
    if (kind == minimum || kind == maximum) return (kind == minimum) == (x < y) ? x : y;
    const auto function = kind == add         ? PyNumber_Add
                          : kind == subtract  ? PyNumber_Subtract
                          : kind == multiply  ? PyNumber_Multiply
                          : kind == remainder ? PyNumber_Remainder
                                              : PyNumber_FloorDivide;
    return Length(own(function(x.value.ptr(), y.value.ptr())));
  }
};

// For an `int` parameter, `shapes` has its value, in a tuple.
std::vector<Lengths> indexed_shapes(const abi::Op& op, const Nest& nest, const FormulaCall& call,
                                    const py::tuple& shapes, const Symbols& symbols) {
  std::vector<Lengths> of_inputs, of_attributes;
  for (int i = 0; i < op.parameter_count; ++i) {
    const Lengths own = shapes[i].is_none() ? Lengths() : lengths_of(shapes[i]);
    if (runner::is_input(op.parameters[i].type)) of_inputs.push_back(own);
    if (runner::is_attribute(op.parameters[i].type)) of_attributes.push_back(own);
  }
  std::vector<const Lengths*> given;
  for (int i = 0; i < call.source_count(); ++i) {
    given.push_back(call.source(i).operand ? &of_inputs[i] : nullptr);
  }
  given.resize(nest.inputs.count);
  const NestRule rule(nest, symbols, given,
                      [&](int number) { return of_attributes[number].at(0); });
  std::vector<Lengths> results;
  for (const NestTensor& output : nest.outputs) results.push_back(rule.shape_of(output));
  return results;
}

std::vector<Lengths> broadcasting_shapes(const abi::Op& op, const Kernel& kernel,
                                         const FormulaCall& call, const py::tuple& shapes,
                                         const Symbols& symbols) {
  const auto joined = [&](const Lengths& first, const Lengths& second) {
    return symbols.broadcast(first, second);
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

  std::vector<Lengths> results;
  for (const Output& output : std::span(kernel.outputs, kernel.output_count)) {
    results.push_back(rows ? rows->of_output(output.per_row) : elements);
  }
  return results;
}

}  // namespace

py::list formula_outlines(const abi::Op& op, const OpDefinition& definition,
                          const FormulaCall& call, const py::tuple& shapes,
                          const py::function& broadcast) {
  const Kernel& kernel = KernelCall(definition, call).kernel();
  const Symbols symbols{broadcast};
  const std::vector<Lengths> results = kernel.nest
                                           ? indexed_shapes(op, *kernel.nest, call, shapes, symbols)
                                           : broadcasting_shapes(op, kernel, call, shapes, symbols);
  py::list outlines;
  for (int i = 0; i < kernel.output_count; ++i) {
    const DType result = kernel.outputs[i].result;
    if (call.dtype) check_castable(result, *call.dtype);
    outlines.append(
        py::make_tuple(as_tuple(results[i]), dtype_object(call.dtype.value_or(result))));
  }
  return outlines;
}

py::object row_rule(const std::string& op, const py::tuple& elements, const py::list& per_row,
                    const py::object& axes, bool scans, const py::function& broadcast) {
  return own(guarded(op.c_str(), [&] {
    Shape listed;
    for (py::handle axis : axes.is_none() ? py::tuple() : py::tuple(axes)) {
      listed.push_back(axis.cast<int64_t>());
    }
    RowRule<Lengths> rule(lengths_of(elements), axes.is_none() ? Axes() : Axes(listed), scans,
                          false, false);
    const auto for_each = [&](const auto& visit) {
      for (py::handle shape : per_row) visit(lengths_of(shape));
    };
    rule.add_per_row(for_each, std::bind_front(&Symbols::broadcast, Symbols{broadcast}));
    Lengths from_end;
    for (int axis = 0, rank = rule.full().size(); axis < rank; ++axis) {
      if (rule.axes()[axis]) from_end.emplace_back(axis - rank);
    }
    return py::make_tuple(as_tuple(rule.full()), as_tuple(from_end)).release().ptr();
  }));
}

}  // namespace opweave::python
