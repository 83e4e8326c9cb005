// The folds and scans of row programs, which are built for each instruction set.
#pragma once

#include "core/kernel.h"

namespace opweave::cpu {

// A tile of some rows, as `count` runs of `length` elements that are `stride` bytes apart.
struct Lines {
  const char* data;
  int64_t stride;
  int64_t count;
  int64_t length;
  bool is_from_memory = false;  // And not from a cache, where fetching ahead would only cost time.
};

enum class Orientation : uint8_t {
  along,        // A line is part of one row.
  across,       // A line has one element of each row. There are at most kMostLines.
  interleaved,  // The same, for lines under kVectorizedBytes, with no gaps between them.
};

inline constexpr int kOrientationCount = 3;
inline constexpr int64_t kMostLines = 64;
inline constexpr int64_t kVectorizedBytes = 128;
inline constexpr int64_t kMostInterleavedBytes = kMostLines * 2 * kVectorizedBytes;
inline constexpr int64_t kMostStateBytes = 96;  // For one row of any fold or scan.

// `position` is that of the tile's first elements in their rows, and `rows` is how many it has.
// Only these functions know how totals and states are laid out.

struct FoldLoops {
  int64_t total_bytes;
  void (*fold[kOrientationCount])(void* totals, const Lines& tile, int64_t position);
  void (*merge)(void* totals, const void* later, int64_t rows);
  void (*finish)(void* results, const void* totals, int64_t rows);
  // Whether no later element could change any total. Null where that is not worth asking.
  bool (*is_settled)(const void* totals, int64_t rows);
};

// A long row is scanned in segments. A thread can start on any one of them, once those before it
// have been skimmed for their totals.
struct ScanLoops {
  int64_t state_bytes;
  void (*start)(void* state, int64_t rows);
  void (*scan[kOrientationCount])(void* state, const Lines& tile, int64_t position, char* out,
                                  int64_t out_stride);
  void (*skim[kOrientationCount])(void* state, const Lines& tile);
  // Moves `state` past the segment that `finished` went through. They may be the same.
  void (*pass_segment)(void* state, const void* finished, int64_t rows);
  bool must_also_skim;  // For `pass_segment` to follow a scan.
};

// By Reduction, input dtype, and whether the result has another dtype. Null where there is none.
template <class Loops>
struct LoopTable {
  const Loops* entries[6][kDTypeCount][2];
};

// In the current instruction set.
const FoldLoops& fold_loops(const RowProgram& program, const Step& fold);
const FoldLoops& sum_loops(DType inexact);
const ScanLoops& scan_loops(const RowProgram& program, const Step& scan);

}  // namespace opweave::cpu
