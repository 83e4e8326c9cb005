// The native ops of the linalg namespace.
#pragma once

#include <array>

#include "ops/parameters.h"

namespace opweave::native {

Tensor solve(const Tensor& x1, const Tensor& x2, const Shape& shape);
Tensor inv(const Tensor& x);
Tensor matrix_power(const Tensor& x, int64_t n);
Tensor det(const Tensor& x, const Shape& shape);
std::array<Tensor, 2> slogdet(const Tensor& x, const std::array<Shape, 2>& shapes);

Tensor cholesky(const Tensor& x, bool upper);
std::array<Tensor, 2> qr(const Tensor& x, std::string_view mode,
                         const std::array<Shape, 2>& shapes);
std::array<Tensor, 3> svd(const Tensor& x, bool full_matrices, const std::array<Shape, 3>& shapes);
Tensor svdvals(const Tensor& x, const Shape& shape);
std::array<Tensor, 2> eigh(const Tensor& x, const std::array<Shape, 2>& shapes);
Tensor eigvalsh(const Tensor& x, const Shape& shape);
std::array<Tensor, 2> eig(const Tensor& x, const std::array<Shape, 2>& shapes);

}  // namespace opweave::native
