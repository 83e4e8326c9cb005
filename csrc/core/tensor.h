// A strided view of shared memory. Copying a Tensor copies the view, never the elements.
#pragma once

#include "core/device.h"
#include "core/dtype.h"
#include "core/memory.h"
#include "core/scalar.h"
#include "core/shape.h"

namespace opweave {

enum class Access : bool { read_only, writable };

class Tensor {
 public:
  // New, row-major and not yet set.
  Tensor(const Shape& shape, DType dtype, Device device = Device::cpu());

  // A view of `memory`, whose data pointer is the element at index zero.
  Tensor(Allocation memory, Shape shape, Strides strides, DType dtype, Device device,
         Access access);

  // New and not yet set, with its axes in the same order in memory as those of `model`.
  static Tensor laid_out_like(const Tensor& model, DType dtype);

  // The same memory seen another way. A view is never more writable than its base.
  Tensor view(Shape shape, Strides strides, int64_t byte_offset = 0,
              Access access = Access::writable) const;

  const Shape& shape() const { return shape_; }
  const Strides& strides() const { return strides_; }
  int ndim() const { return shape_.size(); }
  int64_t size() const { return size_; }
  DType dtype() const { return dtype_; }
  Device device() const { return device_; }
  char* data() const { return memory_.data; }
  const std::shared_ptr<Storage>& storage() const { return memory_.storage; }

  bool is_writable() const { return access_ == Access::writable; }
  bool is_contiguous() const { return contiguous_; }  // Row-major, with no gaps.
  bool is_aligned() const { return aligned_; }        // Imported memory may not be.

  // The stride along `axis` when broadcast to `ndim` dimensions.
  int64_t broadcast_stride(int axis, int ndim) const {
    axis -= ndim - shape_.size();
    return axis < 0 || shape_[axis] == 1 ? 0 : strides_[axis];
  }

  // The only element. Throws if there are more or none. It waits for a device.
  Scalar item() const;

 private:
  int64_t size_;
  Allocation memory_;
  Shape shape_;
  Strides strides_;
  DType dtype_;
  Device device_;
  Access access_ = Access::writable;
  bool contiguous_ = true;
  bool aligned_ = true;
};

// Whether some axis repeats one element. Such an axis has no place in the order in memory.
bool is_broadcast(const Tensor& tensor);

// Whether a tensor that is laid out like this one is row-major.
bool gives_row_major(const Tensor& model);

// Whether `tensor` has the strides that laid_out_like would give it.
bool is_laid_out_like(const Tensor& tensor, const Tensor& model);

// The axes from the largest stride to the smallest.
Shape axes_by_stride(const Tensor& tensor);

}  // namespace opweave
