// Version 2 of the ABI. Packs that users have built depend on every number here.
// Version 1 is the same, but its Step and Kernel end before the fields that are marked.
#include <cstddef>

#include "cuda/kernels/arguments.h"
#include "pack/abi.h"

namespace opweave {

template <auto... numbers>
consteval bool count_from_zero() {
  int next = 0;
  return ((static_cast<int>(numbers) == next++) && ...);
}

#define AT(type, field, offset) static_assert(offsetof(type, field) == offset)

static_assert(sizeof(abi::Table) == 16);
AT(abi::Table, version, 0);
AT(abi::Table, op_count, 4);
AT(abi::Table, ops, 8);

static_assert(sizeof(abi::Op) == 88);
AT(abi::Op, name, 0);
AT(abi::Op, form, 8);
AT(abi::Op, dtypes, 12);
AT(abi::Op, parameters, 16);
AT(abi::Op, parameter_count, 24);
AT(abi::Op, positional_only_count, 28);
AT(abi::Op, positional_count, 32);
AT(abi::Op, output_count, 36);
AT(abi::Op, kernels, 40);
AT(abi::Op, cuda_source, 64);
AT(abi::Op, is_exact, 72);
AT(abi::Op, takes_initial, 73);
AT(abi::Op, native, 80);

static_assert(sizeof(abi::Parameter) == 32);
AT(abi::Parameter, name, 0);
AT(abi::Parameter, type, 8);
AT(abi::Parameter, fallback, 16);
AT(abi::Parameter, has_dtype, 24);
AT(abi::Parameter, dtype, 25);

static_assert(sizeof(abi::Argument) == 48);
AT(abi::Argument, is_given, 0);
AT(abi::Argument, dtype, 1);
AT(abi::Argument, data, 8);
AT(abi::Argument, integers, 16);
AT(abi::Argument, integer_count, 24);
AT(abi::Argument, integer, 32);
AT(abi::Argument, real, 40);

static_assert(sizeof(abi::Host) == 16);
AT(abi::Host, allocate, 0);
AT(abi::Host, fail, 8);

static_assert(sizeof(Variable) == 2);
AT(Variable, dtype, 0);
AT(Variable, per_row, 1);

static_assert(sizeof(Step) == 96);
AT(Step, action, 0);
AT(Step, reduction, 1);
AT(Step, is_repeat, 2);
AT(Step, input_count, 3);
AT(Step, output_count, 4);
AT(Step, inputs, 5);
AT(Step, outputs, 37);
AT(Step, map, 72);
AT(Step, map_lines, 80);       // Version 2.
AT(Step, uniform_inputs, 88);  // Version 2.

static_assert(sizeof(View) == 16);
AT(View, data, 0);
AT(View, stride, 8);

static_assert(sizeof(RowProgram) == 32);
AT(RowProgram, variables, 0);
AT(RowProgram, variable_count, 8);
AT(RowProgram, steps, 16);
AT(RowProgram, step_count, 24);
AT(RowProgram, needs_elements, 28);
AT(RowProgram, needs_order, 29);
AT(RowProgram, scans, 30);

static_assert(sizeof(Output) == 3);
AT(Output, result, 0);
AT(Output, stores, 1);
AT(Output, per_row, 2);

static_assert(sizeof(Kernel) == 88);
AT(Kernel, name, 0);
AT(Kernel, dtype, 8);
AT(Kernel, is_costly, 9);  // False in a pack that has only padding here.
AT(Kernel, output_count, 12);
AT(Kernel, outputs, 16);
AT(Kernel, loads, 40);
AT(Kernel, map, 56);
AT(Kernel, rows, 64);
AT(Kernel, map_halves, 72);  // Version 2.
AT(Kernel, refusal, 80);

static_assert(sizeof(cuda::Divisor) == 16);
AT(cuda::Divisor, length, 0);
AT(cuda::Divisor, multiplier, 8);
AT(cuda::Divisor, shift, 12);

static_assert(sizeof(cuda::Slot) == 96);
AT(cuda::Slot, value, 0);
AT(cuda::Slot, data, 16);
AT(cuda::Slot, strides, 24);

static_assert(sizeof(cuda::Range) == 16);
AT(cuda::Range, count, 0);
AT(cuda::Range, rank, 8);

static_assert(sizeof(cuda::Split) == 24);
AT(cuda::Split, subtotals, 0);
AT(cuda::Split, spans, 8);
AT(cuda::Split, stage, 16);
AT(cuda::Split, merges, 20);

static_assert(sizeof(cuda::Geometry) == 216);
AT(cuda::Geometry, lengths, 0);
AT(cuda::Geometry, vectorised_length, 128);
AT(cuda::Geometry, results, 136);
AT(cuda::Geometry, elements, 152);
AT(cuda::Geometry, row_length, 168);
AT(cuda::Geometry, span, 176);
AT(cuda::Geometry, row_blocks, 184);
AT(cuda::Geometry, lanes, 188);
AT(cuda::Geometry, split, 192);

static_assert([] {
  using enum Reduction;
  return count_from_zero<sum, prod, max, min, argmax, argmin>();
}());
static_assert([] {
  using enum Action;
  return count_from_zero<over_rows, over_elements, map, fold, scan, index, gather, store>();
}());
static_assert([] {
  using enum DType;
  return count_from_zero<bool_, int8, int16, int32, int64, uint8, uint16, uint32, uint64, float16,
                         bfloat16, float32, float64, complex64, complex128>();
}());
static_assert([] {
  using enum abi::Type;
  return count_from_zero<operand, fixed, per_row, tensor, float_, int_, bool_, scalar, shape, dtype,
                         device, axis, axes, object>();
}());
static_assert([] {
  using enum Failure;
  return count_from_zero<value, type, index, overflow, memory, runtime>();
}());
static_assert([] {
  using enum abi::Form;
  return count_from_zero<formula, composed, native>();
}());
static_assert(sizeof(Value) == 16 && alignof(Value) == 16);
static_assert(cuda::kBlockThreads == 256 && cuda::kVectorBytes == 16 && cuda::kTileVectors == 4);
static_assert(cuda::kSubtotalBytes == 24);

}  // namespace opweave
