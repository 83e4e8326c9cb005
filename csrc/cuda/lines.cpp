#include "cuda/lines.h"

#include <algorithm>
#include <bit>

#include "core/positions.h"

namespace opweave::cuda {
namespace {

constexpr int kRegistersOfBlock = 65536;
constexpr int kMostHeldItems = 32;
// Past this many registers for operands, too few threads fit a multiprocessor.
constexpr int kUsualHeldWords = 64;
constexpr int kSpareRegisters = 32;
constexpr int kFewestRegisters = 64;
constexpr int64_t kMostKeptBytes = 208 << 10;  // As many as the largest shared memory holds.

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

// The registers that one element of each operand takes.
int words_of(const Job& job) {
  int words = 0;
  for (int operand = 0; operand < std::ssize(job.inputs); ++operand) {
    if (!job.inputs[operand].tensor || is_per_row(job, job.input_slot(operand))) continue;
    words += divide_up(itemsize(job.kernel.loads[operand]), sizeof(uint32_t));
  }
  return words;
}

Lines lines_of(Launch& launch, int threads) {
  const Geometry& geometry = launch.geometry();
  const bool is_ragged = geometry.peeling.is_on || geometry.row_length % launch.width() != 0;
  return {threads, 1, 0, is_ragged ? Fit::ragged : Fit::whole, launch.dense_slots(kHalfRank)};
}

bool hold_in_registers(const Job& job, Launch& launch, int most_lanes) {
  Geometry& geometry = launch.geometry();
  const int width = launch.width(), tile = tile_items(job.slot_count(), width) / width;
  const int64_t count = geometry.elements.count, words = words_of(job);
  int lanes = std::bit_floor<uint64_t>(std::clamp<int64_t>(count / tile, 1, most_lanes));
  const auto items = [&] { return divide_up(count, lanes) * width; };
  while (lanes < most_lanes && items() > width && items() * words > kUsualHeldWords) lanes *= 2;

  const int threads = std::max(lanes, kBlockThreads);
  if (items() > kMostHeldItems || 4 * items() * words > 3 * kRegistersOfBlock / threads)
    return false;
  Lines lines = lines_of(launch, threads);
  lines.vectors = items() / width;
  // The items of a ragged row are there twice: as they are, and with the missing ones replaced.
  const int registers = items() * (words + (lines.fit == Fit::ragged)) + kSpareRegisters;
  lines.blocks = std::max(kRegistersOfBlock / threads / std::max(registers, kFewestRegisters), 1);
  if (lines.fit == Fit::whole && count % lanes == 0) lines.fit = Fit::exact;
  if (geometry.results.count * geometry.row_length <= large_call) {
    lines = {threads, 1, static_cast<int>(std::bit_ceil<uint32_t>(std::max(lines.vectors, tile)))};
  }
  geometry.lanes = lanes;
  launch.use_lines(Form::held, lines);
  return true;
}

// The order of additions does not depend on how many of the slots this GPU has room for.
bool keep_in_shared_memory(const Job& job, const RowLoops& loops, Launch& launch, uint64_t reread) {
  const int64_t length = loops.reduced[0].length;
  if (length < 2 * kWidestBlock * launch.width()) return false;
  if (length * launch.widest() > kMostKeptBytes) return false;
  uint64_t kept = 0;
  int64_t used = 0;
  for (; reread != 0; reread &= reread - 1) {
    const int slot = std::countr_zero(reread);
    const int64_t size = itemsize(job.inputs[slot - job.input_slot(0)].tensor->dtype());
    const int64_t room = room_for_row(length * size);
    if (loops.reduced[0].strides[slot] != size) continue;
    if (used + room > context_of(job.device()).shared_bytes) break;
    kept |= uint64_t{1} << slot;
    used += room;
  }
  launch.geometry().lanes = kWidestBlock;
  launch.use_lines(Form::kept, lines_of(launch, kWidestBlock));
  launch.share(kept, used);
  return true;
}

// A bit for each slot that several passes read from memory.
uint64_t reread_slots(const Job& job, const RowLoops& loops) {
  uint64_t slots = 0;
  for (int operand = 0; operand < std::ssize(job.inputs); ++operand) {
    const int slot = job.input_slot(operand);
    if (!job.inputs[operand].tensor || is_per_row(job, slot) || is_positions(job, operand))
      continue;
    if (differs_by_row(loops.kept, slot) && reads_of(*job.kernel.rows, operand) > 1)
      slots |= uint64_t{1} << slot;
  }
  return slots;
}

}  // namespace

bool plan_lines(const Job& job, const RowLoops& loops, Launch& launch) {
  if (rank_of(loops.reduced) != 1 || job.slot_count() > kFewTensors) return false;
  if (job.kernel.rows->scans) return false;
  const uint64_t reread = reread_slots(job, loops);
  if (reread == 0) return hold_in_registers(job, launch, kBlockThreads);
  return hold_in_registers(job, launch, kWidestBlock) ||
         keep_in_shared_memory(job, loops, launch, reread);
}

}  // namespace opweave::cuda
