// Factorisations by LAPACK. `x` is a stack of matrices that has elements. The results are new and
// contiguous, with the same stack. A matrix that is not finite gets results of NaN.
#pragma once

#include "core/tensor.h"

namespace opweave::cpu {

// `x` and `right` broadcast to the stack of `result`.
void solve(const Tensor& x, const Tensor& right, const Tensor& result);
void det(const Tensor& x, const Tensor& result);
void slogdet(const Tensor& x, const Tensor& sign, const Tensor& logarithm);
void cholesky(const Tensor& x, bool upper, const Tensor& result);

// The results' shapes say whether these are reduced or full.
void qr(const Tensor& x, const Tensor& q, const Tensor& r);
void svd(const Tensor& x, const Tensor* u, const Tensor& values, const Tensor* vh);

void eigh(const Tensor& x, const Tensor& values, const Tensor* vectors);
void eig(const Tensor& x, const Tensor& values, const Tensor& vectors);

}  // namespace opweave::cpu
