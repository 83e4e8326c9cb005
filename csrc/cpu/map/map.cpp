// Runs an elementwise kernel.
#include <atomic>
#include <cstring>

#include "cpu/backend.h"
#include "cpu/kernels/prefetch.h"
#include "cpu/map/half_job.h"
#include "cpu/map/map_plan.h"
#include "cpu/threads.h"

namespace opweave::cpu {
namespace {

bool is_run(const Tensor& tensor) { return tensor.is_contiguous() && tensor.is_aligned(); }

// Whether broadcasting only repeats the whole of `tensor`, as it does a row.
bool repeats_whole(const Tensor& tensor, const Shape& shape) {
  return std::equal(tensor.shape().begin(), tensor.shape().end(), shape.end() - tensor.ndim());
}

char* buffer_for_whole(int slot) { return Workspace(kFewSlots).tile(slot); }

// A job of at most two axes, as one block.
struct WholeBlock {
  explicit WholeBlock(const Shape& shape)
      : rows(shape.size() == 2 ? shape[0] : 1),
        columns(shape.empty() ? 1 : shape[shape.size() - 1]) {}

  static Steps steps_of(const Tensor& x) {
    return {x.broadcast_stride(0, 2), x.broadcast_stride(1, 2)};
  }

  void gather(char* buffer, const Tensor& x) const {
    const int64_t size = itemsize(x.dtype());
    copy_block(buffer, {columns * size, size}, x.data(), steps_of(x), rows, columns, size);
  }

  void scatter(const Tensor& x, const char* buffer) const {
    const int64_t size = itemsize(x.dtype());
    copy_block(x.data(), steps_of(x), buffer, {columns * size, size}, rows, columns, size);
  }

  int64_t rows, columns;
};

// A copy of an input of a job that is one tile, in sequence. Null if that would take a plan.
[[gnu::noinline]] const void* stage_whole(const Job& job, int index, int64_t count, bool is_whole) {
  const auto& [tensor, constant] = job.inputs[index];
  const DType loaded = job.kernel.loads[index];
  char* buffer = buffer_for_whole(job.input_slot(index));
  const int64_t size = itemsize(loaded);
  if (tensor == nullptr) {
    movers().repeat(buffer, reinterpret_cast<const char*>(&constant), size, count);
  } else if (is_whole) {
    convert_run(movers().conversion(tensor->dtype(), loaded), buffer, tensor->data(), count);
  } else if (!is_usable_as(*tensor, loaded)) {
    return nullptr;
  } else if (job.shape.size() <= 2) {
    WholeBlock(job.shape).gather(buffer, *tensor);
  } else if (tensor->is_contiguous() && repeats_whole(*tensor, job.shape)) {
    const int64_t length = tensor->size();
    copy_block(buffer, {length * size, size}, tensor->data(), {0, size}, count / length, length,
               size);
  } else {
    return nullptr;
  }
  return buffer;
}

[[gnu::noinline]] void unstage_whole(const Job& job, int index, int64_t count) {
  const Tensor& output = job.outputs[index];
  const DType stored = job.kernel.outputs[index].stores;
  const char* buffer = buffer_for_whole(index);
  if (output.dtype() == stored) return WholeBlock(job.shape).scatter(output, buffer);
  convert_run(movers().conversion(stored, output.dtype()), output.data(), buffer, count);
}

// A plan costs more than a small job, so this runs one in a single call if its layout is simple.
[[gnu::always_inline]] inline bool run_whole(const Job& job) {
  const int64_t count = job.outputs[0].size();
  if (count > kTileBytes / kValueBytes || job.slot_count() > kFewSlots) return false;

  void* outputs[kFewSlots];
  for (size_t i = 0; i < job.outputs.size(); ++i) {
    const Tensor& output = job.outputs[i];
    const bool converts = output.dtype() != job.kernel.outputs[i].stores;
    const bool is_whole = is_run(output);
    if (!is_whole && (converts || job.shape.size() > 2)) return false;
    outputs[i] = is_whole && !converts ? output.data() : buffer_for_whole(i);
  }
  const void* inputs[kFewSlots];
  for (size_t i = 0; i < job.inputs.size(); ++i) {
    const Tensor* tensor = job.inputs[i].tensor;
    const bool is_whole = tensor && is_run(*tensor) && tensor->size() == count;
    const bool is_ready = is_whole && tensor->dtype() == job.kernel.loads[i];
    inputs[i] = is_ready ? tensor->data() : stage_whole(job, i, count, is_whole);
    if (inputs[i] == nullptr) return false;
  }
  job.kernel.map(outputs, inputs, count, job.attributes.data());
  for (size_t i = 0; i < job.outputs.size(); ++i) {
    if (outputs[i] != job.outputs[i].data()) unstage_whole(job, i, count);
  }
  return true;
}

// A conversion that changes no byte. One of bools makes each 0 or 1.
bool only_copies(const Job& job) {
  const DType dtype = job.outputs[0].dtype();
  return job.op == nullptr && job.inputs[0].tensor->dtype() == dtype && dtype != DType::bool_;
}

// A longer job needs no plan either, if it is work for one thread and has only runs and constants.
[[gnu::noinline]] bool run_in_sequence(const Job& job) {
  if (job.slot_count() > kFewSlots) return false;
  const int64_t count = job.outputs[0].size();
  void* starts[kFewSlots];
  int64_t steps[kFewSlots];
  const auto take = [&](int slot, const Tensor* tensor, DType dtype) {
    starts[slot] = tensor ? tensor->data() : buffer_for_whole(slot);
    steps[slot] = tensor ? itemsize(dtype) : 0;
    return !tensor || (is_run(*tensor) && tensor->size() == count && tensor->dtype() == dtype);
  };
  const int first_input = job.input_slot(0), input_count = job.inputs.size();
  for (int i = 0; i < first_input; ++i) {
    if (!take(i, &job.outputs[i], job.kernel.outputs[i].stores)) return false;
  }
  for (int i = 0; i < input_count; ++i) {
    if (!take(first_input + i, job.inputs[i].tensor, job.kernel.loads[i])) return false;
  }
  const int64_t widest = widest_itemsize(job);
  const double work = work_of(job, widest);
  if (is_long(work) || threads_for(work) > 1) return false;
  if (only_copies(job)) {
    std::memmove(starts[0], starts[1], count * widest);
    return true;
  }

  int64_t piece = count;
  for (int i = 0; i < input_count; ++i) {
    if (job.inputs[i].tensor) continue;
    piece = std::min(count, kTileBytes / 2 / widest);
    stage_whole(job, i, piece, false);
  }
  for (int64_t left = count; left > 0; left -= piece) {
    job.kernel.map(starts, starts + first_input, std::min(piece, left), job.attributes.data());
    for (int slot = 0; slot < job.slot_count(); ++slot)
      starts[slot] = static_cast<char*>(starts[slot]) + piece * steps[slot];
  }
  return true;
}

// One thread's way through its panels.
class MapWorker {
 public:
  MapWorker(const Job& job, const MapPlan& plan)
      : job_(job),
        plan_(plan),
        workspace_(job.slot_count(), plan.turned_count),
        input_count_(static_cast<int>(job.inputs.size())),
        output_count_(static_cast<int>(job.outputs.size())),
        only_copies_(only_copies(job)),
        panels_(plan.loops, plan.panel),
        corners_(job.slot_count()),
        readers_(input_count_),
        writers_(output_count_),
        inputs_(input_count_),
        outputs_(output_count_) {
    for (int i = 0; i < input_count_; ++i) {
      readers_[i].open(job, i, plan.slots[job.input_slot(i)].layout, workspace_);
    }
    for (int i = 0; i < output_count_; ++i) {
      writers_[i].open(job, i, plan.slots[i].layout, workspace_, plan.slots[i].streams);
    }
  }

