// The order in which a run of floats is added. It is the same for every instruction set, and for a
// sum of stored terms as for one that computes them as it goes.
//
// A round has a term for each lane, and a step is four rounds. A run of more steps than a chain may
// have is halved. The terms after the last round are added by themselves.
#pragma once

#include "cpu/kernels/elements.h"
#include "math/folds.h"

namespace opweave::cpu {
namespace {

inline constexpr int64_t kRoundBytes = 128;
inline constexpr int64_t kChainSteps = 16;

OPWEAVE_INLINE bool is_one_chain(int64_t rounds) { return rounds / 4 <= kChainSteps; }
OPWEAVE_INLINE int64_t first_half_of(int64_t rounds) { return rounds / 8 * 4; }

template <int width, class T>
OPWEAVE_INLINE T sum_of_lanes(T* lanes) {
  if constexpr (width == 4) {  // A shorter loop would be kept as one, and not be vectorised.
    return (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
  } else {
#pragma GCC unroll 1
    for (int lane = 0; lane < width / 2; ++lane) lanes[lane] += lanes[lane + width / 2];
    return sum_of_lanes<width / 2>(lanes);
  }
}

// `term(i)` is the one at a position.
template <class T>
OPWEAVE_INLINE T sum_of_chain(const auto& term, int64_t first, int64_t rounds) {
  constexpr int kLanes = kRoundBytes / sizeof(T);
  // GCC would write +0 with `rep stos`, which is slow to start. The last addition makes up for it.
  alignas(64) T lanes[kLanes];
#pragma GCC unroll 4
  for (int lane = 0; lane < kLanes; ++lane) lanes[lane] = -T{};
  for (; rounds >= 4; rounds -= 4, first += 4 * kLanes) {
    OPWEAVE_INDEPENDENT
#pragma GCC unroll 4
    for (int lane = 0; lane < kLanes; ++lane) {
      const int64_t i = first + lane;
      lanes[lane] += (term(i) + term(i + kLanes)) + (term(i + 2 * kLanes) + term(i + 3 * kLanes));
    }
  }
  for (; rounds > 0; --rounds, first += kLanes) {
    OPWEAVE_INDEPENDENT
#pragma GCC unroll 4
    for (int lane = 0; lane < kLanes; ++lane) lanes[lane] += term(first + lane);
  }
  return sum_of_lanes<kLanes>(lanes) + T{};
}

}  // namespace
}  // namespace opweave::cpu
