// The parameter of an indexed kernel. The launcher and NVRTC both compile this.
//
// Built packs hold this record, so it can only grow, into `unused`.
#pragma once

#include "cuda/kernels/arguments.h"

namespace opweave::cuda {

inline constexpr int kNestWords = 496;

// The words are these, in turn:
// - each attribute, in two;
// - each part of every stage: its length, and into how many pieces this launch cuts it;
// - each length of the batch;
// - each tensor: its address, and its strides from group to group, along the batch, and for its
//   subscripts. Only the last are in elements.
struct NestArguments {
  int64_t threads;
  int64_t elements;
  int64_t groups;  // A thread goes through the elements of one, in order.
  int32_t attribute_count;
  int32_t batch_rank;
  int64_t words_per_tensor;
  unsigned long long* fault;  // Three words. Null if no check can fail.
  const int64_t* far_words;   // In the device's memory. Null if they fit in the parameter.
  int64_t unused[4];
  int64_t words[kNestWords];
};

static_assert(sizeof(NestArguments) <= kParameterBytes);

}  // namespace opweave::cuda
