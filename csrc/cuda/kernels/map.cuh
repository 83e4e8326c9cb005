// The elementwise kernel: a vector for each thread, or a few single elements with any strides.
#pragma once

#include "cuda/kernels/formula.cuh"
#include "math/paths.h"

namespace opweave::cuda {

template <int operand, class Access, class Types, class Place>
OPWEAVE_INLINE auto load_operand(const Slot* slots, const Place& place) {
  constexpr int slot = Types::outputs + operand;
  using Loaded = typename Types::template Loaded<operand>;
  Items<Loaded, Access::width> items;
  load<Loaded, typename Access::template Stored<slot>, Access::width, Access::aligned>(
      items.at, slots[slot], slots[slot].data, place.offsets[slot], 0, place.valid);
  return items;
}

template <int width, class Formula, class Result, class... Operands>
OPWEAVE_INLINE void compute(const Formula& formula, Result* results, const Operands&... operands) {
#pragma unroll
  for (int i = 0; i < width; ++i) {
    if constexpr (requires { Formula::kHasRareInputs; }) {
      math::FullPath path;
      results[i] = formula.map(path, operands.at[i]...);
    } else {
      results[i] = formula.map(operands.at[i]...);
    }
  }
}

template <int output, class Access, class Result, class Place>
OPWEAVE_INLINE void store_output(const Slot* slots, const Place& place, const Result* results) {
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
  }
}

template <int operand, class Access, class Types, class Place, int count>
OPWEAVE_INLINE auto load_each(const Slot* slots, const Place (&places)[count]) {
  Items<Items<typename Types::template Loaded<operand>, Access::width>, count> vectors;
#pragma unroll
  for (int i = 0; i < count; ++i)
    vectors[i] = load_operand<operand, Access, Types>(slots, places[i]);
  return vectors;
}

template <class Access, class Formula, class Place, int count, int... outputs, class... Loaded>
OPWEAVE_INLINE void store_each(const Formula& formula, const Slot* slots,
                               const Place (&places)[count], Indices<outputs...>,
                               const Loaded&... loaded) {
#pragma unroll
  for (int i = 0; i < count; ++i) {
    if (i > 0 && places[i].valid == 0) return;
    typename Traits<typename Formula::Signature>::Result results[Access::width];
    compute<Access::width>(formula, results, loaded[i]...);
    (store_output<outputs, Access>(slots, places[i], results), ...);
  }
}

template <class Access, class Formula, class Place, int count, int... operands>
OPWEAVE_INLINE void map_places(const Formula& formula, const Slot* slots,
                               const Place (&places)[count], Indices<operands...>) {
  using Types = Traits<typename Formula::Signature>;
  store_each<Access>(formula, slots, places, IndicesBelow<Types::outputs>(),
                     load_each<operands, Access, Types>(slots, places)...);
}

template <class Formula, class Access>
__global__ void __launch_bounds__(kBlockThreads)
    map_kernel(const __grid_constant__ Parameter<Formula, Access> arguments) {
  using Index = typename Access::Index;
  using Types = Traits<typename Formula::Signature>;
  constexpr int kEach = map_vectors(Access::tensors, Access::width, Access::widest);
  const Range& results = arguments.geometry.results;
  const Index count = static_cast<Index>(results.count);
  const Index first =
      static_cast<Index>(blockIdx.x) * (kEach * kBlockThreads) + static_cast<Index>(threadIdx.x);
  if (first >= count) return;

  // Past the end, a thread loads its first element again.
  Position<Index, Access::tensors> places[kEach];
#pragma unroll
  for (int i = 0; i < kEach; ++i) {
    const Index index = first + i * kBlockThreads;
    places[i] = advance<Access::width, true>(Position<Index, Access::tensors>{{}, Access::width},
                                             index < count ? index : first, 0, results.rank,
                                             arguments.geometry, arguments.slots());
    if (index >= count) places[i].valid = 0;
  }
  if (places[0].valid == 0) return;
  map_places<Access>(functor<Formula, Access>(arguments), arguments.slots(), places,
                     IndicesBelow<Types::operands>());
}

}  // namespace opweave::cuda
