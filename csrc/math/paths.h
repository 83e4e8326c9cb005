// How a function with rare, slow inputs stays out of the way of vectorisation.
//
// Such a function takes a path, and calls its slow code only `if (path.leaves(is_rare))`.
#pragma once

#include "math/types.h"

namespace opweave::math {

// Never branches, but notes that the results must be computed again on the full path.
struct FastPath {
  uint32_t met_rare = 0;

  OPWEAVE_INLINE bool leaves(bool is_rare) {
    met_rare |= is_rare;
    return false;
  }
};

struct FullPath {
  OPWEAVE_INLINE bool leaves(bool is_rare) const { return is_rare; }
};

}  // namespace opweave::math
