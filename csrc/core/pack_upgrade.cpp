#include "core/pack_upgrade.h"

#include <cstddef>
#include <cstring>
#include <span>

namespace opweave::abi {
namespace {

// Version 2 added optional fields at the end of these two.
constexpr size_t kVersion1KernelBytes = offsetof(Kernel, map_halves);
constexpr size_t kVersion1StepBytes = offsetof(Step, map_lines);

// A copy of items that have only their first `bytes`, with zeros for the rest.
template <class T>
std::span<T> extended(const T* items, size_t count, size_t bytes = sizeof(T)) {
  T* const copies = new T[count]{};
  for (size_t i = 0; i < count; ++i) {
    std::memcpy(static_cast<void*>(copies + i), reinterpret_cast<const char*>(items) + i * bytes,
                bytes);
  }
  return {copies, count};
}

const Kernel* from_version1(const Kernel* old, size_t count) {
  const std::span kernels = extended(old, count, kVersion1KernelBytes);
  for (Kernel& kernel : kernels) {
    if (kernel.rows == nullptr) continue;
    RowProgram* const program = new RowProgram(*kernel.rows);
    program->steps = extended(program->steps, program->step_count, kVersion1StepBytes).data();
    kernel.rows = program;
  }
  return kernels.data();
}

}  // namespace

const Table& upgraded(const Table& table) {
  static_assert(kVersion == 2, "each older version needs its step here");
  if (table.version == kVersion) return table;
  const std::span ops = extended(table.ops, table.op_count);
  for (Op& op : ops) {
    // An exact op has two more kernels, for int64 with uint64.
    const size_t count = op.dtypes.size() + 2 * op.is_exact;
    for (const Kernel*& kernels : op.kernels) {
      if (kernels) kernels = from_version1(kernels, count);
    }
  }
  return *new Table{kVersion, table.op_count, ops.data()};
}

}  // namespace opweave::abi
