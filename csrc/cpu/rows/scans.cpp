// Running sums, products and extremes over a tile. Compiled once for each instruction set.
#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "cpu/rows/totals.h"

namespace opweave::cpu::OPWEAVE_ISA {
namespace {

// Where the elements of one row of a tile are, and where its results go.
struct Row {
  const char* in;
  char* out;
  int64_t in_step;  // In elements.
  int64_t out_step;
  int64_t count;
};

// The array number `index` of a state whose arrays all have this type.
template <class T>
OPWEAVE_INLINE Totals<T> field(const void* state, int index, int64_t rows) {
  return {static_cast<const T*>(state) + index * rows, rows};
}

// Keeps the compiler from putting a product back in plain order.
OPWEAVE_INLINE uint64_t opaque(uint64_t value) {
  asm("" : "+r"(value));
  return value;
}

#ifdef __AVX2__

// Each half of the four vectors is a matrix.
OPWEAVE_INLINE void transpose_halves(__m256 (&rows)[4]) {
  const __m256 a = _mm256_unpacklo_ps(rows[0], rows[1]), b = _mm256_unpackhi_ps(rows[0], rows[1]);
  const __m256 c = _mm256_unpacklo_ps(rows[2], rows[3]), d = _mm256_unpackhi_ps(rows[2], rows[3]);
  rows[0] = _mm256_shuffle_ps(a, c, 0x44);
  rows[1] = _mm256_shuffle_ps(a, c, 0xee);
  rows[2] = _mm256_shuffle_ps(b, d, 0x44);
  rows[3] = _mm256_shuffle_ps(b, d, 0xee);
}

// Four of FloatSum's batches of eight, one in each lane. Returns the total after them.
template <bool writes>
OPWEAVE_INLINE double sum_four_batches(const float* in, float* out, double earlier, double total) {
  __m256 parts[4];
  for (int i = 0; i < 4; ++i) parts[i] = _mm256_loadu_ps(in + 8 * i);
  transpose_halves(parts);
  __m256d sums[8];
  for (int i = 0; i < 4; ++i) {
    sums[i] = _mm256_cvtps_pd(_mm256_castps256_ps128(parts[i]));
    sums[i + 4] = _mm256_cvtps_pd(_mm256_extractf128_ps(parts[i], 1));
  }
  for (int i = 1; i < 8; ++i) sums[i] += sums[i - 1];

  const double second = total + sums[7][0], third = second + sums[7][1];
  const double fourth = third + sums[7][2];
  if constexpr (writes) {
    const __m256d starts{total, second, third, fourth};
    for (int i = 0; i < 4; ++i) {
      parts[i] = _mm256_set_m128(_mm256_cvtpd_ps(earlier + (starts + sums[i + 4])),
                                 _mm256_cvtpd_ps(earlier + (starts + sums[i])));
    }
    transpose_halves(parts);
    for (int i = 0; i < 4; ++i) _mm256_storeu_ps(out + 8 * i, parts[i]);
  }
  return fourth + sums[7][3];
}

#endif

// By how much `sum`, the rounded a + b, is too large. 0 if it is not finite.
OPWEAVE_INLINE double excess_of(double sum, double a, double b) {
  const double part = sum - a, excess = ((sum - part) - a) + (part - b);
  return math::where(excess - excess == 0, excess, 0.0);
}
OPWEAVE_INLINE Complex128 excess_of(Complex128 sum, Complex128 a, Complex128 b) {
  return {excess_of(sum.real, a.real, b.real), excess_of(sum.imag, a.imag, b.imag)};
}

// A float result is the total of the earlier segments plus that of this one so far. Each total is
// the very number that the last result used, so a sum of positive numbers never steps down.
template <class T>
struct FloatSum {
  using Element = T;
  using Result = T;
  using Wide = math::InDouble<T>;
  enum { before, within, excess };
  static constexpr int64_t kStateBytes = 3 * sizeof(Wide);
  static constexpr bool kMustAlsoSkim = false;
  // Doubles have no wider type to be added in. Along a row they are added in runs, and across rows
  // their rounding errors are kept beside the totals.
  static constexpr bool kIsDouble = is_same<T, Wide>;
  static constexpr int64_t kRun = 128;
  // A short row of doubles is added in plain order, which cannot overflow where that does not.
  static constexpr int64_t kFewestInBatches = kIsDouble ? kRun + 1 : 0;
  static constexpr int kBatch = 8;

