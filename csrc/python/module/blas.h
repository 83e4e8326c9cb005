// Tells the runtime where the scipy-openblas64 package keeps its library.
#pragma once

namespace opweave::python {

void locate_blas();

}  // namespace opweave::python
