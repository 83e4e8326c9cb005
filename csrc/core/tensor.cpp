#include "core/tensor.h"

#include <cstdlib>

#include "core/backend.h"
#include "core/copy.h"
#include "core/error.h"

namespace opweave {
namespace {

Strides strides_like(const Tensor& model, DType dtype) {
  const Shape order = axes_by_stride(model);
  Strides strides = model.strides();
  int64_t stride = itemsize(dtype);
  for (int rank = order.size() - 1; rank >= 0; --rank) {
    strides[order[rank]] = stride;
    stride *= model.shape()[order[rank]];
  }
  return strides;
}

}  // namespace

Tensor::Tensor(const Shape& shape, DType dtype, Device device)
    : size_(checked_size(shape, itemsize(dtype))),
      memory_(allocate_on(device, size_ * itemsize(dtype), shape, dtype)),
      shape_(shape),
      strides_(contiguous_strides(shape, itemsize(dtype))),
      dtype_(dtype),
      device_(device) {}

Tensor::Tensor(Allocation memory, Shape shape, Strides strides, DType dtype, Device device,
               Access access)
    : size_(checked_size(shape, itemsize(dtype))),
      memory_(std::move(memory)),
      shape_(std::move(shape)),
      strides_(std::move(strides)),
      dtype_(dtype),
      device_(device),
      access_(access) {
  if (size_ == 0) return;
  auto address_bits = reinterpret_cast<uintptr_t>(data());
  int64_t dense_stride = itemsize(dtype);
  for (int axis = ndim() - 1; axis >= 0; --axis) {
    if (shape_[axis] == 1) continue;
    contiguous_ = contiguous_ && strides_[axis] == dense_stride;
    dense_stride *= shape_[axis];
    address_bits |= strides_[axis];
  }
  aligned_ = (address_bits & (alignment(dtype) - 1)) == 0;
}

Tensor Tensor::laid_out_like(const Tensor& model, DType dtype) {
  const auto row_major = [&] { return Tensor(model.shape(), dtype, model.device()); };
  if (gives_row_major(model)) return row_major();
  return row_major().view(model.shape(), strides_like(model, dtype));
}

Tensor Tensor::view(Shape shape, Strides strides, int64_t byte_offset, Access access) const {
  return Tensor({storage(), data() + byte_offset}, std::move(shape), std::move(strides), dtype_,
                device_, std::min(access, access_));
}

Scalar Tensor::item() const {
  if (size_ != 1) fail(Error::Kind::value, "expected one element, but the shape is ", shape_);
  if (device_.is_cuda()) return to_device(*this, Device::cpu()).item();
  return Scalar::load(dtype_, data());
}

bool is_broadcast(const Tensor& tensor) {
  for (int axis = 0; !tensor.is_contiguous() && axis < tensor.ndim(); ++axis) {
    if (tensor.shape()[axis] > 1 && tensor.strides()[axis] == 0) return true;
  }
  return false;
}

bool gives_row_major(const Tensor& model) {
  const auto is_wider = [](int64_t a, int64_t b) { return std::abs(a) > std::abs(b); };
  return model.is_contiguous() || std::ranges::is_sorted(model.strides(), is_wider) ||
         is_broadcast(model);
}

bool is_laid_out_like(const Tensor& tensor, const Tensor& model) {
  if (gives_row_major(model)) return tensor.is_contiguous();
  return tensor.strides() == strides_like(model, tensor.dtype());
}

Shape axes_by_stride(const Tensor& tensor) {
  Shape order;
  for (int axis = 0; axis < tensor.ndim(); ++axis) order.push_back(axis);
  const auto rank = [&](int64_t axis) {
    return std::pair(-std::abs(tensor.strides()[axis]), axis);
  };
  std::sort(order.begin(), order.end(), [&](int64_t a, int64_t b) { return rank(a) < rank(b); });
  return order;
}

}  // namespace opweave
