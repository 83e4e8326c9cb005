// Lets one pass over a strip's lanes make several turns of a total, in their own order.
#pragma once

#include "math/indexing.h"

// Before a loop over a group of turns, which must be written out for the lanes' loop to vectorise.
#define OPWEAVE_WHOLE_GROUP _Pragma("GCC unroll kMostJammed")

namespace opweave::nests {
namespace {

constexpr int kMostJammed = 4;

// In a shorter strip, the loops for the lanes at its edges would cost more than the others gain.
OPWEAVE_INLINE bool repays_edges(Span lanes) { return lanes.end - lanes.begin >= 128; }

// `body` is compiled for a group of each size. The ends may be any integers.
template <class Body>
OPWEAVE_INLINE void in_groups(Span turns, const Body& body) {
  uint64_t left = turns.has_any() ? turns.length() : 0;
  int64_t next = turns.begin;
#pragma GCC unroll 1
  for (; left >= kMostJammed; left -= kMostJammed, next += kMostJammed) {
    body(Span{next, next + kMostJammed});
  }
  if (left == 3) body(Span{next, next + 3});
  if (left == 2) body(Span{next, next + 2});
  if (left == 1) body(Span{next, next + 1});
}

}  // namespace
}  // namespace opweave::nests