  // Adding this changes nothing, not even a -0.
  static OPWEAVE_INLINE Wide nothing() { return math::negative(Wide{}); }
  static OPWEAVE_INLINE Wide at(const char* run, int64_t index) {
    return math::in_double(load<T>(run, index));
  }

  static void start(void* state, int64_t rows) {
    for (int64_t i = 0; i < 3 * rows; ++i) store(state, i, i < 2 * rows ? nothing() : Wide{});
  }

  static void pass_segment(void* state, const void* finished, int64_t rows) {
    const auto earlier = field<Wide>(state, before, rows);
    for (int64_t i = 0; i < rows; ++i) {
      const Wide segment = math::subtract(field<Wide>(finished, within, rows)[i],
                                          field<Wide>(finished, excess, rows)[i]);
      earlier.set(i, math::add(earlier[i], segment));
      field<Wide>(state, excess, rows).set(i, Wide{});
      field<Wide>(state, within, rows).set(i, nothing());
    }
  }

  // Adds the elements from `i` to `end` to `total`, and gives `write` each sum on the way.
  static OPWEAVE_INLINE Wide add_up(Wide total, Row row, int64_t i, int64_t end, auto write) {
    // A batch does not wait for the one before it.
    for (; row.count >= kFewestInBatches && i + kBatch <= end; i += kBatch) {
      Wide batch = nothing();
#pragma GCC unroll 8
      for (int j = 0; j < kBatch; ++j) {
        batch = math::add(batch, at(row.in, (i + j) * row.in_step));
        write(i + j, math::add(total, batch));
      }
      total = math::add(total, batch);
    }
    for (; i < end; ++i) write(i, total = math::add(total, at(row.in, i * row.in_step)));
    return total;
  }

  template <bool writes>
  static OPWEAVE_INLINE void one_row(void* state, int64_t index, int64_t rows, Row row, bool) {
    const Wide earlier = field<Wide>(state, before, rows)[index];
    Wide total = field<Wide>(state, within, rows)[index];
    const auto write = [&](int64_t i, Wide value) {
      if constexpr (writes)
        store(row.out, i * row.out_step, math::cast<T>(math::add(earlier, value)));
    };
    int64_t i = 0;
#ifdef __AVX2__
    if constexpr (is_same<T, float>) {
      for (; row.in_step == 1 && i + 4 * kBatch <= row.count; i += 4 * kBatch) {
        total = sum_four_batches<writes>(reinterpret_cast<const T*>(row.in) + i,
                                         writes ? reinterpret_cast<T*>(row.out) + i : nullptr,
                                         earlier, total);
      }
    }
#endif
    if constexpr (kIsDouble) {
      const auto write_run = [&](int64_t at, Wide run) { write(at, math::add(total, run)); };
      for (; i < row.count; i += kRun) {
        const int64_t end = i + kRun < row.count ? i + kRun : row.count;
        total = math::add(total, add_up(nothing(), row, i, end, write_run));
      }
    } else {
      total = add_up(total, row, i, row.count, write);
    }
    field<Wide>(state, within, rows).set(index, total);
  }

