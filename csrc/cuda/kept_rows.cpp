#include "cuda/kept_rows.h"

#include <algorithm>

#include "core/positions.h"

namespace opweave::cuda {
namespace {

constexpr int64_t kFewestKeptBytes = 128;   // A shorter row, copied by itself, is mostly edges.
constexpr int64_t kMostRaggedBytes = 2048;  // In a longer one, the edges count little.
constexpr int kMostSlots = 20;              // Each takes a pointer in registers.

// How often an ordinary row goes through the operand.
int reads_of(const RowProgram& program, int operand) {
  int reads = 0;
  bool is_over_elements = false, is_loaded = false;
  for (const Step& step : std::span(program.steps, program.step_count)) {
    if (step.action == Action::over_rare_rows) break;
    if (step.action == Action::over_rows || step.action == Action::over_elements) {
      is_over_elements = step.action == Action::over_elements;
      is_loaded = false;
    }
    if (!is_over_elements) continue;
    const bool gathers = step.action == Action::gather || step.action == Action::shift ||
                         step.action == Action::reverse;
    reads += gathers && step.inputs[0] == operand;
    if (std::count(step.inputs + gathers, step.inputs + step.input_count, operand) > 0) {
      reads += !std::exchange(is_loaded, true);
    }
  }
  return reads;
}

// A row that all the rows share stays in the cache anyway.
bool differs_by_row(const Loops& kept, int slot) {
  for (int i = 0; i < kept.rank(); ++i) {
    if (kept[i].strides[slot] != 0) return true;
  }
  return kept.size() == 1;
}

}  // namespace

bool gains_from_keeping(const Job& job) {
  if (job.slot_count() > kMostSlots) return false;
  for (int operand = 0; operand < std::ssize(job.inputs); ++operand) {
    if (!is_per_row(job, job.input_slot(operand)) && reads_of(*job.kernel.rows, operand) > 1)
      return true;
  }
  return false;
}

void keep_rows(const Job& job, const RowLoops& loops, Launch& launch) {
  if (rank_of(loops.reduced) != 1 || job.slot_count() > kMostSlots) return;
  const int rows = kBlockThreads / launch.geometry().lanes;
  // Two blocks should fit a multiprocessor, but a row that needs all of one is still not read
  // again.
  const int64_t limit = context_of(job.device()).shared_bytes / (rows == 1 ? 1 : 2);
  uint64_t kept = 0;
  int64_t used = 0;
  for (int turn = 0; turn < job.slot_count(); ++turn) {
    const int slot = (job.input_slot(0) + turn) % job.slot_count();  // The inputs gain the most.
    const int operand = slot - job.input_slot(0);
    const Tensor* tensor = operand < 0 ? &job.outputs[slot] : job.inputs[operand].tensor;
    if (!tensor || is_per_row(job, slot) || (operand >= 0 && is_positions(job, operand))) continue;
    const int64_t size = itemsize(tensor->dtype()), bytes = loops.reduced[0].length * size;
    if (loops.reduced[0].strides[slot] != size || !differs_by_row(loops.kept, slot)) continue;

    const bool are_one_run =
        is_ragged(bytes) && rank_of(loops.kept) == 1 && loops.kept[0].strides[slot] == bytes;
    const bool is_reread =
        operand >= 0 && bytes >= kFewestKeptBytes && reads_of(*job.kernel.rows, operand) > 1;
    const int64_t room = room_for_rows(bytes, rows, are_one_run);
    if (!(is_reread || (are_one_run && bytes < kMostRaggedBytes)) || used + room > limit) continue;
    kept |= uint64_t{1} << slot;
    used += room;
  }
  if (kept) launch.share(Form::kept, kept, used);
}

}  // namespace opweave::cuda
