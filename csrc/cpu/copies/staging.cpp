#include "cpu/copies/staging.h"

#include <array>
#include <bit>

#include "cpu/backend.h"
#include "cpu/per_isa.h"

namespace opweave::cpu {

OPWEAVE_PER_ISA(Movers, kMovers, movers)

Kernel conversion_kernel(DType from, DType to) {
  static constexpr auto kOutputs = [] {
    std::array<Output, kDTypeCount> outputs;
    for (int i = 0; i < kDTypeCount; ++i) outputs[i].result = outputs[i].stores = DType(i);
    return outputs;
  }();
  return {.dtype = from,
          .input_count = 1,
          .output_count = 1,
          .loads = &kOutputs[static_cast<int>(from)].stores,
          .outputs = &kOutputs[static_cast<int>(to)],
          .map = movers().conversion(from, to)};
}

BlockFunction* block_copy(int64_t itemsize) {
  return movers().copy_block[std::countr_zero(static_cast<uint64_t>(itemsize))];
}

void copy_block(char* to, Steps to_steps, const char* from, Steps from_steps, int64_t rows,
                int64_t columns, int64_t itemsize) {
  block_copy(itemsize)(to, to_steps, from, from_steps, rows, columns);
}

MapFunction* conversion_or_null(DType from, DType to) {
  return from == to ? nullptr : movers().conversion(from, to);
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

void TileReader::open(const Job& job, int index, TileLayout layout, const Workspace& workspace) {
  const Tensor* tensor = job.inputs[index].tensor;
  const DType loaded = job.kernel.loads[index];
  const DType stored = tensor ? tensor->dtype() : loaded;
  buffer_ = workspace.tile(job.input_slot(index));
  scratch_ = workspace.conversion();
  convert_ = conversion_or_null(stored, loaded);
  steps_ = layout.steps;
  itemsize_ = itemsize(stored);
  is_run_ = layout.is_dense && (!tensor || tensor->is_aligned());
  is_usable_ = is_run_ && !convert_;
  is_positions_ = is_positions(job, index);
  staged_ = nullptr;
  staged_size_ = 0;
}

void TileReader::stage(char* data, int64_t rows, int64_t columns) {
  staged_ = data;
  staged_size_ = rows * columns;
  char* run = is_run_ ? data : convert_ ? scratch_ : buffer_;
  if (is_positions_) {
    movers().copy_positions(run, {columns * itemsize_, itemsize_}, data, steps_, rows, columns);
  } else if (rows == 1 && steps_.column == 0) {
    movers().repeat(run, data, itemsize_, columns);
  } else if (!is_run_) {
    copy_block(run, {columns * itemsize_, itemsize_}, data, steps_, rows, columns, itemsize_);
  }
  if (convert_) convert_run(convert_, buffer_, run, rows * columns);
}

void TileWriter::open(const Job& job, int index, TileLayout layout, const Workspace& workspace,
                      bool streams) {
  const Tensor& output = job.outputs[index];
  buffer_ = workspace.tile(index);
  scratch_ = workspace.conversion();
  convert_ = conversion_or_null(job.kernel.outputs[index].stores, output.dtype());
  steps_ = layout.steps;
  itemsize_ = itemsize(output.dtype());
  streams_ = streams && layout.is_dense;
  is_run_ = layout.is_dense && output.is_aligned() && !streams;
  is_usable_ = is_run_ && !convert_;
}

void TileWriter::write(const Place& tile, const void* elements) const {
  const char* run = static_cast<const char*>(elements);
  if (convert_) {
    convert_run(convert_, is_run_ ? tile.data : scratch_, run, tile.size());
    if (is_run_) return;
    run = scratch_;
  }
  if (streams_) return movers().stream(tile.data, run, tile.size() * itemsize_);
  copy_block(tile.data, steps_, run, {tile.columns * itemsize_, itemsize_}, tile.rows, tile.columns,
             itemsize_);
}

}  // namespace opweave::cpu
