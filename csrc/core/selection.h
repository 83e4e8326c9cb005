// Elements of a tensor that integer indices pick out: what gather and scatter kernels work on.
#pragma once

#include "core/iteration.h"

namespace opweave {

// What is already known of some indices. Each promise includes those before it.
enum class Promise { none, in_range, distinct };

// The selected element at some position is `indices[position]` steps of `stride` bytes from
// `origin[position]`. A negative index counts back from `length`.
struct Selection {
  Tensor origin;   // It has the selection's shape.
  Tensor indices;  // Aligned int64, which broadcast to that shape.
  int64_t length;
  int64_t stride;
  int axis;  // For error messages.
  Promise promise;
};

// The row-major walk over a selection and a `listed` tensor that broadcasts to its shape.
struct SelectionWalk {
  enum Slot { kListed, kOrigin, kIndices, kSlotCount };

  SelectionWalk(const Selection& selection, const Tensor& listed);

  Loops loops;
  int64_t run_bytes;  // What each step moves: an element, or a row that has no gaps on either side.
};

}  // namespace opweave
