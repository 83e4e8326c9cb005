// Lends the runtime the BLAS that NumPy comes with.
#pragma once

namespace opweave::python {

void use_numpy_blas();

}  // namespace opweave::python
