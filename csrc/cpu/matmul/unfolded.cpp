#include "cpu/matmul/unfolded.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "core/iteration.h"
#include "cpu/copies/staging.h"
#include "cpu/matmul/tiles.h"
#include "cpu/per_isa.h"
#include "cpu/scratch.h"
#include "cpu/threads.h"

namespace opweave::cpu {

OPWEAVE_PER_ISA(Tiles, kTiles, tiles)

namespace {

// A panel of `right` is this deep at most. Longer sums are blocked by it.
constexpr int64_t kPanelDepth = 384;
// So many rows of the result stay in the cache while their panels go by.
constexpr int64_t kBlockRows = 1200;

// Of each element that the axes [first, end) reach, in row-major order.
std::vector<int64_t> offsets_of(const Tensor& x, int first, int end) {
  std::vector<int64_t> offsets{0};
  for (int axis = end - 1; axis >= first; --axis) {
    const int64_t inner = offsets.size(), stride = x.strides()[axis];
    offsets.resize(inner * x.shape()[axis]);
    for (int64_t i = 1; i < x.shape()[axis]; ++i) {
      for (int64_t j = 0; j < inner; ++j) offsets[i * inner + j] = offsets[j] + i * stride;
    }
  }
  return offsets;
}

}  // namespace

void add_product(const Tensor& result, Unfolded left, const Tensor& right) {
  const std::vector<int64_t> result_rows = offsets_of(result, 0, result.ndim() - 1);
  const std::vector<int64_t> left_rows = offsets_of(left.tensor, 0, left.row_axes);
  const std::vector<int64_t> left_columns =
      offsets_of(left.tensor, left.row_axes, left.tensor.ndim());
  const auto add_panel =
      result.dtype() == DType::float32 ? tiles().add_floats : tiles().add_doubles;

  const int64_t rows = left_rows.size(), depth = right.shape()[0], columns = right.shape()[1];
  const int64_t size = itemsize(result.dtype()), width = kPanelRowBytes / size;
  const Steps steps{right.strides()[0], right.strides()[1]};
  const int64_t panel_depth = divide_up(depth, divide_up(depth, kPanelDepth));
  const auto add_block = [&](int64_t row, int64_t count, int64_t column) {
    char* panel = scratch_of_this_thread(panel_depth * kPanelRowBytes);
    const int taken = std::min(width, columns - column);
    if (taken < width) std::memset(panel, 0, panel_depth * kPanelRowBytes);
    for (int64_t first = 0; first < depth; first += panel_depth) {
      const int64_t terms = std::min(panel_depth, depth - first);
      const char* corner = right.data() + first * steps.row + column * steps.column;
      copy_block(panel, {kPanelRowBytes, size}, corner, steps, terms, taken, size);
      add_panel({.result = result.data() + column * size,
                 .result_rows = &result_rows[row],
                 .left = left.tensor.data(),
                 .left_rows = &left_rows[row],
                 .left_columns = &left_columns[first],
                 .panel = panel,
                 .rows = count,
                 .depth = terms,
                 .columns = taken});
    }
  };

  // Threads take equal numbers of tiles, going down each panel's columns.
  const double bytes = 1.0 * rows * depth * columns / kTermsPerByte;
  const int64_t down = divide_up(rows, kTileRows);
  const BlockingScope blocking(is_long(bytes));
  parallel_for(
      down * divide_up(columns, width), threads_for(bytes), [&](int64_t tile, int64_t end) {
        while (tile < end) {
          const int64_t wanted = std::min(end - tile, down - tile % down);
          const int64_t taken = divide_up(wanted, divide_up(wanted, kBlockRows / kTileRows));
          const int64_t row = tile % down * kTileRows;
          add_block(row, std::min(taken * kTileRows, rows - row), tile / down * width);
          tile += taken;
        }
      });
}

}  // namespace opweave::cpu
