// What a compiled program and the driver know of each other. Programs include this too, so it
// uses no standard headers.
#pragma once

namespace standin {

struct Dim3 {
  unsigned x, y, z;
};

// The running thread's view of the device. Each program exports one, and the driver fills it in.
struct Machine {
  Dim3 thread_index, block_index, block_size, grid_size;
  void (*barrier)(int line);
  unsigned long long (*shuffle)(unsigned mask, unsigned long long bits, unsigned source_lane);
  // `frame` is the caller's, from which the return addresses tell one instruction from another.
  void (*touch)(unsigned long long address, unsigned long long size, void* const* frame);
  void (*reach)(void* const* frame);
  unsigned lane;
};

// Exported under the kernel's lowered name.
struct Kernel {
  const char* name;
  void (*run_thread)(const void* parameter);
  unsigned parameter_size;
};

inline constexpr unsigned kWarpSize = 32;
// In place of a lane to shuffle from: gives the mask of the lanes that offer the same bits.
inline constexpr unsigned kMatchingLanes = ~0u;
inline constexpr unsigned kMaxParameterSize = 4096;

}  // namespace standin
