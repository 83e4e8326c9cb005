// Applies a formula's functor to a vector of each input.
#pragma once

#include "cuda/kernels/access.cuh"

namespace opweave::cuda {

template <int... indices>
struct Indices {};

// Indices<1, ..., count>: the slots of the inputs.
template <int count, int... indices>
struct InputSlots : InputSlots<count - 1, count, indices...> {};
template <int... indices>
struct InputSlots<0, indices...> {
  using Type = Indices<indices...>;
};

template <class Formula, class Signature = typename Formula::Signature>
struct Traits;

template <class Formula, class MappedType, class... Loaded>
struct Traits<Formula, MappedType(Loaded...)> {
  using Mapped = MappedType;
  static constexpr int tensors = 1 + sizeof...(Loaded);
  static constexpr int attributes = sizeof(Formula) / kValueBytes;  // Each is aligned to that.
  // At least two slots, because merging subtotals takes an input.
  using Parameter = Arguments < tensors + attributes<2 ? 2 : tensors + attributes>;

  static OPWEAVE_INLINE Formula functor(const Parameter& arguments) {
    Formula formula;
#pragma unroll
    for (int i = 0; i < attributes; ++i) {
      memcpy(reinterpret_cast<char*>(&formula) + i * kValueBytes,
             &arguments.slots[tensors + i].value, kValueBytes);
    }
    return formula;
  }

  template <int dimension, bool plain, class Index, int width, bool aligned, class Out,
            class... Stored>
  static OPWEAVE_INLINE Items<Mapped, width> map_at(
      Access<Index, width, aligned, Out, Stored...> access,
      const Position<Index, tensors>& position, const Parameter& arguments) {
    return gather<dimension, plain, decltype(access), Stored...>(
        typename InputSlots<sizeof...(Loaded)>::Type{}, position, arguments);
  }

 private:
  template <int dimension, bool plain, class Access, class... Stored, int... slots, class Position>
  static OPWEAVE_INLINE Items<Mapped, Access::width> gather(Indices<slots...>,
                                                            const Position& position,
                                                            const Parameter& arguments) {
    return apply<Access::width>(
        functor(arguments),
        load<Loaded, Stored, Access, dimension, plain>(arguments.slots[slots],
                                                       position.offsets[slots], position.valid)...);
  }

  template <int width>
  static OPWEAVE_INLINE Items<Mapped, width> apply(const Formula& formula,
                                                   const Items<Loaded, width>&... inputs) {
    Items<Mapped, width> results;
#pragma unroll
    for (int i = 0; i < width; ++i) results.at[i] = formula.map(inputs.at[i]...);
    return results;
  }
};

}  // namespace opweave::cuda
