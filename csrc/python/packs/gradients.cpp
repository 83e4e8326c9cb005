#include "python/packs/gradients.h"

#include "core/copy.h"
#include "cpp/ops.h"
#include "python/calls/casters.h"

namespace opweave::python {
namespace {

// With the argument's shape and dtype. It is the same object if it has those already.
py::object fitted(const py::object& computed, py::handle argument) {
  const Tensor *gradient = as_tensor(computed), *like = as_tensor(argument);
  if (!gradient || !like) fail(Error::Kind::type, "a gradient and its argument must be Tensors");
  const bool has_shape = gradient->shape() == like->shape();
  if (has_shape && gradient->dtype() == like->dtype()) return computed;
  const Tensor summed = has_shape ? *gradient : opweave::reduce_as(*gradient, *like);
  return own(wrap(conformed(summed, like->dtype(), summed.device(), false)));
}

// A gradient or None for each argument. `outputs` says which of the results is its own, if any.
py::list fitted_each(const py::object& results, const py::tuple& outputs,
                     const py::sequence& arguments, const py::sequence& wanted) {
  py::list gradients(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].is_none() || !py::bool_(wanted[i])) {
      gradients[i] = py::none();
    } else {
      gradients[i] = fitted(as_tensor(results) ? results : results[outputs[i]], arguments[i]);
    }
  }
  return gradients;
}

}  // namespace

void bind_gradients(py::module_& module) {
  module.def("_fitted", fitted);
  module.def("_fitted_each", fitted_each);
}

}  // namespace opweave::python
