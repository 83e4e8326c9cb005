#include "cpu/staging.h"

#include <cstring>
#include <memory>

#include "cpu/backend.h"
#include "cpu/isa.h"

namespace opweave::cpu {

#define OPWEAVE_DECLARE_MOVERS(isa, name) \
  namespace isa {                         \
  extern const Movers name;               \
  }
#define OPWEAVE_NAME_MOVERS(isa, name) &isa::name,
OPWEAVE_EACH_ISA(OPWEAVE_DECLARE_MOVERS, kMovers)

const Movers& movers() {
  static constexpr const Movers* by_isa[] = {OPWEAVE_EACH_ISA(OPWEAVE_NAME_MOVERS, kMovers)};
  return *by_isa[static_cast<int>(current_isa())];
}

Kernel conversion_kernel(DType from, DType to) {
  return {nullptr, from, 1, {{to, to, false}}, {from}, movers().conversion(from, to), nullptr};
}

namespace {

template <int itemsize>
void copy_strided(char* to, Steps to_steps, const char* from, Steps from_steps, int64_t rows,
                  int64_t columns) {
  for (int64_t row = 0; row < rows; ++row) {
    char* target = to + row * to_steps.row;
    const char* source = from + row * from_steps.row;
#pragma GCC unroll 4
    for (int64_t i = 0; i < columns; ++i) {
      std::memcpy(target + i * to_steps.column, source + i * from_steps.column, itemsize);
    }
  }
}

}  // namespace

void copy_block(char* to, Steps to_steps, const char* from, Steps from_steps, int64_t rows,
                int64_t columns, int64_t itemsize) {
  constexpr int64_t kShortRow = 8;
  if (columns < kShortRow && rows > columns) {
    std::swap(rows, columns);
    std::swap(to_steps.row, to_steps.column);
    std::swap(from_steps.row, from_steps.column);
  }

  const bool repeats = from_steps.column == 0;
  if (columns >= kShortRow && to_steps.column == itemsize &&
      (repeats || from_steps.column == itemsize)) {
    const auto repeat = movers().repeat;
    for (int64_t row = 0; row < rows; ++row) {
      char* target = to + row * to_steps.row;
      const char* source = from + row * from_steps.row;
      if (repeats) {
        repeat(target, source, itemsize, columns);
      } else {
        std::memcpy(target, source, columns * itemsize);
      }
    }
    return;
  }

  switch (itemsize) {
    case 1:
      return copy_strided<1>(to, to_steps, from, from_steps, rows, columns);
    case 2:
      return copy_strided<2>(to, to_steps, from, from_steps, rows, columns);
    case 4:
      return copy_strided<4>(to, to_steps, from, from_steps, rows, columns);
    case 8:
      return copy_strided<8>(to, to_steps, from, from_steps, rows, columns);
    default:
      return copy_strided<16>(to, to_steps, from, from_steps, rows, columns);
  }
}

MapFunction* conversion_or_null(DType from, DType to) {
  return from == to ? nullptr : movers().conversion(from, to);
}

Workspace& Workspace::of_this_thread() {
  // On the heap, since a thread's stack may be small. Pages that are not used cost nothing.
  thread_local const std::unique_ptr<Workspace> workspace(new Workspace);
  return *workspace;
}

int64_t widest_itemsize(const Job& job) {
  int64_t widest = 1;
  for (size_t i = 0; i < job.outputs.size(); ++i) {
    widest = std::max(
        {widest, itemsize(job.outputs[i].dtype()), itemsize(job.kernel.outputs[i].stores)});
  }
  for (size_t i = 0; i < job.inputs.size(); ++i) {
    widest = std::max(widest, itemsize(job.kernel.loads[i]));
    if (const Tensor* tensor = job.inputs[i].tensor)
      widest = std::max(widest, itemsize(tensor->dtype()));
  }
  return widest;
}

void TileReader::open(const Job& job, int index, Workspace& workspace) {
  const Input& input = job.inputs[index];
  const DType loaded = job.kernel.loads[index];
  const DType stored = input.tensor ? input.tensor->dtype() : loaded;
  base_ = input.tensor ? input.tensor->data() : reinterpret_cast<const char*>(&input.constant);
  buffer_ = workspace.inputs[index];
  scratch_ = workspace.scratch;
  convert_ = conversion_or_null(stored, loaded);
  itemsize_ = itemsize(stored);
  aligned_ = !input.tensor || input.tensor->is_aligned();
  usable_ = aligned_ && !convert_;
  staged_ = {};
}

const void* TileReader::stage(const Region& region) {
  // A constant or a broadcast row is the same in every tile.
  if (region == staged_) return buffer_;
  staged_ = region;

  const void* dense = base_ + region.offset;
  if (!convert_ || !aligned_ || !region.is_dense(itemsize_)) {
    char* gathered = convert_ ? scratch_ : buffer_;
    copy_block(gathered, {region.columns * itemsize_, itemsize_}, base_ + region.offset,
               {region.row_stride, region.column_stride}, region.rows, region.columns, itemsize_);
    dense = gathered;
  }
  if (convert_) convert_run(convert_, buffer_, dense, region.size());
  return buffer_;
}

void TileWriter::open(const Job& job, int index, Workspace& workspace, bool streaming) {
  const Tensor& output = job.outputs[index];
  base_ = output.data();
  buffer_ = workspace.outputs[index];
  scratch_ = workspace.scratch;
  convert_ = conversion_or_null(job.kernel.outputs[index].stores, output.dtype());
  itemsize_ = itemsize(output.dtype());
  aligned_ = output.is_aligned();
  streaming_ = streaming;
  usable_ = aligned_ && !convert_ && !streaming;
}

TileWriter::~TileWriter() {
  if (streaming_) movers().end_streaming();
}

void TileWriter::copy(const Region& region, const void* elements) {
  char* destination = base_ + region.offset;
  const bool is_dense = region.is_dense(itemsize_);
  const char* computed = static_cast<const char*>(elements);
  if (convert_) {
    const bool in_place = aligned_ && is_dense && !streaming_;
    convert_run(convert_, in_place ? destination : scratch_, computed, region.size());
    if (in_place) return;
    computed = scratch_;
  }
  if (streaming_ && is_dense)
    return movers().stream(destination, computed, region.size() * itemsize_);
  copy_block(destination, {region.row_stride, region.column_stride}, computed,
             {region.columns * itemsize_, itemsize_}, region.rows, region.columns, itemsize_);
}

}  // namespace opweave::cpu
