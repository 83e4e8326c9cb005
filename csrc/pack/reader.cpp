#include "pack/reader.h"

#include <algorithm>
#include <cstring>
#include <functional>

#include "core/nest.h"
#include "cuda/kernels/arguments.h"

namespace opweave::abi {
namespace {

// Each replaces the lists that a record points to with copies.
void read_lists(RowProgram& program);
void read_lists(NestPlan& plan);
void read_lists(Nest& nest);
void read_lists(SequenceStep& step);
void read_lists(Kernel& kernel);
void read_lists(Op& op);
void read_lists(Table& table);
void read_lists(const auto&) {}

template <class Record>
const Record* read_records(const Record* first, int32_t count) {
  if (first == nullptr || count == 0) return nullptr;
  Record* const copies = new Record[count];
  const size_t size = first->size, known = std::min(size, sizeof(Record));
  for (int32_t i = 0; i < count; ++i) {
    const auto* bytes = reinterpret_cast<const char*>(record_at(first, i));
    if (std::any_of(bytes + known, bytes + size, std::identity())) throw UnknownField();
    std::memset(static_cast<void*>(copies + i), 0, sizeof(Record));
    std::memcpy(static_cast<void*>(copies + i), bytes, known);
    copies[i].size = sizeof(Record);
    read_lists(copies[i]);
  }
  return copies;
}

void read_lists(RowProgram& program) {
  program.variables = read_records(program.variables, program.variable_count);
  program.steps = read_records(program.steps, program.step_count);
}

template <class... Records>
void read_each(List<Records>&... lists) {
  ((lists.data = read_records(lists.data, lists.count)), ...);
}

void read_lists(NestPlan& plan) { read_each(plan.locals, plan.parts, plan.stages); }

void read_lists(Nest& nest) {
  read_each(nest.lengths, nest.outputs, nest.inputs);
  nest.cpu = read_records(nest.cpu, 1);
  nest.cuda = read_records(nest.cuda, 1);
}

void read_lists(SequenceStep& step) { step.kernel = read_records(step.kernel, 1); }

void read_lists(Kernel& kernel) {
  kernel.cases = read_records(kernel.cases, kernel.case_count);
  kernel.sequence = read_records(kernel.sequence, kernel.step_count);
  kernel.nest = read_records(kernel.nest, 1);
  kernel.outputs = read_records(kernel.outputs, kernel.output_count);
  kernel.rows = read_records(kernel.rows, 1);
}

void read_lists(Op& op) {
  op.parameters = read_records(op.parameters, op.parameter_count);
  if (op.isa_count == 0) return;
  const Kernel** const by_isa = new const Kernel*[op.isa_count];
  for (int32_t i = 0; i < op.isa_count; ++i)
    by_isa[i] = read_records(op.kernels[i], op.kernel_count);
  op.kernels = by_isa;
}

void read_lists(Table& table) {
  table.ops = read_records(table.ops, table.op_count);
  table.cuda_layout = read_records(table.cuda_layout, 1);
  // What a kernel reads of its parameter cannot be seen, so any larger one is refused.
  const CudaLayout& layout = *table.cuda_layout;
  if (layout.geometry_size > sizeof(cuda::Geometry) || layout.slot_size > sizeof(cuda::Slot))
    throw UnknownField();
}

}  // namespace

int32_t version_of(const void* table) {
  int32_t version;
  std::memcpy(&version, table, sizeof version);
  return version;
}

const Table& read_table(const void* table) {
  return *read_records(static_cast<const Table*>(table), 1);
}

}  // namespace opweave::abi
