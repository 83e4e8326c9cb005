// Version 3 of the ABI. Packs that users have built depend on every offset here. A size may grow,
// by the rules in pack/abi.h.
#include <cstddef>

#include "core/nest.h"
#include "cuda/kernels/nest_arguments.h"
#include "pack/abi.h"

namespace opweave {

template <auto... numbers>
consteval bool count_from_zero() {
  int next = 0;
  return ((static_cast<int>(numbers) == next++) && ...);
}

#define AT(type, field, offset) static_assert(offsetof(type, field) == offset)

static_assert(sizeof(abi::Table) == 32);
AT(abi::Table, version, 0);
AT(abi::Table, size, 4);
AT(abi::Table, op_count, 8);
AT(abi::Table, ops, 16);
AT(abi::Table, cuda_layout, 24);

static_assert(sizeof(abi::Op) == 96);
AT(abi::Op, size, 0);
AT(abi::Op, name, 8);
AT(abi::Op, form, 16);
AT(abi::Op, dtypes, 20);
AT(abi::Op, parameters, 24);
AT(abi::Op, parameter_count, 32);
AT(abi::Op, positional_only_count, 36);
AT(abi::Op, positional_count, 40);
AT(abi::Op, output_count, 44);
AT(abi::Op, kernels, 48);
AT(abi::Op, isa_count, 56);
AT(abi::Op, kernel_count, 60);
AT(abi::Op, cuda_source, 64);
AT(abi::Op, is_exact, 72);
AT(abi::Op, takes_initial, 73);
AT(abi::Op, native, 80);
AT(abi::Op, has_several_results, 88);
AT(abi::Op, returns_list, 89);
AT(abi::Op, keeps_dtypes, 90);
AT(abi::Op, has_limits, 91);

static_assert(sizeof(abi::Parameter) == 40);
AT(abi::Parameter, size, 0);
AT(abi::Parameter, type, 4);
AT(abi::Parameter, has_dtype, 5);
AT(abi::Parameter, dtype, 6);
AT(abi::Parameter, name, 8);
AT(abi::Parameter, fallback, 16);
AT(abi::Parameter, traits, 24);
AT(abi::Traits, has_later_type, 0);
AT(abi::Traits, takes_none, 1);
AT(abi::Traits, is_variadic, 2);
AT(abi::Traits, choices, 8);

static_assert(sizeof(abi::Argument) == 64);
AT(abi::Argument, size, 0);
AT(abi::Argument, is_given, 4);
AT(abi::Argument, dtype, 5);
AT(abi::Argument, data, 8);
AT(abi::Argument, integers, 16);
AT(abi::Argument, integer_count, 24);
AT(abi::Argument, integer, 32);
AT(abi::Argument, real, 40);
AT(abi::Argument, items, 48);
AT(abi::Argument, item_count, 56);

static_assert(sizeof(abi::Host) == 32);
AT(abi::Host, size, 0);
AT(abi::Host, allocate, 8);
AT(abi::Host, fail, 16);
AT(abi::Host, output, 24);

static_assert(sizeof(Variable) == 8);
AT(Variable, size, 0);
AT(Variable, dtype, 4);
AT(Variable, per_row, 5);

static_assert(sizeof(Step) == 88);
AT(Step, size, 0);
AT(Step, action, 4);
AT(Step, reduction, 5);
AT(Step, is_repeat, 6);
AT(Step, input_count, 8);
AT(Step, output_count, 12);
AT(Step, inputs, 16);
AT(Step, outputs, 24);
AT(Step, map, 32);
AT(Step, lines, 40);
AT(Step, fixed_lines, 64);

static_assert(sizeof(LineLoops) == 24);
AT(LineLoops, map, 0);
AT(LineLoops, is_uniform, 8);
AT(LineLoops, sum, 16);

static_assert(sizeof(RowProgram) == 32);
AT(RowProgram, size, 0);
AT(RowProgram, needs_order, 4);
AT(RowProgram, scans, 5);
AT(RowProgram, variable_count, 8);
AT(RowProgram, step_count, 12);
AT(RowProgram, variables, 16);
AT(RowProgram, steps, 24);

static_assert(sizeof(Output) == 8);
AT(Output, size, 0);
AT(Output, result, 4);
AT(Output, stores, 5);
AT(Output, per_row, 6);

static_assert(sizeof(Kernel) == 128);
static_assert(sizeof(SequenceStep) == 64);
AT(Kernel, size, 0);
AT(Kernel, dtype, 4);
AT(Kernel, is_costly, 5);
AT(Kernel, name, 8);
AT(Kernel, input_count, 16);
AT(Kernel, output_count, 20);
AT(Kernel, loads, 24);
AT(Kernel, outputs, 32);
AT(Kernel, map, 40);
AT(Kernel, rows, 48);
AT(Kernel, map_halves, 56);
AT(Kernel, refusal, 64);
AT(Kernel, own_dtypes, 72);
AT(Kernel, own_dtype_count, 80);
AT(Kernel, scalar_dtype, 84);
AT(Kernel, nest, 88);
AT(Kernel, choose, 96);
AT(Kernel, cases, 104);
AT(Kernel, takes_positions, 112);
AT(Kernel, has_loop, 113);
AT(Kernel, case_count, 114);
AT(Kernel, step_count, 116);
AT(Kernel, sequence, 120);

static_assert(sizeof(NestLength) == 32);
AT(NestLength, size, 0);
AT(NestLength, kind, 4);
AT(NestLength, text, 8);
AT(NestLength, left, 16);
AT(NestLength, right, 20);
AT(NestLength, value, 24);

static_assert(sizeof(NestTensor) == 48);
AT(NestTensor, size, 0);
AT(NestTensor, dtype, 4);
AT(NestTensor, has_batch, 5);
AT(NestTensor, is_cotangent, 6);
AT(NestTensor, is_packed, 7);
AT(NestTensor, is_per_thread, 8);
AT(NestTensor, takes_halves, 9);
AT(NestTensor, name, 16);
AT(NestTensor, lengths, 24);
AT(NestTensor, continued, 40);
AT(NestTensor, operand, 44);

static_assert(sizeof(NestPart) == 16);
AT(NestPart, size, 0);
AT(NestPart, length, 4);
AT(NestPart, step, 8);
AT(NestPart, kind, 12);

static_assert(sizeof(NestStage) == 72);
AT(NestStage, size, 0);
AT(NestStage, first_part, 4);
AT(NestStage, part_count, 8);
AT(NestStage, writes_gradient, 12);
AT(NestStage, turns, 16);
AT(NestStage, cost, 32);
AT(NestStage, shared_totals, 40);
AT(NestStage, reads_along_rows, 56);
AT(NestStage, lists, 60);
AT(NestStage, target, 64);

static_assert(sizeof(NestPlan) == 56);
AT(NestPlan, size, 0);
AT(NestPlan, locals, 8);
AT(NestPlan, parts, 24);
AT(NestPlan, stages, 40);

static_assert(sizeof(NestPiece) == 64);
AT(NestPiece, size, 0);
AT(NestPiece, first_stage, 4);
AT(NestPiece, end_stage, 8);
AT(NestPiece, elements, 16);
AT(NestPiece, attributes, 24);
AT(NestPiece, tensors, 32);
AT(NestPiece, steps, 40);
AT(NestPiece, parts, 48);
AT(NestPiece, streamed, 56);

static_assert(sizeof(Nest) == 96);
AT(Nest, size, 0);
AT(Nest, lengths, 8);
AT(Nest, outputs, 24);
AT(Nest, inputs, 40);
AT(Nest, cpu, 56);
AT(Nest, cuda, 64);
AT(Nest, faults, 72);
AT(Nest, admit, 80);
AT(Nest, run, 88);

static_assert(sizeof(nests::Span) == 16 && sizeof(nests::Place) == 16);
static_assert(sizeof(nests::Fault) == 24 && sizeof(List<int32_t>) == 16);

static_assert(sizeof(cuda::UpdateList) == 32);
AT(cuda::UpdateList, bins, 0);
AT(cuda::UpdateList, turns, 8);
AT(cuda::UpdateList, starts, 16);
AT(cuda::UpdateList, bin_bytes, 24);

AT(cuda::NestArguments<64>, fault, 0);
AT(cuda::NestArguments<64>, far_words, 8);
AT(cuda::NestArguments<64>, list, 16);
AT(cuda::NestArguments<64>, words, 48);
static_assert(cuda::kFirstAttribute == 5 && cuda::kFirstStride == 3 && cuda::kUnknownWord == -1);

static_assert(sizeof(OwnDType) == 8);
AT(OwnDType, input, 0);
AT(OwnDType, dtype, 4);

static_assert(sizeof(CudaLayout) == 12);
AT(CudaLayout, size, 0);
AT(CudaLayout, geometry_size, 4);
AT(CudaLayout, slot_size, 8);

static_assert(sizeof(Refusal) == 16);
AT(Refusal, failure, 0);
AT(Refusal, message, 8);

static_assert(sizeof(View) == 16);
AT(View, data, 0);
AT(View, stride, 8);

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

static_assert(sizeof(cuda::Geometry) == 240);
AT(cuda::Geometry, lengths, 0);
AT(cuda::Geometry, vectorised_length, 128);
AT(cuda::Geometry, results, 136);
AT(cuda::Geometry, elements, 152);
AT(cuda::Geometry, row_length, 168);
AT(cuda::Geometry, span, 176);
AT(cuda::Geometry, row_blocks, 184);
AT(cuda::Geometry, lanes, 188);
AT(cuda::Geometry, split, 192);
AT(cuda::Geometry, all_slots, 216);
AT(cuda::Geometry, shared_slots, 224);
AT(cuda::Geometry, peeling, 232);

// The launcher and a pack's kernels must agree on these.
static_assert(cuda::square_side(2) == 128 && cuda::square_side(4) == 64 &&
              cuda::square_side(8) == 32);
static_assert(cuda::room_for_square(4) == 64 * 260);
static_assert(cuda::room_for_row(512) == 544);
static_assert(cuda::tile_items(2, 1) == 4 && cuda::tile_items(2, 8) == 16 &&
              cuda::tile_items(21, 4) == 4);
static_assert(cuda::map_vectors(10, 1, 8) == 4 && cuda::map_vectors(11, 1, 8) == 1 &&
              cuda::map_vectors(2, 4, 4) == 1);

static_assert(sizeof(cuda::Peeling) == 8);
AT(cuda::Peeling, slot, 0);
AT(cuda::Peeling, shift, 4);
AT(cuda::Peeling, is_on, 5);

static_assert([] {
  using enum Reduction;
  return count_from_zero<sum, prod, max, min, argmax, argmin>();
}());
static_assert([] {
  using enum Action;
  return count_from_zero<over_rows, over_elements, map, fold, scan, index, gather, store,
                         over_rare_rows, shift, reverse>();
}());
static_assert([] {
  using enum DType;
  return count_from_zero<bool_, int8, int16, int32, int64, uint8, uint16, uint32, uint64, float16,
                         bfloat16, float32, float64, complex64, complex128>();
}());
static_assert([] {
  using enum abi::Type;
  return count_from_zero<operand, fixed, per_row, tensor, float_, int_, bool_, scalar, shape, dtype,
                         device, axis, axes, object, tensors, literal, axis_pairs, counts>();
}());
static_assert([] {
  using enum Failure;
  return count_from_zero<value, type, index, overflow, memory, runtime>();
}());
static_assert([] {
  using enum abi::Form;
  return count_from_zero<formula, composed, native>();
}());
static_assert([] {
  using enum NestLength::Kind;
  return count_from_zero<literal, attribute, named, add, subtract, multiply, floor_divide,
                         remainder, minimum, maximum>();
}());
static_assert([] {
  using enum Admission;
  return count_from_zero<sure, too_large, may_fail>();
}());
static_assert(sizeof(Value) == 16 && alignof(Value) == 16);
static_assert(cuda::kBlockThreads == 256 && cuda::kVectorBytes == 16 && cuda::kTileVectors == 4);
static_assert(cuda::kSubtotalBytes == 24 && cuda::kParameterBytes == 4096);

}  // namespace opweave
