#include "python/packs/gradients.h"

#include "core/copy.h"
#include "ops/called.h"
#include "ops/gradient_sums.h"
#include "python/calls/casters.h"
#include "python/packs/runner.h"

namespace opweave::python {
namespace {

const Tensor& tensor_in(py::handle object) {
  const Tensor* tensor = as_tensor(object);
  if (!tensor) fail(Error::Kind::type, "a gradient and its argument must be Tensors");
  return *tensor;
}

// With the argument's shape and dtype. It is the same object if it has those already.
py::object fitted(const py::object& computed, py::handle argument) {
  const Tensor &gradient = tensor_in(computed), &like = tensor_in(argument);
  const bool has_shape = gradient.shape() == like.shape();
  if (has_shape && gradient.dtype() == like.dtype()) return computed;
  Tensor summed = has_shape ? gradient : opweave::reduce_as(gradient, like);
  if (kind_of(summed.dtype()) > kind_of(like.dtype())) summed = opweave::real(summed);
  return own(wrap(conformed(summed, like.dtype(), summed.device(), false)));
}

// Runs the kernels of a gradient, and returns a gradient or None for each argument. `outputs` says
// which of the last kernel's results is an argument's own, if any. It adds to `inputs`.
py::list pulled_back(const py::tuple& runners, py::list inputs, const py::tuple& outputs,
                     const py::sequence& arguments, const py::sequence& wanted) {
  const auto is_wanted = [&](size_t i) { return !outputs[i].is_none() && py::bool_(wanted[i]); };
  GradientSums sums(runners.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (is_wanted(i)) sums.want(outputs[i].cast<int>(), tensor_in(arguments[i]));
  }
  for (size_t i = 0; i + 1 < runners.size(); ++i) {
    run_gradient(runners[i], inputs, sums);
    inputs.append(own(wrap(Tensor(sums.awaited_sum()))));
  }
  const py::object results = run_gradient(runners[runners.size() - 1], inputs, sums);

  py::list gradients(outputs.size());
  auto total = sums.totals().begin();
  std::vector<py::object> objects;
  // Arguments that have the same gradient get one object, by which callers see that they share it.
  const auto object_for = [&](const Tensor& tensor) {
    const auto found = std::ranges::find_if(objects, [&](const py::object& object) {
      const Tensor& other = *as_tensor(object);
      return other.data() == tensor.data() && other.shape() == tensor.shape();
    });
    return found != objects.end() ? *found : objects.emplace_back(own(wrap(Tensor(tensor))));
  };
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!is_wanted(i)) {
      gradients[i] = py::none();
    } else if (results.is_none()) {
      gradients[i] = fitted(object_for(*total++), arguments[i]);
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
