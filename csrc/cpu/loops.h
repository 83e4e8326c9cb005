// Turns generated functors and tables into kernels. Compiled once for each instruction set.
#pragma once

#include <initializer_list>
#include <iterator>

#include "cpu/map_loop.h"

namespace opweave::cpu {
namespace {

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

constexpr uint32_t bits_at(Numbers positions) {
  uint32_t bits = 0;
  for (uint8_t position : positions) bits |= uint32_t{1} << position;
  return bits;
}

constexpr Step over_rows() { return step(Action::over_rows); }
constexpr Step over_elements() { return step(Action::over_elements); }

template <class Formula>
constexpr Step map(Numbers inputs, Numbers outputs) {
  Step made = step(Action::map, inputs, outputs);
  made.map = Loop<Formula>::run;
  if constexpr (requires { Formula::kUniformInputs; }) {
    made.map_lines = Loop<Formula>::run_lines;
    made.uniform_inputs = Formula::kUniformInputs;
  }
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
  Kernel kernel{name, dtype, false, count, {}, {}, nullptr, &kProgram<Tables>, nullptr};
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
