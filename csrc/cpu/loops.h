// Turns generated functors and tables into kernels. Compiled once for each instruction set.
#pragma once

#include <initializer_list>
#include <iterator>
#include <utility>

#include "core/kernel.h"
#include "cpu/elements.h"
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
concept HasRareInputs = Formula::kHasRareInputs;
template <class Formula>
concept HasLongChain = Formula::kHasLongChain;
template <class Formula>
concept GainsFromConstant = Formula::kGainsFromConstant;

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

template <class Formula, class Of = Parts<typename Formula::Signature>,
          class = typename Of::Signature, class = typename Of::ResultIndices,
          class = typename Of::InputIndices>
struct Loop;

template <class Formula, class Of, class... Results, class... Inputs, size_t... R, size_t... I>
struct Loop<Formula, Of, Tuple<Results...>(Inputs...), std::index_sequence<R...>,
            std::index_sequence<I...>> {
  // A rare input costs this many elements their vector loop.
  static constexpr int64_t kChunk = 128;

  // Local copies, which the compiler can see that no store changes.
  struct Pointers {
    void* outputs[sizeof...(Results)];
    const void* inputs[sizeof...(Inputs) + 1];
  };

  template <class... Path>
  static OPWEAVE_INLINE void compute(const Formula& formula, const Pointers& at, int64_t index,
                                     Path&... path) {
    // Not const, which would keep a tuple in memory and the loop scalar.
    auto results = formula.map(path..., load<Inputs>(at.inputs[I], index)...);
    if constexpr (sizeof...(Results) == 1) {
      (store<Results>(at.outputs[R], index, results), ...);
    } else {
      (store<Results>(at.outputs[R], index, results.template get<R>()), ...);
    }
  }

  // One vector's long chain of dependent operations leaves most of a core idle. A step of a
  // vectorised loop fills a vector of its narrowest type, so a 16-bit counter makes the compiler
  // interleave the chains of several.
  template <class... Path>
  static OPWEAVE_INLINE void compute_run(const Formula& formula, const Pointers& at, int64_t count,
                                         Path&... path) {
    constexpr bool interleaves = HasLongChain<Formula> && (Float<Inputs> || ...);
    [[maybe_unused]] uint16_t counter = 0, digest = 0;
    OPWEAVE_INDEPENDENT
    for (int64_t i = 0; i < count; ++i) {
      compute(formula, at, i, path...);
      if constexpr (interleaves) digest ^= counter++;
    }
    if constexpr (interleaves) asm volatile("" : : "r"(digest));
  }

  [[gnu::noinline]] static void on_full_path(const Formula& formula, const Pointers& at,
                                             int64_t count) {
    math::FullPath path;
    for (int64_t i = 0; i < count; ++i) compute(formula, at, i, path);
  }

  // Results wait in buffers until they are known to be good, since an output may be an input.
  static OPWEAVE_INLINE void in_chunks(const Formula& formula, Pointers at, int64_t count) {
    alignas(64) char buffers[sizeof...(Results)][kChunk * kValueBytes];
    for (; count > 0; count -= kChunk) {
      const int64_t length = count < kChunk ? count : kChunk;
      const Pointers buffered{{buffers[R]...}, {at.inputs[I]...}};
      math::FastPath path;
      compute_run(formula, buffered, length, path);

      if (path.met_rare) [[unlikely]] {
        on_full_path(Formula(formula), Pointers(at), length);
      } else {
        (copy<sizeof(Results)>(at.outputs[R], buffers[R], length), ...);
      }
      at = {{static_cast<Results*>(at.outputs[R]) + length...},
            {static_cast<const Inputs*>(at.inputs[I]) + length...}};
    }
  }

  // Where it knows that a copy is short, GCC uses `rep movs`, which is slow to start.
  template <int64_t itemsize>
  static OPWEAVE_INLINE void copy(void* to, const void* from, int64_t count) {
    size_t bytes = count * itemsize;
    asm("" : "+r"(bytes));
    __builtin_memcpy(to, from, bytes);
  }

  static OPWEAVE_INLINE void apply(const Formula& formula, void* const* outputs,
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
    Formula formula{};
    if constexpr (!std::is_empty_v<Formula>) {
      __builtin_memcpy(static_cast<void*>(&formula), attributes, sizeof(Formula));
    }
    if constexpr (GainsFromConstant<Formula>) {
      using Fixed = WithConstant<Formula>;
      if (Fixed::suits(inputs[1], count)) {
        return Loop<Fixed>::apply(Fixed(formula, inputs[1]), outputs, inputs, count);
      }
    }
    apply(formula, outputs, inputs, count);
  }

  static consteval Kernel kernel(const char* name, DType dtype, const DType* results) {
    return {name,
            dtype,
            HasLongChain<Formula>,
            sizeof...(Results),
            {{results[R], dtype_of<Results>(), false}...},
            {dtype_of<Inputs>()...},
            run,
            nullptr};
  }
};

