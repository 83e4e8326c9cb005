// Whether writing one tensor could disturb another, or itself.
#pragma once

#include "core/tensor.h"

namespace opweave {

// Byte offsets from the data pointer: the first one used, and one past the last.
struct Extent {
  int64_t begin;
  int64_t end;
};

Extent extent_of(const Tensor& tensor);

// Whether offsets fit in 64 bits, for strides from outside that count `unit` bytes.
bool extent_fits(const Shape& shape, const Strides& strides, int64_t unit);

// Compares address ranges, so interleaved views count as overlapping.
bool may_overlap(const Tensor& first, const Tensor& second);

// The same, but sees that views such as two columns of a matrix do not.
bool may_share_elements(const Tensor& first, const Tensor& second);

// Whether an elementwise op could write an element of `out` that it has yet to read in `input`.
bool clobbers(const Tensor& out, const Tensor& input);

// Throws if the tensor is read-only, or if two of its elements may share memory.
void check_writable(const Tensor& tensor);

}  // namespace opweave
