// How much host memory this process may use.
#pragma once

#include <cstddef>

namespace opweave {

// The least of the machine's memory, the limits of the process's control groups, and what its own
// limits leave to spare if `reclaimable` bytes are given back. It reads files, so it is slow.
size_t usable_memory(size_t reclaimable);

}  // namespace opweave
