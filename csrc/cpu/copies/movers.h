// The runtime's own loops that are built for each instruction set.
#pragma once

#include "core/kernel.h"
#include "cpu/kernels/prefetch.h"

namespace opweave::cpu {

struct Conversions {
  MapFunction* to[kDTypeCount];  // Null from complex to real.
};

// In bytes.
struct Steps {
  int64_t row;
  int64_t column;
};

using BlockFunction = void(char* to, Steps to_steps, const char* from, Steps from_steps,
                           int64_t rows, int64_t columns);

struct Movers {
  Conversions from[kDTypeCount];
  // Copies around the cache. Other threads see the bytes only after `end_streaming`.
  void (*stream)(char* destination, const char* source, int64_t bytes);
  void (*end_streaming)();
  // Writes `count` copies of one element.
  void (*repeat)(char* destination, const char* element, int64_t itemsize, int64_t count);
  BlockFunction* copy_block[5];   // For elements of 1, 2, 4, 8 and 16 bytes.
  BlockFunction* copy_positions;  // The same from an input that has no memory: core/positions.h.

  MapFunction* conversion(DType source, DType target) const {
    return from[static_cast<int>(source)].to[static_cast<int>(target)];
  }
};

const Movers& movers();

}  // namespace opweave::cpu
