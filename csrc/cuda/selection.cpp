// Launches the kernels of gather, scatter and compaction.
#include <bit>

#include "core/copy.h"
#include "cuda/backend.h"
#include "cuda/kernels/selection_arguments.h"
#include "cuda/launch.h"
#include "ops/called.h"

namespace opweave::cuda {
namespace {

using enum SelectionWalk::Slot;

void launch_threads(const std::string& kernel, int64_t threads, const void* parameter,
                    std::initializer_list<const Tensor*> tensors) {
  launch({"cuda/kernels/selection.cu", "opweave::cuda::" + kernel},
         divide_up(threads, kBlockThreads), parameter, tensors);
}

template <class T>
T* elements_of(const Tensor& tensor) {
  return reinterpret_cast<T*>(tensor.data());
}

// The most bytes that a thread can move at once, with every address aligned to them.
int64_t unit_bytes(const Selection& selection, const Tensor& listed, const SelectionWalk& walk) {
  Address bits = kVectorBytes | walk.run_bytes | selection.stride;
  bits |= address_of(listed.data()) | address_of(selection.origin.data());
  for (int i = 0; i < walk.loops.rank(); ++i)
    bits |= walk.loops[i].strides[kListed] | walk.loops[i].strides[kOrigin];
  return int64_t{1} << std::countr_zero(bits);
}

void move(bool gathers, const Selection& selection, const Tensor& listed) {
  const SelectionWalk walk(selection, listed);
  const int64_t unit = unit_bytes(selection, listed, walk);
  SelectionArguments arguments{.listed = listed.data(),
                               .origin = selection.origin.data(),
                               .indices = selection.indices.data(),
                               .length = selection.length,
                               .stride = selection.stride,
                               .units = {1, 0},
                               .dimensions = {}};
  const auto add = [&](const Dimension& loop) {
    if (loop.length == 1) return;
    arguments.units.count *= loop.length;
    arguments.dimensions[arguments.units.rank++] = {divisor_for(loop.length), loop.strides[kListed],
                                                    loop.strides[kOrigin], loop.strides[kIndices]};
  };
  const int64_t within_run[kSlotCount] = {unit, unit, 0};
  add({walk.run_bytes / unit, within_run});
  for (int i = 0; i < walk.loops.rank(); ++i) add(walk.loops[i]);

  const int64_t word = std::min<int64_t>(unit, 8);
  const std::string kernel = std::string("selection_kernel<") + (gathers ? "true" : "false") +
                             ", uint" + std::to_string(8 * word) + "_t, " +
                             std::to_string(unit / word) +
                             (arguments.units.count > kNarrowLimit ? ", int64_t>" : ", int32_t>");
  launch_threads(kernel, arguments.units.count, &arguments,
                 {&listed, &selection.origin, &selection.indices});
}

// Threads write in no order, so of equal indices only the last may stay.
Selection without_repeats(Selection selection) {
  const Tensor indices = dense(selection.indices);
  const Device device = indices.device();
  const int bits = std::bit_width<uint64_t>(indices.size() + indices.size() / 2);
  const Tensor table = zeros({int64_t{1} << bits}, DType::uint64, device);
  selection.indices = Tensor(indices.shape(), DType::int64, device);

  const RepeatArguments arguments{.indices = elements_of<int64_t>(indices),
                                  .survivors = elements_of<int64_t>(selection.indices),
                                  .count = indices.size(),
                                  .length = selection.length,
                                  .table = elements_of<unsigned long long>(table),
                                  .table_bits = bits};
  for (const char* kernel : {"note_last_kernel", "keep_last_kernel"})
    launch_threads(kernel, indices.size(), &arguments, {&indices, &table, &selection.indices});
  return selection;
}

}  // namespace

void gather(const Tensor& result, const Selection& selection) { move(true, selection, result); }

void scatter(const Selection& selection, const Tensor& values) {
  const bool may_repeat = selection.promise != Promise::distinct && selection.indices.size() > 1;
  move(false, may_repeat ? without_repeats(selection) : selection, values);
}

PackedMask pack_mask(const Tensor& mask) {
  const Shape shape{divide_up(mask.size(), kMaskWordBits)};
  PackedMask packed{{shape, DType::uint32, mask.device()}, {shape, DType::uint8, mask.device()}};
  const PackArguments arguments{elements_of<uint8_t>(mask), mask.size(),
                                elements_of<uint32_t>(packed.words),
                                elements_of<uint8_t>(packed.counts)};
  launch_threads("pack_kernel", shape[0], &arguments, {&mask, &packed.words, &packed.counts});
  return packed;
}

void list_positions(const Tensor& positions, const Tensor& words, const Tensor& starts) {
  const PositionArguments arguments{elements_of<uint32_t>(words), words.size(),
                                    elements_of<int64_t>(starts), elements_of<int64_t>(positions)};
  launch_threads("positions_kernel", divide_up(words.size(), kWordsOfWarp) * kWarpThreads,
                 &arguments, {&words, &starts, &positions});
}

}  // namespace opweave::cuda
