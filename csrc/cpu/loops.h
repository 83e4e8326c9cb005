// The loops that turn a formula's functor into a kernel. Compiled once for each instruction set.
#pragma once

#include <utility>

#include "core/kernel.h"
#include "cpu/elements.h"

namespace opweave::cpu {
// Internal linkage keeps the linker from merging copies built for different instruction sets.
namespace {

template <class Formula>
OPWEAVE_INLINE Formula with_attributes(const Value* attributes) {
  Formula formula{};
  if constexpr (!std::is_empty_v<Formula>) __builtin_memcpy(&formula, attributes, sizeof(Formula));
  return formula;
}

template <class Signature>
struct InputIndices;
template <class Mapped, class... Inputs>
struct InputIndices<Mapped(Inputs...)> {
  using Type = std::index_sequence_for<Inputs...>;
};

template <class Formula, class Signature = typename Formula::Signature,
          class Indices = typename InputIndices<Signature>::Type>
struct FormulaLoops;

template <class Formula, class Mapped, class... Inputs, size_t... I>
struct FormulaLoops<Formula, Mapped(Inputs...), std::index_sequence<I...>> {
  // Fixed by the dtype and not by the vector width, so every instruction set adds in one order.
  static constexpr int kLanes = 128 / sizeof(Mapped);

  // The formula over one contiguous run of each input.
  struct Run {
    Formula formula;
    const void* inputs[sizeof...(Inputs) + 1];

    OPWEAVE_INLINE Mapped operator[]([[maybe_unused]] int64_t index) const {
      return formula.map(load<Inputs>(inputs[I], index)...);
    }
  };

  static OPWEAVE_INLINE Run row(const Formula& formula, const Rows& block, int64_t index) {
    return {formula, {static_cast<const char*>(block.inputs[I]) + index * block.strides[I]...}};
  }

  // Pairs first: the same number of additions, in chains a quarter as long.
  static OPWEAVE_INLINE Mapped combine4(const Formula& formula, Mapped a, Mapped b, Mapped c,
                                        Mapped d) {
    return formula.combine(formula.combine(a, b), formula.combine(c, d));
  }

  static OPWEAVE_INLINE void accumulate(const Formula& formula, void* totals, int64_t index,
                                        Mapped value) {
    store(totals, index, formula.combine(load<Mapped>(totals, index), value));
  }

  static void map(void* out, [[maybe_unused]] const void* const* inputs, int64_t count,
                  const Value* attributes) {
    const Run run{with_attributes<Formula>(attributes), {inputs[I]...}};
    OPWEAVE_INDEPENDENT
#pragma GCC unroll 2
    for (int64_t i = 0; i < count; ++i) store(out, i, run[i]);
  }

  template <int width>
  static OPWEAVE_INLINE Mapped fold_lanes(const Formula& formula, Mapped* lanes) {
    if constexpr (width == 1) {
      return lanes[0];
    } else {
#pragma GCC unroll 1
      for (int lane = 0; lane < width / 2; ++lane) {
        accumulate(formula, lanes, lane, load<Mapped>(lanes, lane + width / 2));
      }
      return fold_lanes<width / 2>(formula, lanes);
    }
  }

  // Folds a whole number of rounds of the lanes.
  static OPWEAVE_INLINE Mapped fold_rounds(const Run& run, int64_t count) {
    const Formula& formula = run.formula;
    Mapped lanes[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) store(lanes, lane, formula.identity());
    int64_t start = 0;
    for (; start + 4 * kLanes <= count; start += 4 * kLanes) {
#pragma GCC unroll 4
      for (int lane = 0; lane < kLanes; ++lane) {
        const int64_t i = start + lane;
        accumulate(
            formula, lanes, lane,
            combine4(formula, run[i], run[i + kLanes], run[i + 2 * kLanes], run[i + 3 * kLanes]));
      }
    }
    for (; start < count; start += kLanes) {
#pragma GCC unroll 4
      for (int lane = 0; lane < kLanes; ++lane) accumulate(formula, lanes, lane, run[start + lane]);
    }
    return fold_lanes<kLanes>(formula, lanes);
  }

  static void fold_each_row(void* totals, const Rows& block, const Value* attributes) {
    const Formula formula = with_attributes<Formula>(attributes);
    const int64_t count = block.columns;
    const int64_t in_rounds = count / kLanes * kLanes;
    for (int64_t index = 0; index < block.rows; ++index) {
      const Run run = row(formula, block, index);
      Mapped rest = formula.identity();
      for (int64_t i = in_rounds; i < count; ++i) rest = formula.combine(rest, run[i]);
      store(totals, index, in_rounds ? formula.combine(fold_rounds(run, in_rounds), rest) : rest);
    }
  }

  static void fold_each_column(void* totals, const Rows& block, bool first,
                               const Value* attributes) {
    const Formula formula = with_attributes<Formula>(attributes);
    const int64_t count = block.columns;
    if (first) {
      for (int64_t i = 0; i < count; ++i) store(totals, i, formula.identity());
    }
    int64_t index = 0;
    for (; index + 4 <= block.rows; index += 4) {
      const Run a = row(formula, block, index), b = row(formula, block, index + 1);
      const Run c = row(formula, block, index + 2), d = row(formula, block, index + 3);
      OPWEAVE_INDEPENDENT
      for (int64_t i = 0; i < count; ++i) {
        accumulate(formula, totals, i, combine4(formula, a[i], b[i], c[i], d[i]));
      }
    }
    for (; index < block.rows; ++index) {
      const Run run = row(formula, block, index);
      OPWEAVE_INDEPENDENT
      for (int64_t i = 0; i < count; ++i) accumulate(formula, totals, i, run[i]);
    }
  }

  static void merge(void* totals, const void* later, int64_t count) {
    OPWEAVE_INDEPENDENT
    for (int64_t i = 0; i < count; ++i) accumulate(Formula{}, totals, i, load<Mapped>(later, i));
  }

  static void finish(void* out, const void* totals, int64_t count, int64_t reduced,
                     const Value* attributes) {
    const Formula formula = with_attributes<Formula>(attributes);
    OPWEAVE_INDEPENDENT
    for (int64_t i = 0; i < count; ++i)
      store(out, i, formula.finish(load<Mapped>(totals, i), reduced));
  }

  static consteval Kernel as_map(DType dtype, DType result) {
    return {dtype, result, dtype_of<Mapped>(), {dtype_of<Inputs>()...}, map, {}};
  }

  static consteval Kernel as_reduce(DType dtype, DType result) {
    using Stored = decltype(Formula{}.finish(Mapped{}, 0));
    const ReduceFunctions functions{fold_each_row, fold_each_column, merge, finish,
                                    dtype_of<Mapped>()};
    return {dtype, result, dtype_of<Stored>(), {dtype_of<Inputs>()...}, nullptr, functions};
  }
};

template <class Formula>
consteval Kernel map_kernel(DType dtype, DType result) {
  return FormulaLoops<Formula>::as_map(dtype, result);
}

template <class Formula>
consteval Kernel reduce_kernel(DType dtype, DType result) {
  return FormulaLoops<Formula>::as_reduce(dtype, result);
}

}  // namespace
}  // namespace opweave::cpu
