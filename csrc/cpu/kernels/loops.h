// Turns generated functors and tables into kernels. Compiled once for each instruction set.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "cpu/kernels/map_loop.h"

namespace opweave::cpu {
namespace {

template <class Tables>
consteval RowProgram program_of() {
  RowProgram program{};
  program.variables = Tables::kVariables;
  program.variable_count = std::size(Tables::kVariables);
  program.steps = Tables::kSteps;
  program.step_count = std::size(Tables::kSteps);
  program.scans = requires { Tables::kScans; };
  for (const Step& step : Tables::kSteps) {
    program.scans |= step.action == Action::scan;
    program.needs_order |= step.action == Action::scan || step.action == Action::index ||
                           step.action == Action::gather || step.action == Action::shift ||
                           step.action == Action::reverse || step.reduction == Reduction::argmax ||
                           step.reduction == Reduction::argmin;
  }
  return program;
}

template <class Tables>
constexpr RowProgram kProgram = program_of<Tables>();

template <class Tables>
constexpr auto kOperandDTypes = [] {
  std::array<DType, Tables::kOperands> dtypes{};
  for (int i = 0; i < Tables::kOperands; ++i) dtypes[i] = kProgram<Tables>.variables[i].dtype;
  return dtypes;
}();

template <class Tables, DType... results>
constexpr auto kRowOutputs = [] {
  std::array<Output, sizeof...(results)> outputs{Output{.result = results}...};
  for (const Step& step : Tables::kSteps) {
    if (step.action != Action::store) continue;
    const Variable& stored = kProgram<Tables>.variables[step.inputs[0]];
    outputs[step.outputs[0]].stores = stored.dtype;
    outputs[step.outputs[0]].per_row = stored.per_row;
  }
  return outputs;
}();

// A step points to its lists, and only a template's arguments can give those a lasting place.
template <int32_t... numbers>
constexpr std::array<int32_t, sizeof...(numbers)> kNumbers{numbers...};

struct Numbers {
  const int32_t* data;
  int32_t count;
};

constexpr Step step(Action action, Numbers inputs, Numbers outputs, Reduction reduction = {}) {
  return {.action = action,
          .reduction = reduction,
          .input_count = inputs.count,
          .output_count = outputs.count,
          .inputs = inputs.data,
          .outputs = outputs.data};
}

}  // namespace

// A row program's variables and steps. core/kernel.h says what each does.
// They are not consteval, as Clang 14 mishandles such calls in templates.

template <class T>
constexpr Variable per_element{.dtype = dtype_of<T>()};
template <class T>
constexpr Variable per_row{.dtype = dtype_of<T>(), .per_row = true};

// What a step reads, and what it writes.
template <int32_t... variables>
constexpr Numbers in{kNumbers<variables...>.data(), sizeof...(variables)};
template <int32_t... variables>
constexpr Numbers out = in<variables...>;

constexpr Step over_rows() { return {.action = Action::over_rows}; }
constexpr Step over_elements() { return {.action = Action::over_elements}; }

template <int32_t is_rare>
constexpr Step over_rare_rows() {
  return step(Action::over_rare_rows, in<is_rare>, out<>);
}

template <class Formula>
constexpr Step map(Numbers inputs, Numbers outputs) {
  Step made = step(Action::map, inputs, outputs);
  made.map = Loop<Formula>::run;
  if constexpr (HasUniformInputs<Formula>) {
    made.lines = {Loop<Formula>::run_lines, Loop<Formula>::kIsUniform};
  }
  if constexpr (HasOptionalInputs<Formula>) {
    using Fixed = Loop<WithFixedOptions<Formula>>;
    made.fixed_lines = {Fixed::run_lines, Fixed::kIsUniform};
  }
  return made;
}

// A map whose one result is only summed.
template <class Formula, class Sum>
constexpr Step terms(Numbers inputs, Numbers outputs) {
  Step made = map<Formula>(inputs, outputs);
  made.lines.sum = Loop<Formula>::template sum_lines<Sum>;
  made.lines.is_uniform = Loop<Formula>::kIsUniform;
  if constexpr (HasOptionalInputs<Formula>) {
    made.fixed_lines.sum = Loop<WithFixedOptions<Formula>>::template sum_lines<Sum>;
  }
  return made;
}

template <Reduction reduction, int32_t input, int32_t output>
constexpr Step fold() {
  return step(Action::fold, in<input>, out<output>, reduction);
}

template <Reduction reduction, int32_t input, int32_t output>
constexpr Step scan() {
  return step(Action::scan, in<input>, out<output>, reduction);
}

template <int32_t output>
constexpr Step index() {
  return step(Action::index, in<>, out<output>);
}

template <int32_t operand, int32_t position, int32_t output>
constexpr Step gather() {
  return step(Action::gather, in<operand, position>, out<output>);
}

template <int32_t operand, int32_t start, int32_t output>
constexpr Step shift() {
  return step(Action::shift, in<operand, start>, out<output>);
}

template <int32_t operand, int32_t start, int32_t output>
constexpr Step reverse() {
  return step(Action::reverse, in<operand, start>, out<output>);
}

template <int32_t input, int32_t output_number>
constexpr Step store() {
  return step(Action::store, in<input>, out<output_number>);
}

constexpr Step again(Step earlier) {
  earlier.is_repeat = true;
  return earlier;
}

template <class Check>
const Refusal* refusal(const Value* attributes) {
  return with_attributes<Check>(attributes)();
}

template <class Choice>
int choice(const Value* attributes) {
  return with_attributes<Choice>(attributes)();
}

// The steps of a sequence.

constexpr SequenceStep with_slots(SequenceStep step, Numbers inputs, Numbers outputs) {
  step.input_count = inputs.count;
  step.output_count = outputs.count;
  step.inputs = inputs.data;
  step.outputs = outputs.data;
  return step;
}

constexpr SequenceStep run(const Kernel& kernel, Numbers inputs, Numbers outputs) {
  return with_slots({.kernel = &kernel}, inputs, outputs);
}

constexpr SequenceStep finish(Numbers inputs) {
  return with_slots({.kind = SequenceStep::Kind::finish}, inputs, out<>);
}

template <class Count>
int64_t turns(const Value* attributes) {
  return with_attributes<Count>(attributes)();
}

template <class Count, bool is_reversed = false>
constexpr SequenceStep repeat(SequenceStep loop, Numbers inputs, Numbers outputs) {
  loop.kind = is_reversed ? SequenceStep::Kind::reversed_loop : SequenceStep::Kind::loop;
  loop.count = turns<Count>;
  return with_slots(loop, inputs, outputs);
}

// What only some kernels have. core/kernel.h says what each is.
struct Extras {
  const Refusal* (*refusal)(const Value* attributes) = nullptr;
  std::span<const OwnDType> own_dtypes = {};
  std::optional<DType> scalar_dtype = {};
  bool takes_positions = false;
  bool has_loop = false;
  int (*choose)(const Value* attributes) = nullptr;
  std::span<const Kernel> cases = {};
  std::span<const SequenceStep> sequence = {};

