#include "runner/gradients.h"

#include "core/copy.h"
#include "core/formula.h"
#include "ops/called.h"
#include "ops/gradient_sums.h"

namespace opweave::runner {
namespace {

// With the shape and dtype of `like`.
Tensor fitted(const Tensor& gradient, const Tensor& like) {
  const bool has_shape = gradient.shape() == like.shape();
  Tensor summed = has_shape ? gradient : opweave::reduce_as(gradient, like);
  if (kind_of(summed.dtype()) > kind_of(like.dtype())) summed = opweave::real(summed);
  return conformed(summed, like.dtype(), summed.device(), false);
}

}  // namespace

Tensors pull_back(std::span<const Callee* const> kernels, Values given,
                  std::span<const WantedGradient> wanted, bool in_place) {
  GradientSums sums(kernels.size(), in_place);
  for (const WantedGradient& each : wanted) sums.want(each.output, *each.like);

  Outputs results;
  const auto run = [&](const Callee& kernel, Values values) {
    SmallVector<const Tensor*, kFewOutputs> outs;
    for (int i = 0; i < kernel.op().output_count; ++i) outs.push_back(nullptr);
    // Other kernels write in place through `sums`, which knows the shapes of their results.
    if (in_place && kernel.op().kernels[0]->nest) {
      for (const WantedGradient& each : wanted) outs[each.output] = each.like;
    }
    const BoundFormula bound(kernel, values, outs.begin(), &sums);
    run_formula(kernel.definition(), bound.call(), results);
  };

  run(*kernels[0], given);
  std::vector<Given> extended;
  std::forward_list<Tensor> awaited;
  for (const Callee* kernel : kernels.subspan(1)) {
    if (extended.empty()) extended.assign(given.begin(), given.end());
    extended.emplace_back(std::in_place_type<Operand>, awaited.emplace_front(sums.awaited_sum()));
    run(*kernel, extended);
  }

  Tensors gradients;
  gradients.reserve(wanted.size());
  for (size_t i = 0; i < wanted.size(); ++i) {
    const Tensor& computed = results.all().empty() ? sums.totals()[i] : results[wanted[i].output];
    gradients.push_back(fitted(computed, *wanted[i].like));
  }
  return gradients;
}

}  // namespace opweave::runner
