// The types in the signatures of the C++ API.
#pragma once

#include <span>

#include "core/error.h"
#include "core/seed.h"
#include "core/tensor.h"

namespace opweave {

// A tensor or a number. Like a string_view, it only refers to the tensor.
class Operand {
 public:
  Operand() = default;
  Operand(const Tensor& tensor) : tensor_(&tensor) {}
  template <class Number>
    requires std::is_convertible_v<Number, Scalar>
  Operand(const Number& number) : number_(number) {}

  const Tensor* tensor() const { return tensor_; }  // Null for a number.
  const Scalar& number() const { return number_; }

  const Shape& shape() const { return tensor_ ? tensor_->shape() : kNoAxes; }
  int64_t size() const { return tensor_ ? tensor_->size() : 1; }
  Device device() const { return tensor_ ? tensor_->device() : Device::cpu(); }
  DType dtype() const { return own_dtype().value_or(default_dtype(number_.kind())); }

  // None for a number that takes the dtype of what it meets.
  std::optional<DType> own_dtype() const { return tensor_ ? tensor_->dtype() : number_.dtype(); }

  Tensor to_tensor(std::optional<DType> dtype_for_number = std::nullopt) const;
  Scalar to_scalar() const { return tensor_ ? tensor_->item() : number_; }

 private:
  static inline const Shape kNoAxes;

  const Tensor* tensor_ = nullptr;
  Scalar number_;
};

DType promoted_dtype(std::span<const Operand* const> operands);
DType result_type(std::initializer_list<Operand> operands);

}  // namespace opweave
