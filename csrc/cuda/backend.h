// The CUDA back end. Work is queued on the current stream of the outputs' device.
#pragma once

#include "core/nest_job.h"
#include "core/product_job.h"
#include "core/selection.h"
#include "core/sort_job.h"

namespace opweave::cuda {

// A job's outputs must not all be empty.
void map(const Job& job);
void rows(const Job& job, AxisSet axes);
nests::Fault nest(const NestJob& job);

void sort(const SortJob& job);
void matmul(const ProductJob& job);

// The selection must not be empty. Indices that are out of range are passed over.
void gather(const Tensor& result, const Selection& selection);
void scatter(const Selection& selection, const Tensor& values);

// For a contiguous mask. Packing gives a word of bits for each run of elements, and its count.
struct PackedMask {
  Tensor words;
  Tensor counts;
};
PackedMask pack_mask(const Tensor& mask);
// `starts` has the number of true elements before each word.
void list_positions(const Tensor& positions, const Tensor& words, const Tensor& starts);

// Copies between contiguous tensors of one shape and dtype, on different devices. It waits only
// where the host must be free to use its memory afterwards.
void transfer(const Tensor& destination, const Tensor& source);

}  // namespace opweave::cuda
