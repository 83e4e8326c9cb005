// The native ops that make ranges and patterns.
#pragma once

#include "ops/parameters.h"

namespace opweave::native {

Tensor empty(const Shape& shape, std::optional<DType> dtype, std::optional<Device> device);
Tensor arange(const Scalar& start, const std::optional<Scalar>& stop, const Scalar& step,
              std::optional<DType> dtype, std::optional<Device> device, const Shape& shape);
Tensor linspace(const Scalar& start, const Scalar& stop, int64_t num, std::optional<DType> dtype,
                std::optional<Device> device, bool endpoint);
Tensor eye(int64_t n_rows, std::optional<int64_t> n_cols, const Scalar& k,
           std::optional<DType> dtype, std::optional<Device> device, const Shape& shape);
Tensor tril(const Tensor& x, int64_t k);
Tensor triu(const Tensor& x, int64_t k);

}  // namespace opweave::native
