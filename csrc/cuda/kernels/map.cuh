// The elementwise kernel: a vector for each thread. With a width of one it takes any strides.
#pragma once

#include "cuda/kernels/formula.cuh"
#include "math/paths.h"

namespace opweave::cuda {

template <int output, class Access, class Result, class Place>
OPWEAVE_INLINE void store_outputs(const Slot* slots, const Place& place, const Result* results) {
  using Stored = typename Access::template Stored<output>;
  constexpr int width = Access::width;
  char* address = slots[output].data + place.offsets[output];
  if constexpr (kOutputCount<Result> == 1) {
    store<Stored, width, Access::aligned>(address, results, place.valid);
  } else {
    decltype(results->template get<output>()) items[width];
#pragma unroll
    for (int i = 0; i < width; ++i) items[i] = results[i].template get<output>();
    store<Stored, width, Access::aligned>(address, items, place.valid);
    if constexpr (output + 1 < kOutputCount<Result>) {
      store_outputs<output + 1, Access>(slots, place, results);
    }
  }
}

// Loads the operands that are not yet among `loaded`, then computes and stores.
template <class Access, class Formula, class Place, class... Operands>
OPWEAVE_INLINE void map_vector(const Formula& formula, const Slot* slots, const Place& place,
                               const Operands*... loaded) {
  using Types = Traits<typename Formula::Signature>;
  constexpr int width = Access::width;
  constexpr int operand = sizeof...(Operands);
  if constexpr (operand < Types::operands) {
    constexpr int slot = Types::outputs + operand;
    using Next = typename Types::template Loaded<operand>;
    Next items[width];
    load<Next, typename Access::template Stored<slot>, width, Access::aligned>(
        items, slots[slot], place.offsets[slot], 0, place.valid);
    map_vector<Access>(formula, slots, place, loaded..., items);
  } else {
    typename Types::Result results[width];
#pragma unroll
    for (int i = 0; i < width; ++i) {
      if constexpr (requires { Formula::kHasRareInputs; }) {
        math::FullPath path;
        results[i] = formula.map(path, loaded[i]...);
      } else {
        results[i] = formula.map(loaded[i]...);
      }
    }
    store_outputs<0, Access>(slots, place, results);
  }
}

template <class Formula, class Access>
__global__ void __launch_bounds__(kBlockThreads)
    map_kernel(const __grid_constant__ Parameter<Formula, Access> arguments) {
  using Index = typename Access::Index;
  const Range& results = arguments.geometry.results;
  const Index index =
      static_cast<Index>(blockIdx.x) * kBlockThreads + static_cast<Index>(threadIdx.x);
  if (index >= static_cast<Index>(results.count)) return;

  const Position<Index, Access::tensors> origin{{}, Access::width};
  const auto place =
      advance<Access::width>(origin, index, 0, results.rank, arguments.geometry, arguments.slots());
  map_vector<Access>(functor<Formula, Access>(arguments), arguments.slots(), place);
}

}  // namespace opweave::cuda
