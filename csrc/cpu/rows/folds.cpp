// Folds a tile into a total for each of its rows. Compiled once for each instruction set.
#include "cpu/kernels/prefetch.h"
#include "cpu/kernels/sum_order.h"
#include "cpu/rows/searches.h"
#include "cpu/rows/totals.h"

namespace opweave::cpu::OPWEAVE_ISA {
namespace {

// Any fold of elements of type T. The others below replace the parts that they can do faster.
template <class Reduce, class T>
struct Folding {
  using Fold = Reduce;
  using Element = T;
  using Total = typename Fold::Total;
  static constexpr bool is_scaled = requires { &Fold::combine_few; };
  // Fixed by the dtype and not by the vector width, so every instruction set adds in one order.
  static constexpr int64_t kLanes = is_scaled ? 16 : kRoundBytes / sizeof(Total);

  static OPWEAVE_INLINE Total at(const void* run, int64_t index) {
    if constexpr (requires { &Fold::of; }) {
      return Fold::of(load<T>(run, index));
    } else {
      return math::cast<Total>(load<T>(run, index));
    }
  }

  // Pairs first: the same number of additions, in chains a quarter as long.
  static OPWEAVE_INLINE Total combine4(Total a, Total b, Total c, Total d) {
    if constexpr (is_scaled) {
      return Fold::combine_few(Fold::combine_few(a, b), Fold::combine_few(c, d));
    } else {
      return Fold::combine(Fold::combine(a, b), Fold::combine(c, d));
    }
  }

  static OPWEAVE_INLINE void accumulate(Totals<Total> totals, int64_t index, Total more) {
    totals.set(index, Fold::combine(totals[index], more));
  }

  template <int64_t width>
  static OPWEAVE_INLINE Total fold_lanes(Totals<Total> lanes) {
    if constexpr (width == 1) {
      return lanes[0];
    } else {
#pragma GCC unroll 1
      for (int lane = 0; lane < width / 2; ++lane) accumulate(lanes, lane, lanes[lane + width / 2]);
      return fold_lanes<width / 2>(lanes);
    }
  }

  // In the order of cpu/kernels/sum_order.h.
  [[gnu::noinline]] static Total fold_rounds(const T* run, int64_t rounds) {
    alignas(64) char memory[kLanes * sizeof(Total)];
    const Totals<Total> lanes{memory, kLanes};
    for (int lane = 0; lane < kLanes; ++lane) lanes.set(lane, Fold::identity());
    for (; rounds >= 4; rounds -= 4, run += 4 * kLanes) {
      OPWEAVE_INDEPENDENT
#pragma GCC unroll 4
      for (int lane = 0; lane < kLanes; ++lane) {
        accumulate(lanes, lane,
                   combine4(at(run, lane), at(run + kLanes, lane), at(run + 2 * kLanes, lane),
                            at(run + 3 * kLanes, lane)));
      }
    }
    for (; rounds > 0; --rounds, run += kLanes) {
      OPWEAVE_INDEPENDENT
#pragma GCC unroll 4
      for (int lane = 0; lane < kLanes; ++lane) accumulate(lanes, lane, at(run, lane));
    }
    return fold_lanes<kLanes>(lanes);
  }

  template <auto fold_chain>
  static OPWEAVE_INLINE Total fold_tree(const T* run, int64_t rounds) {
    return is_one_chain(rounds) ? fold_chain(run, rounds) : fold_halves<fold_chain>(run, rounds);
  }

  template <auto fold_chain>
  [[gnu::noinline]] static Total fold_halves(const T* run, int64_t rounds) {
    const int64_t half = first_half_of(rounds);
    const Total first = fold_tree<fold_chain>(run, half);
    return Fold::combine(first, fold_tree<fold_chain>(run + half * kLanes, rounds - half));
  }

  template <auto fold_chain = fold_rounds>
  static OPWEAVE_INLINE Total fold_run(const T* run, int64_t count, int64_t) {
    const int64_t rounds = count / kLanes;
    Total rest = Fold::identity();
    for (int64_t i = rounds * kLanes; i < count; ++i) rest = Fold::combine(rest, at(run, i));
    return rounds == 0 ? rest : Fold::combine(fold_tree<fold_chain>(run, rounds), rest);
  }

