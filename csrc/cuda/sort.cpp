// Launches the passes of the merge sort.
#include <bit>

#include "cuda/backend.h"
#include "cuda/kernels/sort_pass.h"
#include "cuda/launch.h"

namespace opweave::cuda {
namespace {

constexpr int64_t kRankedLength = 64;

template <class Bits>
void run_passes(const SortJob& job, math::Ordering<Bits> ordering) {
  const Tensor& source = job.source;
  const int merges = std::bit_width<uint64_t>((job.length() - 1) / kRankedLength);
  const auto spare = [&](DType dtype, bool is_needed) {
    return Tensor({is_needed ? source.size() : 0}, dtype, source.device());
  };
  // Passes alternate between two buffers, and the last writes the first.
  const bool has_positions = job.gives == Sorted::positions;
  const Tensor values[] = {has_positions ? spare(source.dtype(), true) : job.result,
                           spare(source.dtype(), merges > 0)};
  const Tensor positions[] = {has_positions ? job.result : spare(DType::int64, false),
                              spare(DType::int64, has_positions && merges > 0)};

  SortPass<Bits> pass{ordering,     reinterpret_cast<const Bits*>(source.data()),
                      nullptr,      nullptr,
                      nullptr,      source.size(),
                      job.length(), kRankedLength};
  for (int left = merges; left >= 0; --left) {
    pass.moved_values = reinterpret_cast<Bits*>(values[left % 2].data());
    if (has_positions)
      pass.moved_positions = reinterpret_cast<int64_t*>(positions[left % 2].data());
    const std::string kernel = left == merges ? "rank_kernel<" : "merge_kernel<";
    launch({"cuda/kernels/sort.cu", "opweave::cuda::" + kernel + type_name(dtype_of<Bits>()) + ">"},
           divide_up(pass.size, kBlockThreads), &pass,
           {&source, &values[0], &values[1], &positions[0], &positions[1]});
    pass.values = pass.moved_values;
    pass.positions = pass.moved_positions;
    pass.run_length *= 2;
  }
}

}  // namespace

void sort(const SortJob& job) {
  job.with_ordering([&](auto ordering) { run_passes(job, ordering); });
}

}  // namespace opweave::cuda
