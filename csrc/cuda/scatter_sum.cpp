#include "cuda/scatter_sum.h"

#include "core/iteration.h"
#include "cuda/kernels/scatter_sum_arguments.h"
#include "cuda/launch.h"

namespace opweave::cuda {

void scatter_sum(const Tensor& sums, const Tensor& terms, const Tensor& positions,
                 const Tensor& order) {
  const ScatterSumArguments arguments{
      .sums = sums.data(),
      .terms = terms.data(),
      .positions = reinterpret_cast<const int64_t*>(positions.data()),
      .order = reinterpret_cast<const int64_t*>(order.data()),
      .size = sums.size(),
      .row_length = sums.shape()[1]};
  const std::string type = type_name(sums.dtype());
  launch({"cuda/kernels/scatter_sum.cu", "opweave::cuda::scatter_sum_kernel<" + type + ">"},
         divide_up(sums.size(), kBlockThreads), &arguments, {&sums, &terms, &positions, &order});
}

}  // namespace opweave::cuda
