// The parameter of the sorting kernels.
#pragma once

#include "math/ordering.h"

namespace opweave::cuda {

// Moves each element to its place in a sorted run. Runs start anew with each row.
template <class Bits>
struct SortPass {
  math::Ordering<Bits> ordering;
  const Bits* values;
  const int64_t* positions;  // Null where each element is still at its own.
  Bits* moved_values;
  int64_t* moved_positions;  // Null if they are not wanted.
  int64_t size;
  int64_t row_length;
  int64_t run_length;  // After the pass: a power of two.
};

}  // namespace opweave::cuda
