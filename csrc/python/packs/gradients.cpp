#include "python/packs/gradients.h"

#include "core/copy.h"
#include "ops/called.h"
#include "python/calls/casters.h"
#include "python/packs/runner.h"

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

// Runs the last kernel of a gradient, and returns a gradient or None for each argument. `outputs`
// says which of the kernel's results is an argument's own, if any.
py::list pulled_back(py::handle runner, const py::list& inputs, const py::tuple& outputs,
                     const py::sequence& arguments, const py::sequence& wanted) {
  GradientsOf gradients_of;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].is_none() || !py::bool_(wanted[i])) continue;
    const int output = outputs[i].cast<int>();
    while (gradients_of.size() <= output) gradients_of.push_back(nullptr);
    // Of the arguments that share an output, the smallest is broadcast if any is.
    const Tensor *argument = as_tensor(arguments[i]), *other = gradients_of[output];
    if (!other || (argument && argument->size() < other->size())) gradients_of[output] = argument;
  }
  const py::object results = run_gradient(runner, inputs, gradients_of);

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

// A copy that is laid out alike, and in which what was broadcast still takes no memory.
Tensor snapshot(const Tensor& tensor) {
  Shape lengths = tensor.shape();
  for (int axis = 0; axis < tensor.ndim(); ++axis) {
    if (tensor.strides()[axis] == 0) lengths[axis] = std::min<int64_t>(lengths[axis], 1);
  }
  const Tensor distinct = tensor.view(lengths, tensor.strides());
  const Tensor copy = Tensor::laid_out_like(distinct, tensor.dtype());
  copy_into(copy, distinct);
  return lengths == tensor.shape() ? copy : opweave::broadcast_to(copy, tensor.shape());
}

}  // namespace

void bind_gradients(py::module_& module) {
  module.def("_fitted", fitted);
  module.def("_pulled_back", pulled_back);
  module.def("_snapshot", snapshot);
}

}  // namespace opweave::python