  [[gnu::noinline]] static void across(void* memory, const Lines& tile, int64_t) {
    across_with(memory, tile, [](const void* run, int64_t index) { return at(run, index); });
  }

  static OPWEAVE_INLINE void across_with(void* memory, const Lines& tile, auto at) {
    const int64_t rows = tile.length;
    const Totals<Total> totals{memory, rows};
    OPWEAVE_INDEPENDENT
    for (int64_t i = 0; i < rows; ++i) totals.set(i, Fold::identity());
    int64_t line = 0;
    for (; line + 4 <= tile.count; line += 4) {
      const char *a = line_of(tile, line), *b = line_of(tile, line + 1);
      const char *c = line_of(tile, line + 2), *d = line_of(tile, line + 3);
      OPWEAVE_INDEPENDENT
      for (int64_t i = 0; i < rows; ++i)
        accumulate(totals, i, combine4(at(a, i), at(b, i), at(c, i), at(d, i)));
    }
    for (; line < tile.count; ++line) {
      const char* run = line_of(tile, line);
      OPWEAVE_INDEPENDENT
      for (int64_t i = 0; i < rows; ++i) accumulate(totals, i, at(run, i));
    }
  }
};

// The same additions in the same order, but in registers: many rows are only a few steps long.
template <class T, bool fetches = false>
struct FloatSum : Folding<math::Sum<T>, T> {
  using FromMemory = FloatSum<T, true>;
  using General = Folding<math::Sum<T>, T>;
  static constexpr int64_t kLanes = General::kLanes;
  static constexpr int kVectors = kLanes / kWidth<T>;

  template <size_t distance, size_t... lane>
  static OPWEAVE_INLINE T sum_of_lanes(Vector<T> lanes, std::index_sequence<lane...> all) {
    if constexpr (distance == 0) {
      return lanes[0];
    } else {
      const Vector<T> partners = __builtin_shufflevector(lanes, lanes, (lane ^ distance)...);
      return sum_of_lanes<distance / 2>(lanes + partners, all);
    }
  }

  static OPWEAVE_INLINE T add_rounds(const T* run, int64_t rounds) {
    Vector<T> lanes[kVectors];
#pragma GCC unroll 8
    for (int i = 0; i < kVectors; ++i) lanes[i] = Vector<T>{};  // With `= {}` they stay in memory.
    const auto next = [&] { return load_in_order(std::exchange(run, run + kWidth<T>)); };
    for (; rounds >= 4; rounds -= 4) {
      const uintptr_t later = reinterpret_cast<uintptr_t>(run) + kPageAhead;
      if constexpr (fetches) prefetch_bytes<kSecondCache>(later, 4 * kRoundBytes);
      Vector<T> early[kVectors], late[kVectors];
      for (int i = 0; i < kVectors; ++i) early[i] = next();
      for (int i = 0; i < kVectors; ++i) early[i] += next();
      for (int i = 0; i < kVectors; ++i) late[i] = next();
      for (int i = 0; i < kVectors; ++i) lanes[i] += early[i] + (late[i] + next());
    }
    for (; rounds > 0; --rounds) {
      for (int i = 0; i < kVectors; ++i) lanes[i] += next();
    }
#pragma GCC unroll 4
    for (int half = kVectors / 2; half > 0; half /= 2) {
      for (int i = 0; i < half; ++i) lanes[i] += lanes[i + half];
    }
    return sum_of_lanes<kWidth<T> / 2>(lanes[0], std::make_index_sequence<kWidth<T>>{});
  }

  static OPWEAVE_INLINE T fold_run(const T* run, int64_t count, int64_t position) {
    return General::template fold_run<add_rounds>(run, count, position);
  }

