// How what cannot be in a straight run of vector code stays out of its way.
//
// A function with rare, slow inputs takes a path, and calls its slow code only
// `if (path.leaves(is_rare))`. A formula's loop is `repeat`, which the path carries out.
#pragma once

#include "math/tuple.h"

namespace opweave::math {

// Never branches, but notes that the results must be computed again on the full path.
struct FastPath {
  uint32_t met_rare = 0;

  OPWEAVE_INLINE bool leaves(bool is_rare) {
    met_rare |= is_rare;
    return false;
  }
};

// A loop's `turn` takes a path, the number of the turn, what the loop carries and what stays fixed.
// It returns whether to stop, and then what the loop carries on.
template <class Signature>
struct LoopTraits;

template <class... Types, class... Parameters>
struct LoopTraits<Tuple<bool, Types...>(Parameters...)> {
  using Carried = Tuple<Types...>;
  using CarriedIndices = IndicesBelow<sizeof...(Types)>;
};

template <class Loop>
using Carried = typename LoopTraits<typename Loop::Signature>::Carried;

// For one element by itself.
struct FullPath {
  OPWEAVE_INLINE bool leaves(bool is_rare) const { return is_rare; }

  template <class Loop, int... numbers, class... Fixed>
  OPWEAVE_INLINE auto repeat(Indices<numbers...>, int64_t count, Carried<Loop> carried,
                             Fixed... fixed) {
    for (int64_t turn = 0; turn < count; ++turn) {
      const auto next = Loop::turn(*this, turn, carried.template get<numbers>()..., fixed...);
      carried = next.rest;
      if (next.first) break;
    }
    return carried;
  }
};

// The full path where it only follows a fast one. Its code is seldom run, and so is kept short.
struct RetryPath : FullPath {};

// Returns what the loop carries at its end.
template <class Loop, class Path, class... Fixed>
OPWEAVE_INLINE Carried<Loop> repeat(Path& path, int64_t count, Carried<Loop> start,
                                    Fixed... fixed) {
  const typename LoopTraits<typename Loop::Signature>::CarriedIndices numbers;
  return path.template repeat<Loop>(numbers, count, start, fixed...);
}

}  // namespace opweave::math
