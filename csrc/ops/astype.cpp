#include "core/copy.h"
#include "ops/native.h"

namespace opweave::native {

Tensor astype(const Tensor& x, DType dtype, bool copy, std::optional<Device>) {
  return copy || dtype != x.dtype() ? converted(x, dtype) : x;
}

}  // namespace opweave::native