  // Fewer lines than a step would take a pass each.
  static void across(void* memory, const Lines& tile, int64_t) {
    if (tile.count != 2 && tile.count != 3) return General::across(memory, tile, 0);
    const auto line = [&](int number) { return reinterpret_cast<const T*>(line_of(tile, number)); };
    const T *a = line(0), *b = line(1), *c = line(tile.count - 1);
    T* totals = static_cast<T*>(memory);
    const bool has_third = tile.count == 3;
    OPWEAVE_INDEPENDENT
    for (int64_t i = 0; i < tile.length; ++i) {
      const T pair = (0 + a[i]) + b[i];
      totals[i] = has_third ? pair + c[i] : pair;
    }
  }
};

// Most factors are moderate, and need no scaling by themselves. That is exact, so the bits agree.
struct DoubleProduct : Folding<math::ScaledProd<double>, double> {
  static void across(void* totals, const Lines& tile, int64_t) {
    // From 2^-127 up to 2^129, an exponent less that of 2^-127 has its top three bits clear.
    uint64_t exponents = 0;
    across_with(totals, tile, [&](const void* run, int64_t index) {
      const double factor = load<double>(run, index);
      exponents |= math::bits_of(factor) - math::bits_of(0x1p-127);
      return Total{factor, 0};
    });
    if (exponents & 0x7000000000000000) Folding::across(totals, tile, 0);
  }
};

// Adds in lanes that are just wide enough, and widens their totals.
template <class T>
struct IntegerSum : Folding<math::Sum<uint64_t>, T> {
  using Narrow =
      std::conditional_t<is_same<T, bool>, uint8_t,
                         std::conditional_t<sizeof(T) == 1, int16_t,
                                            std::conditional_t<sizeof(T) == 2, int32_t, int64_t>>>;

  static OPWEAVE_INLINE uint64_t fold_run(const T* run, int64_t count, int64_t) {
    if constexpr (is_same<T, bool>) {
      return count_nonzero_bytes(reinterpret_cast<const uint8_t*>(run), count);
    } else {
      constexpr int64_t chunk = sizeof(T) == 1 ? 256 : 1 << 15;
      using Partial = std::conditional_t<is_same<T, uint8_t>, uint16_t, Narrow>;
      uint64_t total = 0;
      for (int64_t first = 0; first < count; first += chunk) {
        const int64_t end = math::minimum(count, first + chunk);
        Wrapping<Partial> partial = 0;
#pragma GCC unroll 2
        for (int64_t i = first; i < end; ++i) partial += run[i];
        total += static_cast<Partial>(partial);
      }
      return total;
    }
  }

  [[gnu::noinline]] static void across(void* totals, const Lines& tile, int64_t) {
    if constexpr (sizeof(Narrow) == 8) {
      Folding<math::Sum<uint64_t>, T>::across(totals, tile, 0);
    } else {
      constexpr int64_t strip = 1024;
      alignas(64) Narrow partials[strip];
      for (int64_t first = 0; first < tile.length; first += strip) {
        const int64_t rows = math::minimum(strip, tile.length - first);
        const Lines part{tile.data + first * sizeof(T), tile.stride, tile.count, rows};
        Folding<math::Sum<Narrow>, T>::across(partials, part, 0);
        for (int64_t i = 0; i < rows; ++i) store<uint64_t>(totals, first + i, partials[i]);
      }
    }
  }
};

// Where a run of bools first has `wanted`, or else `count`.
OPWEAVE_INLINE int64_t find_bool(const bool* run, int64_t count, bool wanted) {
  const uint8_t* bytes = reinterpret_cast<const uint8_t*>(run);
  return wanted ? find_first(bytes, count, [](auto x) { return x != 0; })
                : find_first(bytes, count, [](auto x) { return x == 0; });
}

template <class Fold, class T = typename Fold::Total>
struct Extremes : Folding<Fold, T> {
  static OPWEAVE_INLINE T fold_run(const T* run, int64_t count, int64_t) {
    if constexpr (is_same<T, bool>) {
      return Fold::identity() ^ (find_bool(run, count, !Fold::identity()) < count);
    } else {
      return Extreme<Fold>::of(run, count);
    }
  }

