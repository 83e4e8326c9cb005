#include "python/frameworks.h"

#include "core/copy.h"
#include "core/overlap.h"
#include "python/casters.h"
#include "python/dlpack.h"

namespace opweave::python {
namespace {

// Row-major, writable and apart from each Tensor among `others`. It is copied only if it is not so.
Tensor unshared(const Tensor& tensor, const py::iterable& others) {
  bool is_own = tensor.is_writable() && tensor.is_contiguous() && tensor.is_aligned();
  for (py::handle object : others) {
    const Tensor* other = as_tensor(object);
    is_own = is_own && !(other && may_overlap(tensor, *other));
  }
  return is_own ? tensor : contiguous_copy(tensor);
}

}  // namespace

void bind_frameworks(py::module_& module) {
  module.def("_from_capsule", from_capsule);
  module.def("_to_capsule", to_capsule);
  module.def("_unshared", unshared);
}

}  // namespace opweave::python