  template <bool writes>
  static OPWEAVE_INLINE void one_line(void* state, const char* in, char* out, int64_t rows, bool) {
    const auto earlier = field<Wide>(state, before, rows),
               totals = field<Wide>(state, within, rows),
               excesses = field<Wide>(state, excess, rows);
    OPWEAVE_INDEPENDENT
    for (int64_t i = 0; i < rows; ++i) {
      const Wide old = totals[i], term = at(in, i);
      Wide total = math::add(old, term);
      totals.set(i, total);
      if constexpr (kIsDouble) {
        const Wide too_much = math::add(excesses[i], excess_of(total, old, term));
        excesses.set(i, too_much);
        total = math::subtract(total, too_much);
      }
      if constexpr (writes) store(out, i, math::cast<T>(math::add(earlier[i], total)));
    }
  }
};

// Goes through a segment in plain order, from the total that the fold carries to it.
template <class Fold, class T, class Stored = typename Fold::Total>
struct InOrder {
  using Element = T;
  using Result = Stored;
  using Total = typename Fold::Total;
  static constexpr bool kIsScaled = Float<T> || ComplexFloat<T>;
  // With rounding, a thread that started here would not have had the value that a scan reaches.
  static constexpr bool kMustAlsoSkim = kIsScaled;
  static constexpr int64_t kStateBytes = 4 * sizeof(Total);
  enum { within, spare, running, before };

  static void start(void* state, int64_t rows) {
    OPWEAVE_INDEPENDENT
    for (int64_t i = 0; i < rows; ++i) {
      field<Total>(state, within, rows).set(i, Fold::identity());
      field<Total>(state, running, rows).set(i, Fold::identity());
      field<Total>(state, before, rows).set(i, Fold::identity());
    }
  }

  static void pass_segment(void* state, const void* finished, int64_t rows) {
    const auto earlier = field<Total>(state, kMustAlsoSkim ? before : running, rows);
    for (int64_t i = 0; i < rows; ++i) {
      const Total carried = Fold::combine(earlier[i], field<Total>(finished, within, rows)[i]);
      field<Total>(state, within, rows).set(i, Fold::identity());
      field<Total>(state, running, rows).set(i, carried);
      field<Total>(state, before, rows).set(i, carried);
    }
  }

  static OPWEAVE_INLINE Total term_of(T element) {
    if constexpr (kIsScaled) {
      return Fold::of(element);
    } else {
      return math::cast<Total>(element);
    }
  }

  static OPWEAVE_INLINE Result result_of(Total total) {
    if constexpr (kIsScaled) {
      return Fold::result(total);
    } else {
      return math::cast<Result>(total);
    }
  }

  // Multiplying by one would change a complex infinity.
  static OPWEAVE_INLINE Total next(Total total, T element, bool is_first) {
    const Total term = term_of(element), combined = Fold::combine(total, term);
    if constexpr (ComplexFloat<T>) {
      return {math::where(is_first, term.value, combined.value),
              math::where(is_first, term.exponent, combined.exponent)};
    } else {
      return combined;
    }
  }

  template <bool>
  static OPWEAVE_INLINE void one_row(void* state, int64_t index, int64_t rows, Row row,
                                     bool is_first) {
    const auto at = [&](int64_t i) { return load<T>(row.in, i * row.in_step); };
    const auto write = [&](int64_t i, Total total) {
      store(row.out, i * row.out_step, result_of(total));
    };
    Total total = next(field<Total>(state, running, rows)[index], at(0), is_first);
    write(0, total);
    int64_t i = 1;
    // Exact in any order, so a pair need not wait for the product before it.
    if constexpr (is_same<Fold, math::Prod<uint64_t>>) {
      for (; i + 2 <= row.count; i += 2) {
        const Total first = term_of(at(i)), pair = opaque(first * term_of(at(i + 1)));
        write(i, total * first);
        write(i + 1, total *= pair);
      }
    }
    // Each product waits for the last, so it is scaled only when it must be. That is exact.
    if constexpr (Float<T>) {
      for (; i < row.count; ++i) {
        for (; i < row.count && math::abs(total.exponent) < 500; ++i) {
          const double product = total.value * at(i), size = math::abs(product);
          if (!(size > 0x1p-500 && size < 0x1p500)) break;
          total.value = product;
          store(row.out, i * row.out_step, Fold::moderate_result(total));
        }
        if (i < row.count) write(i, total = next(total, at(i), false));
      }
    } else {
#pragma GCC unroll 4
      for (; i < row.count; ++i) write(i, total = next(total, at(i), false));
    }
    field<Total>(state, running, rows).set(index, total);
  }

