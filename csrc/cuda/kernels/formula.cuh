// What a kernel learns from a formula's functor.
#pragma once

#include "cuda/kernels/access.cuh"
#include "math/tuple.h"

namespace opweave::cuda {

template <class Result>
inline constexpr int kOutputCount = 1;
template <class... Results>
inline constexpr int kOutputCount<Tuple<Results...>> = sizeof...(Results);

template <class Signature>
struct Traits;

template <class ResultType, class... Operands>
struct Traits<ResultType(Operands...)> {
  using Result = ResultType;
  template <int operand>
  using Loaded = typename Nth<operand, Operands..., void>::Type;  // There may be none.
  static constexpr int outputs = kOutputCount<Result>;
  static constexpr int operands = sizeof...(Operands);
};

// A functor's members are its attributes, each aligned to kValueBytes.
template <class Formula, class Access>
using Parameter = Arguments<Access::tensors + sizeof(Formula) / kValueBytes>;

template <class Formula, class Access>
OPWEAVE_INLINE Formula functor(const Parameter<Formula, Access>& arguments) {
  Formula formula;
#pragma unroll
  for (int i = 0; i < static_cast<int>(sizeof(Formula)) / kValueBytes; ++i) {
    memcpy(reinterpret_cast<char*>(&formula) + i * kValueBytes,
           &arguments.slots()[Access::tensors + i].value, kValueBytes);
  }
  return formula;
}

}  // namespace opweave::cuda
