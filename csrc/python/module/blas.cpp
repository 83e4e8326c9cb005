#include "python/module/blas.h"

#include "cpu/backend.h"
#include "python/calls/gil.h"
#include "python/exchange/numpy.h"

namespace opweave::python {
namespace {

py::handle quiet_matmul;  // Never dropped, so that nothing runs after the interpreter has gone.

py::object array_over(const Tensor& tensor) { return to_numpy(own(wrap(Tensor(tensor)))); }

void multiply_in_numpy(const ProductJob& job) {
  const py::tuple arrays =
      py::make_tuple(array_over(job.left), array_over(job.right), array_over(job.result));
  PyObject* result = nullptr;
  // NumPy lets go of the lock while it multiplies.
  acquire_or_sleep([&] { result = PyObject_CallObject(quiet_matmul.ptr(), arrays.ptr()); });
  own(result);
}

}  // namespace

void use_numpy_blas() {
  const py::module_ numpy = py::module_::import("numpy");
  // Overflow gives infinity without a warning, as in every other op.
  quiet_matmul = numpy.attr("errstate")(py::arg("all") = "ignore")(numpy.attr("matmul")).release();
  cpu::set_blas(multiply_in_numpy);
}

}  // namespace opweave::python
