// Launches an elementwise kernel.
#include "core/positions.h"
#include "cuda/backend.h"
#include "cuda/launch.h"

namespace opweave::cuda {
namespace {

constexpr int64_t kShortestTiled = kWarpThreads;

// A dimension in which some input is dense, though it is not in the first.
std::optional<int> dimension_to_tile(const Job& job, const Loops& loops) {
  if (loops[0].length < kShortestTiled) return {};
  for (int i = 1; i < loops.rank(); ++i) {
    if (loops[i].length < kShortestTiled) continue;
    for (int input = 0; input < std::ssize(job.inputs); ++input) {
      const Tensor* tensor = job.inputs[input].tensor;
      if (tensor == nullptr || is_positions(job, input)) continue;
      const int slot = job.input_slot(input);
      const int64_t size = itemsize(tensor->dtype());
      if (std::abs(loops[i].strides[slot]) == size && std::abs(loops[0].strides[slot]) > size)
        return i;
    }
  }
  return {};
}

void run_tiled(const Job& job, const Loops& loops, Launch& launch) {
  const int side = square_side(launch.widest()), room = room_for_square(launch.widest());
  uint64_t turned = 0;
  int used = 0;
  for (int slot = job.input_slot(0); slot < std::min(job.slot_count(), 64); ++slot) {
    const int64_t first = std::abs(loops[0].strides[slot]);
    const int64_t second = std::abs(loops[1].strides[slot]);
    if (second == 0 || second >= first || is_positions(job, slot - job.input_slot(0))) continue;
    if (used + room > context_of(job.device()).shared_bytes) break;
    turned |= uint64_t{1} << slot;
    used += room;
  }
  // The last square needs only the lines that there are.
  const int64_t missing = std::max<int64_t>(side - loops[0].length, 0);
  launch.share(turned, used - (used > 0) * missing * (room / side));
  Geometry& geometry = launch.geometry();
  geometry.vectorised_length = loops[0].length;
  geometry.row_length = loops[1].length;
  for (int i = 0; i < 2; ++i) {
    geometry.lengths[i] = divisor_for(divide_up(loops[i].length, side));
    geometry.results.count = geometry.results.count / loops[i].length * geometry.lengths[i].length;
  }
  launch.run(geometry.results.count);
}

}  // namespace

void map(const Job& job) {
  Loops loops = elementwise_loops(job);
  const std::optional<int> tiled = dimension_to_tile(job, loops);
  if (tiled) loops.swap(1, *tiled);
  const int rank = std::min(rank_of(loops), kRank);
  int64_t launches = 1;  // The rare dimensions past the kernel's are looped over here.
  for (int i = kRank; i < loops.rank(); ++i) launches *= loops[i].length;

  for (int64_t index = 0; index < launches; ++index) {
    Launch launch(job, tiled ? Form::tiled : Form::map);
    for (int64_t i = kRank, rest = index; rest != 0; rest /= loops[i++].length) {
      for (int slot = 0; slot < loops.slots(); ++slot) {
        launch.slot(slot).data += rest % loops[i].length * loops[i].strides[slot];
      }
    }
    Range& results = launch.geometry().results;
    results = launch.set_dimensions(0, loops, rank);
    if (tiled) {
      run_tiled(job, loops, launch);
    } else {
      launch.try_vectors(0, results, Edges::may_be_peeled);
      const int each = map_vectors(job.slot_count(), launch.width(), launch.widest());
      launch.run(divide_up(results.count, each * kBlockThreads));
    }
  }
}

}  // namespace opweave::cuda