  constexpr Kernel added_to(Kernel kernel) const {
    kernel.refusal = refusal;
    kernel.own_dtypes = own_dtypes.data();
    kernel.own_dtype_count = own_dtypes.size();
    kernel.scalar_dtype = scalar_dtype.value_or(kernel.dtype);
    kernel.takes_positions = takes_positions;
    kernel.has_loop = has_loop;
    kernel.choose = choose;
    kernel.cases = cases.data();
    kernel.case_count = cases.size();
    kernel.sequence = sequence.data();
    kernel.step_count = sequence.size();
    return kernel;
  }
};

template <OwnDType... dtypes>
constexpr OwnDType own[] = {dtypes...};

// Each takes the dtypes that the op returns, the name of its CUDA twin, and the dtype it serves.

template <class Formula, DType... results>
consteval Kernel map_kernel(const char* name, DType dtype, Extras extras = {}) {
  return extras.added_to(Loop<Formula>::template kernel<results...>(name, dtype));
}

template <class Tables, DType... results>
consteval Kernel row_kernel(const char* name, DType dtype, Extras extras = {}) {
  return extras.added_to({.dtype = dtype,
                          .name = name,
                          .input_count = Tables::kOperands,
                          .output_count = sizeof...(results),
                          .loads = kOperandDTypes<Tables>.data(),
                          .outputs = kRowOutputs<Tables, results...>.data(),
                          .rows = &kProgram<Tables>});
}

}  // namespace opweave::cpu
