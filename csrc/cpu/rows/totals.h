// What the folds and scans of one instruction set share.
#pragma once

#include "cpu/kernels/elements.h"
#include "cpu/rows/row_loops.h"
#include "math/scaled.h"

namespace opweave::cpu::OPWEAVE_ISA {

extern const LoopTable<FoldLoops> kFolds;
extern const LoopTable<ScanLoops> kScans;

namespace {

OPWEAVE_INLINE const char* line_of(const Lines& tile, int64_t index) {
  return tile.data + index * tile.stride;
}

// `count` totals. Those with two fields are an array of each, so that loops over them vectorise.
template <class Total>
struct Totals {
  const void* data;
  int64_t count;

  OPWEAVE_INLINE Total operator[](int64_t index) const { return load<Total>(data, index); }
  OPWEAVE_INLINE void set(int64_t index, Total total) const {
    store(const_cast<void*>(data), index, total);
  }
};

// A value and an int64: math::Positioned or math::Scaled.
template <template <class> class Pair, class T>
  requires(!ComplexFloat<Pair<T>>)
struct Totals<Pair<T>> {
  const void* data;
  int64_t count;

  OPWEAVE_INLINE int64_t* numbers() const { return static_cast<int64_t*>(const_cast<void*>(data)); }
  OPWEAVE_INLINE void* values() const { return numbers() + count; }

  OPWEAVE_INLINE Pair<T> operator[](int64_t index) const {
    return {load<T>(values(), index), numbers()[index]};
  }
  OPWEAVE_INLINE void set(int64_t index, Pair<T> total) const {
    const auto [value, number] = total;
    store(values(), index, value);
    numbers()[index] = number;
  }
};

// Sums and products wrap, so their sign matters only to an element that is widened.
template <class T>
using Wrapping =
    typename std::conditional_t<Signed<T>, std::make_unsigned<T>, std::type_identity<T>>::type;

// `Entry<T>::fill(set)` calls `set(reduction, changes_dtype, loops)` for each that takes a T.
template <class Loops, template <class> class Entry, class... Types>
consteval LoopTable<Loops> table_of(std::type_identity<std::tuple<Types...>>) {
  LoopTable<Loops> table{};
  (Entry<Types>::fill([&](Reduction reduction, bool changes_dtype, const Loops& loops) {
     table
         .entries[static_cast<int>(reduction)][static_cast<int>(dtype_of<Types>())][changes_dtype] =
         &loops;
   }),
   ...);
  return table;
}

}  // namespace
}  // namespace opweave::cpu::OPWEAVE_ISA
