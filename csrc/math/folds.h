// The reductions. Each has a `Total`, an `identity` and an associative `combine`.
#pragma once

#include "math/math.h"

namespace opweave::math {

// The ends of a real type's range, which for floats are the infinities.
template <class T>
OPWEAVE_INLINE T highest() {
  if constexpr (Float<T>) {
    return infinity();
  } else if constexpr (is_same<T, bool>) {
    return true;
  } else {
    return static_cast<T>(~uint64_t{0} >> (64 - 8 * sizeof(T) + Signed<T>));
  }
}

template <class T>
OPWEAVE_INLINE T lowest() {
  if constexpr (Float<T>) {
    return -infinity();
  } else if constexpr (is_same<T, bool>) {
    return false;
  } else {
    return static_cast<T>(~highest<T>());
  }
}

template <class T>
struct Max {
  using Total = T;
  static OPWEAVE_INLINE T identity() { return lowest<T>(); }
  static OPWEAVE_INLINE T combine(T a, T b) {
    if constexpr (is_same<T, bool>) {
      return a | b;
    } else {
      return maximum(a, b);
    }
  }
  // Strictly, with NaN the most extreme and both zeros equal.
  static OPWEAVE_INLINE bool beats(T a, T b) { return !(a <= b) & (b == b); }
};

template <class T>
struct Min {
  using Total = T;
  static OPWEAVE_INLINE T identity() { return highest<T>(); }
  static OPWEAVE_INLINE T combine(T a, T b) {
    if constexpr (is_same<T, bool>) {
      return a & b;
    } else {
      return minimum(a, b);
    }
  }
  static OPWEAVE_INLINE bool beats(T a, T b) { return !(a >= b) & (b == b); }
};

// A running sum or product starts from its first element and not from the identity, which would
// change a -0 or a complex infinity.
template <class T>
struct Sum {
  using Total = T;
  static OPWEAVE_INLINE T identity() { return cast<T>(0); }
  static OPWEAVE_INLINE T combine(T a, T b) { return add(a, b); }
};

template <class T>
struct Prod {
  using Total = T;
  static OPWEAVE_INLINE T identity() { return cast<T>(1); }
  static OPWEAVE_INLINE T combine(T a, T b) { return multiply(a, b); }
};

template <>
struct Sum<bool> : Max<bool> {};
template <>
struct Prod<bool> : Min<bool> {};

template <class T>
struct Positioned {
  T value;
  int64_t position;
};

// The first extreme, or the first NaN. Totals may be combined in any order.
template <class Extreme>
struct FirstExtreme : Extreme {
  using Total = Positioned<typename Extreme::Total>;
  static OPWEAVE_INLINE Total identity() { return {Extreme::identity(), highest<int64_t>()}; }
  static OPWEAVE_INLINE Total combine(Total a, Total b) {
    const bool wins = Extreme::beats(b.value, a.value), loses = Extreme::beats(a.value, b.value);
    const bool takes_b = wins | (!loses & (b.position < a.position));
    return {takes_b ? b.value : a.value, takes_b ? b.position : a.position};
  }
};

template <class T>
using ArgMax = FirstExtreme<Max<T>>;
template <class T>
using ArgMin = FirstExtreme<Min<T>>;

}  // namespace opweave::math
