// The native ops of the linalg namespace.
#pragma once

#include <array>

#include "ops/parameters.h"

namespace opweave::native {

Tensor solve(const Tensor& x1, const Tensor& x2);
Tensor inv(const Tensor& x);
Tensor matrix_power(const Tensor& x, int64_t n);
Tensor det(const Tensor& x);
std::array<Tensor, 2> slogdet(const Tensor& x);

Tensor cholesky(const Tensor& x, bool upper);
std::array<Tensor, 2> qr(const Tensor& x, std::string_view mode);
std::array<Tensor, 3> svd(const Tensor& x, bool full_matrices);
Tensor svdvals(const Tensor& x);
std::array<Tensor, 2> eigh(const Tensor& x);
Tensor eigvalsh(const Tensor& x);
std::array<Tensor, 2> eig(const Tensor& x);

}  // namespace opweave::native
