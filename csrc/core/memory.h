// Host memory. Freed blocks are kept for reuse, because a fresh page costs more than filling it.
#pragma once

#include <cstdint>
#include <memory>

namespace opweave {

// Keeps memory alive. Each source of memory derives from it, and frees in its destructor.
struct Storage {
  Storage() = default;
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  virtual ~Storage() = default;
};

struct Allocation {
  std::shared_ptr<Storage> storage;
  char* data;
};

Allocation allocate_host(int64_t bytes);

// Whether allocate_host has made it, for more than a few elements.
bool is_host_block(const Storage* storage);

struct CacheState {
  int64_t cached_bytes;
  int64_t cap_bytes;  // OPWEAVE_CACHE_MB, or else an eighth of the memory, up to 1 GiB.
};

CacheState cache_state();
void free_cached_memory();

}  // namespace opweave
