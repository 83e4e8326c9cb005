// Where a row stays between passes: in its threads' registers, or in shared memory.
#pragma once

#include "cuda/kernels/formula.cuh"

namespace opweave::cuda {

// The compiler works out `is_loaded`, since the passes over a held row have no loops.
template <int operand, class Values>
struct HeldOperand {
  Values values;
  bool is_loaded = false;
};

template <class Types, int count, int... operands>
struct HeldOperands
    : HeldOperand<operands, Items<typename Types::template Loaded<operands>, count>>... {};

template <class Types, int count, int... operands>
HeldOperands<Types, count, operands...> __device__ held_operands(Indices<operands...>);

// Where in `room`, which is aligned, a copy of `run` lies: as far from the start of a sector.
OPWEAVE_INLINE char* place_for_copy(char* room, const char* run) {
  return room + reinterpret_cast<uint64_t>(run) % kSectorBytes;
}

// The block's threads call it together.
OPWEAVE_INLINE void copy_row(char* to, const char* from, int bytes) {
  using Chunk = Vector<uint32_t, kVectorBytes / sizeof(uint32_t)>;
  constexpr int kInFlight = 7, kStride = kWidestBlock * kVectorBytes;
  const int thread = threadIdx.x;
  const int begin = math::minimum<int>(-reinterpret_cast<uint64_t>(from) % kSectorBytes, bytes);
  const int end = bytes - (bytes - begin) % kVectorBytes;
  const int edge = thread < begin ? thread : thread - begin + end;
  const char edge_byte = edge < bytes ? from[edge] : 0;
#pragma unroll 1
  for (int first = begin + thread * kVectorBytes; first < end; first += kInFlight * kStride) {
    Chunk chunks[kInFlight] = {};
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      if (first + i * kStride < end)
        chunks[i] = *reinterpret_cast<const Chunk*>(from + first + i * kStride);
    }
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      if (first + i * kStride < end)
        *reinterpret_cast<Chunk*>(to + first + i * kStride) = chunks[i];
    }
  }
  if (edge < bytes) to[edge] = edge_byte;
}

}  // namespace opweave::cuda
