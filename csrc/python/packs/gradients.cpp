#include "python/packs/gradients.h"

#include <atomic>

#include "core/copy.h"
#include "ops/called.h"
#include "python/calls/casters.h"
#include "python/packs/runner.h"
#include "runner/gradients.h"

namespace opweave::python {
namespace {

const Tensor& tensor_in(py::handle object) {
  const Tensor* tensor = as_tensor(object);
  if (!tensor) fail(Error::Kind::type, "a gradient and its argument must be Tensors");
  return *tensor;
}

// Runs the kernels of a gradient, and returns a gradient or None for each argument. `outputs` says
// which of the last kernel's results is an argument's own, if any.
py::object pulled_back(const py::tuple& runners, const py::list& inputs, const py::tuple& outputs,
                       const py::sequence& arguments, const py::sequence& wanted) {
  const auto is_wanted = [&](size_t i) { return !outputs[i].is_none() && py::bool_(wanted[i]); };
  std::vector<runner::WantedGradient> asked;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (is_wanted(i)) asked.push_back({outputs[i].cast<int>(), &tensor_in(arguments[i])});
  }
  return with_values(runners[0], inputs, [&](runner::Values given) {
    Tensors computed = runner::pull_back(callees_of(runners), given, asked, false);
    py::list gradients;
    // Arguments that have the same gradient get one object, by which callers see that they share
    // it.
    const auto object_for = [&](Tensor& tensor) {
      for (py::handle earlier : gradients) {
        const Tensor* other = as_tensor(earlier);
        if (other && tensor.size() > 0 && other->data() == tensor.data() &&
            other->shape() == tensor.shape()) {
          return py::reinterpret_borrow<py::object>(earlier);
        }
      }
      return own(wrap(std::move(tensor)));
    };
    auto next = computed.begin();
    for (size_t i = 0; i < outputs.size(); ++i) {
      gradients.append(is_wanted(i) ? object_for(*next++) : py::none());
    }
    return gradients;
  });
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

// Whether a sum can be written to `total`: nothing else has its memory, and it has the layout that
// a new sum would, on which the bits of later reductions depend.
bool can_hold_sum(const Tensor& total, const Tensor& term) {
  if (!is_host_block(total.storage().get()) || total.storage().use_count() != 1) return false;
  std::atomic_thread_fence(std::memory_order_acquire);  // Another thread may have had a view.
  return total.is_writable() && total.dtype() == term.dtype() && total.shape() == term.shape() &&
         total.strides() == term.strides() && is_laid_out_like(total, term);
}

}  // namespace

void bind_gradients(py::module_& module) {
  module.def("_pulled_back", pulled_back);
  module.def("_snapshot", snapshot);
  module.def("_can_hold_sum", can_hold_sum);
}

}  // namespace opweave::python
