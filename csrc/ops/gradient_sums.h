// Sums a gradient over the axes along which its argument was broadcast, as the kernel computes it.
#pragma once

#include <vector>

#include "core/call.h"

namespace opweave {

class GradientSums final : public GradientSink {
 public:
  // Asks for the kernel's output number `output`, with the shape of `argument`.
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

  SmallVector<Wanted, kFewInputs> wanted_;
  std::vector<Tensor> totals_;
};

}  // namespace opweave
