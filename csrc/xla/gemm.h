// Matrix products by a Fortran BLAS, which unlike NumPy's needs no Python to call.
#pragma once

#include <array>

#include "cpu/backend.h"

namespace opweave::xla {

// sgemm, dgemm, cgemm and zgemm, with 32-bit integers. Set them before any program runs.
void set_gemms(const std::array<void*, 4>& gemms);

// Null until they are set.
cpu::Blas gemm_blas();

}  // namespace opweave::xla
