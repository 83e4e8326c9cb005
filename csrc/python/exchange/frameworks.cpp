#include "python/exchange/frameworks.h"

#include "core/copy.h"
#include "core/overlap.h"
#include "python/calls/casters.h"
#include "python/exchange/dlpack.h"
#include "python/exchange/pytorch.h"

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

bool is_plain_attribute(py::handle value) {
  PyObject* object = value.ptr();
  return object == Py_None || PyBool_Check(object) || PyLong_CheckExact(object) ||
         PyFloat_CheckExact(object) || PyTuple_CheckExact(object);
}

// The values with a Tensor for each of PyTorch's, or None unless those are real and plain.
py::object plain_torch_values(const py::tuple& values, const py::frozenset& tensor_types,
                              py::handle exchange_api) {
  py::list plain(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const py::handle value = values[i];
    if (is_plain_attribute(value)) {
      plain[i] = value;
      continue;
    }
    if (!tensor_types.contains(py::type::handle_of(value))) return py::none();
    std::optional<Tensor> tensor = view_on_cpu(value, exchange_api);
    // A complex one may be lazily conjugated, and only the general way refuses its gradient.
    if (!tensor || kind_of(tensor->dtype()) == Kind::complex) return py::none();
    if (pytorch::is_lazy(value) || !pytorch::has_memory_for(value, *tensor)) return py::none();
    plain[i] = own(wrap(std::move(*tensor)));
  }
  return plain;
}

// A Tensor, or a sequence of Tensors and Nones, as another library's arrays. Autograd adds in place
// to what it takes for unshared, so a Tensor that comes twice is one array.
py::object exported(const py::object& results, py::handle from_capsule) {
  const auto export_one = [&](py::handle result) {
    const Tensor* tensor = as_tensor(result);
    if (tensor == nullptr) fail(Error::Kind::type, "cannot export ", type_name(result));
    return own(PyObject_CallOneArg(from_capsule.ptr(), to_capsule(*tensor).ptr()));
  };
  if (as_tensor(results)) return export_one(results);

  const py::tuple ours = results;
  py::tuple theirs(ours.size());
  for (size_t i = 0; i < ours.size(); ++i) {
    size_t first = 0;
    while (!ours[first].is(ours[i])) ++first;
    if (first < i) {
      theirs[i] = py::object(theirs[first]);
    } else {
      theirs[i] = ours[i].is_none() ? py::none() : export_one(ours[i]);
    }
  }
  return theirs;
}

}  // namespace

void bind_frameworks(py::module_& module) {
  module.def("_from_capsule", from_capsule);
  module.def("_check_torch_memory", pytorch::check_memory_for);
  module.def("_to_capsule", to_capsule);
  module.def("_plain_torch_values", plain_torch_values);
  module.def("_exported", exported);
  module.def("_unshared", unshared);
  module.def("_may_share", [](const Tensor& a, const Tensor& b) { return may_overlap(a, b); });
}

}  // namespace opweave::python
