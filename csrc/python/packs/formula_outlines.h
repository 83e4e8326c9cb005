// The shapes and dtypes of a formula's results, from those of its arguments alone.
#pragma once

#include "core/call.h"
#include "core/definition.h"
#include "pack/abi.h"
#include "python/tensor/tensor_object.h"

namespace opweave::python {

// A list of (shape, dtype). In `call`, a number of the same dtype stands for each tensor. `shapes`
// has None or a shape for each parameter. Their lengths may be symbols, which `broadcast` can join.
py::list formula_outlines(const abi::Op& op, const OpDefinition& definition,
                          const FormulaCall& call, const py::tuple& shapes,
                          const py::function& broadcast);

// The shape that all operands broadcast to, and its rows' axes, counted from the end.
py::object row_rule(const std::string& op, const py::tuple& elements, const py::list& per_row,
                    const py::object& axes, bool scans, const py::function& broadcast);

}  // namespace opweave::python
