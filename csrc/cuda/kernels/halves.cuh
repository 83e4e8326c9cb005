// Lets the float32 loops of an indexed formula read and write tensors of halves where they lie.
#pragma once

#include "math/cast.h"
#include "math/indexing.h"

namespace opweave::nests {

// The tensors with a bit in `mask` hold Halves.
template <class Half, uint64_t mask>
struct WorkOn : Work {};

template <class Half, class Plain>
class Halves;

template <class Half, int rank, int packed>
class Halves<Half, Elements<const float, rank, packed>> {
 public:
  OPWEAVE_INLINE Halves(Place place) : elements_(place) {}

  template <class... Positions>
  OPWEAVE_INLINE float operator()(Positions... positions) const {
    return math::cast<float>(elements_(positions...));
  }

 private:
  Elements<const Half, rank, packed> elements_;
};

// These can only be written, since what is read back must not have been rounded.
template <class Half, int rank, int packed>
class Halves<Half, Elements<float, rank, packed>> {
  struct Target {
    Half& element;
    OPWEAVE_INLINE void operator=(float value) const { element = math::cast<Half>(value); }
  };

 public:
  OPWEAVE_INLINE Halves(Place place) : elements_(place) {}

  template <class... Positions>
  OPWEAVE_INLINE Target operator()(Positions... positions) const {
    return {elements_(positions...)};
  }

 private:
  Elements<Half, rank, packed> elements_;
};

// A tensor that acts as `Plain`, whatever it holds.
template <int number, class Plain, class Half, uint64_t mask>
OPWEAVE_INLINE auto converting(const WorkOn<Half, mask>& work) {
  if constexpr (number < 64 && (mask >> number % 64 & 1)) {
    return Halves<Half, Plain>(work.tensors[number]);
  } else {
    return Plain(work.tensors[number]);
  }
}

}  // namespace opweave::nests
