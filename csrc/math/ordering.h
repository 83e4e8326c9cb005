// The order in which elements sort, as unsigned keys of their own width.
#pragma once

#include "math/types.h"

namespace opweave::math {

// One instance serves every dtype of a width, in both directions. The zeros share a key, and so do
// all NaNs, which come last either way.
template <Unsigned Bits>
struct Ordering {
  static constexpr Bits kLast = static_cast<Bits>(~Bits{0});
  static constexpr Bits kSign = kLast / 2 + 1;

  Bits infinity;  // Its bits, or 0 for an integer dtype.
  Bits flipped;

  OPWEAVE_INLINE Bits key(Bits bits) const {
    if (infinity == 0) return bits ^ flipped;
    const Bits magnitude = bits & (kSign - 1);
    const Bits sign = 0 - (bits >> (8 * sizeof(Bits) - 1));
    const Bits ascending = kSign + ((magnitude ^ sign) - sign);
    return magnitude > infinity ? kLast : ascending ^ flipped;
  }

  // An element with that key.
  OPWEAVE_INLINE Bits element(Bits key) const {
    const Bits ascending = key ^ flipped;
    if (infinity == 0) return ascending;
    if (key == kLast) return kLast;  // A NaN.
    return ascending >= kSign ? ascending - kSign : 0 - ascending;
  }
};

}  // namespace opweave::math