  static OPWEAVE_INLINE bool is_final(T total)
    requires is_same<T, bool>
  {
    return total != Fold::identity();
  }
};

// A float's minimum takes half the instructions of its maximum, so that is found by negation.
template <class T, bool negates>
struct Least : math::Min<T> {
  static OPWEAVE_INLINE T of(T x) { return negates ? -x : x; }
  static OPWEAVE_INLINE T result(T total) { return of(total); }
};

template <class Order, class T = typename Order::Total,
          class Fold = Least<T, is_same<Order, math::Max<T>>>>
struct FloatExtremes : Folding<Fold, T> {
  static OPWEAVE_INLINE T fold_run(const T* run, int64_t count, int64_t) {
    const T least = Fold::of(Extreme<Order>::of(run, count));
    if (least != 0) return least;
    using Bits = math::BitsOf<T>;
    const Bits winner = math::bits_of(Fold::of(-T{0}));
    const auto is_winner = [=](auto bits) { return bits == winner; };
    return find_first(reinterpret_cast<const Bits*>(run), count, is_winner) < count ? -T{0} : T{0};
  }
};

template <class Order>
using ExtremesBy =
    std::conditional_t<Float<typename Order::Total>, FloatExtremes<Order>, Extremes<Order>>;

// The most of a row that is read again to find where its extreme is.
constexpr int64_t kSearchedBytes = 4 << 10;

template <class Order, class T = typename Order::Total>
struct FirstExtremes {
  using Fold = math::FirstExtreme<Order>;
  using Element = T;
  using Total = typename Fold::Total;

  // Of numbers, it finds only the first chunk that has the extreme, for `located` to search.
  static OPWEAVE_INLINE Total fold_run(const T* run, int64_t count, int64_t position) {
    if constexpr (is_same<T, bool>) {
      const int64_t found = find_bool(run, count, !Order::identity());
      return {Order::identity() != (found < count), position + (found < count ? found : 0)};
    } else {
      constexpr int64_t chunk = kSearchedBytes / sizeof(T);
      T best = Order::identity();
      int64_t start = 0;
      for (int64_t i = 0; i < count; i += chunk) {
        const T extreme = Extreme<Order>::of(run + i, math::minimum(chunk, count - i));
        start = Order::beats(extreme, best) ? i : start;
        best = Order::beats(extreme, best) ? extreme : best;
      }
      return {best, position + start};
    }
  }

  static OPWEAVE_INLINE Total found_in_few(const T* run, int64_t count, int64_t position) {
    T best = Order::identity();
    int64_t found = 0;
    for (int64_t i = 0; i < count; ++i) {
      const bool wins = Order::beats(run[i], best);
      found = wins ? i : found;
      best = wins ? run[i] : best;
    }
    return {best, position + found};
  }

  static OPWEAVE_INLINE Total located(Total chunk, const T* run, int64_t count, int64_t position) {
    const T best = chunk.value;
    run += chunk.position - position;
    count -= chunk.position - position;
    const int64_t found = best != best ? find_first(run, count, [](auto x) { return x != x; })
                                       : find_first(run, count, [=](auto x) { return x == best; });
    return {best, chunk.position + found};
  }

