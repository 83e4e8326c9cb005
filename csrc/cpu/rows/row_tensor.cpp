#include "cpu/rows/row_tensor.h"

#include <array>
#include <cmath>
#include <cstring>

#include "core/positions.h"
#include "cpu/selection/runs.h"

namespace opweave::cpu {
namespace {

// A shorter part of a row costs more to start than to read one by one.
constexpr int64_t kShortCopy = 32;

bool has_nan(DType dtype) { return kind_of(dtype) > Kind::integer; }

const char* bytes_in(const Value& value) { return reinterpret_cast<const char*>(&value); }

bool starts_alike(Shift shift, int64_t rows) {
  return std::memcmp(shift.starts, shift.starts + 1, (rows - 1) * sizeof(int64_t)) == 0;
}

}  // namespace

Value missing_value(DType dtype) {
  Value value{};
  const float nan = NAN;
  if (has_nan(dtype)) convert_run(movers().conversion(DType::float32, dtype), &value, &nan, 1);
  return value;
}

void Walk::open(const Loops& loops, int slot) {
  loops_ = &loops;
  slot_ = slot;
  run_ = loops[0].length;
  stride_ = loops[0].strides[slot];
  for (outer_ = 1; outer_ < loops.rank(); ++outer_) {
    if (!continues(loops[outer_ - 1], loops[outer_], slot, slot + 1)) break;
    run_ *= loops[outer_].length;
  }
  // A per-row tensor has an element even where the rows are empty.
  run_ = std::max<int64_t>(run_, 1);
}

int64_t Walk::run_stride() const {
  return outer_ < loops_->rank() ? (*loops_)[outer_].strides[slot_] : 0;
}

int64_t Walk::far_offset(int64_t index) const {
  int64_t offset = index % run_ * stride_;
  index /= run_;
  for (int i = outer_; index != 0; ++i) {
    const Dimension dimension = (*loops_)[i];
    offset += index % dimension.length * dimension.strides[slot_];
    index /= dimension.length;
  }
  return offset;
}

Walk::Piece Walk::piece_of(Span span, int64_t skipped) const {
  const int64_t index = span.begin + skipped;
  const int64_t left = span.count - skipped;
  if (index % run_ != 0 || left <= run_)
    return {offset(index), 1, std::min(left, run_ - index % run_)};
  const int64_t runs = (*loops_)[outer_].length;
  return {offset(index), std::min(left / run_, runs - index / run_ % runs), run_};
}

void RowTensor::open(const RowLoops& loops, int slot, const char* base, DType stored,
                     DType computed, bool aligned) {
  base_ = const_cast<char*>(base);
  kept_.open(loops.kept, slot);
  reduced_.open(loops.reduced, slot);
  itemsize_ = itemsize(stored);
  computed_itemsize_ = itemsize(computed);
  stored_ = stored;
  computed_ = computed;
  row_length_ = loops.reduced.size();
  aligned_ = aligned;
  is_usable_ = aligned && !convert_ && !streams_;
}

void RowTensor::open_input(const Job& job, const RowLoops& loops, int index, bool is_only_folded) {
  const auto& [tensor, constant] = job.inputs[index];
  const DType loaded = job.kernel.loads[index];
  const DType stored = tensor ? tensor->dtype() : loaded;
  const bool is_bool = is_only_folded && loaded == DType::bool_ && itemsize(stored) == 1;
  convert_ = is_bool ? nullptr : conversion_or_null(stored, loaded);
  streams_ = false;
  is_positions_ = is_positions(job, index);
  open(loops, job.input_slot(index),
       tensor ? tensor->data() : reinterpret_cast<const char*>(&constant), stored, loaded,
       !tensor || tensor->is_aligned());
}

void RowTensor::open_output(const Job& job, const RowLoops& loops, int index) {
  const Tensor& tensor = job.outputs[index];
  const DType computed = job.kernel.outputs[index].stores;
  convert_ = conversion_or_null(computed, tensor.dtype());
  streams_ = tensor.size() * itemsize(tensor.dtype()) >= kStreamingBytes;
  is_positions_ = false;
  open(loops, index, tensor.data(), tensor.dtype(), computed, tensor.is_aligned());
}

// Whether a call for each line costs less than a copy that joins them.
bool RowTensor::has_long_lines(const std::optional<Region>& region) const {
  constexpr int64_t kLongLine = 64;
  return region && aligned_ && region->has_dense_rows(itemsize_) &&
         (region->columns >= kLongLine || region->is_dense(itemsize_));
}

void RowTensor::convert(const Patch& patch, View to, int64_t to_itemsize, View from,
                        int64_t from_itemsize) const {
  const bool at_once = patch.is_dense_in(to, to_itemsize) && patch.is_dense_in(from, from_itemsize);
  for (int64_t line = 0; line < (at_once ? 1 : patch.lines()); ++line) {
    convert_run(convert_, to.data + line * to.stride, from.data + line * from.stride,
                at_once ? patch.size() : patch.length());
  }
}

// Between the tensor and a tile of its own dtype. A piece of the rows by a piece of the positions
// has four dimensions, of which the two longest go to each call. With a `direction` of -1, the
// positions run backwards from the start of the tile's view.
void RowTensor::copy(const Patch& patch, View tile, bool is_read, int64_t direction) const {
  struct Extent {
    int64_t length;
    int64_t in_tensor;
    int64_t in_tile;
  };
  const auto copy_plane = [&](char* tensor, char* dense, Extent down, Extent sideways) {
    // The quick copies go forwards through the tile.
    for (Extent* extent : {&down, &sideways}) {
      if (extent->in_tile >= 0) continue;
      tensor += (extent->length - 1) * std::exchange(extent->in_tensor, -extent->in_tensor);
      dense += (extent->length - 1) * std::exchange(extent->in_tile, -extent->in_tile);
    }
    if (down.in_tile < sideways.in_tile) std::swap(down, sideways);
    // Short lines that follow each other on both sides are quicker as one.
    if (down.in_tensor == sideways.length * sideways.in_tensor &&
        down.in_tile == sideways.length * sideways.in_tile)
      sideways.length *= std::exchange(down.length, 1);
    const Steps in_tensor{down.in_tensor, sideways.in_tensor};
    const Steps in_tile{down.in_tile, sideways.in_tile};
    if (is_positions_) {
      movers().copy_positions(dense, in_tile, tensor, in_tensor, down.length, sideways.length);
    } else if (is_read) {
      copy_block(dense, in_tile, tensor, in_tensor, down.length, sideways.length, itemsize_);
    } else {
      copy_block(tensor, in_tensor, dense, in_tile, down.length, sideways.length, itemsize_);
    }
  };
  const int64_t line_step = tile.stride * (patch.along ? 1 : direction);
  const int64_t element_step = itemsize_ * (patch.along ? direction : 1);
  if (const auto region = region_of(patch)) {
    return copy_plane(base_ + region->offset, tile.data,
                      {region->rows, region->row_stride, line_step},
                      {region->columns, region->column_stride, element_step});
  }

  const int64_t row_step = patch.along ? line_step : element_step;
  const int64_t position_step = patch.along ? element_step : line_step;
  for (int64_t row = 0; row < patch.rows.count;) {
    const Walk::Piece rows = kept_.piece_of(patch.rows, row);
    for (int64_t position = 0; position < patch.positions.count;) {
      const Walk::Piece positions = reduced_.piece_of(patch.positions, position);
      std::array<Extent, 4> extents{{
          {rows.length, kept_.stride(), row_step},
          {rows.runs, kept_.run_stride(), row_step * rows.length},
          {positions.length, reduced_.stride(), position_step},
          {positions.runs, reduced_.run_stride(), position_step * positions.length},
      }};
      std::ranges::sort(extents, {}, &Extent::length);
      const auto [few, more, down, sideways] = extents;
      char* tensor = base_ + rows.offset + positions.offset;
      char* dense = tile.data + row * row_step + position * position_step;
      for (int64_t i = 0; i < few.length; ++i) {
        for (int64_t j = 0; j < more.length; ++j) {
          copy_plane(tensor + i * few.in_tensor + j * more.in_tensor,
                     dense + i * few.in_tile + j * more.in_tile, down, sideways);
        }
      }
      position += positions.runs * positions.length;
    }
    row += rows.runs * rows.length;
  }
}

void RowTensor::read(const Patch& patch, char* to, char* scratch) const {
  const View target{to, patch.length() * computed_itemsize_};
  if (!convert_) return copy(patch, target, true);

  View source{scratch, patch.length() * itemsize_};
  if (const auto region = region_of(patch); has_long_lines(region)) {
    source = {base_ + region->offset, region->row_stride};
  } else {
    copy(patch, source, true);
  }
  convert(patch, target, computed_itemsize_, source, itemsize_);
}

void RowTensor::write(const Patch& patch, View from, char* scratch) const {
  const auto region = region_of(patch);
  const bool by_line = has_long_lines(region);
  const View target = by_line ? View{base_ + region->offset, region->row_stride} : View{};
  if (convert_) {
    const bool directly = by_line && !streams_;
    const View converted = directly ? target : View{scratch, patch.length() * itemsize_};
    convert(patch, converted, itemsize_, from, computed_itemsize_);
    if (directly) return;
    from = converted;
  }
  if (!by_line || !streams_) return copy(patch, from, false);

  const bool at_once = patch.is_dense_in(target, itemsize_) && patch.is_dense_in(from, itemsize_);
  for (int64_t line = 0; line < (at_once ? 1 : patch.lines()); ++line) {
    movers().stream(target.data + line * target.stride, from.data + line * from.stride,
                    (at_once ? patch.size() : patch.length()) * itemsize_);
  }
}

// `position_at(line, i)` is that of the element that is wanted there.
void RowTensor::read_one_by_one(const Patch& patch, const auto& position_at, View to,
                                char* scratch) const {
  const View stored = convert_ ? View{scratch, patch.length() * itemsize_} : to;
  const auto is_outside = [length = row_length_](int64_t position) {
    return static_cast<uint64_t>(position) >= static_cast<uint64_t>(length);
  };
  const Value missing = missing_value(stored_);
  // All is captured by value, as the compiler must assume that a store of bytes changes memory.
  const auto read_line = [=, is_positions = is_positions_, length = patch.length(),
                          gap = bytes_in(missing)]<int size>(FixedRun<size> run, int64_t line,
                                                             auto address_at) {
    char* const results = stored.data + line * stored.stride;
    if (is_positions) {
      for (int64_t i = 0; i < length; ++i) {
        const int64_t position = position_at(line, i);
        const int64_t own =
            is_outside(position) ? 0 : opweave::position_at(address_at(i, position));
        reinterpret_cast<int64_t*>(results)[i] = own;
      }
      return;
    }
#pragma GCC unroll 4
    for (int64_t i = 0; i < length; ++i) {
      const int64_t position = position_at(line, i);
      run.copy(results + i * size, is_outside(position) ? gap : address_at(i, position));
    }
  };

  const bool is_regular =
      kept_.is_in_one_run(patch.rows) && reduced_.is_in_one_run({0, row_length_});
  const int64_t row_stride = kept_.stride(), stride = reduced_.stride();
  const char* const first = base_ + kept_.offset(patch.rows.begin);
  const auto read_any_line = [&](auto run, int64_t line) {
    if (!is_regular) {
      return read_line(run, line, [&](int64_t i, int64_t position) {
        const int64_t row = patch.rows.begin + (patch.along ? line : i);
        return base_ + kept_.offset(row) + reduced_.offset(position);
      });
    }
    if (patch.along) {
      const char* const row = first + line * row_stride;
      return read_line(run, line, [=](int64_t, int64_t at) { return row + at * stride; });
    }
    return read_line(run, line,
                     [=](int64_t i, int64_t at) { return first + i * row_stride + at * stride; });
  };

  with_element_run(itemsize_, [&](auto run) {
    for (int64_t line = 0; line < patch.lines(); ++line) read_any_line(run, line);
  });
  if (convert_) convert(patch, to, computed_itemsize_, stored, itemsize_);
  if (has_nan(stored_) || !has_nan(computed_)) return;

  const Value nan = missing_value(computed_);
  for (int64_t line = 0; line < patch.lines(); ++line) {
    for (int64_t i = 0; i < patch.length(); ++i) {
      if (!is_outside(position_at(line, i))) continue;
      std::memcpy(to.data + line * to.stride + i * computed_itemsize_, &nan, computed_itemsize_);
    }
  }
}

void RowTensor::gather(const Patch& patch, View positions, View to, char* scratch) const {
  const auto position_at = [=](int64_t line, int64_t i) {
    return reinterpret_cast<const int64_t*>(positions.data + line * positions.stride)[i];
  };
  read_one_by_one(patch, position_at, to, scratch);
}

std::optional<View> RowTensor::shifted_in_place(const Patch& patch, Shift shift,
                                                bool may_have_gaps) const {
  const int64_t first = shift.position(0, patch.positions.begin), count = patch.positions.count;
  if (shift.direction < 0 || first < 0 || first > row_length_ - count) return {};
  if (!starts_alike(shift, patch.rows.count)) return {};
  return in_place(region_of({patch.rows, {first, count}, patch.along}), may_have_gaps);
}

void RowTensor::read_shifted(const Patch& patch, Shift shift, View to, char* scratch) const {
  if (starts_alike(shift, patch.rows.count)) return read_shifted_alike(patch, shift, to, scratch);
  if (!patch.along || patch.length() < kShortCopy) {
    const auto position_at = [=](int64_t line, int64_t i) {
      return shift.position(patch.along ? line : i,
                            patch.positions.begin + (patch.along ? i : line));
    };
    return read_one_by_one(patch, position_at, to, scratch);
  }
  for (int64_t row = 0; row < patch.rows.count; ++row, ++shift.starts, to.data += to.stride)
    read_shifted_alike({{patch.rows.begin + row, 1}, patch.positions, true}, shift, to, scratch);
}

// Every row has the same start, so the patch is one copy between two margins.
void RowTensor::read_shifted_alike(const Patch& patch, Shift shift, View to, char* scratch) const {
  const int64_t count = patch.positions.count;
  // From further off than this, the patch is just as wholly outside.
  const int64_t first =
      std::clamp(shift.position(0, patch.positions.begin), -count, row_length_ + count);
  const int64_t to_enter = shift.direction > 0 ? -first : first - (row_length_ - 1);
  const int64_t begin = std::clamp<int64_t>(to_enter, 0, count);
  const int64_t end = std::clamp<int64_t>(to_enter + row_length_, begin, count);
  const auto from = [&](View view, int64_t position, int64_t itemsize) {
    return View{view.data + position * (patch.along ? itemsize : view.stride), view.stride};
  };

  if (begin < end) {
    const int64_t lowest = shift.direction > 0 ? begin : end - 1;  // Which reads the lowest one.
    const Patch inside{patch.rows, {first + shift.direction * lowest, end - begin}, patch.along};
    const View target = from(to, begin, computed_itemsize_);
    const View stored = convert_ ? View{scratch, inside.length() * itemsize_} : target;
    copy(inside, from(stored, lowest - begin, itemsize_), true, shift.direction);
    if (convert_) convert(inside, target, computed_itemsize_, stored, itemsize_);
  }
  for (const Span margin : {Span{0, begin}, Span{end, count - end}}) {
    if (margin.count == 0) continue;
    const Value missing = missing_value(computed_);
    const Patch outside{patch.rows, margin, patch.along};
    copy_block(from(to, margin.begin, computed_itemsize_).data, {to.stride, computed_itemsize_},
               bytes_in(missing), {0, 0}, outside.lines(), outside.length(), computed_itemsize_);
  }
}

}  // namespace opweave::cpu
