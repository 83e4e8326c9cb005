// Products whose right matrix fits in registers, for which a call to a BLAS costs more than the
// work.
#pragma once

#include "core/product_job.h"

namespace opweave::cpu {

// Returns false, having done nothing, for any other job.
bool multiply_small(const ProductJob& job);

}  // namespace opweave::cpu
