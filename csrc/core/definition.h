// What the runtime knows of an op. The generator writes one of these for each.
#pragma once

#include "core/error.h"
#include "core/kernel.h"
#include "core/tensor.h"

namespace opweave {

inline Error::Kind kind_of(Failure failure) {
  using enum Error::Kind;
  constexpr Error::Kind kinds[] = {value, type, index, overflow, memory, runtime};
  return kinds[static_cast<int>(failure)];
}

struct OpDefinition {
  static constexpr int kKernelTables = 3;  // One for each instruction set.

  const char* name;
  DTypeSet dtypes;
  const Kernel* kernels[kKernelTables] = {};  // For a formula: one row per listed dtype.
  int32_t kernel_count = 0;                   // With the further rows that some formulas have.
  const char* cuda_source = nullptr;          // The file with its CUDA kernels.
  // It keeps integers exact. Two more rows follow: for (int64, uint64), and for (uint64, int64).
  bool is_exact = false;
  const CudaLayout* cuda_layout = nullptr;  // What a pack's kernels expect. Null for opweave's own.

  // Each returns its argument, or throws if the op does not take that dtype.
  DType checked(DType dtype) const {
    if (!dtypes.contains(dtype)) {
      fail(Error::Kind::type, name, ": dtype ", dtype, " is not supported; it takes ", dtypes);
    }
    return dtype;
  }

  std::optional<DType> checked(std::optional<DType> dtype) const {
    if (dtype) checked(*dtype);
    return dtype;
  }

  Tensor checked(Tensor tensor) const {
    checked(tensor.dtype());
    return tensor;
  }
};

}  // namespace opweave