  [[gnu::noinline]] static void across(void* memory, const Lines& tile, int64_t position) {
    // A line's number is as wide as an element, so that one comparison serves both.
    using Lane = std::conditional_t<is_same<T, bool>, uint8_t, T>;
    using Compare =
        std::conditional_t<is_same<Order, math::Max<T>>, math::Max<Lane>, math::Min<Lane>>;
    struct Leader {
      Lane value, number;
    };
    constexpr int64_t strip = 2048 / sizeof(T);
    alignas(64) Lane best[strip];
    alignas(64) Lane where[strip];
    const Totals<Total> totals{memory, tile.length};
    for (int64_t first = 0; first < tile.length; first += strip) {
      const int64_t rows = math::minimum(strip, tile.length - first);
      // Two lines for each store. It does no harm to meet the last one twice.
      const auto meet_two = [&](int line, const auto& so_far) {
        const int64_t last = tile.count - 1;
        const char* early = line_of(tile, math::minimum<int64_t>(line, last));
        const char* late = line_of(tile, math::minimum<int64_t>(line + 1, last));
        for (int64_t i = 0; i < rows; ++i) {
          Lane value = so_far(i).value, number = so_far(i).number;
          const auto meet = [&](Lane other, Lane other_number) {
            const bool wins = Compare::beats(other, value);
            value = wins ? other : value;
            number = wins ? other_number : number;
          };
          meet(load<T>(early, first + i), line);
          meet(load<T>(late, first + i), line + 1);
          best[i] = value, where[i] = number;
        }
      };
      if (tile.count == 0) {
        for (int64_t i = 0; i < rows; ++i) best[i] = Order::identity(), where[i] = 0;
      } else {
        meet_two(1, [&](int64_t i) { return Leader{load<T>(tile.data, first + i), 0}; });
      }
      for (int line = 3; line < tile.count; line += 2)
        meet_two(line, [&](int64_t i) { return Leader{best[i], where[i]}; });
      OPWEAVE_INDEPENDENT
      for (int64_t i = 0; i < rows; ++i)
        totals.set(first + i, {static_cast<T>(best[i]), position + static_cast<int>(where[i])});
    }
  }

  static OPWEAVE_INLINE bool is_final(Total total)
    requires is_same<T, bool>
  {
    return total.value != Order::identity();
  }
};

// The rest of a fold, from its `fold_run` and `across`.
template <class Kind>
struct Loops {
  using Fold = typename Kind::Fold;
  using T = typename Kind::Element;
  using Total = typename Kind::Total;
  static constexpr bool has_position = requires { &Total::position; };
  static_assert(sizeof(Total) <= kMostStateBytes);

  static void along(void* memory, const Lines& lines, int64_t position) {
    const Lines tile{lines.data, lines.stride, lines.count, lines.length};
    if constexpr (requires { typename Kind::FromMemory; }) {
      using Fetching = Loops<typename Kind::FromMemory>;
      if (lines.is_from_memory) return Fetching::along(memory, tile, position);
    }
    const Totals<Total> totals{memory, tile.count};
    const auto run = [&](int64_t row) { return reinterpret_cast<const T*>(line_of(tile, row)); };
    if constexpr (has_position && !is_same<T, bool>) {
      if (tile.length < kWidth<T>) {  // With no whole vector, one reading beats two.
        for (int64_t row = 0; row < tile.count; ++row)
          totals.set(row, Kind::found_in_few(run(row), tile.length, position));
        return;
      }
    }
    // A search of a row of one chunk runs a row behind, so that it does not wait for its extreme.
    const int64_t lag = tile.length * sizeof(T) <= kSearchedBytes;
    for (int64_t row = 0; row < tile.count + lag; ++row) {
      if (row < tile.count) totals.set(row, Kind::fold_run(run(row), tile.length, position));
      if constexpr (has_position && !is_same<T, bool>) {
        if (const int64_t done = row - lag; done >= 0)
          totals.set(done, Kind::located(totals[done], run(done), tile.length, position));
      }
    }
  }

  // Joins lines into ones that are long enough for vectors, and at the end folds those in half.
  static void interleaved(void* memory, const Lines& tile, int64_t position) {
    const int64_t rows = tile.length;
    int64_t joined = 1;
    while (joined * rows * sizeof(T) < 2 * kVectorizedBytes) joined *= 2;
    const int64_t whole = tile.count / joined * joined;
    alignas(64) char room[4 * kVectorizedBytes / sizeof(T) * sizeof(Total)];
    const Totals<Total> totals{memory, rows}, lanes{room, joined * rows};

    // The lines left over may be more than one call takes.
    Kind::across(memory, {tile.data, 0, 0, rows}, position);
    for (int64_t first = whole; first < tile.count; first += kMostLines) {
      const int64_t count = math::minimum(kMostLines, tile.count - first);
      Kind::across(room, {line_of(tile, first), tile.stride, count, rows}, position + first);
      merge(memory, room, rows);
    }
    if (whole == 0) return;

    const int64_t stride = lanes.count * sizeof(T);
    Kind::across(room, {tile.data, stride, whole / joined, lanes.count}, 0);
    if constexpr (has_position) {
      for (int64_t line = 0, i = 0; line < joined; ++line) {
        for (const int64_t end = i + rows; i < end; ++i)
          lanes.numbers()[i] = position + lanes.numbers()[i] * joined + line;
      }
    }
    for (int64_t half = lanes.count / 2; half >= rows; half /= 2)
      merge_lanes(lanes, lanes, half, half);
    merge_lanes(totals, lanes, 0, rows);
  }