  template <bool>
  static OPWEAVE_INLINE void one_line(void* state, const char* in, char* out, int64_t rows,
                                      bool is_first) {
    const auto totals = field<Total>(state, running, rows);
    OPWEAVE_INDEPENDENT
    for (int64_t i = 0; i < rows; ++i) {
      const Total total = next(totals[i], load<T>(in, i), is_first);
      totals.set(i, total);
      store(out, i, result_of(total));
    }
  }

  template <Orientation orientation>
  static void skim(void* state, const Lines& tile) {
    constexpr Reduction reduction =
        is_same<Fold, math::Sum<Total>> ? Reduction::sum : Reduction::prod;
    constexpr int dtype = static_cast<int>(dtype_of<T>());
    const FoldLoops& loops = *kFolds.entries[static_cast<int>(reduction)][dtype][Integer<Total>];
    const int64_t rows = orientation == Orientation::along ? tile.count : tile.length;
    void* of_tile = static_cast<Total*>(state) + spare * rows;
    loops.fold[static_cast<int>(orientation)](of_tile, tile, 0);
    loops.merge(state, of_tile, rows);
  }
};

// Floats are compared as integer keys, which is exact in any order and waits less for the last one.
template <template <class> class Extreme, class T>
struct RunningExtreme {
  using Element = T;
  using Result = T;
  using Key = std::conditional_t<Float<T>, std::conditional_t<sizeof(T) == 4, int32_t, int64_t>, T>;
  using Fold = Extreme<Key>;
  static constexpr int64_t kStateBytes = sizeof(Key);
  static constexpr bool kMustAlsoSkim = false;
  static constexpr int64_t kRun = 128;

  // Reverses the order of the negative numbers, and is its own inverse.
  static OPWEAVE_INLINE Key mirrored(Key bits) {
    return bits ^ (math::sign_mask(bits) & math::highest<Key>());
  }

  // Every NaN gets the key that beats all others, which is that of a NaN.
  static OPWEAVE_INLINE Key key_of(T element) {
    if constexpr (Float<T>) {
      return element == element ? mirrored(math::bit_cast<Key>(element)) : ~Fold::identity();
    } else {
      return element;
    }
  }

  static OPWEAVE_INLINE T element_of(Key key) {
    if constexpr (Float<T>) {
      return math::bit_cast<T>(mirrored(key));
    } else {
      return key;
    }
  }

  static void start(void* state, int64_t rows) {
    for (int64_t i = 0; i < rows; ++i) store(state, i, Fold::identity());
  }

  static void pass_segment(void* state, const void* finished, int64_t rows) {
    for (int64_t i = 0; i < rows; ++i) {
      store(state, i, Fold::combine(load<Key>(state, i), load<Key>(finished, i)));
    }
  }

  template <bool writes>
  static OPWEAVE_INLINE void one_row(void* state, int64_t index, int64_t, Row row, bool) {
    Key extreme = load<Key>(state, index);
    const auto key_at = [&](int64_t i) { return key_of(load<T>(row.in, i * row.in_step)); };
    const auto write = [&](int64_t i) {
      if constexpr (writes) store(row.out, i * row.out_step, element_of(extreme));
    };
    for (int64_t begin = 0; begin < row.count; begin += kRun) {
      const int64_t end = begin + kRun < row.count ? begin + kRun : row.count;
      // Most runs of a long row have no new extreme, and then both of their loops are vectorised.
      Key after = extreme;
      const bool looks_ahead = row.in_step == 1 && end - begin == kRun;
      if (looks_ahead) {
        for (int64_t i = begin; i < end; ++i) after = Fold::combine(after, key_at(i));
      }
      if (looks_ahead && after == extreme) {
        for (int64_t i = begin; i < end; ++i) write(i);
        continue;
      }
#pragma GCC unroll 4
      for (int64_t i = begin; i < end; ++i) {
        extreme = Fold::combine(extreme, key_at(i));
        write(i);
      }
    }
    store(state, index, extreme);
  }

