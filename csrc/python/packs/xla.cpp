#include "python/packs/xla.h"

#include "python/packs/runner.h"
#include "xla/arguments.h"
#include "xla/handler.h"
#include "xla/targets.h"

namespace opweave::python {
namespace {

py::dict xla_handlers() {
  using namespace py::literals;
  return py::dict("cpu"_a = py::capsule(reinterpret_cast<void*>(xla::handle_on_cpu)),
                  "CUDA"_a = py::capsule(reinterpret_cast<void*>(xla::handle_on_cuda)));
}

void add_xla_target(const std::string& name, const std::string& op_name, const py::tuple& runners) {
  xla::add_target(name, xla::Target(op_name, callees_of(runners)));
}

py::object xla_arguments(py::handle runner, const py::sequence& arguments,
                         const std::vector<bool>& is_traced) {
  return with_values(runner, arguments, [&](runner::Values given) -> py::object {
    return py::str(xla::written(given, is_traced));
  });
}

}  // namespace

void bind_xla(py::module_& module) {
  module.def("_xla_handlers", xla_handlers);
  module.def("_xla_add_target", add_xla_target);
  module.def("_xla_arguments", xla_arguments);
}

}  // namespace opweave::python
