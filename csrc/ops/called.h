// The generated ops that hand-written code calls. With all of cpp/ops.h instead, that code would be
// compiled again for every new op. Copy a declaration from there; a test holds the two alike.
#pragma once

#include "ops/parameters.h"

namespace opweave {

Tensor fill_constant(const Shape& shape, DType dtype, const Scalar& value,
                     std::optional<Device> device = std::nullopt, const Tensor* out = nullptr);
Tensor zeros(const Shape& shape, std::optional<DType> dtype = std::nullopt,
             std::optional<Device> device = std::nullopt, const Tensor* out = nullptr);
Tensor ones(const Shape& shape, std::optional<DType> dtype = std::nullopt,
            std::optional<Device> device = std::nullopt, const Tensor* out = nullptr);
Tensor full_like(const Tensor& x, const Scalar& fill_value,
                 std::optional<DType> dtype = std::nullopt,
                 std::optional<Device> device = std::nullopt, const Tensor* out = nullptr);
Tensor arange(const Scalar& start, const std::optional<Scalar>& stop = std::nullopt,
              const Scalar& step = 1, std::optional<DType> dtype = std::nullopt,
              std::optional<Device> device = std::nullopt);
Tensor reshape(const Operand& x, const Shape& shape, std::optional<bool> copy = std::nullopt);
Tensor permute_dims(const Operand& x, const Axes& axes);
Tensor moveaxis(const Operand& x, const Shape& source, const Shape& destination);
Tensor broadcast_to(const Operand& x, const Shape& shape);
Tensor concat(const Tensors& arrays, Axis axis = 0);
Tensor repeat(const Operand& x, const Operand& repeats, Axis axis = std::nullopt);
Tensor matmul(const Operand& x1, const Operand& x2);
Tensor add(const Operand& x1, const Operand& x2, const Tensor* out = nullptr);
Tensor subtract(const Operand& x1, const Operand& x2, const Tensor* out = nullptr);
Tensor multiply(const Operand& x1, const Operand& x2, const Tensor* out = nullptr);
Tensor floor_divide(const Operand& x1, const Operand& x2, const Tensor* out = nullptr);
Tensor real(const Operand& x, const Tensor* out = nullptr);
Tensor imag(const Operand& x, const Tensor* out = nullptr);
Tensor conj(const Operand& x, const Tensor* out = nullptr);
Tensor primitives_complex(const Operand& re, const Operand& im, const Tensor* out = nullptr);
Tensor floor(const Operand& x, const Tensor* out = nullptr);
Tensor equal(const Operand& x1, const Operand& x2, const Tensor* out = nullptr);
Tensor not_equal(const Operand& x1, const Operand& x2, const Tensor* out = nullptr);
Tensor less(const Operand& x1, const Operand& x2, const Tensor* out = nullptr);
Tensor less_equal(const Operand& x1, const Operand& x2, const Tensor* out = nullptr);
Tensor where(const Operand& condition, const Operand& x1, const Operand& x2,
             const Tensor* out = nullptr);
Tensor maximum(const Operand& x1, const Operand& x2, const Tensor* out = nullptr);
Tensor minimum(const Operand& x1, const Operand& x2, const Tensor* out = nullptr);
Tensor logical_not(const Operand& x, const Tensor* out = nullptr);
Tensor isnan(const Operand& x, const Tensor* out = nullptr);
Tensor bitwise_and(const Operand& x1, const Operand& x2, const Tensor* out = nullptr);
Tensor index_add(const Operand& x, const Tensor& indices, const Operand& values, int64_t axis = 0,
                 const Tensor* out = nullptr);
Tensor sum(const Operand& x, const Axes& axis = std::nullopt,
           std::optional<DType> dtype = std::nullopt, bool keepdims = false,
           const Tensor* out = nullptr);
Tensor primitives_dots(const Operand& x1, const Operand& x2, const Axes& axis = -1,
                       const Tensor* out = nullptr);
Tensor reduce_as(const Operand& x, const Tensor& target, std::optional<DType> dtype = std::nullopt);
Tensor max(const Operand& x, const Axes& axis = std::nullopt, bool keepdims = false,
           const Tensor* out = nullptr);
Tensor min(const Operand& x, const Axes& axis = std::nullopt, bool keepdims = false,
           const Tensor* out = nullptr);
Tensor any(const Operand& x, const Axes& axis = std::nullopt, bool keepdims = false,
           const Tensor* out = nullptr);
Tensor cumulative_sum(const Operand& x, Axis axis = std::nullopt,
                      std::optional<DType> dtype = std::nullopt, bool include_initial = false,
                      const Tensor* out = nullptr);

inline Tensor operator+(const Operand& x, const Operand& y) { return add(x, y); }
inline Tensor operator+=(const Tensor& x, const Operand& y) { return add(x, y, &x); }
inline Tensor operator-(const Operand& x, const Operand& y) { return subtract(x, y); }
inline Tensor operator-=(const Tensor& x, const Operand& y) { return subtract(x, y, &x); }
inline Tensor operator*(const Operand& x, const Operand& y) { return multiply(x, y); }
inline Tensor operator*=(const Tensor& x, const Operand& y) { return multiply(x, y, &x); }
inline Tensor operator==(const Operand& x, const Operand& y) { return equal(x, y); }
inline Tensor operator!=(const Operand& x, const Operand& y) { return not_equal(x, y); }
inline Tensor operator<(const Operand& x, const Operand& y) { return less(x, y); }
inline Tensor operator<=(const Operand& x, const Operand& y) { return less_equal(x, y); }
inline Tensor operator&(const Operand& x, const Operand& y) { return bitwise_and(x, y); }
inline Tensor operator&=(const Tensor& x, const Operand& y) { return bitwise_and(x, y, &x); }

}  // namespace opweave
