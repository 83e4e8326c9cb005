// The loops over a generated functor. Compiled once for each instruction set.
#pragma once

#include <utility>

#include "core/kernel.h"
#include "cpu/kernels/half_conversions.h"
#include "cpu/kernels/lanes.h"
#include "cpu/kernels/sum_order.h"
#include "math/paths.h"
#include "math/tuple.h"

namespace opweave::cpu {
// Internal linkage keeps the linker from merging copies built for different instruction sets.
namespace {

// A signature with its results as a Tuple, even where there is only one.
template <class Signature>
struct Parts;

template <class Result, class... Inputs>
struct Parts<Result(Inputs...)> : Parts<Tuple<Result>(Inputs...)> {};

template <class... Results, class... Inputs>
struct Parts<Tuple<Results...>(Inputs...)> {
  using Signature = Tuple<Results...>(Inputs...);
  using ResultIndices = std::index_sequence_for<Results...>;
  using InputIndices = std::index_sequence_for<Inputs...>;
};

template <class Formula>
OPWEAVE_INLINE Formula with_attributes([[maybe_unused]] const Value* attributes) {
  Formula formula{};
  if constexpr (!std::is_empty_v<Formula>) {
    __builtin_memcpy(static_cast<void*>(&formula), attributes, sizeof(Formula));
  }
  return formula;
}

// A formula with what it computes from its attributes alone, whose tests would keep a loop scalar.
template <class Formula>
struct WithInvariants : Formula {
  OPWEAVE_INLINE auto map(auto&&... inputs) const { return Formula::map_with(kept, inputs...); }

  typename Formula::Invariants kept;
};

template <class Formula>
concept HasInvariants = requires { typename Formula::Invariants; };

template <class Formula>
OPWEAVE_INLINE auto prepared(const Value* attributes) {
  const Formula formula = with_attributes<Formula>(attributes);
  if constexpr (HasInvariants<Formula>) {
    // The runtime calls a kernel for each tile, which may cost less than these values.
    static constinit thread_local WithInvariants<Formula> last{};
    static constinit thread_local bool is_known = false;
    if (!is_known || __builtin_memcmp(static_cast<Formula*>(&last), &formula, sizeof formula)) {
      last = {formula, formula.invariants()};
      is_known = true;
    }
    return last;
  } else {
    return formula;
  }
}

template <class Formula>
concept HasRareInputs = Formula::kHasRareInputs;
template <class Formula>
concept HasLongChain = Formula::kHasLongChain;
template <class Formula>
concept GainsFromConstant = Formula::kGainsFromConstant;

template <class Formula>
concept HasUniformInputs = requires { Formula::kUniformInputs; };
template <class Formula>
concept HasOptionalInputs = requires { Formula::kOptionalInputs; };

// For lines along which its optional operands do not change.
template <class Formula>
struct WithFixedOptions : Formula {
  static constexpr auto& kFixedInputs = Formula::kOptionalInputs;
};

template <class Formula>
constexpr bool is_uniform(size_t input) {
  [[maybe_unused]] const auto is_among = [=](const auto& numbers) {
    for (const size_t number : numbers) {
      if (number == input) return true;
    }
    return false;
  };
  bool found = false;
  if constexpr (HasUniformInputs<Formula>) found |= is_among(Formula::kUniformInputs);
  if constexpr (requires { Formula::kFixedInputs; }) found |= is_among(Formula::kFixedInputs);
  return found;
}

// A formula of two operands whose second is fixed, so that what depends on it leaves the loop.
// Tests of a fixed float would keep the loop scalar, so the only one is 2, fixed when compiling.
template <class Formula, class = typename Formula::Signature>
struct WithConstant;

template <class Formula, class Result, class First, class Second>
struct WithConstant<Formula, Result(First, Second)> {
  using Signature = Result(First);
  static constexpr bool kHasRareInputs = HasRareInputs<Formula>;
  static constexpr bool kHasLongChain = HasLongChain<Formula>;

  // Whether a run is long enough to gain, and has one value throughout.
  static OPWEAVE_INLINE bool suits(const void* seconds, int64_t count) {
    const auto* first = static_cast<const Second*>(seconds);
    if (count < 64 || (Float<Second> && *first != 2)) return false;
    return __builtin_memcmp(first, first + 1, (count - 1) * sizeof(Second)) == 0;
  }

  OPWEAVE_INLINE WithConstant(const Formula& formula, const void* seconds)
      : formula(formula), second(load<Second>(seconds, 0)) {}

  OPWEAVE_INLINE Result map(auto&&... others) const {
    return formula.map(others..., Float<Second> ? Second{2} : second);
  }

