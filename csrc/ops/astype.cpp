#include "core/copy.h"
#include "ops/native.h"

namespace opweave::native {

Tensor astype(const Tensor& x, DType dtype, bool copy, std::optional<Device> device) {
  return conformed(x, dtype, device.value_or(x.device()), copy);
}

}  // namespace opweave::native
