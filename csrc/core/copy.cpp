#include "core/copy.h"

#include "core/backend.h"
#include "core/error.h"
#include "core/overlap.h"

namespace opweave {
namespace {

void copy_elements(const Tensor& destination, const Tensor& source) {
  const Kernel kernel = conversion_kernel(source.dtype(), destination.dtype());
  const Input input{&source, {}};
  run_map({nullptr, kernel, {&input, 1}, {}, destination.shape(), {&destination, 1}});
}

}  // namespace

void copy_into(const Tensor& destination, const Tensor& source) {
  check_same_device(destination.device(), source.device());
  check_writable(destination);
  check_castable(source.dtype(), destination.dtype());
  if (!broadcasts_to(source.shape(), destination.shape())) {
    fail(Error::Kind::value, "cannot broadcast shape ", source.shape(), " to ",
         destination.shape());
  }
  // Python ends `x[key] += y` with such a copy.
  if (source.data() == destination.data() && source.dtype() == destination.dtype() &&
      source.shape() == destination.shape() && source.strides() == destination.strides()) {
    return;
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

Tensor dense(const Tensor& source) {
  return source.is_contiguous() && source.is_aligned() ? source : contiguous_copy(source);
}

Tensor to_device(const Tensor& source, Device device) {
  if (source.device() == device) return source;
  Tensor result(source.shape(), source.dtype(), device);
  // A transfer needs no alignment, for which `dense` would copy.
  copy_across_devices(result, source.is_contiguous() ? source : contiguous_copy(source));
  return result;
}

Tensor conformed(const Tensor& source, DType dtype, Device device, bool copy) {
  Tensor moved = to_device(source, device);
  const bool needs_copy = dtype != source.dtype() || (copy && device == source.device());
  return needs_copy ? converted(moved, dtype) : moved;
}

}  // namespace opweave
