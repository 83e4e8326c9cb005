// Brings part of a tensor to a row program, or back, whatever its layout and dtype.
#pragma once

#include <optional>

#include "cpu/copies/staging.h"

namespace opweave::cpu {

struct Span {
  int64_t begin;
  int64_t count;

  bool operator==(const Span&) const = default;
};

// Some positions of some rows. Both are counted through their loops, however many those are.
struct Patch {
  Span rows;
  Span positions;
  bool along;  // A line is part of one row, and not one element of each.

  bool operator==(const Patch&) const = default;
  int64_t lines() const { return along ? rows.count : positions.count; }
  int64_t length() const { return along ? positions.count : rows.count; }
  int64_t size() const { return rows.count * positions.count; }
  bool is_dense_in(View view, int64_t itemsize) const {
    return lines() == 1 || view.stride == length() * itemsize;
  }
};

// One tensor's way through the kept or the reduced loops: evenly spaced runs of elements.
class Walk {
 public:
  // Part of a span: `runs` runs of `length` elements.
  struct Piece {
    int64_t offset;
    int64_t runs;
    int64_t length;
  };

  void open(const Loops& loops, int slot);

  int64_t stride() const { return stride_; }
  int64_t run_stride() const;
  int64_t offset(int64_t index) const { return index < run_ ? index * stride_ : far_offset(index); }
  bool is_in_one_run(Span span) const {
    return span.begin + span.count <= run_ || span.begin % run_ + span.count <= run_;
  }
  bool has_whole(int64_t period) const { return run_ % period == 0; }
  // The most that is regular after the first `skipped` elements of the span.
  Piece piece_of(Span span, int64_t skipped) const;

 private:
  int64_t far_offset(int64_t index) const;

  const Loops* loops_;
  int slot_;
  int outer_;  // The first dimension that a run does not cover.
  int64_t run_;
  int64_t stride_;
};

inline bool is_shift(const Step& step) {
  return step.action == Action::shift || step.action == Action::reverse;
}

// A `shift` or `reverse` step's positions: each row's start plus `direction` times the own one.
struct Shift {
  const int64_t* starts;
  int64_t direction;

  Shift(const Step& step, const char* starts)
      : starts(reinterpret_cast<const int64_t*>(starts)),
        direction(step.action == Action::reverse ? -1 : 1) {}

  // Unsigned, since any start is allowed.
  int64_t position(int64_t row, int64_t own) const {
    return static_cast<uint64_t>(starts[row]) + direction * own;
  }
};

// What is read outside a row: NaN, or 0 for integers.
Value missing_value(DType dtype);

// Each `scratch` has room for the patch in the tensor's own dtype.
class RowTensor {
 public:
  // A fold takes any non-zero byte as true, so for that a one-byte integer is already a bool.
  void open_input(const Job& job, const RowLoops& loops, int index, bool is_only_folded);
  void open_output(const Job& job, const RowLoops& loops, int index);

  // Where the patch is, unless it crosses from one run to another.
  std::optional<Region> region_of(const Patch& patch) const {
    if (!kept_.is_in_one_run(patch.rows) || !reduced_.is_in_one_run(patch.positions)) return {};
    const int64_t offset = kept_.offset(patch.rows.begin) + reduced_.offset(patch.positions.begin);
    const Walk& down = patch.along ? kept_ : reduced_;
    const Walk& sideways = patch.along ? reduced_ : kept_;
    return Region{offset, patch.lines(), patch.length(), down.stride(), sideways.stride()};
  }

  // Whether every patch has one, if none crosses a multiple of these.
  bool has_regions(int64_t rows, int64_t positions) const {
    return kept_.has_whole(rows) && reduced_.has_whole(positions);
  }

  // Whether a row has one element between any two multiples of that position.
  bool is_fixed_within(int64_t positions) const {
    return reduced_.stride() == 0 && reduced_.has_whole(positions);
  }

  // The region itself, if a step can use it as it is.
  std::optional<View> in_place(const std::optional<Region>& region, bool may_have_gaps) const {
    if (!region || !is_usable_) return {};
    if (!(may_have_gaps ? region->has_dense_rows(itemsize_) : region->is_dense(itemsize_)))
      return {};
    return View{base_ + region->offset, region->row_stride};
  }

  // The patch's memory, or none unless that is all in one piece.
  std::span<const char> bytes_of(const Patch& patch) const {
    const auto region = region_of(patch);
    if (!region || !region->is_dense(itemsize_)) return {};
    return {base_ + region->offset, static_cast<size_t>(region->size() * itemsize_)};
  }

  // Leaves no gaps between the lines.
  void read(const Patch& patch, char* to, char* scratch) const;
  void write(const Patch& patch, View from, char* scratch) const;

  // These read the patch's rows at other positions.
  void gather(const Patch& patch, View positions, View to, char* scratch) const;
  void read_shifted(const Patch& patch, Shift shift, View to, char* scratch) const;
  std::optional<View> shifted_in_place(const Patch& patch, Shift shift, bool may_have_gaps) const;

  bool streams() const { return streams_; }

 private:
  void open(const RowLoops& loops, int slot, const char* base, DType stored, DType computed,
            bool aligned);
  bool has_long_lines(const std::optional<Region>& region) const;
  void convert(const Patch& patch, View to, int64_t to_itemsize, View from,
               int64_t from_itemsize) const;
  void copy(const Patch& patch, View tile, bool is_read, int64_t direction = 1) const;
  void read_shifted_alike(const Patch& patch, Shift shift, View to, char* scratch) const;
  void read_one_by_one(const Patch& patch, const auto& position_at, View to, char* scratch) const;

  char* base_;
  Walk kept_;
  Walk reduced_;
  MapFunction* convert_;
  int64_t row_length_;
  int64_t itemsize_;
  int64_t computed_itemsize_;
  DType stored_;
  DType computed_;
  bool aligned_;
  bool streams_;
  bool is_usable_;
  bool is_positions_;
};

}  // namespace opweave::cpu
