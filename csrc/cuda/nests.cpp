// Runs the stages of an indexed kernel, and between two of them sorts a scatter's updates.
#include <cstring>
#include <deque>

#include "core/copy.h"
#include "core/slices.h"
#include "cuda/backend.h"
#include "cuda/launch.h"
#include "cuda/nest_stage.h"
#include "ops/called.h"

namespace opweave::cuda {
namespace {

int64_t* words_of(const Tensor& tensor) { return reinterpret_cast<int64_t*>(tensor.data()); }

DType narrowest_for(int64_t largest) {
  if (largest <= UINT8_MAX) return DType::uint8;
  if (largest <= UINT16_MAX) return DType::uint16;
  return largest <= UINT32_MAX ? DType::uint32 : DType::int64;
}

class NestRun {
 public:
  explicit NestRun(const NestJob& job) : job_(job), tensors_{job.arguments, {}} {
    for (const NestTensor& local : plan().locals) add_local(local);
    if (job.may_fail) tensors_.fault = zeros({kStageAfterFault + 1}, DType::int64, job.device);
  }

  nests::Fault run() {
    for (int number = 0; number < plan().stages.count; ++number) {
      if (plan().stages[number].lists == NestStage::none) {
        StageLaunch(job_, tensors_, number).run();
      } else {
        scatter(number++);
      }
    }
    return fault();
  }

 private:
  const NestPlan& plan() const { return *job_.kernel.nest->cuda; }

  nests::Fault fault() const {
    nests::Fault fault;
    if (!tensors_.fault) return fault;
    const Tensor on_host = to_device(*tensors_.fault, Device::cpu());
    std::memcpy(static_cast<void*>(&fault), on_host.data(), sizeof fault);
    return fault;
  }

  void add_local(const NestTensor& local) {
    const Shape own = job_.shape_of(local);
    const Tensor& tensor =
        locals_.emplace_back(Shape{job_.elements, checked_size(own, 1)}, local.dtype, job_.device);
    const int64_t bytes = tensor.shape()[1] * itemsize(local.dtype);
    Strides batch_strides = contiguous_strides(job_.batch, 1);
    for (int64_t& stride : batch_strides) stride *= bytes;
    tensors_.all.push_back({&tensor, batch_strides, contiguous_strides(own, 1)});
  }

  // Where each thread's updates start in the list, and last their number.
  Tensor count_updates(const StageLaunch& listing) const {
    const Tensor counts({listing.teams()}, DType::int64, job_.device);
    listing.run({.starts = words_of(counts)}, {&counts});
    return cumulative_sum(counts, 0, std::nullopt, /*include_initial=*/true);
  }

  void scatter(int number) const {
    const NestStage& stage = plan().stages[number];
    const StageLaunch listing(job_, tensors_, number), making(job_, tensors_, number + 1);
    if (!tensors_.all[stage.target].tensor || listing.teams() == 0 || making.teams() == 0) return;
    std::optional<Tensor> starts;
    if (stage.lists == NestStage::many) starts = count_updates(listing);
    const int64_t count =
        starts ? sliced(*starts, 0, listing.teams(), 1).item().as<int64_t>() : listing.teams();
    if (count == 0) return;

    const Tensor bins({count}, narrowest_for(making.bins()), job_.device);
    const Tensor turns({count, making.turn_words()}, DType::int64, job_.device);
    const UpdateList list{bins.data(), words_of(turns), starts ? words_of(*starts) : nullptr,
                          itemsize(bins.dtype())};
    listing.run(list, {&bins, &turns, starts ? &*starts : nullptr});

    const Tensor order({count}, DType::int64, job_.device);
    sort({bins, order, Sorted::positions, /*descending=*/false});
    const Tensor sorted_turns(turns.shape(), DType::int64, job_.device);
    const Tensor spans = zeros({making.bins(), 2}, DType::int64, job_.device);
    const UpdateList sorted{.turns = words_of(sorted_turns), .starts = words_of(spans)};
    const BinArguments arguments{list,  sorted,        words_of(order),
                                 count, making.bins(), making.turn_words()};
    launch({"cuda/kernels/bins.cu", "opweave::cuda::fill_bins_kernel"},
           divide_up(count, kBlockThreads), &arguments,
           {&bins, &turns, &order, &sorted_turns, &spans});
    making.run(sorted, {&sorted_turns, &spans});
  }

  const NestJob& job_;
  NestTensorsOnDevice tensors_;
  std::deque<Tensor> locals_;
};

}  // namespace

nests::Fault nest(const NestJob& job) { return NestRun(job).run(); }

}  // namespace opweave::cuda
