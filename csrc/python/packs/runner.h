// Calls an op from its record in a table, as generated bindings call opweave's own.
#pragma once

#include <functional>

#include "python/tensor/tensor_object.h"
#include "runner/callee.h"

namespace opweave::python {

// A function of each parameter by position, and then perhaps `out`. An op with neither kernels nor
// a native function calls `body` with the parameters. `sources` is the folder of its CUDA sources.
py::object make_runner(const abi::Op& op, const CudaLayout& cuda_layout, const std::string& sources,
                       py::object body);

// `formula_outlines` for what `make_runner` has made of a formula.
py::object outline_formula(py::handle runner, const py::tuple& arguments, const py::tuple& shapes,
                           const py::function& broadcast);

// These two take what `make_runner` has made.
std::vector<const runner::Callee*> callees_of(const py::tuple& runners);

// Reads the arguments as a call does, and gives them to `use`.
py::object with_values(py::handle runner, const py::sequence& arguments,
                       const std::function<py::object(runner::Values)>& use);

}  // namespace opweave::python
