// The numbers by which a scatter's updates are sorted. Each byte of them costs the sort a pass.
#pragma once

#include "cuda/kernels/nest_arguments.h"

namespace opweave::cuda {

OPWEAVE_INLINE int64_t bin_at(const UpdateList& list, int64_t place) {
  if (list.bin_bytes == 1) return reinterpret_cast<const uint8_t*>(list.bins)[place];
  if (list.bin_bytes == 2) return reinterpret_cast<const uint16_t*>(list.bins)[place];
  if (list.bin_bytes == 4) return reinterpret_cast<const uint32_t*>(list.bins)[place];
  return reinterpret_cast<const int64_t*>(list.bins)[place];
}

OPWEAVE_INLINE void set_bin(const UpdateList& list, int64_t place, int64_t bin) {
  if (list.bin_bytes == 1) reinterpret_cast<uint8_t*>(list.bins)[place] = bin;
  if (list.bin_bytes == 2) reinterpret_cast<uint16_t*>(list.bins)[place] = bin;
  if (list.bin_bytes == 4) reinterpret_cast<uint32_t*>(list.bins)[place] = bin;
  if (list.bin_bytes == 8) reinterpret_cast<int64_t*>(list.bins)[place] = bin;
}

}  // namespace opweave::cuda
