// Finds the kernel for a stage of an indexed formula.
//
// Loops run several times as fast with their lengths and strides compiled in. So the first few
// large calls of a stage get kernels of their own, and later shapes share more general ones. All
// give the same bits.
#pragma once

#include <span>
#include <vector>

#include "core/nest_job.h"
#include "cuda/functions.h"

namespace opweave::cuda {

// The template arguments of NestForm, in its order.
struct StageForm {
  int stage = 0;
  int first_part = 0;
  int parts = 0;
  int listed = 0;
  uint32_t targets = 0;
  bool lists = false;
  int attributes = 0;
  int tensors = 0;
  int rank = 0;
  int room = 0;
  bool may_fail = false;
  int team = 1;
  int each = 1;
  uint64_t halves = 0;
  DType half = DType::float32;

  auto operator<=>(const StageForm&) const = default;
};

// `shape_words` are the call's words, with kUnknownWord for those that change from call to call.
// With none, the kernel takes any call.
CUfunc_st* function_for(const NestJob& job, const StageForm& form,
                        std::vector<int64_t> shape_words);

}  // namespace opweave::cuda
