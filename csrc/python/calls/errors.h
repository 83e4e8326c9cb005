// From C++ exceptions to Python's.
#pragma once

#include <type_traits>

#include "core/error.h"

namespace opweave::python {

void register_errors();

// Sets the Python error for the exception in flight. Our own are prefixed with `op`, if given.
void raise_current_exception(const char* op);

// Runs the body of a CPython slot or function, which reports failure as null or -1.
template <class Body>
auto guarded(const char* op, const Body& body) -> decltype(body()) {
  try {
    return body();
  } catch (const std::exception&) {
    raise_current_exception(op);
  }
  if constexpr (std::is_pointer_v<decltype(body())>) {
    return nullptr;
  } else {
    return -1;
  }
}

}  // namespace opweave::python
