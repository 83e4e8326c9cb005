#include "core/copy.h"

#include "core/error.h"
#include "core/overlap.h"
#include "cpu/backend.h"

namespace opweave {
namespace {

void copy_elements(const Tensor& destination, const Tensor& source) {
  if (destination.size() == 0) return;
  const Kernel kernel = cpu::conversion_kernel(source.dtype(), destination.dtype());
  const Input input{&source, {}};
  cpu::map({kernel, {&input, 1}, {}, destination.shape(), destination});
}

}  // namespace

void copy_into(const Tensor& destination, const Tensor& source) {
  check_writable(destination);
  check_castable(source.dtype(), destination.dtype());
  if (!broadcasts_to(source.shape(), destination.shape())) {
    fail(Error::Kind::value, "cannot broadcast shape ", source.shape(), " to ",
         destination.shape());
  }
  copy_elements(destination,
                clobbers(destination, source) ? converted(source, source.dtype()) : source);
}

Tensor converted(const Tensor& source, DType dtype) {
  check_castable(source.dtype(), dtype);
  Tensor result = Tensor::laid_out_like(source, dtype);
  copy_elements(result, source);
  return result;
}

Tensor contiguous_copy(const Tensor& source) {
  Tensor result(source.shape(), source.dtype(), source.device());
  copy_elements(result, source);
  return result;
}

}  // namespace opweave