template <class Tables>
consteval RowProgram program_of() {
  RowProgram program{};
  program.variables = Tables::kVariables;
  program.variable_count = std::size(Tables::kVariables);
  program.steps = Tables::kSteps;
  program.step_count = std::size(Tables::kSteps);
  program.needs_elements = Tables::kNeedsElements;
  for (const Step& step : Tables::kSteps) {
    program.scans |= step.action == Action::scan;
    program.needs_order |= step.action == Action::scan || step.action == Action::index ||
                           step.action == Action::gather || step.reduction == Reduction::argmax ||
                           step.reduction == Reduction::argmin;
  }
  return program;
}

template <class Tables>
constexpr RowProgram kProgram = program_of<Tables>();

using Numbers = std::initializer_list<uint8_t>;

constexpr Step step(Action action, Numbers inputs = {}, Numbers outputs = {},
                    Reduction reduction = {}) {
  Step made{};
  made.action = action;
  made.reduction = reduction;
  for (uint8_t input : inputs) made.inputs[made.input_count++] = input;
  for (uint8_t output : outputs) made.outputs[made.output_count++] = output;
  return made;
}

}  // namespace

// A row program's variables and steps. core/kernel.h says what each does.
// They are not consteval, as Clang 14 mishandles such calls in templates.

template <class T>
constexpr Variable per_element{dtype_of<T>(), false};
template <class T>
constexpr Variable per_row{dtype_of<T>(), true};

constexpr Step over_rows() { return step(Action::over_rows); }
constexpr Step over_elements() { return step(Action::over_elements); }

template <class Formula>
constexpr Step map(Numbers inputs, Numbers outputs) {
  Step made = step(Action::map, inputs, outputs);
  made.map = Loop<Formula>::run;
  return made;
}

constexpr Step fold(Reduction reduction, uint8_t input, uint8_t output) {
  return step(Action::fold, {input}, {output}, reduction);
}

constexpr Step scan(Reduction reduction, uint8_t input, uint8_t output) {
  return step(Action::scan, {input}, {output}, reduction);
}

constexpr Step index(uint8_t output) { return step(Action::index, {}, {output}); }

constexpr Step gather(uint8_t operand, uint8_t position, uint8_t output) {
  return step(Action::gather, {operand, position}, {output});
}

constexpr Step store(uint8_t input, uint8_t output_number) {
  return step(Action::store, {input}, {output_number});
}

constexpr Step again(Step earlier) {
  earlier.is_repeat = true;
  return earlier;
}

// Each takes the name of its CUDA twin, the dtype that it serves, and those that the op returns.

template <class Formula>
consteval Kernel map_kernel(const char* name, DType dtype, std::initializer_list<DType> results) {
  return Loop<Formula>::kernel(name, dtype, results.begin());
}

template <class Tables>
consteval Kernel row_kernel(const char* name, DType dtype, std::initializer_list<DType> results) {
  const int count = results.size();
  Kernel kernel{name, dtype, false, count, {}, {}, nullptr, &kProgram<Tables>};
  for (int i = 0; i < Tables::kOperands; ++i) kernel.loads[i] = Tables::kVariables[i].dtype;
  for (const Step& step : Tables::kSteps) {
    if (step.action != Action::store) continue;
    const Variable& stored = Tables::kVariables[step.inputs[0]];
    const int number = step.outputs[0];
    kernel.outputs[number] = {results.begin()[number], stored.dtype, stored.per_row};
  }
  return kernel;
}

}  // namespace opweave::cpu
