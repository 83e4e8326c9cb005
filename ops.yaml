# Every operator of opweave. After an edit, run `make generate`.
# The keys are described in docs/spec.md.
version: 1
package: opweave

ops:
  # ---- Creation ----------------------------------------------------------------------------

  fill_constant:
    group: creation
    signature: "(shape: Shape, dtype: DType, value: Scalar, *, device: Device = None)"
    dtypes: [bool, signed, uint8, uint16, uint32, uint64, floats, complex]
    formula: value
    reference: np.full(shape, value, dtype)
    doc: |
      Return a tensor with every element set to `value`.

      `shape` is an int, a list or tuple of ints or one-element integer tensors, or a 1-D integer
      tensor. `value` is a number or a one-element tensor. An integer dtype drops a fraction, and
      raises for NaN or a value outside its range.

      >>> fill_constant([2], "int16", 7)
      Tensor([7, 7], dtype=int16)

  full:
    group: creation
    signature: "(shape: Shape, fill_value: Scalar, *, dtype: DType = None, device: Device = None)"
    compose: fill_constant(shape, dtype or result_type(fill_value), fill_value, device=device)
    reference: np.full(shape, fill_value, dtype)
    doc: |
      Return a tensor filled with `fill_value`, whose type decides the default dtype.

      >>> full(3, 7)
      Tensor([7, 7, 7], dtype=int64)

  zeros:
    group: creation
    signature: "(shape: Shape, *, dtype: DType = None, device: Device = None)"
    compose: fill_constant(shape, dtype or float64, 0, device=device)
    reference: np.zeros(shape, dtype)
    doc: |
      Return a tensor of zeros, float64 by default.

      >>> zeros(2)
      Tensor([0., 0.], dtype=float64)

  ones:
    group: creation
    signature: "(shape: Shape, *, dtype: DType = None, device: Device = None)"
    compose: fill_constant(shape, dtype or float64, 1, device=device)
    reference: np.ones(shape, dtype)
    doc: |
      Return a tensor of ones, float64 by default.

      >>> ones((1, 2), dtype=int32)
      Tensor([[1, 1]], dtype=int32)

  full_like:
    group: creation
    signature: "(x: Tensor, /, fill_value: Scalar, *, dtype: DType = None, device: Device = None)"
    compose: fill_constant(x.shape, dtype or x.dtype, fill_value, device=device or x.device)
    reference: np.full_like(x, fill_value, dtype)
    doc: |
      Return a tensor filled with `fill_value`, with the shape, dtype and device of `x`.

      >>> full_like(asarray([1.0, 2.0]), 9)
      Tensor([9., 9.], dtype=float64)

  zeros_like:
    group: creation
    signature: "(x: Tensor, /, *, dtype: DType = None, device: Device = None)"
    compose: full_like(x, 0, dtype=dtype, device=device)
    reference: np.zeros_like(x, dtype)
    doc: |
      Return a tensor of zeros with the shape, dtype and device of `x`.

      >>> zeros_like(asarray([1, 2]))
      Tensor([0, 0], dtype=int64)

  ones_like:
    group: creation
    signature: "(x: Tensor, /, *, dtype: DType = None, device: Device = None)"
    compose: full_like(x, 1, dtype=dtype, device=device)
    reference: np.ones_like(x, dtype)
    doc: |
      Return a tensor of ones with the shape, dtype and device of `x`.

      >>> ones_like(asarray([5, 6]), dtype=float32)
      Tensor([1., 1.], dtype=float32)

  # ---- Conversion --------------------------------------------------------------------------

  asarray:
    group: conversion
    signature: "(obj: object, /, *, dtype: DType = None, device: Device = None, copy: bool = None)"
    dtypes: [all]
    native: asarray
    reference: np.asarray(obj, dtype)
    samples: [copy=True, copy=False, dtype=obj.dtype]
    doc: |
      Make a tensor from a number, nested sequences, or another library's array.

      Memory is shared where possible, by DLPack, the buffer protocol or `__array__`. `copy=True`
      always copies, and `copy=False` raises `ValueError` if a copy is needed.

      >>> asarray([[1, 2.5], [3, 4]])
      Tensor([[1. , 2.5],
              [3. , 4. ]], dtype=float64)

  from_dlpack:
    group: conversion
    signature: "(x: object, /, *, device: Device = None, copy: bool = None)"
    dtypes: [all]
    native: from_dlpack
    reference: x
    samples: [copy=True, copy=False]
    doc: |
      Make a tensor that shares the memory of an object with a `__dlpack__` method.

      >>> import numpy as np
      >>> from_dlpack(np.arange(4.0)[::-1])
      Tensor([3., 2., 1., 0.], dtype=float64)

  astype:
    group: conversion
    signature: "(x, dtype: DType, /, *, copy: bool = True, device: Device = None)"
    dtypes: [all]
    native: astype
    reference: x.astype(dtype)
    samples: ["dtype=x.dtype, copy=False", dtype=np.complex128, dtype=bool]
    doc: |
      Convert `x` to `dtype`, rounding once.

      Floats become integers by truncating and saturating, with NaN as 0. Integers wrap. Complex
      numbers convert only to complex and bool. With `copy=False`, memory is shared if nothing
      changes.

      >>> astype(asarray([-1.5, 2.9, 1e9]), int8)
      Tensor([ -1,   2, 127], dtype=int8)

  # ---- Shapes and views --------------------------------------------------------------------

  reshape:
    group: shapes
    signature: "(x, /, shape: Shape, *, copy: bool = None)"
    dtypes: [all]
    native: reshape
    reference: np.reshape(x, shape)
    samples: ["shape=(-1,)", "shape=(1, *x.shape[::-1])", "shape=x.shape, copy=True"]
    doc: |
      Give `x` a new shape, in which one length may be -1.

      The result is a view where the strides allow, else a copy. `copy=True` always copies, and
      `copy=False` raises `ValueError` if a copy is needed.

      >>> reshape(asarray([1, 2, 3, 4]), (2, -1))
      Tensor([[1, 2],
              [3, 4]], dtype=int64)

  permute_dims:
    group: shapes
    signature: "(x, /, axes: Axes)"
    dtypes: [all]
    native: permute_dims
    reference: np.transpose(x, axes)
    samples: [axes=None, "axes=tuple(axis - 1 for axis in range(x.ndim))"]
    doc: |
      Return a view of `x` with its axes in the given order, or reversed for `None`.

      >>> permute_dims(asarray([[1, 2, 3]]), (1, 0)).shape
      (3, 1)

  broadcast_to:
    group: shapes
    signature: "(x, /, shape: Shape)"
    dtypes: [all]
    native: broadcast_to
    reference: np.broadcast_to(x, shape)
    samples: [shape=x.shape, "shape=(2, *(3 if length == 1 else length for length in x.shape))"]
    doc: |
      Return a read-only view of `x` stretched to `shape`.

      >>> broadcast_to(asarray([1, 2]), (2, 2))
      Tensor([[1, 2],
              [1, 2]], dtype=int64)

  numel:
    group: shapes
    signature: "(x, /)"
    dtypes: [all]
    compose: fill_constant((), int64, x.size, device=x.device)
    reference: np.int64(x.size)
    doc: |
      Return the number of elements of `x` as a 0-D int64 tensor. `x.size` is the Python int.

      >>> numel(zeros((2, 3)))
      Tensor(6, dtype=int64)

  # ---- Arithmetic --------------------------------------------------------------------------

  add:
    group: arithmetic
    signature: "(x1, x2, /)"
    dtypes: [numeric]
    formula: x1 + x2
    operator: "+"
    reference: np.add(x1, x2)
    doc: |
      Add `x1` and `x2`, element by element.

      >>> add(asarray([[1], [2]]), asarray([10, 20]))
      Tensor([[11, 21],
              [12, 22]], dtype=int64)

  subtract:
    group: arithmetic
    signature: "(x1, x2, /)"
    dtypes: [numeric]
    formula: x1 - x2
    operator: "-"
    reference: np.subtract(x1, x2)
    doc: |
      Subtract `x2` from `x1`, element by element.

      >>> 2 - asarray([1, 3], dtype=int8)
      Tensor([ 1, -1], dtype=int8)

  multiply:
    group: arithmetic
    signature: "(x1, x2, /)"
    dtypes: [numeric]
    formula: x1 * x2
    operator: "*"
    reference: np.multiply(x1, x2)
    tolerance: {complex: 2}
    doc: |
      Multiply `x1` by `x2`, element by element.

      >>> multiply(asarray([1, 2], dtype=float32), 1.5)
      Tensor([1.5, 3. ], dtype=float32)

  divide:
    group: arithmetic
    signature: "(x1, x2, /)"
    dtypes: [numeric]
    formula: x1 / x2
    operator: "/"
    reference: np.divide(x1, x2)
    tolerance: {complex: 4}
    doc: |
      Divide `x1` by `x2`, element by element. Integers give float64.

      >>> 3 / asarray([2, 4])
      Tensor([1.5 , 0.75], dtype=float64)

  negative:
    group: arithmetic
    signature: "(x, /)"
    dtypes: [numeric]
    formula: -x
    operator: "-"
    reference: np.negative(x)
    doc: |
      Negate each element of `x`. Unsigned integers wrap.

      >>> -asarray([1.0, -2.0])
      Tensor([-1.,  2.], dtype=float64)

  # ---- Reductions --------------------------------------------------------------------------

  sum:
    group: reductions
    signature: "(x, /, *, axis: Axes = None, dtype: DType = None, keepdims: bool = False)"
    dtypes: [all]
    formula: sum(x)
    reference: np.sum(x, axis=axis, dtype=dtype, keepdims=keepdims)
    samples: ["", dtype=np.complex128]
    domain: [0, 100]
    tolerance: 4
    doc: |
      Add up the elements of `x` along `axis`, or all of them.

      Bool and signed integers give int64, and unsigned integers uint64. With `dtype`, `x` is
      converted to it first and the result has it. Floats are added in blocks and the blocks in
      pairs, along every axis, so the error grows only with the logarithm of the length.

      >>> sum(asarray([[100, 100], [1, 2]], dtype=int8), axis=1)
      Tensor([200,   3], dtype=int64)

  reduce_as:
    group: reductions
    signature: "(x, target: Tensor, *, dtype: DType = None)"
    dtypes: [all]
    native: reduce_as
    reference: >
      np.sum(
        x,
        axis=tuple(i for i in range(-x.ndim, 0) if i < -target.ndim or target.shape[i] == 1),
        dtype=dtype,
      ).reshape(target.shape)
    samples:
      - target=np.empty(x.shape)
      - target=np.empty(x.shape[1:])
      - target=np.empty([1 if i % 2 else length for i, length in enumerate(x.shape)])
      - target=np.empty(()), dtype=np.complex128
    domain: [0, 100]
    tolerance: 4
    doc: |
      Sum `x` down to the shape of `target`, undoing a broadcast.

      The summed axes are those that broadcasting `target` to `x.shape` would add or stretch. Only
      the shape of `target` matters. The result has the dtype that `sum` gives, also when the
      shapes are equal.

      >>> reduce_as(ones((3, 2), dtype=int8), zeros(2))
      Tensor([3, 3], dtype=int64)
