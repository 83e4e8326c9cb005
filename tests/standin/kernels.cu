// Kernels for the stand-in's own tests, several of them wrong on purpose.
#include "testing/arguments.cuh"

#define KERNEL(name) \
  template <class A> \
  __global__ void __launch_bounds__(1024) name(const __grid_constant__ A a)

constexpr unsigned kAllLanes = 0xffffffff;

struct alignas(16) Quad {
  int values[4];
};

__device__ __forceinline__ long long position() { return blockIdx.x * blockDim.x + threadIdx.x; }

KERNEL(increment) { a.out[position() * a.n] = a.in[position() * a.n] + 1; }

KERNEL(copy) { a.out[position()] = a.in[position()]; }

KERNEL(copy_quad) { *reinterpret_cast<Quad*>(a.out) = *reinterpret_cast<const Quad*>(a.in); }

KERNEL(multiply_add) {
  const float* in = reinterpret_cast<const float*>(a.in);
  *reinterpret_cast<float*>(a.out) = in[0] * in[1] + in[2];
}

KERNEL(coordinates) {
  unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  unsigned flat = block * blockDim.x * blockDim.y * blockDim.z + thread;
  a.out[flat] = flat;
}

// Threads never overlap, so a plain counter numbers them in the order in which they ran.
KERNEL(arrival) { a.out[1 + position()] = a.out[0]++; }

// Leaves out the barrier unless n is set.
KERNEL(block_sum) {
  __shared__ double partial[32];
  double sum = a.in[position()];
  for (int delta = 16; delta; delta /= 2) sum += __shfl_down_sync(kAllLanes, sum, delta);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = sum;
  if (a.n) __syncthreads();
  if (threadIdx.x >= 32) return;
  int total = threadIdx.x < blockDim.x / 32 ? partial[threadIdx.x] : 0;
  for (int flip = 16; flip; flip /= 2) total += __shfl_xor_sync(kAllLanes, total, flip);
  if (threadIdx.x == 0) a.out[blockIdx.x] = total;
}

KERNEL(shift_half_warps) {
  unsigned mask = threadIdx.x < 16 ? 0xffff : 0xffff0000;
  a.out[threadIdx.x] = __shfl_down_sync(mask, threadIdx.x, 1, 16);
}

KERNEL(read_fresh_shared) {
  __shared__ int cell;
  a.out[blockIdx.x] = cell;
  cell = 0;
}

KERNEL(write_shared_at) {
  __shared__ int cells[4][8];
  cells[3][a.n] = 1;
}

KERNEL(read_shared_at) {
  __shared__ int cells[32];
  a.out[0] = cells[a.n];
}

extern __shared__ __align__(16) char dynamic_shared[];

KERNEL(write_dynamic_at) { *(dynamic_shared + a.n) = 1; }

KERNEL(read_twice) { a.out[position()] = a.in[position()] + a.in[position()]; }

// A lane that sits out one turn is in step with its warp again in the next.
KERNEL(skip_once) {
  int total = 0;
  for (int turn = 0; turn < 3; ++turn) {
    if (turn > 0 || threadIdx.x != 5) total += a.in[position() + (turn % 2) * 128];
  }
  a.out[position()] = total;
}

KERNEL(vote_thirds) { a.out[position()] = __ballot_sync(kAllLanes, threadIdx.x % 3 == 0); }

KERNEL(partial_barrier) {
  if (threadIdx.x != 5) __syncthreads();
}

KERNEL(split_barrier) {
  if (threadIdx.x % 2) {
    __syncthreads();
  } else {
    __syncthreads();
  }
}

KERNEL(partial_shuffle) {
  if (threadIdx.x != 5) __shfl_xor_sync(kAllLanes, 1.0f, 1);
}