  template <bool writes>
  static OPWEAVE_INLINE void one_line(void* state, const char* in, char* out, int64_t rows, bool) {
    OPWEAVE_INDEPENDENT
    for (int64_t i = 0; i < rows; ++i) {
      const Key extreme = Fold::combine(load<Key>(state, i), key_of(load<T>(in, i)));
      store(state, i, extreme);
      if constexpr (writes) store(out, i, element_of(extreme));
    }
  }
};

// The rest of a scan, from its `one_row` and `one_line`.
template <class Kind>
struct Loops {
  template <Orientation orientation, bool writes>
  static void scan(void* state, const Lines& lines, int64_t position, char* out,
                   int64_t out_stride) {
    constexpr int64_t in_size = sizeof(typename Kind::Element),
                      out_size = sizeof(typename Kind::Result);
    const Lines tile = lines;
    if constexpr (orientation == Orientation::along) {
      for (int64_t i = 0; i < tile.count; ++i) {
        const Row row{line_of(tile, i), out + i * out_stride, 1, 1, tile.length};
        Kind::template one_row<writes>(state, i, tile.count, row, position == 0);
      }
    } else if constexpr (orientation == Orientation::across) {
      for (int64_t i = 0; i < tile.count; ++i) {
        Kind::template one_line<writes>(state, line_of(tile, i), out + i * out_stride, tile.length,
                                        position + i == 0);
      }
    } else {
      for (int64_t i = 0; i < tile.length; ++i) {
        const Row row{tile.data + i * in_size, writes ? out + i * out_size : nullptr, tile.length,
                      tile.length, tile.count};
        Kind::template one_row<writes>(state, i, tile.length, row, position == 0);
      }
    }
  }

  template <Orientation orientation>
  static void skim(void* state, const Lines& tile) {
    if constexpr (requires { Kind::template skim<orientation>(state, tile); }) {
      Kind::template skim<orientation>(state, tile);
    } else {
      scan<orientation, false>(state, tile, 0, nullptr, 0);
    }
  }

  static_assert(Kind::kStateBytes <= kMostStateBytes);

  using enum Orientation;
  static constexpr ScanLoops kAll{Kind::kStateBytes,
                                  Kind::start,
                                  {scan<along, true>, scan<across, true>, scan<interleaved, true>},
                                  {skim<along>, skim<across>, skim<interleaved>},
                                  Kind::pass_segment,
                                  Kind::kMustAlsoSkim};
};

template <class T>
struct ScansOf {
  static consteval void fill([[maybe_unused]] auto set) {
    using enum Reduction;
    if constexpr (Float<T> || ComplexFloat<T>) {
      set(sum, false, Loops<FloatSum<T>>::kAll);
      set(prod, false, Loops<InOrder<math::ScaledProd<T>, T, T>>::kAll);
    } else if constexpr (!Half<T>) {
      using Widened = std::conditional_t<sizeof(T) == 8, uint64_t, T>;
      using Total = std::conditional_t<is_same<T, bool>, bool, uint64_t>;
      set(sum, true, Loops<InOrder<math::Sum<uint64_t>, Widened>>::kAll);
      set(prod, true, Loops<InOrder<math::Prod<uint64_t>, Widened>>::kAll);
      set(sum, false, Loops<InOrder<math::Sum<Total>, Wrapping<T>, Wrapping<T>>>::kAll);
      set(prod, false, Loops<InOrder<math::Prod<Total>, Wrapping<T>, Wrapping<T>>>::kAll);
    }
    if constexpr (!Half<T> && !ComplexFloat<T>) {
      set(max, false, Loops<RunningExtreme<math::Max, T>>::kAll);
      set(min, false, Loops<RunningExtreme<math::Min, T>>::kAll);
    }
  }
};

}  // namespace

constinit const LoopTable<ScanLoops> kScans =
    table_of<ScanLoops, ScansOf>(std::type_identity<ElementTypes>{});

}  // namespace opweave::cpu::OPWEAVE_ISA
