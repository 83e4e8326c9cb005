// Counts the 32-byte sectors that warps move to and from global memory.
//
// A warp's lanes make one request when they run the same instruction, reached by the same calls,
// in the same turn of every loop around it. A request moves each sector that it touches once. No
// cache is modelled. Since every access comes here, even one that is just outside its allocation is
// a fault.
#pragma once

#include <cstdint>
#include <unordered_set>
#include <vector>

#include "driver/module.h"

namespace standin {

// For one block. A frame starts with the address of its caller's, and then the one to return to.
class SectorCounter {
 public:
  void touch(const Module& module, unsigned thread, uintptr_t address, size_t size,
             void* const* frame);

  // The thread is at the start of a basic block.
  void reach(unsigned thread, void* const* frame);

 private:
  // Kernels are not optimised, so a jump backwards starts a turn, and passing its source ends a
  // loop.
  struct Loop {
    const void* first;
    const void* last;
    uint64_t turn;
  };

  struct Call {
    void* const* frame;
    const void* returns_to;
    const void* place;
    size_t outer_loops;
  };

  struct Progress {
    std::vector<Call> calls;
    std::vector<Loop> loops;

    // Forgets the calls that have returned, and gives that of the frame.
    Call& call_in(void* const* frame);
  };

  Progress& progress_of(unsigned thread);

  std::vector<Progress> threads_;
  std::unordered_set<uint64_t> moved_;  // Hashes of a request and a sector.
};

}  // namespace standin
