// Brings strided, broadcast, unaligned or differently typed memory to a kernel and back, a tile
// at a time. Memory that a kernel can use as it is, is not copied.
#pragma once

#include "cpu/copies/movers.h"
#include "cpu/copies/tiling.h"
#include "cpu/scratch.h"

namespace opweave::cpu {

// A two-dimensional part of a tensor. The offset and strides are in bytes.
struct Region {
  int64_t offset;
  int64_t rows;
  int64_t columns;
  int64_t row_stride;
  int64_t column_stride;

  bool operator==(const Region&) const = default;
  int64_t size() const { return rows * columns; }
  bool has_dense_rows(int64_t itemsize) const { return columns == 1 || column_stride == itemsize; }
  bool is_dense(int64_t itemsize) const {
    return has_dense_rows(itemsize) && (rows == 1 || row_stride == columns * itemsize);
  }
};

BlockFunction* block_copy(int64_t itemsize);
void copy_block(char* to, Steps to_steps, const char* from, Steps from_steps, int64_t rows,
                int64_t columns, int64_t itemsize);

MapFunction* conversion_or_null(DType from, DType to);

inline void convert_run(MapFunction* conversion, void* to, const void* from, int64_t count) {
  conversion(&to, &from, count, nullptr);
}

// Past this, an output pushes itself out of the cache before anything reads it.
inline constexpr int64_t kStreamingBytes = 16 << 20;

// A transposed input is turned this many runs of this many bytes at a time, in the L2 cache.
inline constexpr int64_t kTurnedSide = 256;

// One thread's buffers for an elementwise job: a tile for each slot, one for conversions, and a
// panel for each input that is turned.
class Workspace {
 public:
  explicit Workspace(int slots, int panels = 0)
      : conversion_(scratch_of_this_thread((1 + slots) * kTileBytes + panels * kPanelBytes)),
        slots_(slots) {}

  char* conversion() const { return conversion_; }
  char* tile(int slot) const { return conversion_ + (1 + slot) * kTileBytes; }
  char* panel(int number) const { return tile(slots_) + number * kPanelBytes; }

 private:
  static constexpr int64_t kPanelBytes = kTurnedSide * (kTurnedSide + kCacheLine);

  char* conversion_;
  int slots_;
};

inline bool is_usable_as(const Tensor& tensor, DType dtype) {
  return tensor.dtype() == dtype && tensor.is_aligned();
}

// The widest element that a job's tiles must hold.
int64_t widest_itemsize(const Job& job);

// The size of a tile, and where it is in one tensor.
struct Place {
  char* data;
  int64_t rows;
  int64_t columns;

  int64_t size() const { return rows * columns; }
};

// What a tensor's tiles have in common.
struct TileLayout {
  Steps steps;
  bool is_dense;  // A tile's elements are in sequence.
};

class TileReader {
 public:
  void open(const Job& job, int index, TileLayout layout, const Workspace& workspace);

  // The tile's elements in sequence, in the kernel's dtype.
  const void* read(const Place& tile) {
    if (is_usable_) return tile.data;
    // A constant or a broadcast row is the same in every tile, and a column all along a row.
    if (tile.data != staged_ || tile.size() > staged_size_)
      stage(tile.data, tile.rows, tile.columns);
    return buffer_;
  }

  // For memory that has changed since it was read.
  void forget() { staged_size_ = 0; }

 private:
  // In registers: a struct's copy would wait for all the stores of the last tile to finish.
  void stage(char* data, int64_t rows, int64_t columns);

  char* buffer_;
  char* scratch_;
  MapFunction* convert_;
  Steps steps_;
  int64_t itemsize_;
  bool is_run_;  // A tile is aligned and in sequence.
  bool is_usable_;
  bool is_positions_;
  const char* staged_;
  int64_t staged_size_;
};

class TileWriter {
 public:
  // `streams` writes around the cache. `end_streaming` must follow.
  void open(const Job& job, int index, TileLayout layout, const Workspace& workspace, bool streams);

  // Where a kernel should write the tile's elements in sequence. `commit` must follow.
  void* destination(const Place& tile) const { return is_usable_ ? tile.data : buffer_; }

  void commit(const Place& tile) const {
    if (!is_usable_) write(tile, buffer_);
  }

  // Writes elements that are in sequence somewhere else.
  void write(const Place& tile, const void* elements) const;

 private:
  char* buffer_;
  char* scratch_;
  MapFunction* convert_;
  Steps steps_;
  int64_t itemsize_;
  bool streams_;
  bool is_run_;  // A tile is aligned and in sequence, and goes through the cache.
  bool is_usable_;
};

}  // namespace opweave::cpu
