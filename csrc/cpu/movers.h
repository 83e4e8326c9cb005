// The runtime's own loops that are built for each instruction set.
#pragma once

#include "core/kernel.h"

namespace opweave::cpu {

struct Conversions {
  MapFunction* to[kDTypeCount];  // Null from complex to real.
};

struct Movers {
  Conversions from[kDTypeCount];
  // Copies around the cache. Other threads see the bytes only after `end_streaming`.
  void (*stream)(char* destination, const char* source, int64_t bytes);
  void (*end_streaming)();
  // Writes `count` copies of one element.
  void (*repeat)(char* destination, const char* element, int64_t itemsize, int64_t count);

  MapFunction* conversion(DType source, DType target) const {
    return from[static_cast<int>(source)].to[static_cast<int>(target)];
  }
};

const Movers& movers();

}  // namespace opweave::cpu
