// NumPy's dtype objects, scalars and arrays.
#pragma once

#include "python/tensor/tensor_object.h"

namespace opweave::python {

void load_numpy();

py::handle dtype_object(DType dtype);

// Accepts what numpy.dtype does, but not None. Throws for a dtype that opweave does not have.
DType dtype_from(py::handle object);

bool is_numpy_array(py::handle object);
// Not a subclass, which may mean more than its elements, as a masked array does.
bool is_plain_numpy_array(py::handle object);
bool is_numpy_scalar(py::handle object);

// Both share memory, unless the array's bytes are in the other order.
Tensor from_numpy(py::handle array, bool may_copy = true);
py::object to_numpy(py::handle tensor);

// Quicker than from_numpy, for a tensor that ends before the caller lets go of the array.
Tensor borrow_numpy(py::handle array, bool may_copy);

Scalar from_numpy_scalar(py::handle scalar);

}  // namespace opweave::python
