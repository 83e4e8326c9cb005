#include "python/module/blas.h"

#include "cpu/matmul/openblas.h"
#include "python/calls/binding.h"

namespace opweave::python {

void locate_blas() {
  // Importing the package would start the library's threads, and make its symbols global, where
  // they could stand in for those of NumPy's copy.
  const py::object spec =
      py::module_::import("importlib.util").attr("find_spec")("scipy_openblas64");
  if (spec.is_none() || spec.attr("origin").is_none()) return;
  const py::module_ os = py::module_::import("os");
  const py::bytes folder =
      os.attr("fsencode")(os.attr("path").attr("dirname")(spec.attr("origin")));
  cpu::use_openblas(std::string(folder) + "/lib/libscipy_openblas64_.so");
}

}  // namespace opweave::python
