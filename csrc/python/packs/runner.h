// Calls an op from its record in a table, as generated bindings call opweave's own.
#pragma once

#include "core/call.h"
#include "pack/abi.h"
#include "python/tensor/tensor_object.h"

namespace opweave::python {

// A function of each parameter by position, and then perhaps `out`. An op with neither kernels nor
// a native function calls `body` with the parameters. `sources` is the folder of its CUDA sources.
py::object make_runner(const abi::Op& op, const CudaLayout& cuda_layout, const std::string& sources,
                       py::object body);

// `formula_outlines` for what `make_runner` has made of a formula.
py::object outline_formula(py::handle runner, const py::tuple& arguments, const py::tuple& shapes,
                           const py::function& broadcast);

// Calls what `make_runner` has made of a gradient's kernel. Returns None if `sink` runs it.
py::object run_gradient(py::handle runner, const py::list& inputs, GradientSink& sink);

}  // namespace opweave::python
