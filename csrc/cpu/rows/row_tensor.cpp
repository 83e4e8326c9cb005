#include "cpu/rows/row_tensor.h"

#include <array>
#include <cstring>

namespace opweave::cpu {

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
  open(loops, job.input_slot(index),
       tensor ? tensor->data() : reinterpret_cast<const char*>(&constant), stored, loaded,
       !tensor || tensor->is_aligned());
}

void RowTensor::open_output(const Job& job, const RowLoops& loops, int index) {
  const Tensor& tensor = job.outputs[index];
  const DType computed = job.kernel.outputs[index].stores;
  convert_ = conversion_or_null(computed, tensor.dtype());
  streams_ = tensor.size() * itemsize(tensor.dtype()) >= kStreamingBytes;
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
// has four dimensions, of which the two longest go to each call.
void RowTensor::copy(const Patch& patch, View tile, bool is_read) const {
  struct Extent {
    int64_t length;
    int64_t in_tensor;
    int64_t in_tile;
  };
  const auto copy_plane = [&](char* tensor, char* dense, Extent down, Extent sideways) {
    if (down.in_tile < sideways.in_tile) std::swap(down, sideways);
    const Steps in_tensor{down.in_tensor, sideways.in_tensor};
    const Steps in_tile{down.in_tile, sideways.in_tile};
    if (is_read) {
      copy_block(dense, in_tile, tensor, in_tensor, down.length, sideways.length, itemsize_);
    } else {
      copy_block(tensor, in_tensor, dense, in_tile, down.length, sideways.length, itemsize_);
    }
  };
  if (const auto region = region_of(patch)) {
    return copy_plane(base_ + region->offset, tile.data,
                      {region->rows, region->row_stride, tile.stride},
                      {region->columns, region->column_stride, itemsize_});
  }

  const int64_t row_step = patch.along ? tile.stride : itemsize_;
  const int64_t position_step = patch.along ? itemsize_ : tile.stride;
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

void RowTensor::gather(const Patch& patch, View positions, int64_t row_length, char* to,
                       char* scratch) const {
  static constexpr Value kZero{};
  char* next = convert_ ? scratch : to;
  for (int64_t line = 0; line < patch.lines(); ++line) {
    const auto* wanted = reinterpret_cast<const int64_t*>(positions.data + line * positions.stride);
    for (int64_t i = 0; i < patch.length(); ++i, next += itemsize_) {
      const void* element = &kZero;
      if (wanted[i] >= 0 && wanted[i] < row_length) {
        const int64_t row = patch.rows.begin + (patch.along ? line : i);
        element = base_ + kept_.offset(row) + reduced_.offset(wanted[i]);
      }
      std::memcpy(next, element, itemsize_);
    }
  }
  if (convert_) convert_run(convert_, to, scratch, patch.size());
}

}  // namespace opweave::cpu
