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

  prod:
    group: reductions
    signature: "(x, /, *, axis: Axes = None, dtype: DType = None, keepdims: bool = False)"
    dtypes: [all]
    formula: prod(x)
    reference: np.prod(x, axis=axis, dtype=dtype, keepdims=keepdims)
    tolerance:
      float64: {relative: 1e-12, reason: for some thousands of factors; each adds a rounding}
      complex128: {relative: 1e-12}
      floats: {relative: 1e-4, reason: for some thousands of factors; each adds a rounding}
      complex64: {relative: 1e-4}
    doc: |
      Multiply the elements of `x` along `axis`, or all of them.

      The result's dtype is that of `sum`. Integers wrap, and the product of no elements is 1.

      >>> prod(asarray([[100, 100], [1, 2]], dtype=int8), axis=1)
      Tensor([10000,     2], dtype=int64)

  mean:
    group: reductions
    signature: "(x, /, *, axis: Axes = None, keepdims: bool = False)"
    dtypes: [all]
    formula: mean(x)
    reference: np.mean(x, axis=axis, keepdims=keepdims)
    domain: [0, 100]
    tolerance: 4
    doc: |
      Return the arithmetic mean of `x` along `axis`, or of all of it.

      Bool and integers give float64. The mean of no elements is NaN.

      >>> mean(asarray([[1, 2], [3, 5]]), axis=0)
      Tensor([2. , 3.5], dtype=float64)

  max:
    group: reductions
    signature: "(x, /, *, axis: Axes = None, keepdims: bool = False)"
    dtypes: [bool, real]
    formula: max(x)
    reference: np.max(x, axis=axis, keepdims=keepdims)
    doc: |
      Return the largest element of `x` along `axis`, or of all of it.

      Any NaN makes the result NaN, and -0 counts as below +0. Reducing an axis of length 0 raises
      `ValueError`.

      >>> max(asarray([[3, 1], [2, 5]]), axis=1)
      Tensor([3, 5], dtype=int64)

  min:
    group: reductions
    signature: "(x, /, *, axis: Axes = None, keepdims: bool = False)"
    dtypes: [bool, real]
    formula: min(x)
    reference: np.min(x, axis=axis, keepdims=keepdims)
    doc: |
      Return the smallest element of `x` along `axis`, or of all of it.

      Any NaN makes the result NaN, and -0 counts as below +0. Reducing an axis of length 0 raises
      `ValueError`.

      >>> min(asarray([[3, 1], [2, 5]]), axis=1)
      Tensor([1, 2], dtype=int64)

  var:
    group: reductions
    signature: "(x, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False)"
    dtypes: [all]
    formula:
      complex: |
        deviation = x - mean(x)
        freedom = count() - correction
        squares = real(deviation) * real(deviation) + imag(deviation) * imag(deviation)
        where(freedom > 0, sum(squares) / freedom, nan)
      all: |
        deviation = x - mean(x)
        freedom = count() - correction
        where(freedom > 0, sum(deviation * deviation) / freedom, nan)
    reference: >
      np.var(x, axis=axis, ddof=correction, keepdims=keepdims)
      * (1 if np.size(x, axis) > correction else np.nan)
    samples: ["", correction=1, correction=2.5]
    domain: [-100, 100]
    tolerance:
      complex64: &variance32 {relative: 1e-6, absolute: 1e-9}
      float64: &variance64 {relative: 1e-14, absolute: 1e-26}
      floats: *variance32
      all: *variance64
    doc: |
      Return the variance of `x` along `axis`, or of all of it.

      The squared distances from the mean are added and divided by their number less `correction`,
      which is 1 for a sample's unbiased variance. The result is NaN unless that divisor is
      positive. The mean is found first, so a large offset does not cancel. Bool and integers give
      float64, and complex numbers their real dtype.

      >>> var(asarray([1, 2, 3, 6]), correction=1)
      Tensor(4.66666667, dtype=float64)

  std:
    group: reductions
    signature: "(x, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False)"
    dtypes: [all]
    formula: sqrt(var(x, correction=correction))
    reference: >
      np.std(x, axis=axis, ddof=correction, keepdims=keepdims)
      * (1 if np.size(x, axis) > correction else np.nan)
    samples: ["", correction=1]
    domain: [-100, 100]
    tolerance:
      complex64: &deviation32 {relative: 1e-6, absolute: 1e-5}
      float64: &deviation64 {relative: 1e-14, absolute: 1e-13}
      floats: *deviation32
      all: *deviation64
    doc: |
      Return the standard deviation of `x` along `axis`: the square root of `var`.

      >>> std(asarray([[1.0, 3.0], [2.0, 8.0]]), axis=1)
      Tensor([1., 3.], dtype=float64)

  # ---- Truth and position along axes -----------------------------------------------------

  all:
    group: searching
    signature: "(x, /, *, axis: Axes = None, keepdims: bool = False)"
    dtypes: [all]
    formula: all(x)
    reference: np.all(x, axis=axis, keepdims=keepdims)
    doc: |
      Test whether every element of `x` along `axis` is nonzero.

      NaN counts as nonzero. No elements give `True`.

      >>> all(asarray([[1, 2], [0, 3]]), axis=1)
      Tensor([ True, False], dtype=bool)

  any:
    group: searching
    signature: "(x, /, *, axis: Axes = None, keepdims: bool = False)"
    dtypes: [all]
    formula: any(x)
    reference: np.any(x, axis=axis, keepdims=keepdims)
    doc: |
      Test whether some element of `x` along `axis` is nonzero.

      NaN counts as nonzero. No elements give `False`.

      >>> any(asarray([[0, 0], [0, 3]]), axis=1)
      Tensor([False,  True], dtype=bool)

  count_nonzero:
    group: searching
    signature: "(x, /, *, axis: Axes = None, keepdims: bool = False)"
    dtypes: [all]
    formula: sum(bool(x))
    reference: np.int64(np.count_nonzero(x, axis=axis, keepdims=keepdims))
    doc: |
      Count the nonzero elements of `x` along `axis`, as int64. NaN counts as nonzero.

      >>> count_nonzero(asarray([0.0, 2.5, -1.0]))
      Tensor(2, dtype=int64)

  argmax:
    group: searching
    signature: "(x, /, *, axis: Axis = None, keepdims: bool = False)"
    dtypes: [bool, real]
    formula: argmax(x)
    reference: np.argmax(x, axis=axis, keepdims=keepdims)
    doc: |
      Return the position of the largest element of `x` along `axis`, as int64.

      Without `axis`, positions count through `x` in row-major order. The first NaN wins, else the
      first of equal elements. An axis of length 0 raises `ValueError`.

      >>> argmax(asarray([3, 7, 1, 7, 1]))
      Tensor(1, dtype=int64)

  argmin:
    group: searching
    signature: "(x, /, *, axis: Axis = None, keepdims: bool = False)"
    dtypes: [bool, real]
    formula: argmin(x)
    reference: np.argmin(x, axis=axis, keepdims=keepdims)
    doc: |
      Return the position of the smallest element of `x` along `axis`, as int64.

      Without `axis`, positions count through `x` in row-major order. The first NaN wins, else the
      first of equal elements. An axis of length 0 raises `ValueError`.

      >>> argmin(asarray([3, 7, 1, 7, 1]))
      Tensor(2, dtype=int64)

  # ---- Running totals --------------------------------------------------------------------

  cumulative_sum:
    group: scans
    signature: "(x, /, *, axis: Axis = None, dtype: DType = None, include_initial: bool = False)"
    dtypes: [all]
    formula: cumulative_sum(x)
    reference: np.cumulative_sum(x, axis=axis, dtype=dtype, include_initial=include_initial)
    samples: ["", include_initial=True, dtype=np.complex128]
    domain: [0, 100]
    tolerance:
      float64: {relative: 1e-14}
      complex128: {relative: 1e-14}
      all: {relative: 4e-6}
    doc: |
      Return the running sum of `x` along `axis`, which only a 1-D tensor may omit.

      With `include_initial`, the axis is one longer and starts with 0. The result's dtype is that
      of `sum`.

      >>> cumulative_sum(asarray([1, 2, 3]), include_initial=True)
      Tensor([0, 1, 3, 6], dtype=int64)

  cumulative_prod:
    group: scans
    signature: "(x, /, *, axis: Axis = None, dtype: DType = None, include_initial: bool = False)"
    dtypes: [all]
    formula: cumulative_prod(x)
    reference: np.cumulative_prod(x, axis=axis, dtype=dtype, include_initial=include_initial)
    samples: ["", include_initial=True]
    tolerance:
      float64: {relative: 1e-12, reason: for some thousands of factors; each adds a rounding}
      complex128: {relative: 1e-12}
      floats: {relative: 1e-4, reason: for some thousands of factors; each adds a rounding}
      complex64: {relative: 1e-4}
    doc: |
      Return the running product of `x` along `axis`, which only a 1-D tensor may omit.

      With `include_initial`, the axis is one longer and starts with 1. The result's dtype is that
      of `sum`.

      >>> cumulative_prod(asarray([2, 3, 4]))
      Tensor([ 2,  6, 24], dtype=int64)

  # ---- Softmax and normalization ---------------------------------------------------------

  softmax:
    group: normalization
    signature: "(x, /, *, axis: Axes = -1)"
    dtypes: [floats]
    formula: |
      weight = exp(x - max(x, initial=-inf))
      weight * (1 / sum(weight))
    reference: np.exp(x) / np.sum(np.exp(x), axis=axis, keepdims=True)
    tolerance:
      float64: {absolute: 1e-17, relative: 4e-15}
      floats: {absolute: 1e-8, relative: 2e-6}
    doc: |
      Turn each row of `x` into probabilities in proportion to `exp(x)`.

      Large values do not overflow. An element of `-inf` gets 0. A row that has NaN, `inf` or
      nothing but `-inf` is all NaN.

      >>> softmax(asarray([1000.0, 1000.0, -float("inf")]))
      Tensor([0.5, 0.5, 0. ], dtype=float64)

  log_softmax:
    group: normalization
    signature: "(x, /, *, axis: Axes = -1)"
    dtypes: [floats]
    formula: |
      shifted = x - max(x, initial=-inf)
      shifted - log(sum(exp(shifted)))
    reference: x - np.log(np.sum(np.exp(x), axis=axis, keepdims=True))
    tolerance:
      float64: {absolute: 2e-15, relative: 2e-15}
      floats: {absolute: 1e-6, relative: 1e-6}
    doc: |
      Return the logarithm of `softmax(x)`, which stays finite where that underflows.

      >>> log_softmax(asarray([0.0, -1000.0]))
      Tensor([    0., -1000.], dtype=float64)

  logsumexp:
    group: normalization
    signature: "(x, /, *, axis: Axes = None, keepdims: bool = False)"
    dtypes: [floats]
    formula: |
      largest = max(x, initial=-inf)
      shift = where(abs(largest) < inf, largest, 0)  # Since inf - inf is NaN.
      shift + log(sum(exp(x - shift)))
    reference: np.log(np.sum(np.exp(x), axis=axis, keepdims=keepdims))
    tolerance:
      float64: {absolute: 2e-15, relative: 2e-15}
      floats: {absolute: 1e-6, relative: 1e-6}
    doc: |
      Return `log(sum(exp(x)))` along `axis`, or of all of `x`, without overflow.

      No elements, or nothing but `-inf`, give `-inf`.

      >>> logsumexp(asarray([1000.0, 1000.0]))
      Tensor(1000.69314718, dtype=float64)

  rms_norm:
    group: normalization
    signature: "(x, weight=None, *, eps: float = 1e-6, axis: Axes = -1)"
    dtypes: [floats]
    formula: |
      scaled = x * (1 / sqrt(mean(x * x) + eps))
      scaled if weight is None else scaled * weight
    reference: >
      (lambda x, weight: x / np.sqrt(np.mean(x**2, axis=axis, keepdims=True) + eps) * weight)(
        *np.broadcast_arrays(x, np.ones_like(x) if weight is None else weight)
      )
    samples: ["", eps=0.5]
    tolerance:
      float64: {absolute: 1e-307, relative: 2e-15}
      floats: {absolute: 1e-37, relative: 1e-6}
    doc: |
      Scale each row of `x` to a root mean square of 1, then multiply by `weight`.

      `eps` is added to the mean square.

      >>> rms_norm(asarray([1.0, -7.0]), asarray([10.0, 1.0]), eps=0)
      Tensor([ 2. , -1.4], dtype=float64)

  layer_norm:
    group: normalization
    signature: "(x, weight=None, bias=None, *, eps: float = 1e-5, axis: Axes = -1)"
    dtypes: [floats]
    formula: |
      centred = x - mean(x)
      standard = centred * (1 / sqrt(mean(centred * centred) + eps))
      scaled = standard if weight is None else standard * weight
      scaled if bias is None else scaled + bias
    reference: >
      (lambda x, weight, bias: (
        (x - np.mean(x, axis=axis, keepdims=True))
        / np.sqrt(np.var(x, axis=axis, keepdims=True) + eps) * weight + bias
      ))(*np.broadcast_arrays(
        x, np.ones_like(x) if weight is None else weight, np.zeros_like(x) if bias is None else bias
      ))
    samples: ["", eps=0.5]
    domain: [-2, 2]
    tolerance:
      float64: {absolute: 2e-13, relative: 2e-14}
      floats: {absolute: 1e-4, relative: 1e-5}
    doc: |
      Give each row of `x` mean 0 and variance 1, then multiply by `weight` and add `bias`.

      `eps` is added to the variance, which has no correction.

      >>> layer_norm(asarray([1.0, 5.0]), bias=10, eps=0)
      Tensor([ 9., 11.], dtype=float64)
