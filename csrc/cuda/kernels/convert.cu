// Copies and casts. Loading an element already converts it, so the formula is the identity.
#include "cuda/kernels/kernels.cuh"

namespace opweave::kernels {

template <class T>
struct Identity {
  using Signature = T(T);

  OPWEAVE_INLINE T map(T x) const { return x; }
};

template <class Plan>
__global__ void __launch_bounds__(cuda::kBlockThreads)
    convert(const __grid_constant__ cuda::Arguments<2> arguments) {
  cuda::map<Identity<typename Plan::Out>, Plan>(arguments);
}

}  // namespace opweave::kernels
