// What generated kernels offer the runtime: plain data and function pointers.
//
// A kernel sees only aligned, contiguous runs of the dtypes that it asks for. Strides,
// broadcasting, conversion, threads and the reductions themselves are the runtime's work.
#pragma once

#include "core/dtype.h"
#include "core/limits.h"

namespace opweave {

// An output may be exactly one of the inputs.
using MapFunction = void(void* const* outputs, const void* const* inputs, int64_t count,
                         const Value* attributes);

// Lines of elements, `stride` bytes apart.
struct View {
  char* data;
  int64_t stride;
};

// A map over `lines` lines of `length` elements. No output is one of the inputs.
using LinesFunction = void(const View* outputs, const View* inputs, int64_t lines, int64_t length,
                           const Value* attributes);

// A loop over a multiple of this many elements is all vectors, whatever its types.
inline constexpr int64_t kWholeVectors = 64;

// A row is the elements that the reduced axes span. `any` and `all` are max and min of bools.
enum class Reduction : uint8_t { sum, prod, max, min, argmax, argmin };

struct Variable {
  DType dtype;
  bool per_row;  // One value for each row, and not for each element.
};

enum class Action : uint8_t {
  // These two begin a pass, which has the steps up to the next.
  over_rows,      // Its steps read and write only per-row variables.
  over_elements,  // Its steps write per-element variables, but for folds.

  map,     // outputs = map(inputs). Over elements, a per-row input is repeated along its row.
  fold,    // outputs[0] = the reduction of inputs[0], ready when the pass ends.
  scan,    // outputs[0] = the running sum or product of inputs[0], this element included.
  index,   // outputs[0] = the element's position in its row, as int64.
  gather,  // outputs[0] = the operand inputs[0] at the position inputs[1], or 0 outside the row.
  store,   // The op's output number outputs[0] = inputs[0].
};

// Inputs and outputs are numbers of variables. Each variable is written by one step, and a
// per-element one lasts only for that pass: a later pass that needs it has that step again.
// A sum or product of bools or integers may be wider than its input: int64 or uint64.
struct Step {
  Action action;
  Reduction reduction;
  bool is_repeat;  // An earlier pass had this step, so it can be skipped if its outputs were kept.
  uint8_t input_count;
  uint8_t output_count;
  uint8_t inputs[kMaxStepValues];
  uint8_t outputs[kMaxStepValues];
  MapFunction* map;
  // Null, or the same map for lines that are parts of rows. Each input that has its bit in
  // `uniform_inputs` is per row, and is not repeated: it has one element for each line.
  LinesFunction* map_lines;
  uint32_t uniform_inputs;
};

// A formula that works along rows. Its first variables are the operands, which any pass may read.
struct RowProgram {
  const Variable* variables;
  int variable_count;
  const Step* steps;
  int step_count;
  bool needs_elements;  // It takes an extreme, which an empty row does not have.
  bool needs_order;     // Positions matter, so the reduced axes are walked in row-major order.
  bool scans;           // So it takes exactly one axis.
};

struct Output {
  DType result;  // What the op returns.
  DType stores;  // What the kernel writes, such as float32 where the result is a half dtype.
  bool per_row;
};

// Each is a Python exception.
enum class Failure : uint8_t { value, type, index, overflow, memory, runtime };

struct Refusal {
  Failure failure;
  const char* message;
};

struct Kernel {
  const char* name;  // Of its CUDA twin.
  DType dtype;       // The promoted dtype that it serves.
  bool is_costly;    // Arithmetic limits its `map`, and not memory. Only a hint.
  int output_count;
  Output outputs[kMaxOutputs];
  DType loads[kMaxOperands];
  // One of these is null. After its own attributes, a row program gets a row's length as int64.
  MapFunction* map;
  const RowProgram* rows;
  // Null, or `map` with the kernel's half dtype for every float32 that it loads and stores.
  MapFunction* map_halves;
  // Null, or a check that the host makes before the kernel runs on any device. It gets the kernel's
  // attributes, and returns null if the call may go on.
  const Refusal* (*refusal)(const Value* attributes) = nullptr;
};

}  // namespace opweave