  Formula formula;
  Second second;
};

// What memory holds for a T, in a loop on halves of type H.
template <class H, class T>
using StoredAs = std::conditional_t<is_same<T, float>, H, T>;

// A few vectors of one operand of such a loop. Only floats are kept here: the rest stay in place.
template <class H>
struct Widened {
  alignas(64) float values[kWholeVectors];

  template <class T>
  OPWEAVE_INLINE const void* read(const void* stored) {
    if constexpr (!is_same<T, float>) return stored;
    convert_halves<kWholeVectors>(values, static_cast<const H*>(stored));
    return values;
  }

  template <class T>
  OPWEAVE_INLINE void* target(void* stored) {
    return is_same<T, float> ? values : stored;
  }

  template <class T>
  OPWEAVE_INLINE void write(void* stored) const {
    if constexpr (is_same<T, float>) convert_halves<kWholeVectors>(static_cast<H*>(stored), values);
  }
};

template <class Formula, class Of = Parts<typename Formula::Signature>,
          class = typename Of::Signature, class = typename Of::ResultIndices,
          class = typename Of::InputIndices>
struct Loop;

template <class Formula, class Of, class... Results, class... Inputs, size_t... R, size_t... I>
struct Loop<Formula, Of, Tuple<Results...>(Inputs...), std::index_sequence<R...>,
            std::index_sequence<I...>> {
  using Prepared = std::conditional_t<HasInvariants<Formula>, WithInvariants<Formula>, Formula>;

  // A rare input costs this many elements their vector loop.
  static constexpr int64_t kChunk = 128;

  static constexpr bool kInterleaves =
      HasLongChain<Formula> && (Float<Inputs> || ... || (Float<Results> || ...));
  // A chunk is padded to a multiple of this. The compiler then writes no narrower loops for the
  // last few elements, which would take as long again to build.
  static constexpr int64_t kPaddedTo =
      kInterleaves && !HasLoops<Formula> ? 2 * kFloatsPerVector : 1;

  // Local copies, which the compiler can see that no store changes.
  struct Pointers {
    void* outputs[sizeof...(Results)];
    const void* inputs[sizeof...(Inputs) + 1];

    template <size_t number, class T>
    OPWEAVE_INLINE T input(int64_t index) const {
      return load<T>(inputs[number], index);
    }
  };

  struct LinePointers : Pointers {
    Tuple<Inputs...> firsts;

    template <size_t number, class T>
    OPWEAVE_INLINE T input(int64_t index) const {
      if constexpr (is_uniform<Formula>(number)) return firsts.template get<number>();
      return load<T>(this->inputs[number], index);
    }
  };

  template <class... Path>
  static OPWEAVE_INLINE void compute(const Prepared& formula, const auto& at, int64_t index,
                                     Path&... path) {
    // Not const, which would keep a tuple in memory and the loop scalar.
    auto results = formula.map(path..., at.template input<I, Inputs>(index)...);
    write(at, index, results);
  }

  static OPWEAVE_INLINE void write(const auto& at, int64_t index, auto& results) {
    if constexpr (sizeof...(Results) == 1) {
      (store<Results>(at.outputs[R], index, results), ...);
    } else {
      (store<Results>(at.outputs[R], index, results.template get<R>()), ...);
    }
  }

  // One vector's long chain of dependent operations leaves most of a core idle, so the chains of
  // several are interleaved.
  template <class... Path>
  static OPWEAVE_INLINE void compute_run(const Prepared& formula, const auto& at, int64_t count,
                                         Path&... path) {
#ifdef __clang__
    // Clang would end the first loop with scalar turns, so the second has what is left.
    const int64_t whole = kInterleaves ? count & -(2 * kFloatsPerVector) : 0;
    if constexpr (kInterleaves) {
      OPWEAVE_INDEPENDENT
#pragma clang loop vectorize_width(kFloatsPerVector) interleave_count(2)
      for (int64_t i = 0; i < whole; ++i) compute(formula, at, i, path...);
    }
    OPWEAVE_INDEPENDENT
    for (int64_t i = whole; i < count; ++i) compute(formula, at, i, path...);
#else
    // A step of GCC's loop fills a vector of its narrowest type, which this counter is.
    [[maybe_unused]] uint16_t counter = 0, digest = 0;
    OPWEAVE_INDEPENDENT
    for (int64_t i = 0; i < count; ++i) {
      compute(formula, at, i, path...);
      if constexpr (kInterleaves) digest ^= counter++;
    }
    if constexpr (kInterleaves) asm volatile("" : : "r"(digest));
#endif
  }

  static OPWEAVE_INLINE void compute_run(const Prepared& formula, const auto& at, int64_t count,
                                         math::FastPath& path)
    requires HasLoops<Formula>
  {
    in_blocks<typename Formula::Loops>(
        path, count,
        [&](auto& lane_path, int64_t index) OPWEAVE_LAMBDA {
          return formula.map(lane_path, at.template input<I, Inputs>(index)...);
        },
        [&](int64_t index, auto results) OPWEAVE_LAMBDA { write(at, index, results); });
  }

  [[gnu::noinline]] static void on_full_path(const Prepared& formula, const Pointers& at,
                                             int64_t count) {
    math::RetryPath path;
    for (int64_t i = 0; i < count; ++i) compute(formula, at, i, path);
  }

  // Results wait in buffers until they are known to be good, since an output may be an input.
  static OPWEAVE_INLINE void in_chunks(const Prepared& formula, Pointers at, int64_t count) {
    alignas(64) char buffers[sizeof...(Results)][kChunk * kValueBytes];
    [[maybe_unused]] alignas(64) char padded[sizeof...(Inputs) + 1][kChunk * kValueBytes];
    for (; count > 0; count -= kChunk) {
      const int64_t length = count < kChunk ? count : kChunk;
      const int64_t whole = padded_length(length);
      Pointers buffered{{buffers[R]...}, {at.inputs[I]...}};
      if (whole != length) {
        ((buffered.inputs[I] = pad<Inputs, kPaddedTo>(padded[I], at.inputs[I], length)), ...);
      }
      math::FastPath path;
      compute_run(formula, buffered, whole, path);

      if (path.met_rare) [[unlikely]] {
        on_full_path(Prepared(formula), Pointers(at), length);
      } else {
        (copy<sizeof(Results)>(at.outputs[R], buffers[R], length), ...);
      }
      at = {{static_cast<Results*>(at.outputs[R]) + length...},
            {static_cast<const Inputs*>(at.inputs[I]) + length...}};
    }
  }

  // Where it knows that a loop is short, GCC writes out every turn.
  static OPWEAVE_INLINE int64_t padded_length(int64_t length) {
    if constexpr (kPaddedTo > 1) asm("" : "+r"(length));
    return (length + kPaddedTo - 1) & -kPaddedTo;
  }

  // Where it knows that a copy is short, GCC uses `rep movs`, which is slow to start.
  template <int64_t itemsize>
  static OPWEAVE_INLINE void copy(void* to, const void* from, int64_t count) {
    size_t bytes = count * itemsize;
    asm("" : "+r"(bytes));
    __builtin_memcpy(to, from, bytes);
  }

  static OPWEAVE_INLINE void apply(const Prepared& formula, void* const* outputs,
                                   [[maybe_unused]] const void* const* inputs, int64_t count) {
    const Pointers at{{outputs[R]...}, {inputs[I]...}};
    if constexpr (HasRareInputs<Formula>) {
      in_chunks(formula, at, count);
    } else {
      compute_run(formula, at, count);
    }
  }

  static void run(void* const* outputs, const void* const* inputs, int64_t count,
                  const Value* attributes) {
    const Prepared formula = prepared<Formula>(attributes);
    if constexpr (GainsFromConstant<Formula>) {
      using Fixed = WithConstant<Prepared>;
      if (Fixed::suits(inputs[1], count)) {
        return Loop<Fixed>::apply(Fixed(formula, inputs[1]), outputs, inputs, count);
      }
    }
    apply(formula, outputs, inputs, count);
  }

  static void run_lines(const View* outputs, const View* inputs, int64_t lines, int64_t length,
                        const Value* attributes) {
    const Prepared formula = prepared<Formula>(attributes);
    for (int64_t line = 0; line < lines; ++line) {
      const Pointers at{{outputs[R].data + line * outputs[R].stride...},
                        {inputs[I].data + line * inputs[I].stride...}};
      compute_run(formula, LinePointers{at, {load<Inputs>(at.inputs[I], 0)...}}, length);
    }
  }

  template <class Sum>
  [[gnu::noinline]] static Sum run_rounds(const Prepared& given, const LinePointers& line,
                                          int64_t first, int64_t rounds) {
    if (!is_one_chain(rounds)) {
      const int64_t half = first_half_of(rounds), second = first + half * kRoundBytes / sizeof(Sum);
      const Sum early = run_rounds<Sum>(given, line, first, half);
      return early + run_rounds<Sum>(given, line, second, rounds - half);
    }
    const Prepared formula = given;
    const LinePointers at = line;
    const auto term = [&](int64_t index) OPWEAVE_LAMBDA {
      return formula.map(at.template input<I, Inputs>(index)...);
    };
    return sum_of_chain<Sum>(term, first, rounds);
  }

  template <class Sum>
  static void sum_lines(const View* totals, const View* inputs, int64_t lines, int64_t length,
                        const Value* attributes) {
    constexpr int64_t kLanes = kRoundBytes / sizeof(Sum);
    const Prepared formula = prepared<Formula>(attributes);
    for (int64_t line = 0; line < lines; ++line) {
      const Pointers starts{{}, {inputs[I].data + line * inputs[I].stride...}};
      const LinePointers at{starts, {load<Inputs>(starts.inputs[I], 0)...}};
      Sum rest = math::Sum<Sum>::identity();
      for (int64_t i = length / kLanes * kLanes; i < length; ++i) {
        rest += formula.map(at.template input<I, Inputs>(i)...);
      }
      const Sum total =
          length < kLanes ? rest : run_rounds<Sum>(formula, at, 0, length / kLanes) + rest;
      store(totals->data, line, total);
    }
  }

  // Converts a few vectors at a time, so that waiting for memory overlaps with the conversions.
  template <class H>
  [[gnu::noinline]] static void run_on_halves(void* const* outputs,
                                              [[maybe_unused]] const void* const* inputs,
                                              int64_t count, const Value* attributes) {
    const Prepared formula = prepared<Formula>(attributes);
    Pointers at{{outputs[R]...}, {inputs[I]...}};
    for (; count >= kWholeVectors; count -= kWholeVectors) {
      Widened<H> wide_outputs[sizeof...(Results)];
      [[maybe_unused]] Widened<H> wide_inputs[sizeof...(Inputs) + 1];
      const Pointers wide{{wide_outputs[R].template target<Results>(at.outputs[R])...},
                          {wide_inputs[I].template read<Inputs>(at.inputs[I])...}};
      compute_run(formula, wide, kWholeVectors);
      (wide_outputs[R].template write<Results>(at.outputs[R]), ...);
      at = {{static_cast<StoredAs<H, Results>*>(at.outputs[R]) + kWholeVectors...},
            {static_cast<const StoredAs<H, Inputs>*>(at.inputs[I]) + kWholeVectors...}};
    }
    if (count == 0) return;

    // The last few go through padded copies, which saves a second loop.
    alignas(64) char padded[sizeof...(Results) + sizeof...(Inputs)][kWholeVectors * kValueBytes];
    const Pointers last{{padded[R]...}, {padded[sizeof...(Results) + I]...}};
    (pad<StoredAs<H, Inputs>, kWholeVectors>(padded[sizeof...(Results) + I], at.inputs[I], count),
     ...);
    run_on_halves<H>(last.outputs, last.inputs, kWholeVectors, attributes);
    (copy<sizeof(StoredAs<H, Results>)>(at.outputs[R], padded[R], count), ...);
  }

  // A copy with zeros up to the next multiple. `count` is no multiple itself.
  template <class T, int64_t multiple>
  static OPWEAVE_INLINE const void* pad(char* to, const void* from, int64_t count) {
    __builtin_memset(to + (count & -multiple) * sizeof(T), 0, multiple * sizeof(T));
    copy<sizeof(T)>(to, from, count);
    return to;
  }

  // Beside a costly formula, conversions are too small a part to be worth more loops.
  static consteval MapFunction* loop_on_halves([[maybe_unused]] DType dtype) {
#ifdef __F16C__
    if constexpr (OneOf<float, Results..., Inputs...> && !HasLongChain<Formula> &&
                  !HasRareInputs<Formula>) {
      if (dtype == DType::float16) return run_on_halves<Float16>;
      if (dtype == DType::bfloat16) return run_on_halves<BFloat16>;
    }
#endif
    return nullptr;
  }

  // An array cannot be empty, so these two have a spare item.
  static constexpr DType kLoads[] = {dtype_of<Inputs>()..., {}};
  static constexpr bool kIsUniform[] = {is_uniform<Formula>(I)..., false};

  template <DType... results>
  static constexpr Output kOutputs[] = {{.result = results, .stores = dtype_of<Results>()}...};

  template <DType... results>
  static consteval Kernel kernel(const char* name, DType dtype) {
    return {.dtype = dtype,
            .is_costly = HasLongChain<Formula>,
            .name = name,
            .input_count = sizeof...(Inputs),
            .output_count = sizeof...(Results),
            .loads = kLoads,
            .outputs = kOutputs<results...>,
            .map = run,
            .map_halves = loop_on_halves(dtype)};
  }
};

}  // namespace
}  // namespace opweave::cpu
