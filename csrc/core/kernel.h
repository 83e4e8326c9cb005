// What generated kernels offer the runtime: plain data and function pointers.
//
// A kernel sees only aligned, contiguous runs of the dtypes that it asks for. Strides,
// broadcasting, conversion, threads and the reductions themselves are the runtime's work.
// Built packs hold these records, so pack/abi.h says how they may change.
#pragma once

#include "core/dtype.h"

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
  uint32_t size = sizeof(Variable);
  DType dtype = {};
  bool per_row = false;  // One value for each row, and not for each element.
};

enum class Action : uint8_t {
  // These two begin a pass, which has the steps up to the next.
  over_rows,      // Its steps read and write only per-row variables.
  over_elements,  // Its steps write per-element variables, but for folds.

  map,     // outputs = map(inputs). Over elements, a per-row input is repeated along its row.
  fold,    // outputs[0] = the reduction of inputs[0], ready when the pass ends.
  scan,    // outputs[0] = the running total of inputs[0], this element included.
  index,   // outputs[0] = the element's position in its row, as int64.
  gather,  // outputs[0] = the operand inputs[0] at the position inputs[1].
  store,   // The op's output number outputs[0] = inputs[0].

  // Begins a pass as `over_rows` does. It and the rest of the program are needed only by the rows
  // for which the bool inputs[0] holds. They store again, and read no earlier per-element variable.
  over_rare_rows,

  // Gathers at the per-row inputs[1] plus, or minus, the element's position.
  // Outside the row, all three give NaN, or 0 for integers.
  shift,
  reverse,
};

// A step's map for lines that are parts of rows. Either loop may be null.
struct LineLoops {
  LinesFunction* map = nullptr;
  const bool* is_uniform = nullptr;  // Of each input, whether it has one element for each line.
  // For a map whose one result only a sum reads. It writes an array with the sum of each line.
  LinesFunction* sum = nullptr;
};

// Inputs and outputs are numbers of variables, none twice. Each variable is written by one step,
// and a per-element one lasts only for that pass: a later pass that needs it has that step again.
// A sum or product of bools or integers may be wider than its input: int64 or uint64.
struct Step {
  uint32_t size = sizeof(Step);
  Action action = {};
  Reduction reduction = {};
  // An earlier pass had this step, so it can be skipped if its outputs were kept.
  bool is_repeat = false;
  int32_t input_count = 0;
  int32_t output_count = 0;
  const int32_t* inputs = nullptr;
  const int32_t* outputs = nullptr;
  MapFunction* map = nullptr;
  LineLoops lines = {};        // Only per-row inputs are uniform.
  LineLoops fixed_lines = {};  // Optional operands are too.
};

// A formula that works along rows. Its first variables are the operands, which any pass may read.
struct RowProgram {
  uint32_t size = sizeof(RowProgram);
  bool needs_order = false;  // Positions matter, so the reduced axes are walked in row-major order.
  bool scans = false;        // So it takes exactly one axis.
  int32_t variable_count = 0;
  int32_t step_count = 0;
  const Variable* variables = nullptr;
  const Step* steps = nullptr;
};

struct Output {
  uint32_t size = sizeof(Output);
  DType result = {};  // What the op returns.
  DType stores = {};  // What the kernel writes, such as float32 where the result is a half dtype.
  bool per_row = false;
};

// Each is a Python exception.
enum class Failure : uint8_t { value, type, index, overflow, memory, runtime };

struct Refusal {
  Failure failure;
  const char* message;
};

// An input's dtype before it is promoted.
struct OwnDType {
  int32_t input;
  DType dtype;
};

struct Nest;  // In core/nest.h.
struct Kernel;

// Its numbers are those of slots. See core/sequence.h.
struct SequenceStep {
  enum class Kind : int32_t {
    run,     // outputs = kernel(inputs)
    finish,  // The job's outputs = the sequence's own kernel(inputs)
    // Before each turn, it adds each input to the history in its output.
    loop,
    // Before each turn, each output becomes what the history in its input has for that turn.
    reversed_loop,
  };

  uint32_t size = sizeof(SequenceStep);
  Kind kind = {};
  int32_t input_count = 0;
  int32_t output_count = 0;
  const int32_t* inputs = nullptr;
  const int32_t* outputs = nullptr;
  const Kernel* kernel = nullptr;

  // The rest is for loops.
  int64_t (*count)(const Value* attributes) = nullptr;
  int32_t turn = 0;
  int32_t has_left = -1;  // A bool for each row, if the loop can end early.
  int64_t length = 0;     // Its body is so many of the following steps.
};

struct Kernel {
  uint32_t size = sizeof(Kernel);
  DType dtype = {};            // The promoted dtype that it serves.
  bool is_costly = false;      // Arithmetic limits its `map`, and not memory. Only a hint.
  const char* name = nullptr;  // Of its CUDA twin.
  int32_t input_count = 0;
  int32_t output_count = 0;
  const DType* loads = nullptr;  // For each input.
  const Output* outputs = nullptr;
  // At most one of these is set. After its own attributes, a row program gets a row's length as
  // int64.
  MapFunction* map = nullptr;
  const RowProgram* rows = nullptr;
  // Null, or `map` with the kernel's half dtype for every float32 that it loads and stores.
  MapFunction* map_halves = nullptr;
  // Null, or a check that the host makes before the kernel runs on any device. It gets the kernel's
  // attributes, and returns null if the call may go on.
  const Refusal* (*refusal)(const Value* attributes) = nullptr;
  // A formula that reads `x.dtype` has several kernels for one `dtype`, which differ in these.
  const OwnDType* own_dtypes = nullptr;
  int32_t own_dtype_count = 0;
  DType scalar_dtype = {};     // In which it gets a Scalar.
  const Nest* nest = nullptr;  // Of an indexed formula, which has neither `map` nor `rows`.
  // Null, or a function of the op's attributes. If it gives n above 0, `cases[n - 1]` runs instead.
  int (*choose)(const Value* attributes) = nullptr;
  const Kernel* cases = nullptr;
  bool takes_positions = false;  // As its last input. See core/positions.h.
  bool has_loop = false;         // So an element may take any time. Only a hint.
  uint16_t case_count = 0;
  int32_t step_count = 0;
  const SequenceStep* sequence = nullptr;  // If it has one, its last inputs come from that.
};

// The sizes of the records in cuda/kernels/arguments.h, as a pack's CUDA sources have them. A
// kernel is compiled for fixed offsets, so the launcher reads these and the kernel does not.
struct CudaLayout {
  uint32_t size = sizeof(CudaLayout);
  uint32_t geometry_size = 0;
  uint32_t slot_size = 0;
};

}  // namespace opweave
