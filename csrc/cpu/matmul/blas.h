// For code that supplies a BLAS.
#pragma once

#include "cpu/backend.h"

namespace opweave::cpu {

// Where a stack's `index`th matrix starts in `x`.
const char* matrix_of(const Tensor& x, const Tensor& stack, int64_t index);

// Another BLAS for one thread, which may be unable to call the usual one.
class BlasScope {
 public:
  // With null, products are the runtime's own.
  explicit BlasScope(Blas blas);
  BlasScope(const BlasScope&) = delete;
  ~BlasScope();

 private:
  std::optional<Blas> displaced_;
};

}  // namespace opweave::cpu
