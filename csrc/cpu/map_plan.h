// How an elementwise job is cut up. No result depends on it.
#pragma once

#include <bitset>

#include "cpu/staging.h"

namespace opweave::cpu {

struct MapPlan {
  explicit MapPlan(const Job& job);

  Loops loops;
  BlockSize panel;
  BlockSize tile;  // One of several rows has all the columns.
  double bytes;

  // These are by slot.
  TileLayout layouts[kSlots];
  std::bitset<kSlots> turns;    // A transposed input, which is first copied to a panel's buffer.
  std::bitset<kSlots> streams;  // An output that is written around the cache.
};

}  // namespace opweave::cpu
