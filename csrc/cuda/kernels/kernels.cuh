// What a generated .cu file includes.
#pragma once

#include "cuda/kernels/map.cuh"
#include "cuda/kernels/reduce.cuh"

// A kernel template over `form` (map or reduce) and a functor. The launcher supplies the Plan.
#define OPWEAVE_KERNEL(name, form, ...)                                                        \
  template <class Plan>                                                                        \
  __global__ void __launch_bounds__(::opweave::cuda::kBlockThreads)                            \
      name(const __grid_constant__::opweave::cuda::Traits<__VA_ARGS__>::Parameter arguments) { \
    ::opweave::cuda::form<__VA_ARGS__, Plan>(arguments);                                       \
  }
