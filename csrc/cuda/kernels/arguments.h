// The one parameter of every kernel. The launcher and NVRTC both compile this.
//
// Geometry and Slot can gain fields at their ends. A pack's table has their sizes, and the launcher
// lays out the parameter of its kernels by those.
#pragma once

#include "math/types.h"

namespace opweave::cuda {

inline constexpr int kBlockThreads = 256;
inline constexpr int kWidestBlock = 1024;  // For long rows.
inline constexpr int kWarpThreads = 32;
inline constexpr int kVectorBytes = 16;
inline constexpr int kSectorBytes = 32;  // Memory moves in these.
inline constexpr int kTileVectors = 4;   // The most that a thread of a row kernel loads at once.

enum class Form : uint8_t {
  map,
  tiled,    // A map that turns squares of some inputs in shared memory.
  along,    // A row kernel whose neighbouring threads hold elements of one row,
  held,     // the same with whole lines in registers,
  kept,     // and with a line for each block in shared memory.
  across,   // One whose neighbouring threads hold neighbouring rows,
  shifted,  // and the same with vectors that start anywhere. It stores only results for rows.
};

// Whether each row lies along one dimension, and is not split.
constexpr OPWEAVE_INLINE bool is_line(Form form) {
  return form == Form::held || form == Form::kept;
}

// How a line divides into vectors.
enum class Fit : uint8_t {
  ragged,
  whole,  // None is partial,
  exact,  // and each thread holds equally many.
};

// What a kernel knows of its lines when it is compiled. Each fact saves work for every vector.
struct Lines {
  int threads = kBlockThreads;
  int blocks =
      1;  // That must fit a multiprocessor. Or code for rare rows would take its registers.
  int vectors = 0;  // That a thread holds. Unless the fit is ragged, it has all but the last.
  Fit fit = Fit::ragged;
  uint32_t dense_slots = 0;  // A bit for each whose whole vectors are aligned and have no gaps.
};

// More fill the registers with one vector each, and with several would take minutes to compile.
inline constexpr int kFewTensors = 20;

// What a thread of a row kernel takes at once. More would cost more in registers than they gain.
constexpr OPWEAVE_INLINE int tile_items(int tensors, int width) {
  return tensors > kFewTensors ? width : width < 4 ? kTileVectors * width : 16;
}

// Single elements leave too few bytes under way, so a thread of a map then takes several.
constexpr OPWEAVE_INLINE int map_vectors(int tensors, int width, int widest) {
  return width == 1 && widest < kVectorBytes && tensors <= kFewTensors / 2 ? kTileVectors : 1;
}

// A map uses all the dimensions. A row kernel keeps the first half and reduces the second.
inline constexpr int kRank = 8;
inline constexpr int kHalfRank = kRank / 2;

// A length, with the multiplier and shift that divide a 31-bit index by it.
struct Divisor {
  int64_t length;
  uint32_t multiplier;
  uint32_t shift;
};

// A tensor, or a constant or attribute if `data` is null.
struct Slot {
  Value value;
  char* data;
  int64_t strides[kRank];  // In bytes. Along the vectorised dimension, from vector to vector.
};

// Some of the dimensions, innermost first.
struct Range {
  int64_t count;  // The product of their lengths.
  int32_t rank;
};

// Room for the total of any reduction.
inline constexpr int kSubtotalBytes = 24;

// The shared memory in which a kernel exchanges totals, if it has some of every size.
inline constexpr int kMostDeclaredBytes =
    kBlockThreads * (1 + 2 + 4 + 8 + 12 + 16 + kSubtotalBytes);

// Rows too long for one block are cut into spans, and the kernel is then launched for one stage
// at a time. A stage totals each span, and a second launch merges those subtotals.
struct Split {
  char* subtotals;  // Null if the rows are whole. By reduction, then span, then row.
  int64_t spans;
  int32_t stage;
  bool merges;
};

// Lines along the vectorised dimension may start anywhere within a vector. Each then begins with a
// partial vector, so that the others are aligned in `slot` and in all the outputs.
struct Peeling {
  int32_t slot;
  uint8_t shift;  // From that slot's bytes to its elements.
  bool is_on;
};

// A tiled map gives each block a square of the first two dimensions. Its lines are long enough for
// the two sectors that they share with other squares to count little.
constexpr OPWEAVE_INLINE int square_side(int widest) {
  return widest <= 2 ? 128 : widest == 4 ? 64 : 32;
}

// The spare bytes keep neighbouring lines in different banks of shared memory.
constexpr OPWEAVE_INLINE int square_pitch(int side, int size) {
  return side * size + (size < 4 ? 4 : size);
}

constexpr OPWEAVE_INLINE int room_for_square(int widest) {
  return square_side(widest) * square_pitch(square_side(widest), widest);
}

// Shared memory for the copy of a row, which lies as far from a sector's start as in memory.
constexpr OPWEAVE_INLINE int64_t room_for_row(int64_t bytes) {
  return (bytes + 2 * kSectorBytes - 1) / kSectorBytes * kSectorBytes;
}

struct alignas(Slot) Geometry {
  // The vectorised dimension is counted in vectors, and in elements by `vectorised_length`. A tiled
  // map counts its first two in squares, and in elements by that and by `row_length`.
  Divisor lengths[kRank];
  int64_t vectorised_length;
  Range results;  // A map's elements, or a row kernel's rows.

  // The rest is for row kernels.
  Range elements;
  int64_t row_length;  // In elements, as `elements` may count vectors.
  int64_t span;        // How many of `elements` one block visits.
  uint32_t row_blocks;
  uint32_t lanes;  // Threads that share a row: a power of two.
  Split split;

  const Slot* all_slots;  // In the device's memory. Null if they fit in the parameter.

  uint64_t shared_slots;  // A bit for each that goes through shared memory.
  Peeling peeling;
};

// What every driver and device allows.
inline constexpr int kParameterBytes = 4096;

// Slots hold the outputs, the inputs, then the attributes. A kernel may leave out the last
// attributes, so the launcher gives the parameter as many slots as fit, even with `all_slots`.
template <int slot_count,
          bool fits = (sizeof(Geometry) + slot_count * sizeof(Slot) <= kParameterBytes)>
struct Arguments {
  Geometry geometry;
  Slot own_slots[slot_count];

  OPWEAVE_INLINE const Slot* slots() const { return own_slots; }
};

template <int slot_count>
struct Arguments<slot_count, false> {
  Geometry geometry;

  OPWEAVE_INLINE const Slot* slots() const { return geometry.all_slots; }
};

}  // namespace opweave::cuda