  void run(int64_t begin, int64_t end) {
    for (panels_.go_to(begin); begin < end; ++begin, panels_.go_to_next()) run_panel();
  }

 private:
  void run_panel() {
    const BlockSize panel = panels_.size();
    find_corners(panel);
    const auto [rows, columns] = plan_.tile;
    for (int64_t row = 0; row < panel.rows; row += rows) {
      for (int64_t column = 0; column < panel.columns; column += columns) {
        run_tile(row, column,
                 {std::min(rows, panel.rows - row), std::min(columns, panel.columns - column)});
      }
    }
  }

  Steps steps_of(int slot) const { return plan_.slots[slot].layout.steps; }

  // Where each tensor's part of the panel begins.
  void find_corners(BlockSize panel) {
    for (int i = 0; i < output_count_; ++i)
      corners_[i] = job_.outputs[i].data() + panels_.offset(i);
    for (int i = 0, turned = 0; i < input_count_; ++i) {
      const auto& [tensor, constant] = job_.inputs[i];
      const int slot = job_.input_slot(i);
      corners_[slot] = tensor ? tensor->data() + panels_.offset(slot)
                              : const_cast<char*>(reinterpret_cast<const char*>(&constant));
      if (plan_.slots[slot].turns) turn(i, panel, workspace_.panel(turned++));
    }
  }

  void turn(int index, BlockSize panel, char* buffer) {
    const int slot = job_.input_slot(index);
    const Steps steps{plan_.loops[1].strides[slot], plan_.loops[0].strides[slot]};
    copy_block(buffer, steps_of(slot), corners_[slot], steps, panel.rows, panel.columns,
               itemsize(job_.inputs[index].tensor->dtype()));
    readers_[index].forget();
    corners_[slot] = buffer;
  }

