// Runs a formula's loops for a block of elements at once, so that each turn is vector code.
//
// The formula is scalar code, with a call to `math::repeat` for each loop. It is run over the block
// once for each of those, on a path that notes what the loop is given. The loop then makes its
// turns for all the lanes together. A last run finds every loop's results waiting. From each run,
// the compiler drops whatever does not lead to what that run is for.
//
// So `f(repeat(g(x)))` becomes a vector loop that stores `g(x)`, then one for each turn, and then
// one that applies `f`.
#pragma once

#include <utility>

#include "cpu/kernels/elements.h"
#include "math/comparisons.h"
#include "math/paths.h"

#define OPWEAVE_LAMBDA __attribute__((always_inline))

namespace opweave::cpu {
namespace {

// A block goes on until its last lane has left. With fewer, a turn would wait for the one before.
constexpr int kLanes = 32;

// As wide as a float, or it would set the number of lanes in a vector.
using Flag = int32_t;

template <size_t number, class T>
struct Column {
  using Kept = std::conditional_t<is_same<T, bool>, Flag, T>;
  alignas(64) Kept lanes[kLanes];

  OPWEAVE_INLINE T get(int lane) const { return static_cast<T>(load<Kept>(lanes, lane)); }
  OPWEAVE_INLINE void set(int lane, T value) { store<Kept>(lanes, lane, value); }
  OPWEAVE_INLINE void set_if(bool is_running, int lane, T value) {
    set(lane, math::where(is_running, value, get(lane)));
  }
  OPWEAVE_INLINE void pad(int used) {
    for (int lane = used; lane < kLanes; ++lane) set(lane, get(0));
  }
};

template <class Formula>
struct LoopsOf {
  using List = Tuple<>;
};
template <class Formula>
  requires requires { typename Formula::Loops; }
struct LoopsOf<Formula> {
  using List = typename Formula::Loops;
};

template <class Formula>
concept HasLoops = !is_same<typename LoopsOf<Formula>::List, Tuple<>>;

template <class List>
class Block;

template <class Loop, class Signature = typename Loop::Signature, class... Sequences>
class LoopLanes;

template <class Loop, class... Carried, class... Values>
class LoopLanes<Loop, Tuple<bool, Carried...>(int64_t, Values...)>
    : public LoopLanes<Loop, Tuple<bool, Carried...>(int64_t, Values...),
                       std::index_sequence_for<Carried...>, std::index_sequence_for<Values...>> {};

// What a loop carries, and then what stays fixed.
template <class Loop, class... Carried, class... Values, size_t... C, size_t... V>
class LoopLanes<Loop, Tuple<bool, Carried...>(int64_t, Values...), std::index_sequence<C...>,
                std::index_sequence<V...>> : Column<V, Values>... {
 public:
  OPWEAVE_INLINE void start(int lane, int64_t count, Values... values) {
    counts_[lane] = count;
    (Column<V, Values>::set(lane, values), ...);
  }

  OPWEAVE_INLINE Tuple<Carried...> results(int lane) const {
    return {Column<C, Carried>::get(lane)...};
  }

  // A lane that is not running needs no results. It gives up at a rare input.
  OPWEAVE_INLINE void run(math::FastPath& path, int used, const Flag* was_running) {
    if (used < kLanes) (Column<V, Values>::pad(used), ...);
    alignas(64) Flag is_running[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) is_running[lane] = was_running[lane];

    Flag goes_on = true;
    for (int64_t turn = 0, count = counts_[0]; turn < count && goes_on && !path.met_rare; ++turn) {
      goes_on = !Loop::kCanBreak;
      Block<typename LoopsOf<Loop>::List>().run(
          path, kLanes, is_running,
          [&](auto& lane_path, int lane) OPWEAVE_LAMBDA {
            return Loop::turn(lane_path, turn, Column<V, Values>::get(lane)...);
          },
          [&](int lane, Tuple<bool, Carried...> next) OPWEAVE_LAMBDA {
            const bool counts = !Loop::kCanBreak || is_running[lane] != 0;
            (Column<C, Carried>::set_if(counts, lane, next.rest.template get<C>()), ...);
            if constexpr (Loop::kCanBreak) goes_on |= is_running[lane] = counts & !next.first;
          });
    }
  }

 private:
  int64_t counts_[kLanes];  // They are equal, but a loop that stores a scalar is not vectorised.
};

template <class... Loops>
class Block<Tuple<Loops...>> : LoopLanes<Loops>... {
 public:
  OPWEAVE_INLINE Block() {}

  // Calls `use(lane, compute(path, lane))` for the first `used` lanes, unless it meets a rare
  // input.
  template <class Compute, class Use>
  OPWEAVE_INLINE void run(math::FastPath& path, int used, [[maybe_unused]] const Flag* is_running,
                          const Compute& compute, const Use& use) {
    (run_loop<Loops>(path, used, is_running, compute), ...);
    OPWEAVE_INDEPENDENT
    for (int lane = 0; lane < used; ++lane) {
      Path<sizeof...(Loops)> last{path, *this, lane};
      use(lane, compute(last, lane));
    }
  }

 private:
  template <class Loop>
  static constexpr int kNumber = [] {
    int number = 0;
    static_cast<void>(((is_same<Loop, Loops> || (++number, false)) || ...));
    return number;
  }();

  // The loops before `current` have run.
  template <int current>
  struct Path {
    math::FastPath& fast;
    Block& block;
    int lane;

    OPWEAVE_INLINE bool leaves(bool is_rare) { return fast.leaves(is_rare); }

    template <class Loop, int... numbers, class... Fixed>
    OPWEAVE_INLINE math::Carried<Loop> repeat(Indices<numbers...>, int64_t count,
                                              math::Carried<Loop> start, Fixed... fixed) {
      LoopLanes<Loop>& own = block;
      if constexpr (kNumber<Loop> < current) return own.results(lane);
      if constexpr (kNumber<Loop> == current) {
        own.start(lane, count, start.template get<numbers>()..., fixed...);
      }
      return {};
    }
  };

  template <class Loop, class Compute>
  OPWEAVE_INLINE void run_loop(math::FastPath& path, int used, const Flag* is_running,
                               const Compute& compute) {
    if (used <= 0) __builtin_unreachable();  // Or the compiler would doubt that a lane is set.
    OPWEAVE_INDEPENDENT
    for (int lane = 0; lane < used; ++lane) {
      Path<kNumber<Loop>> noting{path, *this, lane};
      compute(noting, lane);
    }
    LoopLanes<Loop>::run(path, used, is_running);
  }
};

// `compute` and `use` get positions from 0 to `count`.
template <class List, class Compute, class Use>
OPWEAVE_INLINE void in_blocks(math::FastPath& path, int64_t count, const Compute& compute,
                              const Use& use) {
  alignas(64) Flag all[kLanes];
  for (Flag& flag : all) flag = true;
  for (int64_t first = 0; first < count && !path.met_rare; first += kLanes) {
    Block<List>().run(
        path, count - first < kLanes ? count - first : kLanes, all,
        [&](auto& lane_path, int lane) OPWEAVE_LAMBDA { return compute(lane_path, first + lane); },
        [&](int lane, auto results) OPWEAVE_LAMBDA { use(first + lane, results); });
  }
}

}  // namespace
}  // namespace opweave::cpu
