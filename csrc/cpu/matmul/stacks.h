// Goes through the matrices of a product's stacks.
#pragma once

#include <algorithm>

#include "core/product_job.h"

namespace opweave::cpu {

// Where a stack's `index`th matrix starts in `x`.
inline const char* matrix_of(const Tensor& x, const Tensor& stack, int64_t index) {
  const char* data = x.data();
  for (int axis = stack.ndim() - 3; index != 0; index /= stack.shape()[axis--]) {
    data += index % stack.shape()[axis] * x.broadcast_stride(axis, stack.ndim());
  }
  return data;
}

// Calls `function(left, right, result)` for the matrices [begin, end), with no division for each.
template <class Function>
void for_each_product(const ProductJob& job, int64_t begin, int64_t end, const Function& function) {
  const int axis = job.stack_ndim() - 1, ndim = job.result.ndim();
  const int64_t length = axis < 0 ? 1 : job.result.shape()[axis];
  const int64_t left_step = job.left.broadcast_stride(axis, ndim);
  const int64_t right_step = job.right.broadcast_stride(axis, ndim);
  const int64_t result_step = job.rows() * job.columns() * itemsize(job.result.dtype());
  while (begin < end) {
    const char* left = matrix_of(job.left, job.result, begin);
    const char* right = matrix_of(job.right, job.result, begin);
    char* result = job.result.data() + begin * result_step;
    const int64_t count = std::min(end - begin, length - begin % length);
    for (int64_t i = 0; i < count; ++i) {
      function(left + i * left_step, right + i * right_step, result + i * result_step);
    }
    begin += count;
  }
}

}  // namespace opweave::cpu
