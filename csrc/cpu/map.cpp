// Runs an elementwise kernel.
#include <cstdlib>

#include "cpu/backend.h"
#include "cpu/staging.h"
#include "cpu/threads.h"

namespace opweave::cpu {
namespace {

// Short enough that reading the next tile overlaps with writing the last.
constexpr int64_t kStreamingTileBytes = 2048;

// The whole job in one call, if it is tiny and the kernel can use its tensors as they are.
bool run_directly(const Job& job) {
  constexpr int64_t kMostElements = 64;
  const int64_t count = job.outputs[0].size();
  const auto is_usable = [&](const Tensor& tensor, DType dtype) {
    return is_usable_as(tensor, dtype) && tensor.size() == count && tensor.is_contiguous();
  };
  if (count > kMostElements) return false;

  void* outputs[kMaxOutputs];
  for (size_t i = 0; i < job.outputs.size(); ++i) {
    if (!is_usable(job.outputs[i], job.kernel.outputs[i].stores)) return false;
    outputs[i] = job.outputs[i].data();
  }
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
  job.kernel.map(outputs, inputs, count, job.attributes.data());
  return true;
}

// Whether some tensor runs along the tile's rows, as a transposed one does.
bool runs_across(const Loops& loops) {
  for (int slot = 1; slot < loops.slots; ++slot) {
    const int64_t down = std::abs(loops[1].strides[slot]);
    if (down != 0 && down < std::abs(loops[0].strides[slot])) return true;
  }
  return false;
}

bool streams(const Job& job, const Tensor& output) {
  const auto is_output = [&](const Input& input) {
    return input.tensor && input.tensor->data() == output.data();
  };
  return output.size() * itemsize(output.dtype()) >= kStreamingBytes &&
         std::none_of(job.inputs.begin(), job.inputs.end(), is_output);
}

}  // namespace

void map(const Job& job) {
  if (run_directly(job)) return;

  const Loops loops = elementwise_loops(job);
  const int input_count = static_cast<int>(job.inputs.size());
  const int output_count = static_cast<int>(job.outputs.size());
  const int64_t widest = widest_itemsize(job);
  const bool streaming =
      std::ranges::any_of(job.outputs, [&](const Tensor& output) { return streams(job, output); });
  const bool across = runs_across(loops);
  const int64_t capacity = (streaming && !across ? kStreamingTileBytes : kTileBytes) / widest;
  // Squarer tiles use each cache line of a transposed input before it is evicted.
  const int64_t columns = across ? capacity / std::min<int64_t>(loops[1].length, 32) : capacity;
  const Tiling tiles(loops, columns, capacity);
  const double bytes = static_cast<double>(job.outputs[0].size()) * widest * loops.slots;

  const BlockingScope blocking(is_long(bytes));
  parallel_for(tiles.count(), threads_for(bytes), [&](int64_t begin, int64_t end) {
    Workspace& workspace = Workspace::of_this_thread();
    TileReader readers[kMaxOperands];
    TileWriter writers[kMaxOutputs];
    for (int i = 0; i < input_count; ++i) readers[i].open(job, i, workspace);
    for (int i = 0; i < output_count; ++i) {
      writers[i].open(job, i, workspace, streams(job, job.outputs[i]));
    }

    for (int64_t index = begin; index < end; ++index) {
      const Tile tile = tiles[index];
      const void* inputs[kMaxOperands];
      void* outputs[kMaxOutputs];
      for (int i = 0; i < input_count; ++i) {
        inputs[i] = readers[i].read_dense(region_of(tile, loops, job.input_slot(i)));
      }
      for (int i = 0; i < output_count; ++i) {
        outputs[i] = writers[i].destination(region_of(tile, loops, i));
      }
      job.kernel.map(outputs, inputs, tile.rows * tile.columns, job.attributes.data());
      for (int i = 0; i < output_count; ++i) writers[i].commit(region_of(tile, loops, i));
    }
  });
}

}  // namespace opweave::cpu
