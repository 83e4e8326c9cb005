// What generated kernels offer the runtime: plain data and function pointers.
//
// A kernel sees only aligned, contiguous runs of the dtypes that it asks for. Strides,
// broadcasting, conversion and threads are the runtime's work.
#pragma once

#include "core/dtype.h"
#include "core/limits.h"

namespace opweave {

// `out` may be exactly one of the inputs.
using MapFunction = void(void* out, const void* const* inputs, int64_t count,
                         const Value* attributes);

// `rows` runs of `columns` elements from each input. Row strides are in bytes.
struct Rows {
  const void* inputs[kMaxOperands];
  int64_t strides[kMaxOperands];
  int64_t rows;
  int64_t columns;
};

struct ReduceFunctions {
  // totals[r] = the fold of row r.
  void (*fold_each_row)(void* totals, const Rows& block, const Value* attributes);
  // totals[c] = the fold of column c, continuing from totals[c] unless `first`.
  void (*fold_each_column)(void* totals, const Rows& block, bool first, const Value* attributes);
  // totals[i] = combine(totals[i], later[i]).
  void (*merge)(void* totals, const void* later, int64_t count);
  // out[i] = the result for totals[i], each a fold of `reduced` elements.
  void (*finish)(void* out, const void* totals, int64_t count, int64_t reduced,
                 const Value* attributes);
  DType total;
};

struct Kernel {
  DType dtype;   // The promoted dtype that it serves.
  DType result;  // What the op then returns.
  DType stores;  // What the kernel writes: float32 where the result is a half dtype.
  DType loads[kMaxOperands];
  MapFunction* map;  // Null for a reduction.
  ReduceFunctions reduce;
};

}  // namespace opweave
