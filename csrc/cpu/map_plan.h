// How an elementwise job is cut up. No result depends on it.
#pragma once

#include <bitset>

#include "cpu/staging.h"

namespace opweave::cpu {

inline constexpr int64_t kFetchDistance = 4096;  // In bytes.

struct MapPlan {
  explicit MapPlan(const Job& job);

  Loops loops;
  BlockSize panel;
  BlockSize tile;  // One of several rows has all the columns.
  double bytes;    // How much work it is.

  // These are by slot.
  TileLayout layouts[kSlots];
  std::bitset<kSlots> turns;    // A transposed input, which is first copied to a panel's buffer.
  std::bitset<kSlots> fetches;  // An input that is fetched from memory ahead of its tiles.
  std::bitset<kSlots> streams;  // An output that is written around the cache.
};

}  // namespace opweave::cpu
