// Runs an elementwise kernel.
#include <cstdlib>

#include "cpu/backend.h"
#include "cpu/staging.h"
#include "cpu/threads.h"

namespace opweave::cpu {
namespace {

// Past this, an output pushes itself out of the cache before anything reads it.
constexpr int64_t kStreamingBytes = 16 << 20;
// Short enough that reading the next tile overlaps with writing the last.
constexpr int64_t kStreamingTileBytes = 2048;

// The whole job in one call, if it is tiny and the kernel can use its tensors as they are.
bool run_directly(const Job& job) {
  constexpr int64_t kMostElements = 64;
  const int64_t count = job.out.size();
  const auto is_usable = [&](const Tensor& tensor, DType dtype) {
    return is_usable_as(tensor, dtype) && tensor.size() == count && tensor.is_contiguous();
  };
  if (count > kMostElements || !is_usable(job.out, job.kernel.stores)) return false;

  const void* inputs[kMaxOperands];
  for (size_t i = 0; i < job.inputs.size(); ++i) {
    const Input& input = job.inputs[i];
    if (input.tensor) {
      if (!is_usable(*input.tensor, job.kernel.loads[i])) return false;
      inputs[i] = input.tensor->data();
    } else {
      char* buffer = Workspace::of_this_thread().inputs[i];
      movers().repeat(buffer, reinterpret_cast<const char*>(&input.constant),
                      itemsize(job.kernel.loads[i]), count);
      inputs[i] = buffer;
    }
  }
  job.kernel.map(job.out.data(), inputs, count, job.attributes.data());
  return true;
}

// Whether some input runs along the tile's rows, as a transposed one does.
bool reads_across(const Loops& loops) {
  for (int slot = 1; slot < loops.slots; ++slot) {
    const int64_t down = std::abs(loops[1].strides[slot]);
    if (down != 0 && down < std::abs(loops[0].strides[slot])) return true;
  }
  return false;
}

bool is_in_place(const Job& job) {
  return std::any_of(job.inputs.begin(), job.inputs.end(), [&](const Input& input) {
    return input.tensor && input.tensor->data() == job.out.data();
  });
}

}  // namespace

void map(const Job& job) {
  if (run_directly(job)) return;

  const Loops loops = elementwise_loops(job);
  const int64_t widest = widest_itemsize(job);
  const bool streaming =
      job.out.size() * itemsize(job.out.dtype()) >= kStreamingBytes && !is_in_place(job);
  const bool across = reads_across(loops);
  const int64_t capacity = (streaming && !across ? kStreamingTileBytes : kTileBytes) / widest;
  // Squarer tiles use each cache line of a transposed input before it is evicted.
  const int64_t columns = across ? capacity / std::min<int64_t>(loops[1].length, 32) : capacity;
  const Tiling tiles(loops, columns, capacity);
  const double bytes = static_cast<double>(job.out.size()) * widest * loops.slots;

  const BlockingScope blocking(is_long(bytes));
  parallel_for(tiles.count(), threads_for(bytes), [&](int64_t begin, int64_t end) {
    Workspace& workspace = Workspace::of_this_thread();
    const int input_count = loops.slots - 1;
    TileReader readers[kMaxOperands];
    for (int i = 0; i < input_count; ++i) readers[i].open(job, i, workspace);
    TileWriter writer(job, workspace, streaming);

    for (int64_t index = begin; index < end; ++index) {
      const Tile tile = tiles[index];
      const void* inputs[kMaxOperands];
      for (int i = 0; i < input_count; ++i)
        inputs[i] = readers[i].read_dense(region_of(tile, loops, i + 1));
      writer.write(region_of(tile, loops, 0), [&](void* out) {
        job.kernel.map(out, inputs, tile.rows * tile.columns, job.attributes.data());
      });
    }
  });
}

}  // namespace opweave::cpu
