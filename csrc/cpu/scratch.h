// Working memory for the job that a thread is on.
#pragma once

#include <cstdint>

namespace opweave::cpu {

// Aligned to a cache line, and good until this thread asks for more. It only grows, and a job's
// tiles bound it, whatever the size of the tensors. Pages that are not used cost nothing.
char* scratch_of_this_thread(int64_t bytes);

}  // namespace opweave::cpu
