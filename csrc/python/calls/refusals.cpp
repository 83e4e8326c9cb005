#include "python/calls/refusals.h"

#include "core/error.h"
#include "python/exchange/numpy.h"

namespace opweave::python {
namespace {

constexpr const char* kMaskAdvice =
    "a tensor has no mask, so pass `x.filled(value)`, or pass `x.data` and mask the result again";
constexpr const char* kSubclassAdvice =
    "a tensor has only the elements, so pass `x.view(numpy.ndarray)` and give the result back "
    "what the subclass adds, such as units";

bool is_array_subclass(py::handle object) {
  return is_numpy_array(object) && !is_plain_numpy_array(object);
}

py::module_ masked_arrays() { return py::module_::import("numpy.ma"); }

}  // namespace

void refuse_type(std::string_view what, std::string_view expected, py::handle found) {
  const py::handle type = py::type::handle_of(found);
  if (const py::object own = py::getattr(type, "_opweave_refusal", py::none()); !own.is_none()) {
    fail(Error::Kind::type, what, " ", std::string(py::str(own)));
  }
  if (!is_array_subclass(found) || expected.find("tensor") == expected.npos) {
    fail(Error::Kind::type, what, " must be ", expected, ", not ", type_name(found));
  }
  // The usual advice would lose what the subclass adds.
  const bool has_mask = py::isinstance(found, masked_arrays().attr("MaskedArray"));
  fail(Error::Kind::type, what, " must be ", expected.substr(0, expected.find(" (")), ", not ",
       type_name(found), "; ", has_mask ? kMaskAdvice : kSubclassAdvice);
}

void check_unmasked(py::handle array) {
  if (is_array_subclass(array) && py::bool_(masked_arrays().attr("is_masked")(array))) {
    fail(Error::Kind::value, "this array has masked elements; ", kMaskAdvice);
  }
}

}  // namespace opweave::python
