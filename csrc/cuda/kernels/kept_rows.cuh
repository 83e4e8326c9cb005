// Copies rows to shared memory, where every pass then reads them, and results back from there.
#pragma once

#include "cuda/kernels/access.cuh"
#include "cuda/kernels/lanes.cuh"

namespace opweave::cuda {

// Where in `room`, which is aligned, a copy of `run` lies: as far from the start of a sector.
OPWEAVE_INLINE char* place_for_copy(char* room, const char* run) {
  return room + reinterpret_cast<uint64_t>(run) % kSectorBytes;
}

// The lanes call it together. `run` is the one of `to` and `from` that is in global memory.
OPWEAVE_INLINE void copy_run(char* to, const char* from, const char* run, int bytes,
                             const Lanes& lanes) {
  using Chunk = Vector<uint32_t, kVectorBytes / sizeof(uint32_t)>;
  constexpr int kInFlight = 8;
  const int begin = math::minimum<int>(-reinterpret_cast<uint64_t>(run) % kSectorBytes, bytes);
  const int end = bytes - (bytes - begin) % kVectorBytes;
  const int stride = lanes.count * kVectorBytes;
#pragma unroll 1
  for (int first = begin + lanes.own * kVectorBytes; first < end; first += kInFlight * stride) {
    Chunk chunks[kInFlight] = {};
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      if (first + i * stride < end)
        chunks[i] = *reinterpret_cast<const Chunk*>(from + first + i * stride);
    }
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      if (first + i * stride < end) *reinterpret_cast<Chunk*>(to + first + i * stride) = chunks[i];
    }
  }
#pragma unroll 1
  for (int i = lanes.own; i < begin + bytes - end; i += lanes.count) {
    const int edge = i < begin ? i : i - begin + end;
    to[edge] = from[edge];
  }
}

}  // namespace opweave::cuda
