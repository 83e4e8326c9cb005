// What a back end is given to sort.
#pragma once

#include "core/tensor.h"
#include "math/ordering.h"

namespace opweave {

enum class Sorted : bool { values, positions };

// Sorts along the last axis, stably. Both tensors are contiguous, aligned and not empty, and the
// source holds integers or floats.
struct SortJob {
  const Tensor& source;
  const Tensor& result;
  Sorted gives;
  bool descending;

  int64_t length() const { return source.shape()[source.ndim() - 1]; }

  // Calls `function` with the Ordering for the source's width.
  template <class Function>
  void with_ordering(const Function& function) const {
    const int64_t width = itemsize(source.dtype());
    if (width == 1) function(ordering<uint8_t>());
    if (width == 2) function(ordering<uint16_t>());
    if (width == 4) function(ordering<uint32_t>());
    if (width == 8) function(ordering<uint64_t>());
  }

 private:
  template <class Bits>
  math::Ordering<Bits> ordering() const {
    constexpr Bits sign = math::Ordering<Bits>::kSign;
    const DTypeInfo& dtype = info(source.dtype());
    const Bits reversed = descending ? math::Ordering<Bits>::kLast : 0;
    if (dtype.kind != Kind::floating)
      return {0, Bits(dtype.is_signed ? reversed ^ sign : reversed)};
    return {Bits(sign - (Bits{1} << (dtype.digits - 1))), reversed};
  }
};

}  // namespace opweave