  void run_tile(int64_t row, int64_t column, BlockSize size) {
    const auto tile_of = [&](int slot) {
      const Steps steps = steps_of(slot);
      return Place{corners_[slot] + row * steps.row + column * steps.column, size.rows,
                   size.columns};
    };
    if (only_copies_) return writers_[0].write(tile_of(0), readers_[0].read(tile_of(1)));

    for (int slot = output_count_; plan_.fetches && slot < plan_.loops.slots(); ++slot) {
      if (!plan_.slots[slot].fetches) continue;
      const uintptr_t later = reinterpret_cast<uintptr_t>(tile_of(slot).data) + kFetchDistance;
      prefetch_bytes<kSecondCache>(later, size.columns * steps_of(slot).column);
    }
    for (int i = 0; i < input_count_; ++i)
      inputs_[i] = readers_[i].read(tile_of(output_count_ + i));
    for (int i = 0; i < output_count_; ++i) outputs_[i] = writers_[i].destination(tile_of(i));
    job_.kernel.map(outputs_.data(), inputs_.data(), size.rows * size.columns,
                    job_.attributes.data());
    for (int i = 0; i < output_count_; ++i) writers_[i].commit(tile_of(i));
  }

  const Job& job_;
  const MapPlan& plan_;
  const Workspace workspace_;
  const int input_count_;
  const int output_count_;
  const bool only_copies_;
  Panels panels_;
  SmallArray<char*, kFewSlots> corners_;
  SmallArray<TileReader, kFewInputs> readers_;
  SmallArray<TileWriter, kFewOutputs> writers_;
  SmallArray<const void*, kFewInputs> inputs_;  // Of the current tile.
  SmallArray<void*, kFewOutputs> outputs_;
};

// A transpose sweeps the lines of the side with the shorter step. Near a multiple of 1 KiB they
// share a few sets of the cache, and two copies through a padded buffer are quicker than one.
bool crowds_cache(int64_t to_step, int64_t from_step) {
  const int64_t step = std::min(std::abs(to_step), std::abs(from_step));
  return (step + kCacheLine / 2) % 1024 < kCacheLine;
}

// A whole panel at a time, with no tiles.
void copy_panels(const Job& job, const MapPlan& plan, int64_t begin, int64_t end) {
  char* const to = job.outputs[0].data();
  const char* const from = job.inputs[0].tensor->data();
  const auto steps_of = [&](int slot) {
    return Steps{plan.loops[1].strides[slot], plan.loops[0].strides[slot]};
  };
  const Steps to_steps = steps_of(0), from_steps = steps_of(1);
  BlockFunction* const copy = block_copy(itemsize(job.outputs[0].dtype()));
  const bool is_crowded = plan.slots[1].turns && crowds_cache(to_steps.row, from_steps.column);
  char* const buffer = is_crowded ? Workspace(0, 1).panel(0) : nullptr;
  const Steps buffer_steps = plan.slots[1].layout.steps;

  Panels panels(plan.loops, plan.panel);
  for (panels.go_to(begin); begin < end; ++begin, panels.go_to_next()) {
    const auto [rows, columns] = panels.size();
    char* const target = to + panels.offset(0);
    const char* const source = from + panels.offset(1);
    if (is_crowded) {
      copy(buffer, buffer_steps, source, from_steps, rows, columns);
      copy(target, to_steps, buffer, buffer_steps, rows, columns);
    } else {
      copy(target, to_steps, source, from_steps, rows, columns);
    }
  }
}

// Not inlined, or a small job would set up its frame.
[[gnu::noinline]] void run_in_panels(const Job& job) {
  const MapPlan plan(job);
  const int64_t count = Panels(plan.loops, plan.panel).count();
  const bool copies_panels = only_copies(job) && !plan.streams;
  const BlockingScope blocking(is_long(plan.bytes));
  std::atomic<int64_t> taken = 0;
  parallel_for(count, threads_for(plan.bytes), [&](int64_t begin, int64_t end) {
    if (copies_panels) return copy_panels(job, plan, begin, end);
    MapWorker worker(job, plan);
    if (job.kernel.has_loop) {  // Some panels may take far longer than others.
      for (int64_t i; (i = taken++) < count;) worker.run(i, i + 1);
    } else {
      worker.run(begin, end);
    }
    if (plan.streams) movers().end_streaming();
  });
}

[[gnu::noinline]] void run_on_halves(const Job& job) {
  const HalfJob halves(job);
  run_in_panels(halves.is_lossless() ? halves.job() : job);
}

}  // namespace

void map(const Job& job) {
  if (!job.kernel.has_loop && (run_whole(job) || run_in_sequence(job))) return;
  job.kernel.map_halves ? run_on_halves(job) : run_in_panels(job);
}

}  // namespace opweave::cpu