  [[gnu::noinline]] static void merge_lanes(Totals<Total> totals, Totals<Total> later,
                                            int64_t first, int64_t count) {
    OPWEAVE_INDEPENDENT
    for (int64_t i = 0; i < count; ++i) totals.set(i, Fold::combine(totals[i], later[first + i]));
  }

  static void merge(void* totals, const void* later, int64_t rows) {
    merge_lanes({totals, rows}, {later, rows}, 0, rows);
  }

  template <class Result>
  static void finish(void* results, const void* memory, int64_t rows) {
    const Totals<Total> totals{memory, rows};
    OPWEAVE_INDEPENDENT
    for (int64_t i = 0; i < rows; ++i) {
      if constexpr (has_position) {
        store(results, i, totals[i].position);
      } else if constexpr (requires { &Fold::result; }) {
        store(results, i, Fold::result(totals[i]));
      } else {
        store(results, i, math::cast<Result>(totals[i]));
      }
    }
  }

  static bool is_settled(const void* memory, int64_t rows) {
    const Totals<Total> totals{memory, rows};
    int64_t row = 0;
    while (row < rows && Kind::is_final(totals[row])) ++row;
    return row == rows;
  }

  template <class Result>
  static consteval FoldLoops giving() {
    FoldLoops loops{sizeof(Total), {along, Kind::across, interleaved}, merge, finish<Result>, {}};
    if constexpr (requires { Kind::is_final(Total{}); }) loops.is_settled = is_settled;
    return loops;
  }
};

template <class Kind, class Result = typename Kind::Element>
constexpr FoldLoops kLoops = Loops<Kind>::template giving<Result>();

template <class T>
struct FoldsOf {
  static consteval void fill([[maybe_unused]] auto set) {
    using enum Reduction;
    if constexpr (Float<T> || ComplexFloat<T>) {
      set(sum, false, kLoops<std::conditional_t<Float<T>, FloatSum<T>, Folding<math::Sum<T>, T>>>);
      using Product =
          std::conditional_t<is_same<T, double>, DoubleProduct, Folding<math::ScaledProd<T>, T>>;
      set(prod, false, kLoops<Product>);
    } else if constexpr (!Half<T>) {
      using Widened = std::conditional_t<sizeof(T) == 8, uint64_t, T>;
      set(sum, true, kLoops<IntegerSum<Widened>, uint64_t>);
      set(prod, true, kLoops<Folding<math::Prod<uint64_t>, Widened>, uint64_t>);
      if constexpr (is_same<T, bool>) {
        set(sum, false, kLoops<Extremes<math::Max<T>>>);
        set(prod, false, kLoops<Extremes<math::Min<T>>>);
      } else {
        set(sum, false, kLoops<IntegerSum<Wrapping<T>>>);
        set(prod, false, kLoops<Folding<math::Prod<uint64_t>, Wrapping<T>>>);
      }
    }
    if constexpr (!Half<T> && !ComplexFloat<T>) {
      set(max, false, kLoops<ExtremesBy<math::Max<T>>>);
      set(min, false, kLoops<ExtremesBy<math::Min<T>>>);
      set(argmax, !is_same<T, int64_t>, kLoops<FirstExtremes<math::Max<T>>>);
      set(argmin, !is_same<T, int64_t>, kLoops<FirstExtremes<math::Min<T>>>);
    }
  }
};

}  // namespace

constinit const LoopTable<FoldLoops> kFolds =
    table_of<FoldLoops, FoldsOf>(std::type_identity<ElementTypes>{});

}  // namespace opweave::cpu::OPWEAVE_ISA
