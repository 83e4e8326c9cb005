// Brings strided, broadcast, unaligned or differently typed memory to a kernel and back, a tile
// at a time. Memory that a kernel can use as it is, is not copied.
#pragma once

#include "cpu/movers.h"
#include "cpu/tiling.h"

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

inline Region region_of(const Tile& tile, const Loops& loops, int slot) {
  return {tile.offsets[slot], tile.rows, tile.columns, loops[1].strides[slot],
          loops[0].strides[slot]};
}

// In bytes.
struct Steps {
  int64_t row;
  int64_t column;
};

void copy_block(char* to, Steps to_steps, const char* from, Steps from_steps, int64_t rows,
                int64_t columns, int64_t itemsize);

MapFunction* conversion_or_null(DType from, DType to);

inline void convert_run(MapFunction* conversion, void* to, const void* from, int64_t count) {
  conversion(&to, &from, count, nullptr);
}

// Past this, an output pushes itself out of the cache before anything reads it.
inline constexpr int64_t kStreamingBytes = 16 << 20;

// One thread's tile buffers.
struct alignas(64) Workspace {
  using Buffer = char[kTileBytes];
  Buffer inputs[kMaxOperands];
  Buffer outputs[kMaxOutputs];
  Buffer scratch;

  static Workspace& of_this_thread();
};

inline bool is_usable_as(const Tensor& tensor, DType dtype) {
  return tensor.dtype() == dtype && tensor.is_aligned();
}

// The widest element that a job's tiles must hold.
int64_t widest_itemsize(const Job& job);

class TileReader {
 public:
  void open(const Job& job, int index, Workspace& workspace);

  // The region's elements in sequence, in the kernel's dtype.
  const void* read_dense(const Region& region) {
    return usable_ && region.is_dense(itemsize_) ? base_ + region.offset : stage(region);
  }

 private:
  const void* stage(const Region& region);

  const char* base_;
  char* buffer_;
  char* scratch_;
  MapFunction* convert_;
  int64_t itemsize_;
  bool aligned_;
  bool usable_;
  Region staged_;
};

class TileWriter {
 public:
  TileWriter() {}
  TileWriter(const Job& job, int index, Workspace& workspace, bool streaming) {
    open(job, index, workspace, streaming);
  }
  TileWriter(const TileWriter&) = delete;
  TileWriter& operator=(const TileWriter&) = delete;
  ~TileWriter();

  // `streaming` writes around the cache, for an output that would not fit in it.
  void open(const Job& job, int index, Workspace& workspace, bool streaming);

  // Where a kernel should write the region's elements in sequence. `commit` must follow.
  void* destination(const Region& region) const {
    return is_in_place(region) ? base_ + region.offset : buffer_;
  }

  void commit(const Region& region) {
    if (!is_in_place(region)) copy(region, buffer_);
  }

  // Writes elements that are in sequence somewhere else.
  void copy(const Region& region, const void* elements);

 private:
  bool is_in_place(const Region& region) const { return usable_ && region.is_dense(itemsize_); }

  char* base_;
  char* buffer_;
  char* scratch_;
  MapFunction* convert_;
  int64_t itemsize_;
  bool aligned_;
  bool streaming_ = false;
  bool usable_;
};

}  // namespace opweave::cpu
