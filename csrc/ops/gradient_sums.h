// Runs a gradient's kernels, and sums it over the axes along which its argument was broadcast.
#pragma once

#include <vector>

#include "core/call.h"
#include "ops/kept_job.h"

namespace opweave {

// Each kernel but the last writes the terms of a suffix sum, or with their positions those of a
// scatter sum, which every later kernel reads. They all run when the last one is called.
class GradientSums final : public GradientSink {
 public:
  // With `in_place`, a large gradient may be written to the tensor that stands for its argument.
  GradientSums(size_t kernel_count, bool in_place)
      : kernel_count_(kernel_count), in_place_(in_place) {}

  // What later kernels are called with in place of the latest one's sum. It is never read.
  const Tensor& awaited_sum() const { return *awaited_sum_; }

  // Asks for the last kernel's output number `output`, with the shape of `argument`.
  void want(int output, const Tensor& argument) { wanted_.push_back({output, &argument}); }

  bool wants(int output) const override {
    return std::ranges::any_of(wanted_, [&](const Wanted& each) { return each.output == output; });
  }
  bool sums(int output, const Shape& shape) const override;
  bool run_in_slabs(const Job& job, AxisSet axes, Device device) override;

  // If it has run the job, what was asked for, in order. Else nothing.
  std::span<Tensor> totals() { return totals_; }

 private:
  class SlabRun;

  struct Wanted {
    int output;
    const Tensor* argument;
  };

  const size_t kernel_count_;
  const bool in_place_;
  std::vector<KeptJob> earlier_;
  std::optional<Tensor> awaited_sum_;
  SmallVector<Wanted, kFewInputs> wanted_;
  std::vector<Tensor> totals_;
};

}  // namespace opweave
