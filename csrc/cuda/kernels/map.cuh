// The elementwise kernel: a vector for each thread. With a width of one it takes any strides.
#pragma once

#include "cuda/kernels/formula.cuh"

namespace opweave::cuda {

template <class Formula, class Access>
OPWEAVE_INLINE void map(const typename Traits<Formula>::Parameter& arguments) {
  using Index = typename Access::Index;
  const Range& results = arguments.geometry.results;
  const Index index =
      static_cast<Index>(blockIdx.x) * kBlockThreads + static_cast<Index>(threadIdx.x);
  if (index >= static_cast<Index>(results.count)) return;

  const Position<Index, Traits<Formula>::tensors> origin{{}, Access::width};
  const auto position = advance<0, kRank, Access::width>(origin, index, results.rank, arguments);
  store<Access>(arguments.slots[0].data + position.offsets[0],
                Traits<Formula>::template map_at<0, false>(Access{}, position, arguments),
                position.valid);
}

}  // namespace opweave::cuda
