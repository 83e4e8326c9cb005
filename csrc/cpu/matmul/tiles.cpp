// Compiled once for each instruction set, and alone of all files with leave to fuse `a * b + c`.
#include "cpu/matmul/tiles.h"

#include <utility>

#include "cpu/kernels/half_conversions.h"
#include "cpu/kernels/prefetch.h"

#define OPWEAVE_UNROLLED _Pragma("GCC unroll 8")

namespace opweave::cpu::OPWEAVE_ISA {
namespace {

constexpr int kVectorBytes = kFloatsPerVector * sizeof(float);
// A tile's totals take three quarters of the registers.
#if defined(__AVX512F__) || defined(__aarch64__)
constexpr int kTileVectors = 4;
#else
constexpr int kTileVectors = 2;
#endif

template <class T, int rows, int vectors>
void add_tile(const PanelJob& job, int64_t first_row, int first_column) {
  using Vector [[gnu::vector_size(kVectorBytes), gnu::may_alias]] = T;
  constexpr int lanes = kVectorBytes / sizeof(T);
  const char* left[rows];
  OPWEAVE_UNROLLED
  for (int i = 0; i < rows; ++i) {
    left[i] = job.left + job.left_rows[first_row + i];
    asm("" : "+r"(left[i]));  // Or each would be added up again for every term.
  }

  Vector totals[rows][vectors] = {};
  const char* line = job.panel + first_column * sizeof(T);
  for (int64_t k = 0; k < job.depth; ++k) {
    const int64_t offset = job.left_columns[k];
    Vector right[vectors];
    OPWEAVE_UNROLLED
    for (int j = 0; j < vectors; ++j) right[j] = reinterpret_cast<const Vector*>(line)[j];
    line += kPanelRowBytes;
    // For a later tile. The processor cannot follow a stream for each row of each channel.
    __builtin_prefetch(left[rows - 1] + offset + kCacheLine);
    OPWEAVE_UNROLLED
    for (int i = 0; i < rows; ++i) {
      const T factor = *reinterpret_cast<const T*>(left[i] + offset);
      OPWEAVE_UNROLLED
      for (int j = 0; j < vectors; ++j) totals[i][j] += factor * right[j];
    }
  }

  const int columns = job.columns - first_column;
  OPWEAVE_UNROLLED
  for (int i = 0; i < rows; ++i) {
    T* row = reinterpret_cast<T*>(job.result + job.result_rows[first_row + i]) + first_column;
    OPWEAVE_UNROLLED
    for (int j = 0; j < vectors; ++j) {
      Vector sum = totals[i][j], before;
      if (j < vectors - 1 || columns >= vectors * lanes) {
        __builtin_memcpy(&before, row + j * lanes, sizeof before);
        sum += before;
        __builtin_memcpy(row + j * lanes, &sum, sizeof sum);
      } else {
        for (int lane = 0; j * lanes + lane < columns; ++lane) row[j * lanes + lane] += sum[lane];
      }
    }
  }
}

template <class T, int... i>
void add_tiles(const PanelJob& job, std::integer_sequence<int, i...>) {
  static constexpr decltype(&add_tile<T, 1, 1>) by_size[] = {
      add_tile<T, i / kTileVectors + 1, i % kTileVectors + 1>...};
  constexpr int lanes = kVectorBytes / sizeof(T);
  for (int64_t row = 0; row < job.rows; row += kTileRows) {
    const int rows = job.rows - row < kTileRows ? job.rows - row : kTileRows;
    for (int column = 0; column < job.columns; column += kTileVectors * lanes) {
      const int needed = (job.columns - column - 1) / lanes + 1;
      const int vectors = needed < kTileVectors ? needed : kTileVectors;
      by_size[(rows - 1) * kTileVectors + vectors - 1](job, row, column);
    }
  }
}

template <class T>
void add_panel(const PanelJob& job) {
  add_tiles<T>(job, std::make_integer_sequence<int, kTileRows * kTileVectors>());
}

}  // namespace

extern constinit const Tiles kTiles = {add_panel<float>, add_panel<double>};

}  // namespace opweave::cpu::OPWEAVE_ISA
