// How an elementwise job is cut up. No result depends on it.
#pragma once

#include "cpu/copies/staging.h"

namespace opweave::cpu {

inline constexpr int64_t kFetchDistance = 4096;  // In bytes.

// How one of a job's tensors is read or written.
struct SlotPlan {
  TileLayout layout;
  bool turns;    // A transposed input, which is first copied to a panel's buffer.
  bool fetches;  // An input that is fetched from memory ahead of its tiles.
  bool streams;  // An output that is written around the cache.
};

struct MapPlan {
  explicit MapPlan(const Job& job);

  Loops loops;
  BlockSize panel;
  BlockSize tile;  // One of several rows has all the columns.
  double bytes;    // How much work it is.

  SmallArray<SlotPlan, kFewSlots> slots;
  int turned_count = 0;
  bool fetches = false;  // Whether any slot does.
  bool streams = false;
};

// As many bytes as would take as long to go through.
double work_of(const Job& job, int64_t widest_itemsize);

}  // namespace opweave::cpu
