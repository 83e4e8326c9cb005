// Errors for a value of the wrong type, with advice that suits that type.
#pragma once

#include <string_view>

#include "python/tensor/tensor_object.h"

namespace opweave::python {

// "`what` must be `expected`, not `found`'s type". `expected` may end with advice in brackets.
[[noreturn]] void refuse_type(std::string_view what, std::string_view expected, py::handle found);

// Throws for a NumPy array that has masked elements, which a tensor would take for values.
void check_unmasked(py::handle array);

}  // namespace opweave::python
