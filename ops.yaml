# Every operator of opweave. After an edit, run `make generate`.
# The keys are described in docs/spec.md.
version: 1
package: opweave

# What a parameter of each name means, unless its entry says otherwise.
parameters:
  shape: The lengths of the result.
  value fill_value: What every element is, as a number or a tensor of one element.
  copy: >
    `True` always copies, `False` raises `ValueError` if a copy is needed, and `None` copies only
    then.
  k offset: Which diagonal. The main one is 0, and those above it are positive.
  keepdims: Whether the reduced axes stay, with length 1.
  include_initial: Whether the result starts with the total of no elements, and so is one longer.
  correction: What is taken off the number of elements before dividing by it.
  descending: Whether the largest comes first.
  stable: The sort is stable, whatever it says.
  eps: Added to the variance, so that nothing is divided by 0.
  norm: Which direction is divided by the number of points, or `'ortho'` for both by its root.
  rtol: The share of the largest singular value, up to which one counts as 0.
  reduction: Whether to return the losses as they are, their `'mean'` or their `'sum'`.
  kernel_size: The lengths of a window, along each spatial axis.
  stride: The distance between windows, along each spatial axis.
  dilation: The distance between a window's elements, along each spatial axis.
  groups: Into how many runs the channels are divided. Each has its own run of the filters.
  ceil_mode: Whether to keep a last window that reaches past the end.
  param: The tensor that is being trained.
  grad: The gradient of the loss for it.
  lr: The learning rate.
  weight_decay: This share of `param` is first added to `grad`.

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
    aliases:
      np.full: (shape, fill_value, dtype=None, order="C", *, device=None)
    returns: A new tensor of that shape.
    doc: |
      Return a tensor filled with `fill_value`, whose type decides the default dtype.

      >>> full(3, 7)
      Tensor([7, 7, 7], dtype=int64)

  zeros:
    group: creation
    signature: "(shape: Shape, *, dtype: DType = None, device: Device = None)"
    compose: fill_constant(shape, dtype or float64, 0, device=device)
    reference: np.zeros(shape, dtype)
    aliases:
      np.zeros: (shape, dtype=None, order="C", *, device=None)
    returns: A new tensor of that shape.
    doc: |
      Return a tensor of zeros, float64 by default.

      >>> zeros(2)
      Tensor([0., 0.], dtype=float64)

  ones:
    group: creation
    signature: "(shape: Shape, *, dtype: DType = None, device: Device = None)"
    compose: fill_constant(shape, dtype or float64, 1, device=device)
    reference: np.ones(shape, dtype)
    aliases:
      np.ones: (shape, dtype=None, order="C", *, device=None)
    returns: A new tensor of that shape.
    doc: |
      Return a tensor of ones, float64 by default.

      >>> ones((1, 2), dtype=int32)
      Tensor([[1, 1]], dtype=int32)

  full_like:
    group: creation
    signature: "(x: Tensor, /, fill_value: Scalar, *, dtype: DType = None, device: Device = None)"
    compose: fill_constant(x.shape, dtype or x.dtype, fill_value, device=device or x.device)
    reference: np.full_like(x, fill_value, dtype)
    aliases:
      np.full_like: |
        (a, fill_value, dtype=None, order="K", subok=True, shape=None, *, device=None)
        assert order in ("C", "K")
        shape = a.shape if shape is None else shape
        full(shape, fill_value, dtype=dtype or a.dtype, device=device or a.device)
    parameters:
      x: The tensor whose shape is taken, and by default its dtype and device.
    returns: A new tensor of the shape of `x`.
    doc: |
      Return a tensor filled with `fill_value`, with the shape, dtype and device of `x`.

      >>> full_like(asarray([1.0, 2.0]), 9)
      Tensor([9., 9.], dtype=float64)

  zeros_like:
    group: creation
    signature: "(x: Tensor, /, *, dtype: DType = None, device: Device = None)"
    compose: full_like(x, 0, dtype=dtype, device=device)
    reference: np.zeros_like(x, dtype)
    aliases:
      np.zeros_like: |
        (a, dtype=None, order="K", subok=True, shape=None, *, device=None)
        np.full_like(a, 0, dtype, order, subok, shape, device=device)
    parameters:
      x: The tensor whose shape is taken, and by default its dtype and device.
    returns: A new tensor of the shape of `x`.
    doc: |
      Return a tensor of zeros with the shape, dtype and device of `x`.

      >>> zeros_like(asarray([1, 2]))
      Tensor([0, 0], dtype=int64)

  ones_like:
    group: creation
    signature: "(x: Tensor, /, *, dtype: DType = None, device: Device = None)"
    compose: full_like(x, 1, dtype=dtype, device=device)
    reference: np.ones_like(x, dtype)
    aliases:
      np.ones_like: |
        (a, dtype=None, order="K", subok=True, shape=None, *, device=None)
        np.full_like(a, 1, dtype, order, subok, shape, device=device)
    parameters:
      x: The tensor whose shape is taken, and by default its dtype and device.
    returns: A new tensor of the shape of `x`.
    doc: |
      Return a tensor of ones with the shape, dtype and device of `x`.

      >>> ones_like(asarray([5, 6]), dtype=float32)
      Tensor([1., 1.], dtype=float32)

  empty:
    group: creation
    signature: "(shape: Shape, *, dtype: DType = None, device: Device = None)"
    dtypes: [all]
    native: empty
    header: creation
    shape: shape
    reference: np.empty(shape, dtype)
    leaves_unset: true
    aliases:
      np.empty: (shape, dtype=None, order="C", *, device=None)
    returns: A new tensor of that shape.
    doc: |
      Return a tensor whose elements are not set, float64 by default.

      >>> empty((2, 3)).shape
      (2, 3)

  empty_like:
    group: creation
    signature: "(x: Tensor, /, *, dtype: DType = None, device: Device = None)"
    compose: empty(x.shape, dtype=dtype or x.dtype, device=device or x.device)
    reference: np.empty_like(x, dtype)
    aliases:
      np.empty_like: |
        (a, /, dtype=None, order="K", subok=True, shape=None, *, device=None)
        assert order in ("C", "K")
        shape = a.shape if shape is None else shape
        empty(shape, dtype=dtype or a.dtype, device=device or a.device)
    parameters:
      x: The tensor whose shape is taken, and by default its dtype and device.
    returns: A new tensor of the shape of `x`.
    doc: |
      Return a tensor whose elements are not set, with the shape, dtype and device of `x`.

      >>> empty_like(asarray([1, 2])).dtype
      dtype('int64')

  # ---- Ranges and patterns -----------------------------------------------------------------

  arange:
    group: creation
    signature: >
      (start: Scalar, /, stop: Scalar = None, step: Scalar = 1, *,
       dtype: DType = None, device: Device = None)
    dtypes: [numeric]
    native: arange
    header: creation
    shape: (steps(0, start, step) if stop is None else steps(start, stop, step),)
    result_dtype: |
      dtype or (result_type(start, step, 0) if stop is None else result_type(start, stop, step, 0))
    reference: (np.arange(start) if stop is None else np.arange(start, stop, step)).astype(dtype)
    samples:
      - start=100, stop=None, step=1
      - start=120, stop=3, step=-7
      - start=0.5, stop=9, step=0.25
      - start=5, stop=5, step=1
    aliases:
      np.arange: |
        (start, /, stop=None, step=1, dtype=None, *, device=None)
        arange(start, stop, step, dtype=dtype, device=device)
    parameters:
      start: The first number, or without `stop` the end.
      stop: The end, which is left out.
      step: The distance between neighbours. It may be negative, but not 0.
    returns: A 1-D tensor.
    doc: |
      Return the numbers from `start` up to but not including `stop`, `step` apart.

      Without `stop`, they run from 0 to `start`. The dtype is int64 if all three are integers, and
      otherwise float64. Integers are exact, and raise `OverflowError` unless they fit `dtype`.
      Floats are `start + i * step` in double precision, rounded to `dtype`.

      >>> arange(1, 10, 3)
      Tensor([1, 4, 7], dtype=int64)

  linspace:
    group: creation
    signature: >
      (start: Scalar, stop: Scalar, /, num: int, *,
       dtype: DType = None, device: Device = None, endpoint: bool = True)
    dtypes: [numeric]
    native: linspace
    header: creation
    shape: |
      assert num >= 0, f"num cannot be negative, as {num} is"
      (num,)
    result_dtype: dtype or result_type(start, stop, 0.0)
    reference: np.linspace(start, stop, num, endpoint).astype(dtype)
    samples:
      - start=0, stop=100, num=37
      - start=7.5, stop=0.25, num=10, endpoint=False
      - start=3, stop=4, num=1
      - start=3, stop=4, num=0
    parameters:
      start: The first number.
      stop: The last one, or without `endpoint` the one after it.
      num: How many numbers.
      endpoint: Whether `stop` is among them.
    returns: A 1-D tensor of length `num`.
    doc: |
      Return `num` evenly spaced numbers from `start` to `stop`.

      With `endpoint=False`, `stop` would be the next one. They are computed in double precision,
      which is also the default dtype. An integer `dtype` rounds them down, and with whole ends
      they are exact.

      >>> linspace(0, 1, 5)
      Tensor([0.  , 0.25, 0.5 , 0.75, 1.  ], dtype=float64)

  eye:
    group: creation
    signature: >
      (n_rows: int, n_cols: int = None, /, *,
       k: Scalar = 0, dtype: DType = None, device: Device = None)
    dtypes: [all]
    native: eye
    header: creation
    shape: (n_rows, n_rows if n_cols is None else n_cols)
    reference: np.eye(n_rows, n_cols, k, dtype)
    samples: [k=0, "n_cols=5, k=3", "n_rows=9, n_cols=4, k=-6", k=-3, "n_rows=0, k=0"]
    aliases:
      np.eye: |
        (N, M=None, k=0, dtype=None, order="C", *, device=None)
        eye(N, M, k=k, dtype=dtype, device=device)
    parameters:
      n_rows: The number of rows.
      n_cols: The number of columns. The default is `n_rows`.
    returns: A matrix of shape `(n_rows, n_cols)`.
    doc: |
      Return a matrix with ones on diagonal `k` and zeros elsewhere, float64 by default.

      It is square without `n_cols`. Diagonals above the main one have a positive `k`.

      >>> eye(2, 3, k=1, dtype=int8)
      Tensor([[0, 1, 0],
              [0, 0, 1]], dtype=int8)

  tril:
    group: creation
    signature: "(x, /, *, k: int = 0)"
    dtypes: [all]
    native: tril
    header: creation
    batched: |
      assert x.ndim > 2, f"expected matrices, but the shape is {x.shape[1:]}"
      tril(x, k=k)
    shape: |
      assert x.ndim >= 2, f"expected matrices, but the shape is {x.shape}"
      x.shape
    gradient: {x: "tril(grad, k=k)"}
    reference: np.tril(x, k)
    min_dimensions: 2
    samples: &diagonals [k=0, k=2, k=-1, k=100, k=-100]
    aliases:
      np.tril: (m, k=0)
    parameters:
      x: Matrices in the last two axes.
    returns: A new tensor of the shape of `x`.
    doc: |
      Return the matrices of `x` with zeros above diagonal `k`.

      >>> tril(asarray([[1, 2], [3, 4]]))
      Tensor([[1, 0],
              [3, 4]], dtype=int64)

  triu:
    group: creation
    signature: "(x, /, *, k: int = 0)"
    dtypes: [all]
    native: triu
    header: creation
    batched: |
      assert x.ndim > 2, f"expected matrices, but the shape is {x.shape[1:]}"
      triu(x, k=k)
    shape: |
      assert x.ndim >= 2, f"expected matrices, but the shape is {x.shape}"
      x.shape
    gradient: {x: "triu(grad, k=k)"}
    reference: np.triu(x, k)
    min_dimensions: 2
    samples: *diagonals
    aliases:
      np.triu: (m, k=0)
    parameters:
      x: Matrices in the last two axes.
    returns: A new tensor of the shape of `x`.
    doc: |
      Return the matrices of `x` with zeros below diagonal `k`.

      >>> triu(asarray([[1, 2], [3, 4]]), k=1)
      Tensor([[0, 2],
              [0, 0]], dtype=int64)

  diag:
    group: creation
    signature: "(x, /, k: int = 0)"
    compose: |
      assert 1 <= x.ndim <= 2, f"expected a vector or a matrix, but the shape is {x.shape}"
      n, above, below = x.size, max(k, 0), max(-k, 0)
      # With n zeros after each element, rows of n have it one place further each time.
      linalg.diagonal(x, offset=k) if x.ndim == 2 else nn.pad(
          reshape(reshape(nn.pad(x[:, None], (0, n)), (-1,))[: n * n], (n, n)),
          (above, below, below, above),
      )
    reference: np.diag(x, k)
    samples: ["x=np.resize(x, 3), k=0", "x=np.resize(x, 2), k=-2", "x=np.resize(x, (2, 3)), k=1"]
    parameters:
      x: A vector, or a matrix.
    returns: A square matrix for a vector. For a matrix a vector, which may be a view.
    doc: |
      Make a matrix with a vector on diagonal `k`, or return that diagonal of a matrix.

      >>> diag(asarray([1, 2]))
      Tensor([[1, 0],
              [0, 2]], dtype=int64)

  meshgrid:
    group: creation
    signature: "(*arrays: Tensor, indexing: Literal['xy', 'ij'] = 'xy') -> tuple[Tensor, ...]"
    dtypes: [all]
    native: meshgrid
    header: arranging
    shape: |
      sizes = [x.size for x in arrays]
      [sizes[1::-1] + sizes[2:] if indexing == "xy" else sizes] * len(arrays)
    result_dtype: "[x.dtype for x in arrays]"
    gradient:
      arrays: |
        n = len(arrays)
        places = [1 - i if indexing == "xy" and n > 1 and i < 2 else i for i in range(n)]
        sums = [sum(grad[i], axis=[a for a in range(n) if a != places[i]]) for i in range(n)]
        [reshape(sums[i], arrays[i].shape) for i in range(n)]
    reference: np.meshgrid(*arrays, indexing=indexing)
    samples: ["arrays=[x.ravel()[: 2 + i] for i, x in enumerate(arrays)]"]
    parameters:
      arrays: The coordinates along each axis.
      indexing: With `'xy'` the first array runs across, and with `'ij'` down.
    returns: A tuple of tensors of one shape.
    doc: |
      Return the coordinates of the grid that the 1-D `arrays` span, as a new tensor for each.

      With `'ij'`, axis `i` runs along array `i`. With `'xy'`, the first two axes change places.

      >>> x, y = meshgrid(arange(3), arange(2))
      >>> y
      Tensor([[0, 0, 0],
              [1, 1, 1]], dtype=int64)

  # ---- Conversion --------------------------------------------------------------------------

  asarray:
    group: conversion
    signature: "(obj: object, /, *, dtype: DType = None, device: Device = None, copy: bool = None)"
    dtypes: [all]
    native: asarray
    gradient: {obj: grad}
    reference: np.asarray(obj, dtype)
    samples: [copy=True, copy=False, dtype=obj.dtype]
    aliases:
      np.asarray np.asanyarray: (a, dtype=None, order=None, *, device=None, copy=None)
      np.array: (object, dtype=None, *, copy=True, order="K", subok=False, ndmin=0)
      np.copy: |
        (a, order="K")
        assert order in ("C", "K")
        asarray(a, copy=True) if order == "K" else reshape(a, a.shape, copy=True)
      Tensor.copy: |
        (a, order="C")
        np.copy(a, order)
    parameters:
      obj: A number, nested sequences or an array.
    returns: A tensor, which may share memory with `obj`.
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
    gradient: {x: grad}
    reference: x
    samples: [copy=True, copy=False]
    parameters:
      x: Another library's array.
    returns: A tensor, which may share memory with `x`.
    doc: |
      Make a tensor that shares the memory of an object with a `__dlpack__` method.

      With `device`, a producer on a device that opweave does not know is asked for a copy there.

      >>> import numpy as np
      >>> from_dlpack(np.arange(4.0)[::-1])
      Tensor([3., 2., 1., 0.], dtype=float64)

  astype:
    group: conversion
    signature: "(x, dtype: DType, /, *, copy: bool = True, device: Device = None)"
    dtypes: [all]
    native: astype
    batched: astype(x, dtype, copy=copy, device=device)
    shape: x.shape
    gradient: {x: grad}
    reference: x.astype(dtype)
    samples: ["dtype=x.dtype, copy=False", dtype=np.complex128, dtype=bool]
    aliases:
      np.astype: same
      Tensor.astype: |
        (a, dtype, order="K", casting="unsafe", subok=True, copy=True)
        assert np.can_cast(a.dtype, dtype, casting)
        if order != "K":
            return np.copy(astype(a, dtype, copy=False), order)
        a if not copy and a.dtype == dtype else astype(a, dtype)
    parameters:
      copy: Without it, `x` is not copied if nothing changes.
    returns: A tensor of the shape of `x`.
    doc: |
      Convert `x` to `dtype`, rounding once.

      Floats become integers by truncating and saturating, with NaN as 0. Integers wrap. Complex
      numbers convert only to complex and bool. With `copy=False`, memory is shared if nothing
      changes.

      >>> astype(asarray([-1.5, 2.9, 1e9]), int8)
      Tensor([ -1,   2, 127], dtype=int8)

  stop_gradient:
    group: conversion
    signature: "(x, /)"
    dtypes: [all]
    formula: stop_gradient(x)
    reference: x
    doc: |
      Return a copy of `x` that is a constant to every derivative.

      >>> grad(lambda x: x * stop_gradient(x))(3.0)
      Tensor(3., dtype=float64)

  # ---- Shapes and views --------------------------------------------------------------------

  reshape:
    group: shapes
    signature: "(x, /, shape: Shape, *, copy: bool = None)"
    dtypes: [all]
    native: reshape
    batched: |
      known = prod([length for length in shape if length != -1])
      lengths = [prod(x.shape[1:]) // known if length == -1 else length for length in shape]
      reshape(x, (x.shape[0], *(shape if x.shape[0] > 0 else lengths)), copy=copy)
    shape: |
      known = [length for length in shape if length != -1]
      assert all(length >= 0 for length in known), f"shape {shape} has a negative length"
      assert len(known) >= len(shape) - 1, f"shape {shape} has more than one -1"
      assert len(known) == len(shape) or prod(known) != 0, (
          f"the -1 in shape {shape} could be any length")
      lengths = [x.size // prod(known) if length == -1 else length for length in shape]
      assert prod(lengths) == x.size, f"cannot reshape {x.shape} to {shape}"
      lengths
    gradient: {x: "reshape(grad, x.shape)"}
    reference: np.reshape(x, shape)
    samples: ["shape=(-1,)", "shape=(1, *x.shape[::-1])", "shape=x.shape, copy=True"]
    aliases:
      np.reshape: (a, /, shape, order="C", *, copy=None)
      Tensor.reshape: |
        (a, /, *shape, order="C", copy=None)
        reshape(a, shape[0] if len(shape) == 1 else shape, copy=copy)
      np.ravel Tensor.ravel: |
        (a, order="C")
        flat = reshape(a, -1)
        has_gaps = flat.device == "cpu" and not flat._numpy_view().flags.c_contiguous
        np.copy(flat, "C") if has_gaps else flat
      Tensor.flatten: |
        (a, order="C")
        reshape(a, -1, copy=True)
    parameters:
      shape: The new lengths. One may be -1, for whatever is left.
    returns: A tensor with the same elements in row-major order.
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
    batched: |
      order = range(x.ndim - 1)[::-1] if axes is None else tuple(axes)
      permute_dims(x, (0, *[axis_index(i, x.ndim - 1) + 1 for i in order]))
    shape: |
      order = range(x.ndim)[::-1] if axes is None else axis_indices(axes, x.ndim)
      assert len(order) == x.ndim, f"axes {order} must name each of the {x.ndim} axes"
      [x.shape[axis] for axis in order]
    gradient:
      x: permute_dims(grad, None) if axes is None else moveaxis(grad, range(x.ndim), axes)
    reference: np.transpose(x, axes)
    samples: [axes=None, "axes=tuple(axis - 1 for axis in range(x.ndim))"]
    aliases:
      np.transpose: |
        (a, axes=None)
        permute_dims(a, [*range(a.ndim)][::-1] if axes is None else axes)
      Tensor.transpose: |
        (a, /, *axes)
        np.transpose(a, axes[0] if len(axes) == 1 else axes or None)
      np.swapaxes Tensor.swapaxes: |
        (a, axis1, axis2)
        axes = [*range(a.ndim)]
        first = np.lib.array_utils.normalize_axis_index(axis1, a.ndim)
        second = np.lib.array_utils.normalize_axis_index(axis2, a.ndim)
        axes[first], axes[second] = second, first
        permute_dims(a, axes)
    parameters:
      axes: For each axis of the result, the axis of `x` that it is.
    returns: A view of `x`.
    doc: |
      Return a view of `x` with its axes in the given order, or reversed for `None`.

      >>> permute_dims(asarray([[1, 2, 3]]), (1, 0)).shape
      (3, 1)

  matrix_transpose:
    group: shapes
    signature: "(x, /)"
    dtypes: [all]
    native: matrix_transpose
    batched: |
      assert x.ndim > 2, f"expected matrices, but the shape is {x.shape[1:]}"
      matrix_transpose(x)
    shape: |
      assert x.ndim >= 2, f"expected matrices, but the shape is {x.shape}"
      (*x.shape[:-2], x.shape[-1], x.shape[-2])
    gradient: {x: matrix_transpose(grad)}
    reference: np.matrix_transpose(x)
    min_dimensions: 2
    aliases:
      np.matrix_transpose: same
      Tensor.mT: property
    parameters:
      x: Matrices in the last two axes.
    returns: A view of `x`.
    doc: |
      Return a view of `x` with its last two axes exchanged.

      >>> matrix_transpose(zeros((5, 2, 3))).shape
      (5, 3, 2)

  moveaxis:
    group: shapes
    signature: "(x, source: Shape, destination: Shape, /)"
    dtypes: [all]
    native: moveaxis
    batched: |
      moved = [axis_index(i, x.ndim - 1) + 1 for i in source]
      moveaxis(x, moved, [axis_index(i, x.ndim - 1) + 1 for i in destination])
    shape: |
      assert len(source) == len(destination), (
          f"source {source} and destination {destination} must have as many axes")
      kept = without(x.shape, source)
      inserted(kept, destination, [x.shape[axis] for axis in source])
    gradient: {x: "moveaxis(grad, destination, source)"}
    reference: np.moveaxis(x, source, destination)
    min_dimensions: 2
    samples: ["source=0, destination=-1", "source=(-1, 0), destination=(0, 1)"]
    aliases:
      np.moveaxis: (a, source, destination)
    parameters:
      source: The axes to move.
      destination: The place of each in the result.
    returns: A view of `x`.
    doc: |
      Return a view of `x` with the axes `source` at the places `destination`.

      The other axes keep their order.

      >>> moveaxis(zeros((2, 3, 4)), 0, -1).shape
      (3, 4, 2)

  expand_dims:
    group: shapes
    signature: "(x, /, axis: Shape)"
    dtypes: [all]
    native: expand_dims
    batched: expand_dims(x, [axis_index(i, x.ndim - 1 + len(axis)) + 1 for i in axis])
    shape: inserted(x.shape, axis, (1,) * len(axis))
    gradient: {x: "reshape(grad, x.shape)"}
    reference: np.expand_dims(x, axis)
    samples: [axis=0, axis=-1, "axis=(-2, 0, -1)"]
    aliases:
      np.expand_dims: |
        (a, axis)
        expand_dims(a, axis=axis)
    parameters:
      axis: The places of the new axes, in the result.
    returns: A view of `x`.
    doc: |
      Return a view of `x` with a new axis of length 1 at each place in `axis`.

      The places are counted in the result.

      >>> expand_dims(zeros((2, 3)), (0, -1)).shape
      (1, 2, 3, 1)

  squeeze:
    group: shapes
    signature: "(x, /, axis: Axes)"
    dtypes: [all]
    native: squeeze
    batched: |
      axes = [i for i in range(x.ndim - 1) if x.shape[i + 1] == 1] if axis is None else tuple(axis)
      squeeze(x, [axis_index(i, x.ndim - 1) + 1 for i in axes])
    shape: |
      axes = axis_indices(axis, x.ndim)
      longer = [i for i in axes if x.shape[i] != 1]
      assert axis is None or len(longer) == 0, (
          f"axis {longer[0]} of shape {x.shape} does not have length 1")
      without(x.shape, [i for i in axes if x.shape[i] == 1])
    gradient: {x: "reshape(grad, x.shape)"}
    reference: np.squeeze(x, axis)
    samples: ["x=x, axis=None", "x=x[None], axis=0", "x=x[None, ..., None], axis=(-1, 0)"]
    aliases:
      np.squeeze Tensor.squeeze: |
        (a, axis=None)
        single = tuple(index for index in range(a.ndim) if a.shape[index] == 1)
        squeeze(a, axis=single if axis is None else axis)
    returns: A view of `x`.
    doc: |
      Return a view of `x` without the given axes, which must have length 1.

      `None` drops every axis of length 1.

      >>> squeeze(zeros((1, 3, 1)), 0).shape
      (3, 1)

  flip:
    group: shapes
    signature: "(x, /, *, axis: Axes = None)"
    dtypes: [all]
    native: flip
    batched: |
      axes = range(x.ndim - 1) if axis is None else tuple(axis)
      flip(x, axis=[axis_index(i, x.ndim - 1) + 1 for i in axes])
    shape: |
      _ = axis_indices(axis, x.ndim)
      x.shape
    gradient: {x: "flip(grad, axis=axis)"}
    reference: np.flip(x, axis)
    aliases:
      np.flip: (m, axis=None)
    returns: A view of `x`.
    doc: |
      Return a view of `x` that is reversed along the given axes, or along all of them.

      >>> flip(asarray([1, 2, 3]))
      Tensor([3, 2, 1], dtype=int64)

  unstack:
    group: shapes
    signature: "(x, /, *, axis: int = 0) -> tuple[Tensor, ...]"
    dtypes: [all]
    native: unstack
    batched: unstack(x, axis=axis_index(axis, x.ndim - 1) + 1)
    shape: |
      [without(x.shape, axis)] * x.shape[axis_index(axis, x.ndim)]
    gradient: {x: "stack(grad, axis=axis)"}
    reference: np.unstack(x, axis=axis)
    min_dimensions: 1
    samples: ["x=x[:3], axis=0", "x=x[..., :4], axis=-1"]
    aliases:
      np.unstack: same
    parameters:
      axis: The axis to take apart.
    returns: A tuple of tensors, each without that axis.
    doc: |
      Return a view of `x` for each position along `axis`, without that axis.

      The elements of a 1-D tensor are copies, as `x[i]` is.

      >>> unstack(asarray([[1, 2], [3, 4]]), axis=1)
      (Tensor([1, 3], dtype=int64), Tensor([2, 4], dtype=int64))

  broadcast_arrays:
    group: shapes
    signature: "(*arrays: Tensor) -> tuple[Tensor, ...]"
    dtypes: [all]
    native: broadcast_arrays
    shape: |
      [broadcast(*[x.shape for x in arrays])] * len(arrays)
    result_dtype: "[x.dtype for x in arrays]"
    gradient: {arrays: grad}
    reference: np.broadcast_arrays(*arrays)
    samples: [arrays=arrays, "arrays=[arrays[0], np.stack(arrays), arrays[1][None]]"]
    aliases:
      np.broadcast_arrays: |
        (first, /, *others, subok=False)
        tuple(broadcast_arrays(first, *others))
    returns: A tuple with a view of each tensor.
    doc: |
      Return a view of each tensor with the shape that they broadcast to.

      A view is read-only if its shape has changed.

      >>> [x.shape for x in broadcast_arrays(zeros((2, 1)), zeros(3))]
      [(2, 3), (2, 3)]

  broadcast_to:
    group: shapes
    signature: "(x, /, shape: Shape)"
    dtypes: [all]
    native: broadcast_to
    batched: |
      padded = reshape(x, (x.shape[0], *[1] * (len(shape) + 1 - x.ndim), *x.shape[1:]))
      broadcast_to(padded, (x.shape[0], *shape))
    shape: |
      assert broadcasts_to(x.shape, shape), f"cannot broadcast shape {x.shape} to {shape}"
      shape
    gradient: {x: grad}
    reference: np.broadcast_to(x, shape)
    samples: [shape=x.shape, "shape=(2, *(3 if length == 1 else length for length in x.shape))"]
    aliases:
      np.broadcast_to: (array, shape, subok=False)
    returns: A read-only view of `x`.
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
    returns: A 0-D int64 tensor.
    doc: |
      Return the number of elements of `x` as a 0-D int64 tensor. `x.size` is the Python int.

      >>> numel(zeros((2, 3)))
      Tensor(6, dtype=int64)

  # ---- Joining and rearranging -------------------------------------------------------------

  concat:
    group: arranging
    signature: "(arrays: list[Tensor], /, *, axis: Axis = 0)"
    dtypes: [all]
    native: concat
    header: arranging
    batched: |
      parts = [reshape(x, (x.shape[0], prod(x.shape[1:]))) if axis is None else x for x in arrays]
      concat(parts, axis=1 if axis is None else axis_index(axis, arrays[0].ndim - 1) + 1)
    shape: |
      assert len(arrays) > 0, "expected at least one tensor"
      first = (0,) if axis is None else arrays[0].shape
      along = 0 if axis is None else axis_index(axis, len(first))
      others = without(first, along)
      unlike = [
          x for x in arrays
          if axis is not None and (x.ndim != len(first) or without(x.shape, along) != others)]
      assert len(unlike) == 0, (
          f"shapes {first} and {unlike[0].shape} may differ only in the length of axis {along}")
      replaced(first, along, sum(x.size if axis is None else x.shape[along] for x in arrays))
    gradient:
      arrays: |
        along = 0 if axis is None else axis
        lengths = [x.size if axis is None else x.shape[axis] for x in arrays]
        ends = [sum(lengths[:i]) for i in range(len(arrays) + 1)]
        front = moveaxis(grad, along, 0)
        parts = [moveaxis(front[ends[i] : ends[i + 1]], 0, along) for i in range(len(arrays))]
        [reshape(parts[i], arrays[i].shape) for i in range(len(arrays))]
    reference: np.concat(arrays, axis=axis)
    aliases:
      np.concatenate: (arrays, /, axis=0, out=None, *, dtype=None, casting="same_kind")
    parameters:
      axis: The axis along which they follow each other, or `None` to flatten them.
    returns: A new tensor, whose length along `axis` is the sum of theirs.
    doc: |
      Join tensors along an axis that they have, or flatten and join them for `None`.

      The other axes must have equal lengths. The dtypes promote.

      >>> concat([asarray([1, 2]), asarray([0.5])])
      Tensor([1. , 2. , 0.5], dtype=float64)

  stack:
    group: arranging
    signature: "(arrays: list[Tensor], /, *, axis: int = 0)"
    dtypes: [all]
    native: stack
    header: arranging
    batched: stack(arrays, axis=axis_index(axis, arrays[0].ndim) + 1)
    shape: |
      assert len(arrays) > 0, "expected at least one tensor"
      first = arrays[0].shape
      unlike = [x for x in arrays if x.shape != first]
      assert len(unlike) == 0, f"shapes {first} and {unlike[0].shape} differ"
      inserted(first, axis, len(arrays))
    gradient: {arrays: "unstack(grad, axis=axis)"}
    reference: np.stack(arrays, axis=axis)
    samples: [axis=0, axis=-1]
    aliases:
      np.stack: (arrays, axis=0, out=None, *, dtype=None, casting="same_kind")
    parameters:
      axis: The place of the new axis, in the result.
    returns: A new tensor with one more axis.
    doc: |
      Join tensors of one shape along a new axis. The dtypes promote.

      >>> stack([asarray([1, 2]), asarray([3, 4])], axis=1)
      Tensor([[1, 3],
              [2, 4]], dtype=int64)

  split_at:
    group: arranging
    signature: "(x, indices: Shape, /, *, axis: int = 0) -> tuple[Tensor, ...]"
    compose: |
      front = moveaxis(x, axis, 0)
      ends = (0, *indices, front.shape[0])
      [moveaxis(front[ends[i] : ends[i + 1]], 0, axis) for i in range(len(indices) + 1)]
    reference: np.split(x, indices, axis)
    samples: ["indices=(1,), axis=0", "indices=(2, -1, 100), axis=-1"]
    functions: [split]
    parameters:
      indices: Where each part but the first starts, counted as the ends of a slice are.
      axis: The axis to cut.
    returns: A tuple of views, with one more than there are `indices`.
    doc: |
      Cut `x` into parts along an axis, at the given positions.

      `split(x, indices_or_sections, axis=0)` is NumPy's spelling. It also takes a number of equal
      parts.

      >>> split_at(arange(3), [1])
      (Tensor([0], dtype=int64), Tensor([1, 2], dtype=int64))

  roll:
    group: arranging
    signature: "(x, /, shift: Shape, *, axis: Axes = None)"
    dtypes: [all]
    native: roll
    header: arranging
    shape: |
      axes = (0,) if axis is None else [axis_index(each, x.ndim) for each in axis]
      assert len(shift) == len(axes) or len(shift) == 1 or len(axes) == 1, (
          f"shift {shift} does not match axis {axes}")
      x.shape
    gradient: {x: "flip(roll(flip(grad), shift, axis=axis))"}
    reference: np.roll(x, shift, axis)
    min_dimensions: 1
    samples: ["shift=2, axis=None", "shift=-100, axis=0", "shift=(1, 5), axis=(0, -1)"]
    aliases:
      np.roll: (a, shift, axis=None)
    parameters:
      shift: How far the elements move toward the end, along each axis or along all.
    returns: A new tensor of the shape of `x`.
    doc: |
      Move elements `shift` places along `axis`. Those that leave one end enter at the other.

      There is a shift for each axis, or one for all. Without `axis`, the elements move in row-major
      order.

      >>> roll(asarray([1, 2, 3, 4]), 1)
      Tensor([4, 1, 2, 3], dtype=int64)

  tile:
    group: arranging
    signature: "(x, repetitions: Shape, /)"
    dtypes: [all]
    native: tile
    header: arranging
    shape: |
      assert all(n >= 0 for n in repetitions), f"repetitions {repetitions} has a negative count"
      extra = len(repetitions) - x.ndim
      lengths = (1,) * extra + x.shape
      counts = (1,) * -extra + repetitions
      [lengths[i] * counts[i] for i in range(len(lengths))]
    gradient:
      x: |
        extra = len(repetitions) - x.ndim
        lengths = (1,) * extra + x.shape
        counts = (1,) * -extra + repetitions
        pairs = [n for i in range(len(counts)) for n in (counts[i], lengths[i])]
        reshape(sum(reshape(grad, pairs), axis=range(0, len(pairs), 2)), x.shape)
    reference: np.tile(x, repetitions)
    samples: ["repetitions=(3,)", "repetitions=(2, 1, 1, 2)", "repetitions=(0, 1)", repetitions=()]
    aliases:
      np.tile: (A, reps)
    parameters:
      repetitions: How many copies lie along each axis.
    returns: A new tensor, whose lengths are multiplied by `repetitions`.
    doc: |
      Repeat the whole of `x` along each axis.

      The shorter of the shape and `repetitions` gets leading ones.

      >>> tile(asarray([1, 2]), (2, 2))
      Tensor([[1, 2, 1, 2],
              [1, 2, 1, 2]], dtype=int64)

  diff:
    group: arranging
    signature: "(x, /, *, axis: int = -1, n: int = 1, prepend=None, append=None)"
    dtypes: [all]
    native: diff
    header: arranging
    shape: |
      along = axis_index(axis, x.ndim)
      assert n >= 0, f"n cannot be negative, as {n} is"
      ends = [*([] if prepend is None else [prepend]), *([] if append is None else [append])]
      unlike = [
          end for end in ends if end.ndim > 0
          and (end.ndim != x.ndim or without(end.shape, along) != without(x.shape, along))]
      assert len(unlike) == 0, (
          f"shapes {x.shape} and {unlike[0].shape} may differ only in the length of axis {along}")
      added = sum(end.shape[along] if end.ndim > 0 else 1 for end in ends)
      replaced(x.shape, along, max(x.shape[along] + added - n, 0))
    gradient:
      x: |
        start = 0 if prepend is None else prepend.shape[axis] if prepend.ndim > 0 else 1
        front = moveaxis(grad, axis, 0)
        edge = zeros((n, *front.shape[1:]), dtype=grad.dtype, device=grad.device)
        whole = diff(front, axis=0, n=n, prepend=edge, append=edge)
        moveaxis(whole[start : start + x.shape[axis]], 0, axis) * (-1) ** n
      prepend: |
        length = 0 if prepend is None else prepend.shape[axis] if prepend.ndim > 0 else 1
        front = moveaxis(grad, axis, 0)[:length]
        edge = zeros((n, *front.shape[1:]), dtype=grad.dtype, device=grad.device)
        moveaxis(diff(front, axis=0, n=n, prepend=edge, append=edge)[:length], 0, axis) * (-1) ** n
      append: |
        length = 0 if append is None else append.shape[axis] if append.ndim > 0 else 1
        back = moveaxis(grad, axis, 0)[::-1][:length]
        edge = zeros((n, *back.shape[1:]), dtype=grad.dtype, device=grad.device)
        moveaxis(diff(back, axis=0, n=n, prepend=edge, append=edge)[:length][::-1], 0, axis)
    reference: >
      np.diff(np.concat([v for v in (prepend, x, append) if v is not None], axis=axis), n, axis)
    min_dimensions: 1
    samples:
      - prepend=None, append=None
      - axis=0, prepend=x[:1], append=None
      - n=0, prepend=None, append=x
    aliases:
      np.diff: |
        (a, n=1, axis=-1, prepend=None, append=None)
        if n == 0:
            return asarray(a)
        ends = [end if end is None else asarray(end, device=a.device) for end in (prepend, append)]
        diff(a, axis=axis, n=n, prepend=ends[0], append=ends[1])
    parameters:
      axis: The axis along which neighbours lie.
      n: How many times to take the differences.
      prepend: What is joined to the start of `x` first.
      append: What is joined to its end.
    returns: A new tensor, which is `n` shorter along `axis` than what was joined.
    doc: |
      Return the differences of neighbours along `axis`, taken `n` times over.

      `prepend` and `append` are first joined to `x`, and a number or 0-D tensor there stands for a
      whole slice. For bools, the result is whether neighbours differ.

      >>> diff(asarray([1, 4, 9]), prepend=0)
      Tensor([1, 3, 5], dtype=int64)

  # ---- Arithmetic --------------------------------------------------------------------------

  add:
    group: arithmetic
    signature: "(x1, x2, /)"
    dtypes: [all]
    formula:
      bool: x1 | x2
      numeric: x1 + x2
    operator: "+"
    reference: np.add(x1, x2)
    doc: |
      Add `x1` and `x2`, element by element. For bools, that is `or`.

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
    dtypes: [all]
    formula:
      bool: x1 & x2
      numeric: x1 * x2
    operator: "*"
    reference: np.multiply(x1, x2)
    tolerance: {complex: 2}
    doc: |
      Multiply `x1` by `x2`, element by element. For bools, that is `and`.

      >>> multiply(asarray([1, 2], dtype=float32), 1.5)
      Tensor([1.5, 3. ], dtype=float32)

  divide:
    group: arithmetic
    signature: "(x1, x2, /)"
    dtypes: [all]
    formula:
      bool: float64(x1) / float64(x2)
      numeric: x1 / x2
    gradient:
      x1: grad / x2
      x2: -grad * (result / x2)
    operator: "/"
    reference: np.divide(x1, x2)
    tolerance: {complex: 4}
    doc: |
      Divide `x1` by `x2`, element by element. Bools and integers give float64.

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

  positive:
    group: arithmetic
    signature: "(x, /)"
    dtypes: [numeric]
    formula: x
    operator: "+"
    reference: np.positive(x)
    doc: |
      Return a copy of `x`.

      >>> +asarray([1, -2])
      Tensor([ 1, -2], dtype=int64)

  square:
    group: arithmetic
    signature: "(x, /)"
    dtypes: [numeric]
    formula: x * x
    reference: np.square(x)
    tolerance: {complex: 2}
    doc: |
      Multiply each element of `x` by itself.

      >>> square(asarray([-3, 4]))
      Tensor([ 9, 16], dtype=int64)

  reciprocal:
    group: arithmetic
    signature: "(x, /)"
    dtypes: [numeric]
    autocast: float32
    formula: 1 / x
    reference: np.divide(1, x)
    tolerance: {complex: 4}
    doc: |
      Return `1 / x` for each element. Integers give float64.

      >>> reciprocal(asarray([2, -4]))
      Tensor([ 0.5 , -0.25], dtype=float64)

  lerp:
    group: arithmetic
    signature: "(start, end, weight, /)"
    dtypes: [floats]
    formula: |
      part = (1 - weight) * start
      has_overflowed = isinf(part) and isfinite(start) and isfinite(weight)
      mixed = where(has_overflowed, fma(weight, end - start, start), fma(weight, end, part))
      where(start == end and 0 < weight < 1, start, mixed)
    gradient:
      start: grad * (1 - weight)
      end: grad * weight
      weight: grad * where(start == end and isinf(end), 0, end - start)
    reference: (1 - weight) * start + weight * end
    scale: np.abs((1 - weight) * start) + np.abs(weight * end)
    tolerance: {ulp: 2, absolute: 5e-324}
    parameters:
      start: The result at a weight of 0.
      end: The result at a weight of 1.
      weight: How far to go from one to the other. It may be outside 0 to 1.
    doc: |
      Interpolate linearly from `start` to `end`. It is exact at both, and between equal ones.

      >>> lerp(asarray([0.0, 10.0]), 20.0, 0.25)
      Tensor([ 5. , 12.5], dtype=float64)

  # ---- Floor division --------------------------------------------------------------------

  floor_divide:
    group: division
    signature: "(x1, x2, /)"
    dtypes: [real]
    formula: x1 // x2
    operator: "//"
    reference: >
      np.floor_divide(x1, x2) if x1.dtype.kind != "f"
      else np.where(
        np.isinf(x2) | ~(np.abs(x1 / x2) <= 2 / np.finfo(x1.dtype).eps),
        x1 / x2,
        np.floor_divide(np.longdouble(x1), x2).astype(x1.dtype),
      )
    doc: |
      Divide `x1` by `x2` and round the exact quotient down.

      An integer divided by 0 gives 0, and the lowest one divided by -1 wraps. With an infinite
      operand the result is `x1 / x2`, as the standard prefers to Python's NaN or -1. It is also
      `x1 / x2` where that is too large for the dtype to hold every integer.

      >>> asarray([7, -7]) // 2
      Tensor([ 3, -4], dtype=int64)

  remainder:
    group: division
    signature: "(x1, x2, /)"
    dtypes: [real]
    formula: x1 % x2
    operator: "%"
    reference: np.remainder(x1, x2)
    doc: |
      Return what `floor_divide` leaves of `x1`. It has the sign of `x2`, as in Python.

      A divisor of 0 gives 0 for integers and NaN for floats.

      >>> asarray([7, -7]) % 3
      Tensor([1, 2], dtype=int64)

  # ---- Signs and complex parts -----------------------------------------------------------

  abs:
    group: signs
    signature: "(x, /)"
    dtypes: [all]
    formula:
      bool: x
      unsigned: x
      real: abs(x)
      complex: hypot(real(x), imag(x))
    operator: "abs"
    reference: np.abs(x)
    tolerance: {complex: 2}
    doc: |
      Return the magnitude of each element of `x`.

      Complex numbers give their real dtype. The lowest signed integer wraps to itself.

      >>> abs(asarray([3 - 4j, -2]))
      Tensor([5., 2.], dtype=float64)

  sign:
    group: signs
    signature: "(x, /)"
    dtypes: [numeric]
    formula:
      unsigned: minimum(x, 1)
      signed: maximum(minimum(x, 1), -1)
      floats: where(x > 0, 1, where(x < 0, -1, where(x == 0, 0, x)))
      complex: |
        z = complex128(x)
        a = real(z)
        b = imag(z)
        larger = maximum(abs(a), abs(b))
        scale = where(larger > 1e300, 0.5, where(larger < 1e-300, 2.0**54, 1.0))
        length = where(larger == 0, 1, hypot(a * scale, b * scale))
        re = where(isinf(a) and isfinite(b), copysign(1, a), a * scale / length)
        im = where(isinf(b) and isfinite(a), copysign(1, b), b * scale / length)
        astype(where(larger == 0, 0, complex(re, im)), dtype)
    reference: np.sign(x)
    tolerance: {complex64: 1, complex128: 3}
    doc: |
      Return -1, 0 or 1 by the sign of each element, or `x / abs(x)` for complex ones. NaN stays.

      >>> sign(asarray([-2.5, 0.0, 7.0]))
      Tensor([-1.,  0.,  1.], dtype=float64)

  signbit:
    group: signs
    signature: "(x, /)"
    dtypes: [bool, real]
    promote: floats
    formula: signbit(x)
    reference: np.signbit(x)
    doc: |
      Test the sign bit of each element, which -0 and some NaNs have set too.

      >>> signbit(asarray([-1.0, -0.0, 0.0]))
      Tensor([ True,  True, False], dtype=bool)

  copysign:
    group: signs
    signature: "(x1, x2, /)"
    dtypes: [bool, real]
    promote: floats
    formula: copysign(x1, x2)
    reference: np.copysign(x1, x2)
    doc: |
      Return the magnitude of `x1` with the sign bit of `x2`.

      >>> copysign(asarray([1.0, -2.0]), -0.0)
      Tensor([-1., -2.], dtype=float64)

  real:
    group: signs
    signature: "(x, /)"
    dtypes: [numeric]
    formula:
      real: x
      complex: real(x)
    reference: np.real(x)
    aliases:
      np.real: |
        (val)
        val.real
      Tensor.real: |
        property
        if a.dtype.kind != "c":
            return a
        asarray(a._numpy_view().real) if a.device == "cpu" else real(a)
    doc: |
      Return the real part of each element, as a new tensor of the matching real dtype.

      >>> real(asarray([1 + 2j]))
      Tensor([1.], dtype=float64)

  imag:
    group: signs
    signature: "(x, /)"
    dtypes: [numeric]
    formula:
      real: 0
      complex: imag(x)
    reference: np.imag(x)
    aliases:
      np.imag: |
        (val)
        val.imag
      Tensor.imag: |
        property
        if a.dtype.kind != "c":
            return broadcast_to(zeros((), dtype=a.dtype, device=a.device), a.shape)
        asarray(a._numpy_view().imag) if a.device == "cpu" else imag(a)
    doc: |
      Return the imaginary part of each element, as a new tensor of the matching real dtype.

      >>> imag(asarray([1 + 2j]))
      Tensor([2.], dtype=float64)

  conj:
    group: signs
    signature: "(x, /)"
    dtypes: [numeric]
    formula:
      real: x
      complex: complex(real(x), -imag(x))
    reference: np.conj(x)
    aliases:
      Tensor.conj Tensor.conjugate: |
        (a, /)
        conj(a) if a.dtype.kind == "c" else np.copy(a)
    doc: |
      Negate the imaginary part of each element. Real numbers are copied.

      >>> conj(asarray([1 + 2j]))
      Tensor([1.-2.j], dtype=complex128)

  # ---- Rounding --------------------------------------------------------------------------

  ceil:
    group: rounding
    signature: "(x, /)"
    dtypes: [bool, real]
    formula:
      floats: ceil(x)
      all: x
    reference: np.ceil(x)
    doc: |
      Round each element up to a whole number, keeping the dtype.

      >>> ceil(asarray([-1.5, 0.25, 2.0]))
      Tensor([-1.,  1.,  2.], dtype=float64)

  floor:
    group: rounding
    signature: "(x, /)"
    dtypes: [bool, real]
    formula:
      floats: floor(x)
      all: x
    reference: np.floor(x)
    doc: |
      Round each element down to a whole number, keeping the dtype.

      >>> floor(asarray([-1.5, 0.25, 2.0]))
      Tensor([-2.,  0.,  2.], dtype=float64)

  trunc:
    group: rounding
    signature: "(x, /)"
    dtypes: [bool, real]
    formula:
      floats: trunc(x)
      all: x
    reference: np.trunc(x)
    doc: |
      Round each element toward zero to a whole number, keeping the dtype.

      >>> trunc(asarray([-1.5, 0.25, 2.0]))
      Tensor([-1.,  0.,  2.], dtype=float64)

  round:
    group: rounding
    signature: "(x, /)"
    dtypes: [numeric]
    formula:
      integers: x
      floats: round(x)
      complex: complex(round(real(x)), round(imag(x)))
    reference: np.round(x)
    aliases:
      np.round np.around Tensor.round: |
        (a, decimals=0, out=None)
        if decimals == 0 or (decimals > 0 and a.dtype.kind in "iu"):
            return round(a, out=out)
        assert a.dtype.kind not in "biuc"
        if decimals < 0:
            return multiply(round(a / 10.0 ** -int(decimals)), 10.0 ** -int(decimals), out=out)
        divide(round(a * 10.0 ** int(decimals)), 10.0 ** int(decimals), out=out)
    doc: |
      Round each element to the nearest whole number, keeping the dtype.

      Ties go to the even one. The parts of a complex number are rounded apart.

      >>> round(asarray([0.5, 1.5, -2.6]))
      Tensor([ 0.,  2., -3.], dtype=float64)

  nextafter:
    group: rounding
    signature: "(x1, x2, /)"
    dtypes: [bool, real]
    promote: floats
    formula: nextafter(x1, x2)
    reference: np.where(x1 == x2, x2, np.nextafter(x1, x2))
    depends_on_precision: true
    doc: |
      Return the next value of the dtype after `x1` in the direction of `x2`, or `x2` if equal.

      >>> nextafter(asarray([2**23], dtype=float32), 0)
      Tensor([8.3886075e+06], dtype=float32)

  # ---- Comparisons -----------------------------------------------------------------------

  equal:
    group: comparisons
    signature: "(x1, x2, /)"
    dtypes: [all]
    promote: exact
    formula: x1 == x2
    operator: "=="
    reference: np.equal(x1, x2)
    doc: |
      Test `x1 == x2`, element by element.

      NaN equals nothing, and -0 equals +0. Integers of any size and sign compare exactly.

      >>> asarray([1, 2, 3]) == 2
      Tensor([False,  True, False], dtype=bool)

  not_equal:
    group: comparisons
    signature: "(x1, x2, /)"
    dtypes: [all]
    promote: exact
    formula: x1 != x2
    operator: "!="
    reference: np.not_equal(x1, x2)
    doc: |
      Test `x1 != x2`, element by element.

      NaN differs from everything, even itself. Integers of any size and sign compare exactly.

      >>> asarray([1, 2, 3]) != 2
      Tensor([ True, False,  True], dtype=bool)

  less:
    group: comparisons
    signature: "(x1, x2, /)"
    dtypes: [bool, real]
    promote: exact
    formula: x1 < x2
    operator: "<"
    reference: np.less(x1, x2)
    doc: |
      Test `x1 < x2`, element by element.

      NaN gives `False`. Integers of any size and sign compare exactly.

      >>> asarray([1, 2, 3]) < 2
      Tensor([ True, False, False], dtype=bool)

  less_equal:
    group: comparisons
    signature: "(x1, x2, /)"
    dtypes: [bool, real]
    promote: exact
    formula: x1 <= x2
    operator: "<="
    reference: np.less_equal(x1, x2)
    doc: |
      Test `x1 <= x2`, element by element.

      NaN gives `False`. Integers of any size and sign compare exactly.

      >>> asarray([1, 2, 3]) <= 2
      Tensor([ True,  True, False], dtype=bool)

  greater:
    group: comparisons
    signature: "(x1, x2, /)"
    dtypes: [bool, real]
    promote: exact
    formula: x1 > x2
    operator: ">"
    reference: np.greater(x1, x2)
    doc: |
      Test `x1 > x2`, element by element.

      NaN gives `False`. Integers of any size and sign compare exactly.

      >>> asarray([1, 2, 3]) > 2
      Tensor([False, False,  True], dtype=bool)

  greater_equal:
    group: comparisons
    signature: "(x1, x2, /)"
    dtypes: [bool, real]
    promote: exact
    formula: x1 >= x2
    operator: ">="
    reference: np.greater_equal(x1, x2)
    doc: |
      Test `x1 >= x2`, element by element.

      NaN gives `False`. Integers of any size and sign compare exactly.

      >>> asarray([1, 2, 3]) >= 2
      Tensor([False,  True,  True], dtype=bool)

  isclose:
    group: comparisons
    signature: "(x1, x2, /, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False)"
    dtypes: [all]
    promote: floats
    formula: |
      gap = abs(x1 - x2)
      is_near = gap <= atol + rtol * abs(x2) and gap < inf
      is_near or x1 == x2 or (equal_nan and isnan(x1) and isnan(x2))
    reference: np.isclose(x1, x2, rtol, atol, equal_nan)
    samples: ["", "rtol=0.5, atol=1.0"]
    domain: {complex: [-4, 4]}  # NumPy calls any two close if the magnitude of x2 overflows.
    parameters:
      x2: The values to compare with, whose size sets the relative tolerance.
      rtol: The difference allowed, as a share of `abs(x2)`.
      atol: A further difference that is allowed at any size.
      equal_nan: Whether NaN is close to NaN.
    doc: |
      Test `abs(x1 - x2) <= atol + rtol * abs(x2)`. An infinity is close only to itself.

      >>> isclose(asarray([1.0, 1.1]), 1.000001)
      Tensor([ True, False], dtype=bool)

  # ---- Selection -------------------------------------------------------------------------

  where:
    group: selection
    signature: "(condition: Tensor[bool], x1, x2, /)"
    dtypes: [all]
    formula: where(condition, x1, x2)
    reference: np.where(condition, x1, x2)
    aliases:
      np.where: |
        (condition, x, y, /)
        where(astype(condition, "bool", copy=False), x, y)
    parameters:
      condition: Bools, which broadcast with the others.
    doc: |
      Take each element from `x1` where `condition` is true, and else from `x2`.

      >>> where(asarray([True, False]), asarray([1, 2]), 0)
      Tensor([1, 0], dtype=int64)

  maximum:
    group: selection
    signature: "(x1, x2, /)"
    dtypes: [bool, real]
    formula: maximum(x1, x2)
    reference: np.where(x1 == x2, np.where(np.signbit(x1), x2, x1), np.maximum(x1, x2))
    doc: |
      Return the larger of `x1` and `x2`, or NaN if either is. -0 counts as below +0.

      >>> maximum(asarray([1, 5]), 3)
      Tensor([3, 5], dtype=int64)

  minimum:
    group: selection
    signature: "(x1, x2, /)"
    dtypes: [bool, real]
    formula: minimum(x1, x2)
    reference: np.where(x1 == x2, np.where(np.signbit(x1), x1, x2), np.minimum(x1, x2))
    doc: |
      Return the smaller of `x1` and `x2`, or NaN if either is. -0 counts as below +0.

      >>> minimum(asarray([1, 5]), 3)
      Tensor([1, 3], dtype=int64)

  fmax:
    group: selection
    signature: "(x1, x2, /)"
    dtypes: [bool, real]
    formula: where(x1 >= x2 or isnan(x2), x1, x2)
    reference: np.where(x1 == x2, x1, np.fmax(x1, x2))
    doc: |
      Return the larger of `x1` and `x2`, or the one that is not NaN. A tie goes to `x1`.

      >>> fmax(asarray([1.0, nan]), 0.5)
      Tensor([1. , 0.5], dtype=float64)

  fmin:
    group: selection
    signature: "(x1, x2, /)"
    dtypes: [bool, real]
    formula: where(x1 <= x2 or isnan(x2), x1, x2)
    reference: np.where(x1 == x2, x1, np.fmin(x1, x2))
    doc: |
      Return the smaller of `x1` and `x2`, or the one that is not NaN. A tie goes to `x1`.

      >>> fmin(asarray([1.0, nan]), 2.0)
      Tensor([1., 2.], dtype=float64)

  nan_to_num:
    group: selection
    signature: "(x, /, *, nan: float = 0.0, posinf: float = None, neginf: float = None)"
    dtypes: [all]
    formula:
      floats: |
        largest = nextafter(astype(inf, dtype), 0)
        high = largest if posinf is None else posinf
        low = -largest if neginf is None else neginf
        where(isnan(x), nan, where(x == inf, high, where(x == -inf, low, x)))
      complex: |
        re = nan_to_num(real(x), nan=nan, posinf=posinf, neginf=neginf)
        complex(re, nan_to_num(imag(x), nan=nan, posinf=posinf, neginf=neginf))
      all: x
    reference: >
      np.nan_to_num(x, nan=nan, posinf=posinf, neginf=neginf) if x.dtype.kind != "V"
      else np.select(
        [np.isnan(x), x == np.inf, x == -np.inf],
        np.array([nan, posinf or 3.3895e38, neginf or -3.3895e38], x.dtype), x,
      )
    samples: ["nan=0.0, posinf=None, neginf=None", "nan=2.5, posinf=8.0, neginf=-0.5"]
    parameters:
      nan: What NaN becomes.
      posinf: What `inf` becomes. The default is the largest finite value of the dtype.
      neginf: What `-inf` becomes. The default is the lowest.
    doc: |
      Replace NaN and the infinities with finite numbers, in each part of a complex one.

      >>> nan_to_num(asarray([nan, -inf, 2.0]), neginf=-9)
      Tensor([ 0., -9.,  2.], dtype=float64)

  clip:
    group: selection
    signature: "(x, /, min=None, max=None)"
    dtypes: [real]
    promote: first
    formula: |
      raised = x if min is None else maximum(x, min)
      raised if max is None else minimum(raised, max)
    gradient:  # At a limit, all of it goes to x, unless the limits leave x no room.
      x: |
        is_pinned = min is not None and max is not None and min >= max
        is_outside = (min is not None and x < min) or (max is not None and x > max)
        where(is_pinned or is_outside, 0, grad)
      min: where(min is not None and x < min and (max is None or min < max), grad, 0)
      max: where(max is not None and (x > max or (min is not None and min >= max)), grad, 0)
    reference: >
      np.clip(x, min, max) if x.dtype.kind != "f"
      else np.copysign(
        np.clip(x, min, max),
        np.clip(*(None if v is None else np.copysign(1, v) for v in (x, min, max))),
      )
    aliases:
      np.clip: |
        (a, a_min=None, a_max=None, out=None, *, min=None, max=None)
        assert a_min is a_max is None or min is max is None
        low, high = min if a_min is None else a_min, max if a_max is None else a_max
        dtypes = [bound.dtype for bound in (low, high) if hasattr(bound, "dtype")]
        clip(astype(a, np.result_type(a, *dtypes), copy=False), low, high, out=out)
      Tensor.clip: |
        (a, min=None, max=None, out=None)
        np.clip(a, min, max, out)
    parameters:
      min: The least result, as a tensor or a number.
      max: The greatest result, likewise.
    doc: |
      Limit each element of `x` to the range from `min` to `max`. `None` sets no limit.

      The result has the dtype of `x`, and a limit counts as the nearest value of that dtype. Only
      a floating limit on integers promotes them. NaN in any of the three gives NaN. Where `min` is
      above `max`, the result is `max`.

      >>> clip(asarray([1, 5, 9]), 2, 6)
      Tensor([2, 5, 6], dtype=int64)

  # ---- Logic and classification ----------------------------------------------------------

  logical_and:
    group: predicates
    signature: "(x1, x2, /)"
    dtypes: [all]
    formula: bool(x1) and bool(x2)
    reference: np.logical_and(x1, x2)
    doc: |
      Test whether both `x1` and `x2` are nonzero, element by element.

      >>> logical_and(asarray([True, True, False]), asarray([True, False, False]))
      Tensor([ True, False, False], dtype=bool)

  logical_or:
    group: predicates
    signature: "(x1, x2, /)"
    dtypes: [all]
    formula: bool(x1) or bool(x2)
    reference: np.logical_or(x1, x2)
    doc: |
      Test whether `x1` or `x2` is nonzero, element by element.

      >>> logical_or(asarray([True, True, False]), asarray([True, False, False]))
      Tensor([ True,  True, False], dtype=bool)

  logical_xor:
    group: predicates
    signature: "(x1, x2, /)"
    dtypes: [all]
    formula: bool(x1) ^ bool(x2)
    reference: np.logical_xor(x1, x2)
    doc: |
      Test whether exactly one of `x1` and `x2` is nonzero, element by element.

      >>> logical_xor(asarray([True, True, False]), asarray([True, False, False]))
      Tensor([False,  True, False], dtype=bool)

  logical_not:
    group: predicates
    signature: "(x, /)"
    dtypes: [all]
    formula: not bool(x)
    reference: np.logical_not(x)
    doc: |
      Test whether each element of `x` is zero.

      >>> logical_not(asarray([True, False]))
      Tensor([False,  True], dtype=bool)

  isfinite:
    group: predicates
    signature: "(x, /)"
    dtypes: [all]
    formula:
      floats: abs(x) < inf
      complex: abs(real(x)) < inf and abs(imag(x)) < inf
      all: bool(True)
    reference: np.isfinite(x)
    doc: |
      Test whether each element is neither infinite nor NaN, in both parts if it is complex.

      >>> isfinite(asarray([1.0, float("inf"), float("nan")]))
      Tensor([ True, False, False], dtype=bool)

  isinf:
    group: predicates
    signature: "(x, /)"
    dtypes: [all]
    formula:
      floats: abs(x) == inf
      complex: abs(real(x)) == inf or abs(imag(x)) == inf
      all: bool(False)
    reference: np.isinf(x)
    doc: |
      Test whether each element is infinite, in either part if it is complex.

      >>> isinf(asarray([1.0, float("inf"), float("nan")]))
      Tensor([False,  True, False], dtype=bool)

  isnan:
    group: predicates
    signature: "(x, /)"
    dtypes: [all]
    formula:
      floats: x != x
      complex: x != x
      all: bool(False)
    reference: np.isnan(x)
    doc: |
      Test whether each element is NaN, in either part if it is complex.

      >>> isnan(asarray([1.0, float("inf"), float("nan")]))
      Tensor([False, False,  True], dtype=bool)

  # ---- Bits ------------------------------------------------------------------------------

  bitwise_and:
    group: bitwise
    signature: "(x1, x2, /)"
    dtypes: [bool, integers]
    formula: x1 & x2
    operator: "&"
    reference: np.bitwise_and(x1, x2)
    doc: |
      Return the bits that are set in both `x1` and `x2`.

      >>> asarray([12, 5]) & 6
      Tensor([4, 4], dtype=int64)

  bitwise_or:
    group: bitwise
    signature: "(x1, x2, /)"
    dtypes: [bool, integers]
    formula: x1 | x2
    operator: "|"
    reference: np.bitwise_or(x1, x2)
    doc: |
      Return the bits that are set in `x1` or `x2`.

      >>> asarray([12, 5]) | 6
      Tensor([14,  7], dtype=int64)

  bitwise_xor:
    group: bitwise
    signature: "(x1, x2, /)"
    dtypes: [bool, integers]
    formula: x1 ^ x2
    operator: "^"
    reference: np.bitwise_xor(x1, x2)
    doc: |
      Return the bits that are set in exactly one of `x1` and `x2`.

      >>> asarray([12, 5]) ^ 6
      Tensor([10,  3], dtype=int64)

  bitwise_invert:
    group: bitwise
    signature: "(x, /)"
    dtypes: [bool, integers]
    formula: "~x"
    operator: "~"
    reference: np.invert(x)
    doc: |
      Flip every bit of `x`. For bool, that is `not`.

      >>> ~asarray([0, 5], dtype=uint8)
      Tensor([255, 250], dtype=uint8)

  bitwise_left_shift:
    group: bitwise
    signature: "(x1, x2, /)"
    dtypes: [integers]
    formula: x1 << x2
    operator: "<<"
    reference: np.left_shift(x1, x2)
    doc: |
      Shift `x1` left by `x2` bits. A count that is negative or past the width gives 0.

      >>> asarray([1, 3], dtype=uint8) << 7
      Tensor([128, 128], dtype=uint8)

  bitwise_right_shift:
    group: bitwise
    signature: "(x1, x2, /)"
    dtypes: [integers]
    formula: x1 >> x2
    operator: ">>"
    reference: np.right_shift(x1, x2)
    doc: |
      Shift `x1` right by `x2` bits, keeping its sign.

      A count that is negative or past the width gives 0, or -1 for a negative `x1`.

      >>> asarray([20, -20]) >> 3
      Tensor([ 2, -3], dtype=int64)

  # ---- Powers and roots ------------------------------------------------------------------

  pow:
    group: powers
    signature: "(x1, x2, /)"
    dtypes: [numeric]
    autocast: float32
    formula:
      real: x1 ** x2
      complex: |
        base = complex128(x1)
        exponent = complex128(x2)
        # Small whole exponents multiply, so that 1j ** 2 is exactly -1.
        bits = int32(abs(real(exponent)))
        is_small = imag(exponent) == 0 and bits == abs(real(exponent)) and bits < 128
        product = where((bits & 1) == 1, base, 1)
        factor = base
        for _ in range(6):
            bits = bits >> 1
            factor = factor * factor
            product = where((bits & 1) == 1, product * factor, product)
        multiplied = where(real(exponent) < 0, 1 / product, product)
        is_usable = is_small and isfinite(product) and isfinite(multiplied)
        astype(where(is_usable, multiplied, exp(exponent * log(base))), dtype)
    gradient:
      x1:
        floats: |
          # x2 - 1 is rounded, so that power serves only where the result is out of range.
          is_normal = binade(result) <= abs(result) < inf
          from_result = where(abs(x2) < 1, x2 * result / x1, x2 * (result / x1))
          is_flat = (x2 == 0 and not abs(x1) > 0) or (isinf(x2) and result == 0)
          base = where(x1 == 0 and x2 != trunc(x2), 0, x1)  # -0 counts only for a whole exponent.
          where(is_flat, 0, grad * where(is_normal, from_result, x2 * base ** (x2 - 1)))
        complex: |
          lower = pow(x1, x2 - 1)
          where(x2 == 0 and not isfinite(lower), 0, grad * x2 * lower)
      x2:
        floats: |
          # A negative base has a slope only if it is infinite, or every exponent nearby is even.
          base = where(isinf(x1) or abs(x2) > 2.0**53, abs(x1), x1)
          where(base >= 0 and (result == 0 or x1 == x2 == 0), 0, grad * result * log(base))
        complex: where(x1 == 0 and real(x2) >= 0, 0, grad * result * log(x1))
    operator: "**"
    reference: >
      np.power(x1, x2) if np.result_type(x1).kind != "i"
      else np.power(x1, np.where(x2 < 0, x2 & 1, x2)) * ((x2 >= 0) | (np.abs(x1) == 1))
    domain: {complex: [-4, 4]}
    tolerance:
      floats: 1
      complex64: 1
      complex128: {relative: 2e-12, reason: for parts up to 4; it grows with x2 * log(x1)}
    doc: |
      Raise `x1` to the power `x2`, element by element.

      Integer powers are exact until they wrap, and negative ones truncate toward zero, with 0 for a
      base of 0. A negative float to a fractional power is NaN. A complex power is `exp(x2 *
      log(x1))`, but for whole exponents below 128 in size, which multiply.

      >>> 3 ** asarray([2, 5])
      Tensor([  9, 243], dtype=int64)

  sqrt:
    group: powers
    signature: "(x, /)"
    dtypes: [all]
    promote: floats
    formula:
      floats: sqrt(x)
      complex: |
        z = complex128(x)
        a = real(z)
        b = imag(z)
        larger = maximum(abs(a), abs(b))
        scale = where(larger > 1e300, 0.25, where(larger < 1e-300, 2.0**108, 1.0))
        # The root's larger part is a sum of positive terms, and gives the other by division.
        total = where(a < 0, -a, a) * scale + hypot(a * scale, b * scale)
        major = sqrt(0.5 * total) / sqrt(scale)
        minor = where(larger == 0, b, b / (2 * major))
        side = copysign(1, b)
        root = where(a < 0, complex(side * minor, side * major), complex(major, minor))
        astype(where(isinf(b), complex(inf, b), root), dtype)
    gradient:
      x: {complex: grad / (result + result)}
    reference: np.sqrt(x)
    tolerance: {complex64: 1, complex128: 2}
    doc: |
      Return the square root of each element, correctly rounded for real ones.

      A negative real number gives NaN. The complex root has its cut along the negative real axis,
      where the sign of the imaginary zero picks the side.

      >>> sqrt(asarray([4.0, 2.25]))
      Tensor([2. , 1.5], dtype=float64)

  rsqrt:
    group: powers
    signature: "(x, /)"
    dtypes: [bool, real]
    autocast: float32
    promote: floats
    formula: 1 / sqrt(x)
    gradient:  # The derived one divides twice.
      x: grad * (-0.5 * abs(result) * result * result)
    reference: 1 / np.sqrt(x)
    tolerance: 2
    doc: |
      Return `1 / sqrt(x)` for each element.

      >>> rsqrt(asarray([4.0, 0.25]))
      Tensor([0.5, 2. ], dtype=float64)

  cbrt:
    group: powers
    signature: "(x, /)"
    dtypes: [bool, real]
    promote: floats
    formula: cbrt(x)
    reference: np.cbrt(x)
    tolerance: 1
    doc: |
      Return the real cube root of each element. That of a cube is exact.

      >>> cbrt(asarray([27.0, -0.125]))
      Tensor([ 3. , -0.5], dtype=float64)

  hypot:
    group: powers
    signature: "(x1, x2, /)"
    dtypes: [bool, real]
    promote: floats
    formula:
      float64: |
        larger = maximum(abs(x1), abs(x2))
        smaller = minimum(abs(x1), abs(x2))
        # A power of two keeps the squares in range.
        scale = where(larger > 1e150, 2.0**-600, where(larger < 1e-140, 2.0**600, 1.0))
        a = larger * scale
        b = smaller * scale
        where(isinf(x1) or isinf(x2), inf, sqrt(fma(a, a, b * b)) / scale)
      float32: |
        a = float64(x1)
        b = float64(x2)
        astype(where(isinf(a) or isinf(b), inf, sqrt(a * a + b * b)), dtype)
      floats: |
        # A cast would round to the half type, also inside a formula that calls this one.
        unit = binade(maximum(abs(x1), abs(x2)))
        where(isinf(x1) or isinf(x2), inf, unit * sqrt(square(x1 / unit) + square(x2 / unit)))
    gradient:
      x1: |
        larger = maximum(abs(x1), abs(x2))
        # Only the direction counts, so the legs are scaled to keep their squares in range.
        a = where(isinf(x1), sign(x1), x1 * where(larger == inf, 0, 1 / binade(larger)))
        b = where(isinf(x2), sign(x2), x2 * where(larger == inf, 0, 1 / binade(larger)))
        where(larger == 0, 0, grad * (a / sqrt(a * a + b * b)))
      x2: |
        larger = maximum(abs(x1), abs(x2))
        a = where(isinf(x1), sign(x1), x1 * where(larger == inf, 0, 1 / binade(larger)))
        b = where(isinf(x2), sign(x2), x2 * where(larger == inf, 0, 1 / binade(larger)))
        where(larger == 0, 0, grad * (b / sqrt(a * a + b * b)))
    reference: np.hypot(x1, x2)
    tolerance: {float64: 2, floats: 1}
    doc: |
      Return `sqrt(x1**2 + x2**2)`, without overflow or underflow on the way.

      An infinite operand gives `inf`, even beside NaN.

      >>> hypot(asarray([3.0, 5.0]), asarray([4.0, 12.0]))
      Tensor([ 5., 13.], dtype=float64)

  # ---- Exponentials and logarithms -------------------------------------------------------

  exp:
    group: exponentials
    signature: "(x, /)"
    dtypes: [all]
    autocast: float32
    promote: floats
    formula:
      floats: exp(x)
      complex: |
        z = complex128(x)
        a = real(z)
        b = imag(z)
        # In two factors where exp(a) would overflow before the result does.
        first = exp(where(a > 709, 0.5 * a, a))
        second = where(a > 709, first, 1)
        has_no_angle = isinf(a) and not isfinite(b)
        re = where(has_no_angle, first, first * cos(b) * second)
        im = where(b == 0 and not isfinite(first), b, first * sin(b) * second)
        # The zero does not take a NaN's sign, which differs between processors.
        zero = copysign(0, where(isnan(b), 0, b))
        astype(complex(re, where(has_no_angle and a < 0, zero, im)), dtype)
    gradient:
      x: {complex: grad * result}
    reference: np.exp(x)
    tolerance: {floats: 1, complex64: 1, complex128: 5}
    doc: |
      Raise e to the power of each element.

      >>> exp(asarray([0.0, 1.0]))
      Tensor([1.        , 2.71828183], dtype=float64)

  exp2:
    group: exponentials
    signature: "(x, /)"
    dtypes: [bool, real]
    promote: floats
    formula: exp2(x)
    reference: np.exp2(x)
    tolerance: 1
    doc: |
      Raise 2 to the power of each element. A whole power is exact.

      >>> exp2(asarray([-1.0, 0.5, 10.0]))
      Tensor([5.00000000e-01, 1.41421356e+00, 1.02400000e+03], dtype=float64)

  expm1:
    group: exponentials
    signature: "(x, /)"
    dtypes: [all]
    autocast: float32
    promote: floats
    formula:
      floats: expm1(x)
      complex: |
        z = complex128(x)
        a = real(z)
        b = imag(z)
        power = exp(z)
        # cos(b) - 1 is -2 sin(b / 2)^2, which does not cancel. Adding 0 turns -0 into +0.
        near_zero = fma(expm1(a), cos(b), -2 * square(sin(0.5 * b))) + 0
        astype(complex(where(abs(a) < 1, near_zero, real(power) - 1), imag(power)), dtype)
    gradient:
      x: {complex: grad * exp(x)}
    reference: np.expm1(x)
    tolerance: {floats: 1, complex64: 1, complex128: 5}
    doc: |
      Return `exp(x) - 1` for each element, accurately also near 0.

      >>> expm1(asarray([1e-20]))
      Tensor([1.e-20], dtype=float64)

  log:
    group: exponentials
    signature: "(x, /)"
    dtypes: [all]
    autocast: float32
    promote: floats
    formula:
      floats: log(x)
      complex: |
        z = complex128(x)
        a = maximum(abs(real(z)), abs(imag(z)))
        b = minimum(abs(real(z)), abs(imag(z)))
        # Near the unit circle, |z|^2 - 1 cancels, so the squares' rounding errors are added back.
        is_near = a > 0.5 and a < 2
        excess = (a * a - 1 + b * b) + (fma(a, a, -(a * a)) + fma(b, b, -(b * b)))
        # Elsewhere |z| = a sqrt(1 + (b / a)^2), which cannot overflow.
        ratio = where(a == 0, 0, b / a)
        re = fma(0.5, log1p(where(is_near, excess, ratio * ratio)), where(is_near, 0, log(a)))
        astype(complex(where(isinf(z), inf, re), atan2(imag(z), real(z))), dtype)
    gradient:
      x: {complex: grad / x}
    reference: np.log(x)
    tolerance: {floats: 1, complex64: 1, complex128: 4}
    doc: |
      Return the natural logarithm of each element.

      0 gives `-inf`, and a negative real number NaN. The complex logarithm has its cut along the
      negative real axis, where the sign of the imaginary zero picks the side.

      >>> log(asarray([1.0, 10.0]))
      Tensor([0.        , 2.30258509], dtype=float64)

  log1p:
    group: exponentials
    signature: "(x, /)"
    dtypes: [all]
    autocast: float32
    promote: floats
    formula:
      floats: log1p(x)
      complex: |
        z = complex128(x)
        a = real(z)
        b = imag(z)
        shifted = log(complex(1 + a, b))
        # |1 + z|^2 - 1, without rounding 1 + a.
        excess = fma(a, a, fma(b, b, 2 * a))
        re = where(a > -0.5 and excess < inf, 0.5 * log1p(excess), real(shifted))
        astype(complex(re, imag(shifted)), dtype)
    gradient:
      x: {complex: grad / (1 + x)}
    reference: >
      np.log1p(x) if not np.iscomplexobj(x)
      else np.where(np.abs(x) < 0.5, 2 * np.arctanh(x / (2 + x)), np.log(1 + x))
    tolerance: {floats: 1, complex64: 1, complex128: 4}
    doc: |
      Return `log(1 + x)` for each element, accurately also near 0.

      The complex cut is the real axis below -1.

      >>> log1p(asarray([1e-20]))
      Tensor([1.e-20], dtype=float64)

  log2:
    group: exponentials
    signature: "(x, /)"
    dtypes: [all]
    autocast: float32
    promote: floats
    formula:
      floats: log2(x)
      complex: |
        natural = log(complex128(x))
        log2_e = 1.4426950408889634
        astype(complex(real(natural) * log2_e, imag(natural) * log2_e), dtype)
    gradient:
      x: {complex: grad * 1.4426950408889634 / x}
    reference: np.log2(x)
    tolerance: {floats: 1, complex64: 1, complex128: 6}
    doc: |
      Return the base-2 logarithm of each element. Special values and the cut are those of `log`.

      >>> log2(asarray([8.0, 0.5]))
      Tensor([ 3., -1.], dtype=float64)

  log10:
    group: exponentials
    signature: "(x, /)"
    dtypes: [all]
    autocast: float32
    promote: floats
    formula:
      floats: log10(x)
      complex: |
        natural = log(complex128(x))
        log10_e = 0.4342944819032518
        astype(complex(real(natural) * log10_e, imag(natural) * log10_e), dtype)
    gradient:
      x: {complex: grad * 0.4342944819032518 / x}
    reference: np.log10(x)
    tolerance: {floats: 1, complex64: 1, complex128: 6}
    doc: |
      Return the base-10 logarithm of each element. Special values and the cut are those of `log`.

      >>> log10(asarray([1000.0, 0.1]))
      Tensor([ 3., -1.], dtype=float64)

  logaddexp:
    group: exponentials
    signature: "(x1, x2, /)"
    dtypes: [bool, real]
    promote: floats
    formula: |
      high = where(x1 > x2, x1, x2)
      low = where(x1 > x2, x2, x1)
      gap = where(isinf(high) and low == high, 0, low - high)
      high + log1p(exp(gap))
    gradient:
      x1: where(result == -inf, 0, grad * sigmoid(where(isinf(x1) and x1 == x2, 0, x1 - x2)))
      x2: where(result == -inf, 0, grad * sigmoid(where(isinf(x1) and x1 == x2, 0, x2 - x1)))
    reference: np.logaddexp(x1, x2)
    tolerance:
      float64: {absolute: 3e-16, relative: 3e-16, reason: the sum cancels near a result of 0}
      floats: {absolute: 1.5e-7, relative: 1.5e-7, reason: the sum cancels near a result of 0}
    doc: |
      Return `log(exp(x1) + exp(x2))`, without overflow or underflow on the way.

      >>> logaddexp(asarray([1000.0]), 1000.0)
      Tensor([1000.69314718], dtype=float64)

  # ---- Trigonometric functions -----------------------------------------------------------

  sin:
    group: trigonometry
    signature: "(x, /)"
    dtypes: [all]
    promote: floats
    formula:
      floats: sin(x)
      complex: |
        z = complex128(x)
        turned = sinh(complex(-imag(z), real(z)))
        astype(complex(imag(turned), -real(turned)), dtype)
    gradient:
      x: {complex: grad * cos(x)}
    reference: np.sin(x)
    tolerance: {floats: 1, complex64: 1, complex128: 5}
    doc: |
      Return the sine of each element, in radians of any size.

      >>> sin(asarray([0.0, 1e10], dtype=float32))
      Tensor([ 0.        , -0.48750603], dtype=float32)

  cos:
    group: trigonometry
    signature: "(x, /)"
    dtypes: [all]
    promote: floats
    formula:
      floats: cos(x)
      complex: |
        z = complex128(x)
        astype(cosh(complex(-imag(z), real(z))), dtype)
    gradient:
      x: {complex: -grad * sin(x)}
    reference: np.cos(x)
    tolerance: {floats: 1, complex64: 1, complex128: 5}
    doc: |
      Return the cosine of each element, in radians of any size.

      >>> cos(asarray([0.0, 1.0]))
      Tensor([1.        , 0.54030231], dtype=float64)

  tan:
    group: trigonometry
    signature: "(x, /)"
    dtypes: [all]
    autocast: float32
    promote: floats
    formula:
      floats: tan(x)
      complex: |
        z = complex128(x)
        turned = tanh(complex(-imag(z), real(z)))
        astype(complex(imag(turned), -real(turned)), dtype)
    gradient:
      x:
        complex: |
          e = exp(2j * where(imag(x) < 0, -x, x))  # 1 + result ** 2 would cancel.
          grad * (4 * e / square(1 + e))
    reference: np.tan(x)
    tolerance: {floats: 1, complex64: 1, complex128: 6}
    doc: |
      Return the tangent of each element, in radians of any size.

      >>> tan(asarray([0.0, 1.0]))
      Tensor([0.        , 1.55740772], dtype=float64)

  # ---- Inverse trigonometric functions ---------------------------------------------------

  asin:
    group: inverse_trigonometry
    signature: "(x, /)"
    dtypes: [all]
    autocast: float32
    promote: floats
    formula:
      floats: asin(x)
      complex: |
        z = complex128(x)
        turned = asinh(complex(-imag(z), real(z)))
        astype(complex(imag(turned), -real(turned)), dtype)
    gradient:
      x:
        complex: |
          # By parts, since `1 - x` would lose the sign of a zero, which chooses the side of a cut.
          a = real(x)
          b = imag(x)
          grad / (sqrt(complex(1 - a, -b)) * sqrt(complex(1 + a, b)))
    reference: np.arcsin(x)
    tolerance: {floats: 1, complex64: 1, complex128: 4}
    doc: |
      Return the inverse sine of each element, from -π/2 to π/2.

      A real number outside [-1, 1] gives NaN. The complex cuts are the real axis outside that
      range.

      >>> asin(asarray([0.0, 1.0]))
      Tensor([0.        , 1.57079633], dtype=float64)

  acos:
    group: inverse_trigonometry
    signature: "(x, /)"
    dtypes: [all]
    autocast: float32
    promote: floats
    formula:
      floats: acos(x)
      complex: |
        z = complex128(x)
        a = real(z)
        b = imag(z)
        angle = 2 * atan2(real(sqrt(complex(1 - a, -b))), real(sqrt(complex(1 + a, b))))
        re = where(isinf(b), atan2(inf, a), where(a == 0 and isnan(b), pi / 2, angle))
        astype(complex(re, -imag(asin(z))), dtype)
    gradient:
      x:
        complex: |
          a = real(x)
          b = imag(x)
          -grad / (sqrt(complex(1 - a, -b)) * sqrt(complex(1 + a, b)))
    reference: np.arccos(x)
    tolerance: {floats: 1, complex64: 1, complex128: 4}
    doc: |
      Return the inverse cosine of each element, from 0 to π.

      A real number outside [-1, 1] gives NaN. The complex cuts are the real axis outside that
      range.

      >>> acos(asarray([1.0, -1.0]))
      Tensor([0.        , 3.14159265], dtype=float64)

  atan:
    group: inverse_trigonometry
    signature: "(x, /)"
    dtypes: [all]
    promote: floats
    formula:
      floats: atan(x)
      complex: |
        z = complex128(x)
        turned = atanh(complex(-imag(z), real(z)))
        astype(complex(imag(turned), -real(turned)), dtype)
    gradient:
      x: {complex: grad / (x + 1j) / (x - 1j)}
    reference: np.arctan(x)
    tolerance: {floats: 1, complex64: 1, complex128: 4}
    doc: |
      Return the inverse tangent of each element, from -π/2 to π/2.

      The complex cuts are the imaginary axis beyond ±i.

      >>> atan(asarray([0.0, 1.0]))
      Tensor([0.        , 0.78539816], dtype=float64)

  atan2:
    group: inverse_trigonometry
    signature: "(x1, x2, /)"
    dtypes: [bool, real]
    promote: floats
    formula: atan2(x1, x2)
    reference: np.arctan2(x1, x2)
    tolerance: 1
    doc: |
      Return the angle of the point (`x2`, `x1`), from -π to π.

      The signs of zeros and infinities choose the quadrant.

      >>> atan2(asarray([1.0, -0.0]), -1.0)
      Tensor([ 2.35619449, -3.14159265], dtype=float64)

  # ---- Hyperbolic functions --------------------------------------------------------------

  sinh:
    group: hyperbolic
    signature: "(x, /)"
    dtypes: [all]
    autocast: float32
    promote: floats
    formula:
      floats: |
        side = copysign(1, x)
        a = side * x
        # exp(a) overflows before sinh does. Subtracting 355/512 is exact, and all but halves it.
        t = expm1(where(a > 40, a - 355 / 512, a))
        large = fma(t, 0.00021221695488736491, t)
        ratio = t / (t + 1)
        side * where(a > 40, large, where(a < 1, fma(-0.5 * t, ratio, t), 0.5 * (t + ratio)))
      complex: |
        z = complex128(x)
        a = real(z)
        b = imag(z)
        # In two factors where sinh(a) and cosh(a) would overflow before the result does.
        part = where(abs(a) > 709, 0.5 * a, a)
        rest = where(abs(a) > 709, 2 * cosh(part), 1)
        re = where((a == 0 or isinf(a)) and not isfinite(b), a, sinh(part) * cos(b) * rest)
        im = where(b == 0 and not abs(a) < 1400, b, cosh(part) * sin(b) * rest)
        astype(complex(re, im), dtype)
    gradient: {x: grad * cosh(x)}
    reference: np.sinh(x)
    tolerance: {floats: 2, complex64: 1, complex128: 5}
    doc: |
      Return the hyperbolic sine of each element.

      >>> sinh(asarray([0.0, 1.0]))
      Tensor([0.        , 1.17520119], dtype=float64)

  cosh:
    group: hyperbolic
    signature: "(x, /)"
    dtypes: [all]
    autocast: float32
    promote: floats
    formula:
      floats: |
        a = abs(x)
        # exp(a) overflows before cosh does. Subtracting 355/512 is exact, and all but halves it.
        e = exp(where(a > 40, a - 355 / 512, a))
        where(a > 40, fma(e, 0.00021221695488736491, e), fma(0.5, e, 0.5 / e))
      complex: |
        z = complex128(x)
        a = real(z)
        b = imag(z)
        # In two factors where sinh(a) and cosh(a) would overflow before the result does.
        part = where(abs(a) > 709, 0.5 * a, a)
        rest = where(abs(a) > 709, 2 * cosh(part), 1)
        re = where(isinf(a) and not isfinite(b), inf, cosh(part) * cos(b) * rest)
        # A zero factor wins over an infinite or undefined one.
        is_zero = (a == 0 and not isfinite(b)) or (b == 0 and not abs(a) < 1400)
        zero = copysign(0, a) * copysign(1, b)
        astype(complex(re, where(is_zero, zero, sinh(part) * sin(b) * rest)), dtype)
    gradient: {x: grad * sinh(x)}
    reference: np.cosh(x)
    tolerance: {floats: 2, complex64: 1, complex128: 5}
    doc: |
      Return the hyperbolic cosine of each element.

      >>> cosh(asarray([0.0, 1.0]))
      Tensor([1.        , 1.54308063], dtype=float64)

  tanh:
    group: hyperbolic
    signature: "(x, /)"
    dtypes: [all]
    promote: floats
    formula:
      floats: tanh(x)
      complex: |
        z = complex128(x)
        a = real(z)
        b = imag(z)
        # The addition theorem, with 1 / cosh(a)^2 for 1 - tanh(a)^2, which would cancel.
        s = tanh(a)
        t = tan(b)
        divisor = fma(s * t, s * t, 1)
        re = where(isinf(a) or (a == 0 and isnan(t)), s, s * (fma(t, t, 1) / divisor))
        is_real = isinf(a) or (b == 0 and isnan(a))
        im = where(is_real, copysign(0, b), t / divisor / cosh(a) / cosh(a))
        astype(complex(re, im), dtype)
    gradient:
      x:
        complex: |
          e = exp(2 * where(real(x) < 0, x, -x))  # 1 - result ** 2 would cancel.
          grad * (4 * e / square(1 + e))
    reference: np.tanh(x)
    tolerance: {floats: 1.5, complex64: 1, complex128: 6}
    plot: [-4, 4]
    doc: |
      Return the hyperbolic tangent of each element.

      >>> tanh(asarray([0.0, 1.0]))
      Tensor([0.        , 0.76159416], dtype=float64)

  # ---- Inverse hyperbolic functions ------------------------------------------------------

  asinh:
    group: inverse_hyperbolic
    signature: "(x, /)"
    dtypes: [all]
    promote: floats
    formula:
      floats: |
        side = copysign(1, x)
        a = side * x
        # Where a * a might overflow, the result is log(a) + log(2).
        is_huge = a > 1e18
        logarithm = log1p(where(is_huge, a, fma(a, a / (1 + sqrt(fma(a, a, 1))), a)))
        side * where(is_huge, logarithm + 0.6931471805599453, logarithm)
      complex: |
        z = complex128(x)
        a = real(z)
        b = imag(z)
        # Kahan's method: these two roots carry the cuts, and their products do not cancel.
        p = sqrt(complex(1 - b, -a))
        q = sqrt(complex(1 + b, a))
        re = asinh(fma(real(p), imag(q), -imag(p) * real(q)))
        im = atan2(b, fma(real(p), real(q), -imag(p) * imag(q)))
        moderate = complex(re, where(b == 0 and isnan(a), b, im))
        # Far out, the result is log(2 z).
        side = copysign(1, a)
        logarithm = log(complex(side * a, b))
        far = complex(side * (real(logarithm) + 0.6931471805599453), imag(logarithm))
        astype(where(abs(a) > 1e9 or abs(b) > 1e9, far, moderate), dtype)
    gradient:
      x:
        floats: grad / hypot(x, 1)
        complex: |
          a = real(x)
          b = imag(x)
          grad / (sqrt(complex(1 - b, a)) * sqrt(complex(1 + b, -a)))
    reference: np.arcsinh(x)
    tolerance: {floats: 2, complex64: 1, complex128: 4}
    doc: |
      Return the inverse hyperbolic sine of each element.

      The complex cuts are the imaginary axis beyond ±i.

      >>> asinh(asarray([0.0, 1.0]))
      Tensor([0.        , 0.88137359], dtype=float64)

  acosh:
    group: inverse_hyperbolic
    signature: "(x, /)"
    dtypes: [all]
    promote: floats
    formula:
      floats: |
        t = x - 1
        root = sqrt(fma(t, t, 2 * t))
        # Near 1 the result is about the root, so what rounding took from that is put back.
        lost = where(t > 0, fma(t, t, fma(-root, root, 2 * t)) / (2 * root), 0)
        # Where t * t might overflow, the result is log(x) + log(2).
        is_huge = t > 1e18
        logarithm = log1p(where(is_huge, t, root + (t + lost)))
        where(x < 1, nan, where(is_huge, logarithm + 0.6931471805599453, logarithm))
      complex: |
        z = complex128(x)
        angle = acos(z)
        side = copysign(1, imag(z))
        astype(complex(-side * imag(angle), side * real(angle)), dtype)
    gradient:
      x:
        floats: grad / (sqrt(x - 1) * sqrt(x + 1))
        complex: |
          a = real(x)
          b = imag(x)
          grad / (sqrt(complex(a - 1, b)) * sqrt(complex(a + 1, b)))
    reference: np.arccosh(x)
    tolerance: {floats: 2, complex64: 1, complex128: 4}
    doc: |
      Return the inverse hyperbolic cosine of each element.

      A real number below 1 gives NaN. The complex cut is the real axis below 1.

      >>> acosh(asarray([1.0, 2.0]))
      Tensor([0.       , 1.3169579], dtype=float64)

  atanh:
    group: inverse_hyperbolic
    signature: "(x, /)"
    dtypes: [all]
    promote: floats
    formula:
      floats: |
        side = copysign(0.5, x)
        a = 2 * side * x
        where(a > 1, nan, side * log1p(fma(2 * a, a / (1 - a), 2 * a)))
      complex: |
        z = complex128(x)
        side = copysign(1, real(z))
        a = side * real(z)
        b = imag(z)
        # Beside the pole and far out, the squares would leave the range.
        moderate = 0.25 * log1p(4 * a / fma(b, b, square(1 - a)))
        at_pole = 0.5 * (0.6931471805599453 - log(abs(b)))
        half_length = hypot(0.5 * a, 0.5 * b)
        far = 0.25 * (a / half_length) / half_length
        re = where(a == 1 and abs(b) < 1e-9, at_pole, where(half_length > 1e9, far, moderate))
        re = where(isinf(z) or (a == 0 and isnan(b)), 0, re)
        im = where(isinf(b), copysign(pi, b), atan2(b, 0.5 * fma(-b, b, fma(-a, a, 1))))
        astype(complex(side * re, 0.5 * im), dtype)
    gradient:
      x:
        floats: where(abs(x) > 1 and grad != 0, nan, grad / ((1 - x) * (1 + x)))
        complex: grad / (1 - x) / (1 + x)
    reference: np.arctanh(x)
    tolerance: {floats: 2, complex64: 1, complex128: 4}
    doc: |
      Return the inverse hyperbolic tangent of each element.

      -1 and 1 give infinities, and a real number beyond them NaN. The complex cuts are the real
      axis outside that range.

      >>> atanh(asarray([0.0, 0.5]))
      Tensor([0.        , 0.54930614], dtype=float64)

  # ---- Activations and the error function ------------------------------------------------

  relu:
    group: activations
    signature: "(x, /)"
    dtypes: [real]
    formula: maximum(x, 0)
    gradient:
      x: where(x <= 0, 0, grad)
    reference: np.where(x <= 0, 0, x)
    plot: [-4, 4]
    functions: [nn.relu]
    doc: |
      Replace negative elements with 0. NaN stays.

      >>> relu(asarray([-1.5, 2.0]))
      Tensor([0., 2.], dtype=float64)

  sigmoid:
    group: activations
    signature: "(x, /)"
    dtypes: [bool, real]
    promote: floats
    formula: |
      e = exp(where(x < 0, x, -x))
      numerator = where(x < 0, e, 1)
      inverse = 1 / (1 + e)
      rough = numerator * inverse
      # One step of Newton's method removes the three roundings above.
      fma(fma(-rough, e, numerator - rough), inverse, rough)
    gradient:
      x: |
        e = exp(where(x < 0, x, -x))
        inverse = 1 / (1 + e)
        grad * (e * inverse * inverse)
    reference: np.exp(np.minimum(x, 0)) / (1 + np.exp(-np.abs(x)))
    tolerance: 2
    plot: [-6, 6]
    doc: |
      Return the logistic function `1 / (1 + exp(-x))` of each element, accurately in both tails.

      >>> sigmoid(asarray([0.0, 2.0]))
      Tensor([0.5       , 0.88079708], dtype=float64)

  silu:
    group: activations
    signature: "(x, /)"
    dtypes: [bool, real]
    promote: floats
    formula: where(x == -inf, -0.0, x * sigmoid(x))
    gradient:
      x: |
        near = clip(x, -1000, 1000)  # Since inf * 0 is NaN.
        e = exp(where(x < 0, near, -near))
        inverse = 1 / (1 + e)
        grad * inverse * where(x < 0, e * fma(near, inverse, 1), fma(near * e, inverse, 1))
    reference: np.where(x == -np.inf, 0, x) / (1 + np.exp(-x))
    tolerance:
      float64: {absolute: 1e-320, relative: 6e-16, reason: a factor underflows before the result}
      floats: {absolute: 1e-42, relative: 3e-7, reason: a factor underflows before the result}
    plot: [-5, 3]
    functions: [nn.silu]
    doc: |
      Return `x * sigmoid(x)` for each element. `-inf` gives -0.

      >>> silu(asarray([0.0, 2.0]))
      Tensor([0.        , 1.76159416], dtype=float64)

  erf:
    group: activations
    signature: "(x, /)"
    dtypes: [bool, real]
    promote: floats
    formula: erf(x)
    reference: scipy.special.erf(x)
    tolerance: 1.5
    plot: [-3, 3]
    doc: |
      Return the error function of each element.

      >>> erf(asarray([0.0, 1.0]))
      Tensor([0.        , 0.84270079], dtype=float64)

  gelu:
    group: activations
    signature: "(x, /)"
    dtypes: [bool, real]
    promote: floats
    formula: where(x < -40, -0.0, x * ndtr(x))
    gradient:
      x: |
        near = clip(x, -40, 40)  # Since inf * 0 is NaN.
        density = 0.3989422804014327 * exp(-0.5 * near * near)
        grad * fma(near, density, ndtr(near))
    reference: np.where(x == -np.inf, 0, x) * scipy.special.ndtr(x)
    tolerance:
      float64: {absolute: 1e-307, relative: 1e-15, reason: a factor underflows before the result}
      floats: {absolute: 1e-42, relative: 5e-7, reason: a factor underflows before the result}
    plot: [-4, 3]
    doc: |
      Return `x` times the standard normal distribution function of `x`, for each element.

      This is the exact form, not the `tanh` approximation, and keeps its relative accuracy in the
      negative tail. `-inf` gives -0.

      >>> gelu(asarray([1.0, -10.0]))
      Tensor([ 8.41344746e-01, -7.61985302e-23], dtype=float64)

  # ---- Special functions -------------------------------------------------------------------

  erfinv:
    group: special_functions
    signature: "(x, /)"
    dtypes: [bool, real]
    autocast: float32
    promote: floats
    formula: erfinv(x)
    # SciPy drops the sign of a zero, and takes microseconds to refuse a number beyond 1.
    reference: np.where(x == 0, x, scipy.special.erfinv(np.where(np.abs(x) > 1, np.nan, x)))
    tolerance: 1.5
    doc: |
      Return the inverse error function of each element.

      -1 and 1 give infinities, and a number beyond them NaN.

      >>> erfinv(asarray([0.5, 1.0]))
      Tensor([0.47693628,        inf], dtype=float64)

  logit:
    group: special_functions
    signature: "(x, /, eps: float = None)"
    dtypes: [bool, real]
    promote: floats
    formula: |
      p = x if eps is None else clip(x, eps, 1 - eps)
      # Near 1/2 the odds are near 1, where their rounding would show in the logarithm.
      where(p < 0.25, log(p / (1 - p)), log1p((2 * p - 1) / (1 - p)))
    gradient:
      x: |
        is_clipped = eps is not None and (x < eps or x > 1 - eps)
        slope = 1 / (abs(x) * (1 - x))
        where(is_clipped, 0, where((x < 0 or x > 1) and grad != 0, nan, grad * slope))
    reference: >
      np.where(
        np.abs((p := x if eps is None else np.clip(x, eps, 1 - eps)) - 0.5) < 0.25,
        2 * np.arctanh(2 * p - 1), np.log(p) - np.log1p(-p),
      )
    samples: [eps=None, eps=0.125]
    tolerance: {ulp: 3, reason: the odds are rounded}
    parameters:
      eps: If it is given, `x` is first limited to the range from `eps` to `1 - eps`.
    doc: |
      Return `log(x / (1 - x))` for each element, the inverse of `sigmoid`.

      0 and 1 give infinities, and a number beyond them NaN.

      >>> logit(asarray([0.5, 0.75]))
      Tensor([0.        , 1.09861229], dtype=float64)

  lgamma:
    group: special_functions
    signature: "(x, /)"
    dtypes: [bool, real]
    promote: floats
    formula: lgamma(x)
    reference: np.where(np.isinf(x), np.inf, scipy.special.gammaln(x))
    scale: &one_if_negative np.where(x < 0, 1, 0)
    tolerance: 1.5
    doc: |
      Return the logarithm of the magnitude of the gamma function, for each element.

      1 and 2 give exactly 0. Zero, negative integers and both infinities give `inf`. For a negative
      `x`, the error of a result between -1 and 1 is counted in the last place of 1.

      >>> lgamma(asarray([1.0, 0.5, 5.0]))
      Tensor([0.        , 0.57236494, 3.17805383], dtype=float64)

  digamma:
    group: special_functions
    signature: "(x, /)"
    dtypes: [bool, real]
    promote: floats
    formula: digamma(x)
    reference: scipy.special.digamma(x)
    scale: *one_if_negative
    tolerance: 1.5
    doc: |
      Return the derivative of `lgamma` at each element.

      0 gives `-inf` and -0 gives `inf`. Negative integers and `-inf` give NaN. For a negative `x`,
      the error of a result between -1 and 1 is counted in the last place of 1.

      >>> digamma(asarray([1.0, 10.0]))
      Tensor([-0.57721566,  2.25175259], dtype=float64)

  i0:
    group: special_functions
    signature: "(x, /)"
    dtypes: [bool, real]
    promote: floats
    formula: i0(x)
    reference: np.where(np.isinf(x), np.inf, scipy.special.i0(x))
    tolerance: 1.5
    doc: |
      Return the modified Bessel function of the first kind and order 0, for each element.

      It overflows only where the true result does. Both infinities give `inf`.

      >>> i0(asarray([0.0, -2.0]))
      Tensor([1.       , 2.2795853], dtype=float64)

  i1:
    group: special_functions
    signature: "(x, /)"
    dtypes: [bool, real]
    promote: floats
    formula: i1(x)
    reference: np.where(np.isinf(x) | (x == 0), x, scipy.special.i1(x))
    tolerance: 1.5
    doc: |
      Return the modified Bessel function of the first kind and order 1, for each element.

      It overflows only where the true result does. An infinity stays.

      >>> i1(asarray([0.0, -2.0]))
      Tensor([ 0.        , -1.59063685], dtype=float64)

  # ---- Gathering ---------------------------------------------------------------------------

  take:
    group: gathering
    signature: "(x, indices: Tensor, /, *, axis: Axis = None)"
    dtypes: [all]
    native: take
    header: gathering
    batched: |
      rows = reshape(x, (x.shape[0], prod(x.shape[1:]))) if axis is None else x
      along = 1 if axis is None else axis_index(axis, x.ndim - 1) + 1
      before = rows.shape[1:along]
      after = rows.shape[along + 1 :]
      count = prod(indices.shape[1:])
      positions = reshape(indices, (indices.shape[0], *[1] * len(before), count, *[1] * len(after)))
      taken = (
          moveaxis(take(rows[0], indices, axis=along - 1), along - 1, 0)
          if x.shape[0] == 1
          else take_along_axis(rows, positions, axis=along)
      )
      reshape(taken, (taken.shape[0], *before, *indices.shape[1:], *after))
    shape: indices.shape if axis is None else replaced(x.shape, axis, indices.shape)
    gradient:
      x: |
        along = 0 if axis is None else axis_index(axis, x.ndim)
        shape = (x.size,) if axis is None else x.shape
        terms = reshape(grad, (*shape[:along], indices.size, *shape[along + 1 :]))
        positions = astype(reshape(indices, (-1,)), int64, copy=False)
        nothing = zeros(shape, dtype=grad.dtype, device=grad.device)
        reshape(index_add(nothing, positions, terms, axis=along), x.shape)
    reference: np.take(x, indices, axis)
    min_dimensions: 1
    samples:
      - indices=np.arange(-x.size, x.size, 3), axis=None
      - indices=np.arange(len(x), dtype=np.uint16)[::-1], axis=0
      - indices=np.array([[0, -1], [2, 0]], np.int32), axis=-1
    aliases:
      np.take Tensor.take: |
        (a, indices, axis=None, out=None, mode="raise")
        positions = asarray(indices, device=a.device)
        assert positions.dtype.kind in "iu"
        source = reshape(a, -1) if axis is None else a
        axis = np.lib.array_utils.normalize_axis_index(0 if axis is None else axis, source.ndim)
        taken = take(source, reshape(positions, -1), axis=axis)
        reshape(taken, source.shape[:axis] + positions.shape + source.shape[axis + 1 :])
    parameters:
      indices: Integer positions, of any shape.
      axis: The axis along which they count, or `None` for the flattened `x`.
    returns: A new tensor, with the axes of `indices` in the place of `axis`.
    doc: |
      Return the elements of `x` at the given positions along an axis.

      The axes of `indices` take the place of that axis. With no axis, `x` is flattened first.
      A negative index counts from the end, and one out of range raises `IndexError`.

      >>> take(asarray([[1, 2, 3], [4, 5, 6]]), asarray([2, 0]), axis=1)
      Tensor([[3, 1],
              [6, 4]], dtype=int64)

  take_along_axis:
    group: gathering
    signature: "(x, indices: Tensor, /, *, axis: int = -1)"
    dtypes: [all]
    native: take_along_axis
    header: gathering
    batched: take_along_axis(x, indices, axis=axis_index(axis, x.ndim - 1) + 1)
    shape: |
      along = axis_index(axis, x.ndim)
      assert indices.ndim == x.ndim, (
          f"the indices must be {x.ndim}-D like the tensor, not {indices.ndim}-D")
      assert all(
          i == along or x.shape[i] == indices.shape[i] or x.shape[i] == 1 or indices.shape[i] == 1
          for i in range(x.ndim)
      ), f"shapes {x.shape} and {indices.shape} do not broadcast beside axis {along}"
      broadcast(replaced(x.shape, along, 1), indices.shape)
    gradient:
      x: |
        along = axis_index(axis, x.ndim)
        shape = (*grad.shape[:along], x.shape[axis], *grad.shape[along + 1 :])
        nothing = zeros(shape, dtype=grad.dtype, device=grad.device)
        scatter_add(nothing, astype(indices, int64, copy=False), grad, axis=axis)
    reference: np.take_along_axis(x, indices, axis)
    min_dimensions: 1
    samples:
      - indices=np.arange(x.size).reshape(x.shape) % 5 - 2
      - indices=np.arange(len(x)).reshape((len(x),) + (1,) * (x.ndim - 1))[::-2], axis=0
    aliases:
      np.take_along_axis: |
        (arr, indices, axis=-1)
        take_along_axis(arr, indices, axis=axis)
    parameters:
      indices: Integer positions along `axis`, with as many axes as `x`.
      axis: The axis along which the positions count.
    returns: A new tensor, with the length of `indices` along `axis`.
    doc: |
      Return from each row along an axis the elements at that row's own positions.

      `indices` has as many axes as `x`, and the two broadcast along all the others. A negative
      index counts from the end, and one out of range raises `IndexError`.

      >>> take_along_axis(asarray([[1, 2, 3], [4, 5, 6]]), asarray([[2], [0]]))
      Tensor([[3],
              [4]], dtype=int64)

  index_add:
    group: gathering
    signature: "(x, indices: Tensor, values, /, *, axis: int = 0)"
    dtypes: [numeric]
    batched: |
      assert indices.ndim == 2, f"indices must be 1-D, but has shape {indices.shape[1:]}"
      along = axis_index(axis, x.ndim - 1) + 1
      shape = [indices.shape[0], *[indices.shape[1] if i == along else 1 for i in range(1, x.ndim)]]
      lengths = [n for n in (x.shape[0], indices.shape[0], *values.shape[:1]) if n != 1]
      whole = broadcast_to(x, ((*lengths, 1)[0], *x.shape[1:]))
      padded = (*values.shape[:1], *[1] * (x.ndim - values.ndim), *values.shape[1:])
      terms = values if values.ndim == 0 else reshape(values, padded)
      scatter_add(whole, reshape(indices, shape), terms, axis=along)
    compose: |
      assert indices.ndim == 1, f"indices must be 1-D, but has shape {indices.shape}"
      along = axis_index(axis, x.ndim)
      before = x.shape[:along]
      width = prod(x.shape[along + 1 :])
      terms = broadcast_to(values, (*before, indices.size, *x.shape[along + 1 :]))
      rows = reshape(x, (*before, x.shape[axis], width))
      added = reshape(terms, (*before, indices.size, width))
      totals = (
          primitives.add_at(rows[..., 0], indices, added[..., 0]) if width == 1
          else primitives.add_rows(rows, indices, added)
      )
      reshape(totals, x.shape)
    gradient:
      x: grad
      values: take(grad, indices, axis=axis)
    reference: >
      (lambda y: np.add.at(y, (slice(None),) * (axis % x.ndim) + (indices,), values) or y)(
        x.astype(np.result_type(x, values))
      )
    scale: np.max(np.abs(values), initial=0) + np.abs(x)
    tolerance: &scatters {ulp: 16, reason: for a few terms at each position}
    min_dimensions: 1
    samples:
      - >-
        indices=np.arange(3 * len(x)) % max(len(x), 1) - 1,
        values=np.concat([x, x[::-1], x]), axis=0
      - indices=np.arange(x.shape[-1], dtype=np.int32) // 2, values=np.flip(x), axis=-1
    parameters:
      indices: A 1-D tensor of integer positions along `axis`.
      values: A slice for each position.
      axis: The axis along which the positions count.
    returns: A new tensor of the shape of `x`.
    doc: |
      Return `x` with the slices of `values` along an axis added at the given positions.

      It is the reverse of `take`. `indices` is 1-D, and `values` broadcasts to the shape of `x`
      with one slice for each index. What meets at a position is added in order, on every device. A
      negative index counts from the end, and one out of range raises `IndexError`.

      >>> index_add(zeros(3), asarray([2, 0, 2]), asarray([1.0, 10.0, 100.0]))
      Tensor([ 10.,   0., 101.], dtype=float64)

  scatter_add:
    group: gathering
    signature: "(x, indices: Tensor, values, /, *, axis: int = -1)"
    dtypes: [numeric]
    batched: |
      lengths = [n for n in (x.shape[0], indices.shape[0], *values.shape[:1]) if n != 1]
      whole = broadcast_to(x, ((*lengths, 1)[0], *x.shape[1:]))
      padded = (*values.shape[:1], *[1] * (x.ndim - values.ndim), *values.shape[1:])
      terms = values if values.ndim == 0 else reshape(values, padded)
      scatter_add(whole, indices, terms, axis=axis_index(axis, x.ndim - 1) + 1)
    compose: |
      assert indices.ndim == x.ndim, "indices must have as many dimensions as x"
      along = axis_index(axis, x.ndim)
      shape = (*x.shape[:along], indices.shape[axis], *x.shape[along + 1 :])
      positions = moveaxis(broadcast_to(indices, shape), axis, -1)
      terms = moveaxis(broadcast_to(values, shape), axis, -1)
      moveaxis(primitives.add_at(moveaxis(x, axis, -1), positions, terms), -1, axis)
    gradient:
      x: grad
      values: take_along_axis(grad, indices, axis=axis)
    reference: >
      (lambda y, key: np.add.at(y, (*key[:axis], indices, *key[axis:][1:]), values) or y)(
        x.astype(np.result_type(x, values)), np.indices(x.shape, sparse=True)
      )
    scale: np.sum(np.abs(values), axis, keepdims=True) + np.abs(x)
    tolerance: *scatters
    min_dimensions: 1
    samples:
      - >-
        indices=np.arange(x.size).reshape(x.shape) % 3 % max(x.shape[-1], 1) - 1,
        values=np.flip(x), axis=-1
      - indices=np.zeros((len(x),) + (1,) * (x.ndim - 1), np.int32), values=np.flip(x), axis=0
    parameters:
      indices: Integer positions along `axis`, with as many axes as `x`.
      values: One for each position.
      axis: The axis along which the positions count.
    returns: A new tensor of the shape of `x`.
    doc: |
      Return `x` with `values` added to each row along an axis, at that row's own positions.

      It is the reverse of `take_along_axis`. `indices` has as many axes as `x`. It and `values`
      broadcast to the shape of `x` along all the others. What meets at a position is added in
      order. A negative index counts from the end, and one out of range raises `IndexError`.

      >>> scatter_add(zeros((2, 2)), asarray([[1, 1], [0, 1]]), asarray([1.0, 10.0]))
      Tensor([[ 0., 11.],
              [ 1., 10.]], dtype=float64)

  put_along_axis:
    group: gathering
    signature: "(x, indices: Tensor, values, /, axis: int = -1)"
    dtypes: [all]
    compose: |
      assert indices.ndim == x.ndim, "indices must have as many dimensions as x"
      along = axis_index(axis, x.ndim)
      shape = (*x.shape[:along], indices.shape[axis], *x.shape[along + 1 :])
      rows = moveaxis(x, axis, -1)
      terms = concat([rows, moveaxis(broadcast_to(values, shape), axis, -1)], axis=-1)
      unchanged = arange(x.shape[axis], device=x.device)
      sources = primitives.last_sources(unchanged, moveaxis(indices, axis, -1))
      moveaxis(take_along_axis(terms, sources), -1, axis)
    reference: >
      (lambda y: np.put_along_axis(y, indices, values, axis) or y)(
        x.astype(np.result_type(x, values))
      )
    min_dimensions: 1
    samples:
      - x=np.resize(x, (2, 3)), indices=np.array([[2, 2], [-3, 1]]), values=np.resize(values, 2)
      - >-
        x=np.resize(x, (2, 2)), indices=np.array([[1]], np.int32), values=np.resize(values, (1, 2)),
        axis=0
    parameters:
      indices: Integer positions along `axis`, with as many axes as `x`.
      values: One for each position. They broadcast, as `indices` does along the other axes.
      axis: The axis along which the positions count.
    returns: A new tensor of the shape of `x`.
    doc: |
      Return `x` with `values` put in each row along an axis, at that row's own positions.

      Of values for one position, the last wins. A negative index counts from the end, and one out
      of range raises `IndexError`. To change `x` in place, as NumPy does, give `out=x`.

      >>> put_along_axis(zeros((2, 2)), asarray([[1], [0]]), 7)
      Tensor([[0., 7.],
              [7., 0.]], dtype=float64)

  interp:
    group: gathering
    signature: >
      (x, xp, fp, /, left: float = None, right: float = None, period: float = None)
    dtypes: [real]
    compose: |
      assert xp.ndim == 1 and xp.size > 0 and fp.shape == xp.shape, (
          f"xp and fp must be 1-D, of one length and not empty, not {xp.shape} and {fp.shape}"
      )
      assert period is None or period > 0, "period must be positive"
      floating = result_type(x, xp, fp, 0.0)
      at, given, heights = [
          primitives.widened(astype(each, floating, copy=False)) for each in [x, xp, fp]
      ]
      # One period is put in order, between its last point moved back and its first moved on.
      order = None if period is None else nn.pad(argsort(given % period), (1, 1), 'circular')
      turns = (arange(xp.size + 2, device=at.device) - 1) // xp.size
      knots = given if order is None or period is None else (
          take(given % period, order) + astype(turns, given.dtype) * period
      )
      levels = heights if order is None else take(heights, order)
      places = at if period is None else at % period
      after = searchsorted(knots, places, side='right')
      low, high = clip(after - 1, 0), clip(after, max=knots.size - 1)
      start = take(knots, low)
      width = where(low == high, 1, take(knots, high) - start)
      share = where(low == high, 0, places - start) / width
      between = where(isnan(places), places, lerp(take(levels, low), take(levels, high), share))
      with_left = between if left is None else where(places < knots[0], left, between)
      with_both = with_left if right is None else where(places > knots[-1], right, with_left)
      astype(with_both, floating, copy=False)
    samples:
      - x=np.resize(x, 3), xp=np.array([0, 1, 3], x.dtype), fp=np.resize(fp, 3), left=2.0
    domain: [-4, 4]
    scale: np.abs(fp).max()
    tolerance: 8
    parameters:
      x: Where to evaluate the function.
      xp: The points at which it is known, in ascending order.
      fp: Its values there.
      left: The result below the first point. The default is the first value.
      right: The result above the last point. The default is the last value.
      period: The distance after which the function repeats. With it, `xp` may be in any order.
    returns: A floating tensor of the shape of `x`.
    doc: |
      Evaluate the function that joins the points (`xp`, `fp`) with straight lines.

      >>> interp(asarray([-1.0, 0.5, 3.0]), asarray([0.0, 2.0]), asarray([10.0, 30.0]))
      Tensor([10., 15., 30.], dtype=float64)

  nonzero:
    group: gathering
    signature: "(x, /) -> tuple[Tensor, ...]"
    dtypes: [all]
    native: nonzero
    header: gathering
    gradient: none
    reference: np.nonzero(x)
    min_dimensions: 1
    aliases:
      np.nonzero Tensor.nonzero: (a) -> tuple[Tensor, ...]
      np.flatnonzero: |
        (a)
        nonzero(reshape(a, -1))[0]
    returns: A tuple with a 1-D int64 tensor for each axis.
    doc: |
      Return the coordinates of the non-zero elements of `x`, in row-major order.

      There is an int64 tensor for each axis. A 0-D tensor raises `ValueError`.

      >>> nonzero(asarray([[0, 7], [8, 0]]))
      (Tensor([0, 1], dtype=int64), Tensor([1, 0], dtype=int64))

  repeat:
    group: gathering
    signature: "(x, repeats: Counts, /, *, axis: Axis = None)"
    dtypes: [all]
    native: repeat
    header: gathering
    shape: |
      assert repeats is None or repeats >= 0, "repeats cannot be negative"
      source = (x.size,) if axis is None else x.shape
      along = 0 if axis is None else axis_index(axis, x.ndim)
      None if repeats is None else replaced(source, along, source[along] * repeats)
    gradient:
      x: |
        along = 0 if axis is None else axis
        shape = (x.size,) if axis is None else x.shape
        sources = repeat(arange(shape[along], device=grad.device), repeats)
        nothing = zeros(shape, dtype=grad.dtype, device=grad.device)
        reshape(index_add(nothing, sources, grad, axis=along), x.shape)
    reference: np.repeat(x, repeats, axis)
    samples:
      - repeats=2
      - repeats=np.arange(x.size) % 3, axis=None
      - repeats=np.arange(len(x) if x.ndim else 1, dtype=np.int16) % 4, axis=0 if x.ndim else None
    aliases:
      np.repeat Tensor.repeat: |
        (a, repeats, axis=None)
        counts = asarray(repeats, device=a.device) if np.ndim(repeats) else repeats
        repeat(a, counts, axis=axis)
    parameters:
      repeats: One count for all the elements, or a 1-D tensor with one for each.
      axis: The axis to lengthen, or `None` for the flattened `x`.
    returns: A new tensor.
    doc: |
      Repeat each element of `x` along an axis.

      `repeats` is one count for all, or a 1-D tensor with a count for each. With no axis, `x` is
      flattened first.

      >>> repeat(asarray([7, 8, 9]), asarray([2, 0, 1]))
      Tensor([7, 7, 9], dtype=int64)

  # ---- Reductions --------------------------------------------------------------------------

  sum:
    group: reductions
    signature: "(x, /, *, axis: Axes = None, dtype: DType = None, keepdims: bool = False)"
    dtypes: [all]
    autocast: float32
    formula: sum(x)
    reference: np.sum(x, axis=axis, dtype=dtype, keepdims=keepdims)
    samples: ["", dtype=np.complex128]
    scale: np.sum(np.abs(x), axis=axis, keepdims=keepdims)
    tolerance: 4
    aliases:
      np.sum Tensor.sum: (a, axis=None, dtype=None, out=None, keepdims=False)
      np.add.reduce: (a, axis=0, dtype=None, out=None, keepdims=False)
      np.nansum: |
        (a, axis=None, dtype=None, out=None, keepdims=False)
        sum(where(isnan(a), False, a), axis=axis, dtype=dtype, keepdims=keepdims, out=out)
    parameters:
      dtype: If it is given, `x` is converted to it first.
    returns: A tensor without the axes, or with `keepdims` with them of length 1.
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
    batched: |
      shape = (x.shape[0], *[1] * (x.ndim - target.ndim), *target.shape[1:])
      total = reduce_as(x, empty(shape, dtype=x.dtype, device=x.device), dtype=dtype)
      reshape(total, (x.shape[0], *target.shape[1:]))
    shape: |
      assert broadcasts_to(target.shape, x.shape), (
          f"the target's shape {target.shape} does not broadcast to {x.shape}")
      target.shape
    result_dtype: |
      own = x.dtype
      is_unsigned = own == uint8 or own == uint16 or own == uint32 or own == uint64
      dtype or (own if result_type(x, 0.0) == own else uint64 if is_unsigned else int64)
    gradient: {x: "broadcast_to(grad, x.shape)"}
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
    scale: >
      np.sum(
        np.abs(x),
        axis=tuple(i for i in range(-x.ndim, 0) if i < -target.ndim or target.shape[i] == 1),
      ).reshape(target.shape)
    tolerance: 4
    parameters:
      target: A tensor whose shape broadcasts to that of `x`.
    returns: A tensor of the shape of `target`.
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
    autocast: float32
    formula: prod(x)
    reference: np.prod(x, axis=axis, dtype=dtype, keepdims=keepdims)
    tolerance: &rounded_at_each_factor
      float64: &factors64 {relative: 1e-12, reason: for up to some thousands of factors}
      floats: &factors32 {relative: 1e-4, reason: for up to some thousands of factors}
      complex128: *factors64
      complex64: *factors32
    aliases:
      np.prod Tensor.prod: (a, axis=None, dtype=None, out=None, keepdims=False)
      np.multiply.reduce: (a, axis=0, dtype=None, out=None, keepdims=False)
      np.nanprod: |
        (a, axis=None, dtype=None, out=None, keepdims=False)
        prod(where(isnan(a), True, a), axis=axis, dtype=dtype, keepdims=keepdims, out=out)
    parameters:
      dtype: If it is given, `x` is converted to it first.
    returns: A tensor without the axes, or with `keepdims` with them of length 1.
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
    scale: np.mean(np.abs(x), axis=axis, keepdims=keepdims)
    tolerance: 4
    aliases:
      np.mean Tensor.mean: |
        (a, axis=None, dtype=None, out=None, keepdims=False)
        assert dtype is None or np.dtype(dtype).kind not in "biu"
        mean(astype(a, dtype or a.dtype, copy=False), axis=axis, keepdims=keepdims, out=out)
      np.nanmean: |
        (a, axis=None, dtype=None, out=None, keepdims=False)
        assert dtype is None or np.dtype(dtype).kind not in "biu"
        dtype = dtype or (np.float64 if a.dtype.kind in "biu" else a.dtype)
        total = np.nansum(a, axis, np.promote_types(dtype, "float32"), keepdims=keepdims)
        known = count_nonzero(~isnan(a), axis=axis, keepdims=keepdims)
        if all(isfinite(total)):
            return astype(total / known, dtype)
        with_zeros = mean(where(isnan(a), 0, astype(a, total.dtype)), axis=axis, keepdims=keepdims)
        in_range = with_zeros * (a.size // known.size / known)
        astype(where(isfinite(total), total / known, in_range), dtype)
    returns: A tensor without the axes, or with `keepdims` with them of length 1.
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
    aliases:
      np.max np.amax Tensor.max: (a, axis=None, out=None, keepdims=False)
      np.maximum.reduce: (a, axis=0, dtype=None, out=None, keepdims=False)
      np.nanmax: |
        (a, axis=None, out=None, keepdims=False)
        if a.dtype.kind in "biu":
            return max(a, axis=axis, keepdims=keepdims, out=out)
        largest = max(where(isnan(a), -np.inf, a), axis=axis, keepdims=keepdims)
        where(all(isnan(a), axis=axis, keepdims=keepdims), np.nan, largest, out=out)
    returns: A tensor without the axes, or with `keepdims` with them of length 1.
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
    aliases:
      np.min np.amin Tensor.min: (a, axis=None, out=None, keepdims=False)
      np.minimum.reduce: (a, axis=0, dtype=None, out=None, keepdims=False)
      np.nanmin: |
        (a, axis=None, out=None, keepdims=False)
        if a.dtype.kind in "biu":
            return min(a, axis=axis, keepdims=keepdims, out=out)
        negative(np.nanmax(-a, axis, keepdims=keepdims), out=out)
    returns: A tensor without the axes, or with `keepdims` with them of length 1.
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
      floats: |
        centre = sum(x) / count()
        squares = sum(square(x - centre))
        # The squares may overflow, or be so small that the centre's rounding error shows in them.
        is_plain = squares == 0 or count() * square(centre) < 1e6 * squares < inf
        # Then the row is scaled to about 1, and centred twice.
        high = max(x, initial=-inf)
        low = min(x, initial=inf)
        unit = binade(maximum(high, -low))
        shifted = x / unit - where(low < centre < high, centre, high) / unit
        scaled = shifted - sum(shifted) / count()
        freedom = count() - correction if count() > correction else nan
        careful = sum(square(scaled)) / freedom * unit * unit
        where(rare(not is_plain), careful, squares / freedom)
      complex: |
        centre = complex(real(sum(x)) / count(), imag(sum(x)) / count())
        squares = sum(square(real(x - centre)) + square(imag(x - centre)))
        size = count() * (square(real(centre)) + square(imag(centre)))
        freedom = count() - correction if count() > correction else nan
        by_parts = var(real(x), correction=correction) + var(imag(x), correction=correction)
        where(rare(not (squares == 0 or size < 1e6 * squares < inf)), by_parts, squares / freedom)
      int64: &var_of_wide_integers |
        # float64 would round away the differences between large integers.
        total = sum(float64(x))
        below_top = uint64(max(x, initial=0)) - uint64(x)
        above_bottom = uint64(x) - uint64(min(x, initial=0))
        offsets = float64(where(total > 0, below_top, above_bottom))
        plain = var(float64(x), correction=correction)
        where(rare(abs(total) > 1e15 * count()), var(offsets, correction=correction), plain)
      uint64: *var_of_wide_integers
      all: var(float64(x), correction=correction)
    gradient:
      x:
        floats: |
          rough = 0.5 * x - 0.5 * mean(x)  # Halves, whose difference cannot overflow.
          freedom = count() - correction if count() > correction else nan
          (rough - mean(rough)) * (grad * (4 / freedom))
        complex: |
          a = real(x) - sum(real(x) / count())
          b = imag(x) - sum(imag(x) / count())
          freedom = count() - correction if count() > correction else nan
          weight = grad * (2 / freedom)
          complex((a - sum(a) / count()) * weight, (sum(b) / count() - b) * weight)
    reference: >
      np.var(
        x if x.dtype not in (np.int64, np.uint64)
        else np.uint64(x - np.min(x, axis, keepdims=True, initial=np.iinfo(x.dtype).max)),
        axis=axis, ddof=correction, keepdims=keepdims,
      ) * (1 if np.size(x, axis) > correction else np.nan)
    samples: ["", correction=1, correction=2.5]
    tolerance:
      complex64: &variance32 {relative: 1e-6}
      float64: &variance64 {relative: 1e-14}
      floats: *variance32
      all: *variance64
    aliases:
      np.var Tensor.var: |
        (a, axis=None, dtype=None, out=None, ddof=0, keepdims=False, *, correction=0)
        assert not (ddof and correction)
        assert dtype is None or (np.dtype(dtype).kind == "f" and np.can_cast(a.dtype, dtype))
        wide = astype(a, dtype or a.dtype, copy=False)
        var(wide, axis=axis, correction=ddof or correction, keepdims=keepdims, out=out)
      np.nanvar: |
        (a, axis=None, dtype=None, out=None, ddof=0, keepdims=False)
        if a.dtype.kind in "biu":
            return var(a, axis=axis, correction=ddof, keepdims=keepdims)
        halves = astype(a, np.result_type(a, np.float32)) / 2
        for _ in range(2):  # The second turn takes out what the first mean was off by.
            halves = halves - np.nanmean(halves, axis, keepdims=True)
        spread = var(where(isnan(a), 0, halves), axis=axis, keepdims=keepdims)
        freedom = count_nonzero(~isnan(a), axis=axis, keepdims=keepdims) - ddof
        factor = where(freedom > 0, 4 * a.size / (spread.size or 1) / freedom, np.nan)
        astype(spread * factor, spread.dtype if a.dtype.kind == "c" else a.dtype)
    returns: A tensor without the axes, or with `keepdims` with them of length 1.
    doc: |
      Return the variance of `x` along `axis`, or of all of it.

      The squared distances from the mean are added and divided by their number less `correction`,
      which is 1 for a sample's unbiased variance. The result is NaN unless that divisor is
      positive. No offset cancels, and nothing overflows on the way. Bool and integers give
      float64, and complex numbers their real dtype.

      >>> var(asarray([1, 2, 3, 6]), correction=1)
      Tensor(4.66666667, dtype=float64)

  std:
    group: reductions
    signature: "(x, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False)"
    dtypes: [all]
    formula:
      floats: |
        centre = sum(x) / count()
        # As in var, but here squares that underflow matter too, so each leaves a trace.
        trace = where(x == centre, 0, binade(astype(0, dtype)))
        squares = sum(square(x - centre) + trace)
        is_plain = squares == 0 or count() * (1e-24 + square(centre)) < 1e6 * squares < inf
        high = max(x, initial=-inf)
        low = min(x, initial=inf)
        unit = binade(maximum(high, -low))
        shifted = x / unit - where(low < centre < high, centre, high) / unit
        scaled = shifted - sum(shifted) / count()
        freedom = count() - correction if count() > correction else nan
        careful = sqrt(sum(square(scaled)) / freedom) * unit
        where(rare(not is_plain), careful, sqrt(squares / freedom))
      complex: |
        variance = var(x, correction=correction)
        by_parts = hypot(std(real(x), correction=correction), std(imag(x), correction=correction))
        where(rare(not 1e-30 < variance < inf), by_parts, sqrt(variance))
      int64: &std_of_wide_integers |
        # float64 would round away the differences between large integers.
        total = sum(float64(x))
        below_top = uint64(max(x, initial=0)) - uint64(x)
        above_bottom = uint64(x) - uint64(min(x, initial=0))
        offsets = float64(where(total > 0, below_top, above_bottom))
        plain = std(float64(x), correction=correction)
        where(rare(abs(total) > 1e15 * count()), std(offsets, correction=correction), plain)
      uint64: *std_of_wide_integers
      all: std(float64(x), correction=correction)
    gradient:  # The root's infinite slope at 0 would make it NaN for equal elements.
      x:
        floats: |
          centre = sum(x) / count()
          variance = sum(square(x - centre)) / count()
          width = max(x, initial=-inf) - min(x, initial=inf)
          is_level = where(rare(not square(centre) < 1000 * variance), width == 0, False)
          standard = layer_norm(where(is_level, 0, x), eps=0)  # So its NaN cannot come back to x.
          where(is_level, 0, standard) * (grad / sqrt(count() * (count() - correction)))
        complex: |
          a = real(x) - sum(real(x) / count())
          b = imag(x) - sum(imag(x) / count())
          unit = binade(max(maximum(abs(a), abs(b)), initial=0))
          a = a / unit - sum(a / unit) / count()
          b = b / unit - sum(b / unit) / count()
          squares = sum(a * a + b * b)
          freedom = count() - correction if count() > correction else nan
          weight = grad / sqrt(where(squares == 0, inf, squares) * freedom)
          complex(a * weight, -b * weight)
    reference: >
      np.std(
        x if x.dtype not in (np.int64, np.uint64)
        else np.uint64(x - np.min(x, axis, keepdims=True, initial=np.iinfo(x.dtype).max)),
        axis=axis, ddof=correction, keepdims=keepdims,
      ) * (1 if np.size(x, axis) > correction else np.nan)
    samples: ["", correction=1]
    tolerance:
      complex64: &deviation32 {relative: 1e-6}
      float64: &deviation64 {relative: 1e-14}
      floats: *deviation32
      all: *deviation64
    aliases:
      np.std Tensor.std: |
        (a, axis=None, dtype=None, out=None, ddof=0, keepdims=False, *, correction=0)
        assert not (ddof and correction)
        assert dtype is None or (np.dtype(dtype).kind == "f" and np.can_cast(a.dtype, dtype))
        wide = astype(a, dtype or a.dtype, copy=False)
        std(wide, axis=axis, correction=ddof or correction, keepdims=keepdims, out=out)
      np.nanstd: |
        (a, axis=None, dtype=None, out=None, ddof=0, keepdims=False)
        if a.dtype.kind in "biu":
            return std(a, axis=axis, correction=ddof, keepdims=keepdims)
        halves = astype(a, np.result_type(a, np.float32)) / 2
        for _ in range(2):  # The second turn takes out what the first mean was off by.
            halves = halves - np.nanmean(halves, axis, keepdims=True)
        spread = std(where(isnan(a), 0, halves), axis=axis, keepdims=keepdims)
        freedom = count_nonzero(~isnan(a), axis=axis, keepdims=keepdims) - ddof
        factor = where(freedom > 0, 4 * a.size / (spread.size or 1) / freedom, np.nan)
        astype(spread * sqrt(factor), spread.dtype if a.dtype.kind == "c" else a.dtype)
    returns: A tensor without the axes, or with `keepdims` with them of length 1.
    doc: |
      Return the standard deviation of `x` along `axis`: the square root of `var`.

      >>> std(asarray([[1.0, 3.0], [2.0, 8.0]]), axis=1)
      Tensor([1., 3.], dtype=float64)

  # ---- Order statistics and histograms -----------------------------------------------------

  median:
    group: statistics
    signature: "(x, /, *, axis: Axes = None, keepdims: bool = False)"
    dtypes: [real]
    compose: |
      rows = primitives.sorted_rows(x, axis=axis)
      axes = range(x.ndim) if axis is None else [axis_index(a, x.ndim) for a in axis]
      n = rows.shape[-1]
      middle = mean(rows[..., max(n - 1, 0) // 2 : n // 2 + 1], axis=-1)
      medians = middle if n == 0 else where(isnan(rows[..., -1]), rows[..., -1], middle)
      expand_dims(medians, axes) if keepdims else medians
    reference: np.median(x, axis=axis, keepdims=keepdims)
    samples:
      - x=(np.resize(x, (2, 3)) / [1, 4, 2]).astype(x.dtype), axis=-1
      - x=np.resize(x, (2, 2)), axis=None
      - x=np.resize(x, (2, 1)), axis=(0,), keepdims=True
    scale: np.abs(x).max()
    tolerance: 2
    returns: >
      A tensor without the axes, or with `keepdims` with them of length 1. Integers give float64.
    doc: |
      Return the middle element of `x` along `axis`, or the mean of the middle two.

      Any NaN makes the result NaN, and so does having no elements.

      >>> median(asarray([[7, 1, 2, 4]]), axis=1)
      Tensor([3.], dtype=float64)

  quantile:
    group: statistics
    signature: >
      (x, q=None, /, *, axis: Axes = None, keepdims: bool = False,
       method: Literal['linear', 'lower', 'higher', 'midpoint', 'nearest'] = 'linear')
    dtypes: [real]
    compose: |
      rows = primitives.sorted_rows(astype(x, result_type(x, 0.0), copy=False), axis=axis)
      assert rows.shape[-1] > 0, "there is no quantile of no elements"
      front = moveaxis(rows, -1, 0)
      # Since it is optional, a number is not first rounded to the dtype of x.
      wanted = full((), 0.5, device=x.device) if q is None else astype(q, float64)
      exact = primitives.bounded(wanted, 0, 1) * (rows.shape[-1] - 1)
      place = (
          exact if method == 'linear'
          else floor(exact) if method == 'lower'
          else ceil(exact) if method == 'higher'
          else round(exact) if method == 'nearest'
          else (floor(exact) + ceil(exact)) / 2
      )
      low = take(front, astype(floor(place), int64), axis=0)
      high = take(front, astype(ceil(place), int64), axis=0)
      share = reshape(place - floor(place), (*place.shape, *[1] * (rows.ndim - 1)))
      between = astype(where(share == 0, low, lerp(low, high, share)), rows.dtype, copy=False)
      found = where(isnan(front[-1]), front[-1], between)
      axes = range(x.ndim) if axis is None else [axis_index(a, x.ndim) for a in axis]
      expand_dims(found, [place.ndim + a for a in axes]) if keepdims else found
    reference: np.quantile(x * 1.0, q * 1.0, axis=axis, keepdims=keepdims, method=method)
    samples:
      - >-
        x=np.resize(x, (2, 3)), q=np.array([0.375, 0.875]).astype(x.dtype), axis=-1,
        keepdims=True
      - >-
        x=np.resize(x, (2, 2)), q=np.array(0.25).astype(x.dtype), axis=None, keepdims=False,
        method="linear"
    scale: np.abs(x).max()
    tolerance: 4
    parameters:
      q: Shares from 0 to 1, by default 0.5. Any other raises `ValueError`.
      method: >
        What a share between two elements gives: a point on the line between them, one of them, or
        their mean.
    returns: >
      A tensor with the axes of `q`, and then those that `median` would have. Integers give float64.
    doc: |
      Return the value below which the share `q` of the elements along `axis` lie.

      Any NaN makes the result NaN.

      >>> quantile(asarray([30.0, 10.0, 20.0]), asarray([0.25, 1.0]))
      Tensor([15., 30.], dtype=float64)

  bincount:
    group: statistics
    signature: "(x: Tensor, /, weights=None, minlength: int = 0)"
    dtypes: [bool, real]
    native: bincount
    header: labels
    gradient:
      weights: take(grad, astype(x, int64, copy=False))
    reference: >
      np.bincount(x, minlength=minlength) if weights is None
      else (weights * 1.0) @ (x[:, None] == np.arange(max(x.max() + 1, minlength)))
    samples:
      - x=np.array([3, 0, 3, 1], np.uint8), weights=np.resize(weights, 4), minlength=6
      - x=np.array([2, 2]), weights=np.resize(weights, 2)
    scale: 0 if weights is None else np.abs(weights).max()
    tolerance: 4
    parameters:
      x: A 1-D tensor of integers, none of them negative.
      weights: What each element adds to its count, in place of 1.
      minlength: The least length of the result.
    returns: >
      A 1-D tensor that reaches the largest element. It is int64, or has the dtype of floating
      weights, or is float64 for other weights.
    doc: |
      Count how often each integer from 0 up occurs in `x`.

      >>> bincount(asarray([3, 0, 3]))
      Tensor([1, 0, 0, 2], dtype=int64)

  bin_totals:
    group: statistics
    signature: "(x, edges, /, weights: Tensor | None = None, *, density: bool = False)"
    dtypes: [real]
    compose: |
      assert edges.ndim == 1 and edges.size > 1, f"expected two edges or more, not {edges.shape}"
      assert weights is None or weights.shape == x.shape, f"weights must have shape {x.shape}"
      values = reshape(x, (x.size,))
      # What is outside lands in a further bin at either end.
      bins = where(values == edges[-1], edges.size - 1, searchsorted(edges, values, side='right'))
      terms = (
          ones((), dtype=int64, device=x.device) if weights is None
          else astype(reshape(weights, values.shape), float64)
      )
      nothing = zeros((edges.size + 1,), dtype=terms.dtype, device=x.device)
      totals = index_add(nothing, bins, terms)[1:-1]
      result = totals / sum(totals) / diff(astype(edges, float64)) if density else totals
      result if weights is None else astype(result, result_type(weights, 0.0), copy=False)
    reference: >
      np.histogram(x.astype(float), edges.astype(float), density=density)[0]
    samples:
      - x=np.resize(x, 7), edges=np.array([0, 1, 3, 50], x.dtype), weights=None
    functions: [histogram]
    parameters:
      edges: The ends of the bins, in ascending order. The last bin has both its ends.
      weights: What each element adds to its bin, in place of 1.
      density: Whether to scale the bins so that their areas add up to 1.
    returns: >
      A total for each bin. Counts are int64, and their density float64. Floating weights keep their
      dtype.
    doc: |
      Count the elements of `x` between each two edges. NaN and those outside are left out.

      `histogram(x, bins=10, range=None, density=False, weights=None)` is NumPy's spelling. It makes
      equal bins, and returns their edges too.

      >>> bin_totals(asarray([0.5, 1.0, 3.0, 9.0]), asarray([0.0, 1.0, 3.0]))
      Tensor([1, 2], dtype=int64)

  # ---- Truth and position along axes -----------------------------------------------------

  all:
    group: searching
    signature: "(x, /, *, axis: Axes = None, keepdims: bool = False)"
    dtypes: [all]
    formula: all(x)
    reference: np.all(x, axis=axis, keepdims=keepdims)
    aliases:
      np.all Tensor.all: (a, axis=None, out=None, keepdims=False)
      np.logical_and.reduce: (a, axis=0, dtype=None, out=None, keepdims=False)
    returns: A tensor without the axes, or with `keepdims` with them of length 1.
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
    aliases:
      np.any Tensor.any: (a, axis=None, out=None, keepdims=False)
      np.logical_or.reduce: (a, axis=0, dtype=None, out=None, keepdims=False)
    returns: A tensor without the axes, or with `keepdims` with them of length 1.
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
    aliases:
      np.count_nonzero: (a, axis=None, *, keepdims=False)
    returns: A tensor without the axes, or with `keepdims` with them of length 1.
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
    aliases:
      np.argmax Tensor.argmax: (a, axis=None, out=None, *, keepdims=False)
      np.nanargmax: |
        (a, axis=None, out=None, *, keepdims=False)
        assert not any(all(isnan(a), axis=axis))
        filled = a if a.dtype.kind in "biu" else where(isnan(a), -np.inf, a)
        argmax(filled, axis=axis, keepdims=keepdims, out=out)
    returns: A tensor without the axes, or with `keepdims` with them of length 1.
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
    aliases:
      np.argmin Tensor.argmin: (a, axis=None, out=None, *, keepdims=False)
      np.nanargmin: |
        (a, axis=None, out=None, *, keepdims=False)
        assert not any(all(isnan(a), axis=axis))
        filled = a if a.dtype.kind in "biu" else where(isnan(a), np.inf, a)
        argmin(filled, axis=axis, keepdims=keepdims, out=out)
    returns: A tensor without the axes, or with `keepdims` with them of length 1.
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
    autocast: float32
    formula: cumulative_sum(x)
    reference: np.cumulative_sum(x, axis=axis, dtype=dtype, include_initial=include_initial)
    samples: ["", include_initial=True, dtype=np.complex128]
    scale: np.cumulative_sum(np.abs(x), axis=axis, include_initial=include_initial)
    tolerance:
      float64: &terms64 {relative: 1e-14}
      floats: &terms32 {relative: 4e-6}
      complex128: *terms64
      complex64: *terms32
    aliases:
      np.cumulative_sum: same
      np.add.accumulate: (a, axis=0, dtype=None, out=None)
      np.cumsum Tensor.cumsum: |
        (a, axis=None, dtype=None, out=None)
        cumulative_sum(reshape(a, -1) if axis is None else a, axis=axis, dtype=dtype, out=out)
      np.nancumsum: |
        (a, axis=None, dtype=None, out=None)
        np.cumsum(where(isnan(a), False, a), axis, dtype, out)
    parameters:
      dtype: If it is given, `x` is converted to it first.
    returns: A tensor of the shape of `x`, or with `include_initial` one longer along `axis`.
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
    autocast: float32
    formula: cumulative_prod(x)
    reference: np.cumulative_prod(x, axis=axis, dtype=dtype, include_initial=include_initial)
    samples: ["", include_initial=True]
    tolerance: *rounded_at_each_factor
    aliases:
      np.cumulative_prod: same
      np.multiply.accumulate: (a, axis=0, dtype=None, out=None)
      np.cumprod Tensor.cumprod: |
        (a, axis=None, dtype=None, out=None)
        cumulative_prod(reshape(a, -1) if axis is None else a, axis=axis, dtype=dtype, out=out)
      np.nancumprod: |
        (a, axis=None, dtype=None, out=None)
        np.cumprod(where(isnan(a), True, a), axis, dtype, out)
    parameters:
      dtype: If it is given, `x` is converted to it first.
    returns: A tensor of the shape of `x`, or with `include_initial` one longer along `axis`.
    doc: |
      Return the running product of `x` along `axis`, which only a 1-D tensor may omit.

      With `include_initial`, the axis is one longer and starts with 1. The result's dtype is that
      of `sum`.

      >>> cumulative_prod(asarray([2, 3, 4]))
      Tensor([ 2,  6, 24], dtype=int64)

  cumulative_max:
    group: scans
    signature: "(x, /, *, axis: Axis = None, include_initial: bool = False)"
    dtypes: [bool, real]
    formula: cumulative_max(x)
    aliases:
      np.maximum.accumulate: (a, axis=0, dtype=None, out=None)
    returns: A tensor of the shape of `x`, or with `include_initial` one longer along `axis`.
    doc: |
      Return the largest element so far of `x` along `axis`, which only a 1-D tensor may omit.

      From a NaN on, the result is NaN, and -0 counts as below +0. With `include_initial`, the axis
      is one longer and starts with `-inf`, or the least value of the dtype. Of equal elements, the
      latest gets the gradient.

      >>> cumulative_max(asarray([2, 1, 4, 3]))
      Tensor([2, 2, 4, 4], dtype=int64)

  cumulative_min:
    group: scans
    signature: "(x, /, *, axis: Axis = None, include_initial: bool = False)"
    dtypes: [bool, real]
    formula: cumulative_min(x)
    aliases:
      np.minimum.accumulate: (a, axis=0, dtype=None, out=None)
    returns: A tensor of the shape of `x`, or with `include_initial` one longer along `axis`.
    doc: |
      Return the smallest element so far of `x` along `axis`, which only a 1-D tensor may omit.

      From a NaN on, the result is NaN, and -0 counts as below +0. With `include_initial`, the axis
      is one longer and starts with `inf`, or the greatest value of the dtype. Of equal elements,
      the latest gets the gradient.

      >>> cumulative_min(asarray([2.0, 3.0, 1.0]), include_initial=True)
      Tensor([inf,  2.,  2.,  1.], dtype=float64)

  logcumsumexp:
    group: scans
    signature: "(x, /, axis: int = -1)"
    dtypes: [floats]
    autocast: float32
    compose: |
      rows = moveaxis(reshape(astype(x, float64), x.shape if x.ndim > 0 else (1,)), axis, -1)
      totals = moveaxis(primitives.running_logaddexp(rows), -1, axis)
      astype(reshape(totals, x.shape), x.dtype, copy=False)
    reference: np.logaddexp.accumulate(x, axis)
    samples: ["x=np.resize(x, (2, 3))", "x=np.resize(x, (2, 2)), axis=0"]
    scale: 1
    tolerance:
      float64: &running_total {relative: 1e-13, reason: for some hundred terms}
      floats: 1
    parameters:
      axis: The axis along which the total runs.
    returns: A tensor of the shape of `x`.
    doc: |
      Return `log(cumulative_sum(exp(x)))` along `axis`, without overflow or underflow on the way.

      >>> logcumsumexp(asarray([1000.0, 1000.0]))
      Tensor([1000.        , 1000.69314718], dtype=float64)

  # ---- Sorting and sets --------------------------------------------------------------------

  sort:
    group: sorting
    signature: "(x, /, *, axis: Axis = -1, descending: bool = False, stable: bool = True)"
    dtypes: [bool, real]
    native: sort
    header: sort
    batched: |
      rows = reshape(x, (x.shape[0], prod(x.shape[1:]))) if axis is None else x
      along = 1 if axis is None else axis_index(axis, x.ndim - 1) + 1
      sort(rows, axis=along, descending=descending, stable=stable)
    shape: |
      (x.size,) if axis is None else replaced(x.shape, axis, x.shape[axis_index(axis, x.ndim)])
    gradient:
      x: |
        order = argsort(x, axis=axis, descending=descending)
        along = 0 if axis is None else axis
        reshape(scatter_add(zeros_like(grad), order, grad, axis=along), x.shape)
    reference: >
      np.sort(x, axis, stable=True) if not descending
      else -np.sort(-x, axis, stable=True) if x.dtype.kind == "f"
      else ~np.sort(~x, axis, stable=True)
    samples: ["", descending=True]
    aliases:
      np.sort: |
        (a, axis=-1, kind=None, order=None, *, stable=None)
        assert kind in (None, "quicksort", "mergesort", "heapsort", "stable")
        assert kind is None or stable is None
        sort(a, axis=axis)
      Tensor.sort: |
        (a, axis=-1, kind=None, order=None, *, stable=None) -> None
        assert axis is not None
        a[...] = np.sort(a, axis, kind, stable=stable)
    returns: A new tensor of the shape of `x`, or a 1-D one for `None`.
    doc: |
      Return a copy of `x` sorted along `axis`, or flattened and sorted for `None`.

      Equal elements keep their order in both directions, whatever `stable` says. -0 equals +0, and
      NaN comes last in both directions.

      >>> sort(asarray([2.0, float("nan"), -1.0, 3.0]), descending=True)
      Tensor([ 3.,  2., -1., nan], dtype=float64)

  argsort:
    group: sorting
    signature: "(x, /, *, axis: Axis = -1, descending: bool = False, stable: bool = True)"
    dtypes: [bool, real]
    native: argsort
    header: sort
    batched: |
      rows = reshape(x, (x.shape[0], prod(x.shape[1:]))) if axis is None else x
      along = 1 if axis is None else axis_index(axis, x.ndim - 1) + 1
      argsort(rows, axis=along, descending=descending, stable=stable)
    shape: |
      (x.size,) if axis is None else replaced(x.shape, axis, x.shape[axis_index(axis, x.ndim)])
    result_dtype: int64
    gradient: none
    reference: >
      np.argsort((-x if x.dtype.kind == "f" else ~x) if descending else x, axis, stable=True)
    samples: ["", descending=True]
    aliases:
      np.argsort Tensor.argsort: |
        (a, axis=-1, kind=None, order=None, *, stable=None)
        assert kind in (None, "quicksort", "mergesort", "heapsort", "stable")
        assert kind is None or stable is None
        argsort(a, axis=axis)
    returns: An int64 tensor of the shape of `x`, or a 1-D one for `None`.
    doc: |
      Return the positions along `axis` that put `x` in the order of `sort`, as int64.

      >>> argsort(asarray([5, 7, 5, 1]), descending=True)
      Tensor([1, 0, 2, 3], dtype=int64)

  topk:
    group: sorting
    signature: >
      (x, k: int, /, axis: int = -1, largest: bool = True, sorted: bool = True) -> (values, indices)
    dtypes: [bool, real]
    native: topk
    header: sort
    shape: |
      length = x.shape[axis_index(axis, x.ndim)]
      assert 0 <= k <= length, f"k must be from 0 to {length}, not {k}"
      shape = replaced(x.shape, axis, k)
      shape, shape
    result_dtype: x.dtype, int64
    batched: values, indices = topk(x, k, axis_index(axis, x.ndim - 1) + 1, largest, sorted)
    gradient:
      x: scatter_add(zeros_like(x), indices, grad_values, axis=axis)
    reference: >
      np.take_along_axis(x, order := np.take(
        x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, stable=True), axis)
        if largest else np.argsort(x, axis, stable=True),
        np.arange(k), axis,
      ), axis), order
    min_dimensions: 1
    samples:
      - k=x.shape[-1] // 16
      - k=min(len(x), 2), axis=0
      - k=-(-x.shape[-1] // 40), largest=False
    parameters:
      k: How many to take from each row.
      axis: The axis along which the rows lie.
      largest: Without it, the smallest are taken.
      sorted: The results are in order, whatever it says.
    returns: A named tuple of the elements, and of their positions as int64.
    doc: |
      Return the `k` largest elements along an axis, the largest first, and their positions.

      NaN counts as the largest of all, and equal elements keep their order.

      >>> topk(asarray([3, 9, 1, 9]), 3).indices
      Tensor([1, 3, 0], dtype=int64)

  searchsorted:
    group: sorting
    signature: >-
      (x1, x2, /, *, side: Literal['left', 'right'] = 'left', sorter: Tensor | None = None)
    dtypes: [bool, real]
    promote: exact
    native: searchsorted
    header: sets
    shape: |
      assert x1.ndim == 1, f"x1 must be 1-D, but has shape {x1.shape}"
      assert sorter is None or sorter.shape == x1.shape, (
          f"sorter has shape {sorter.shape}, but x1 has {x1.shape}")
      x2.shape
    result_dtype: int64
    gradient: none
    reference: np.searchsorted(x1, x2, side, sorter)
    samples:
      - x1=np.sort(x2.ravel()[::2]), sorter=None
      - x1=x2.ravel()[::2], side="right", sorter=np.argsort(x2.ravel()[::2])
    domain: {bfloat16: [-9, 9]}  # NumPy does not sort its NaNs last.
    aliases:
      np.searchsorted Tensor.searchsorted: |
        (a, v, side="left", sorter=None)
        sought = asarray(v, device=a.device) if isinstance(v, list | tuple) else v
        searchsorted(a, sought, side=side, sorter=sorter)
    parameters:
      x1: A 1-D tensor in ascending order.
      x2: The values to find places for.
      side: Whether a value goes before its equals, or after them.
      sorter: The positions that would sort `x1`, if it is not in order.
    returns: An int64 tensor of the shape of `x2`.
    doc: |
      Find where each element of `x2` would go in the ascending, 1-D `x1`.

      `side` says whether it goes before or after its equals. `sorter` holds positions that sort an
      unsorted `x1`. NaN comes last, and integers of any size and sign compare exactly.

      >>> searchsorted(asarray([1, 3, 3, 8]), asarray([3, 9]), side="right")
      Tensor([3, 4], dtype=int64)

  isin:
    group: sorting
    signature: "(x1, x2, /, *, invert: bool = False)"
    dtypes: [all]
    promote: exact
    native: isin
    header: sets
    shape: x1.shape
    result_dtype: bool
    gradient: none
    reference: np.isin(x1, x2, invert=invert)
    samples: ["x2=x1.ravel()[::3]", "x2=x1.ravel()[:2], invert=True"]
    aliases:
      np.isin: |
        (element, test_elements, assume_unique=False, invert=False, *, kind=None)
        isin(element, asarray(test_elements, device=element.device), invert=invert)
    parameters:
      x1: The elements to look for.
      x2: The elements to look among, of any shape.
      invert: Whether to negate the result.
    returns: A bool tensor of the shape of `x1`.
    doc: |
      Test whether each element of `x1` equals some element of `x2`, or none with `invert`.

      Elements compare as in `equal`, so NaN is never found.

      >>> isin(asarray([1, 2, 3]), asarray([3, 1]))
      Tensor([ True, False,  True], dtype=bool)

  unique_values:
    group: sorting
    signature: "(x, /)"
    dtypes: [all]
    native: unique_values
    header: sets
    gradient:
      x: |
        _, firsts, _, _ = unique_all(x)
        nothing = zeros((x.size,), dtype=x.dtype, device=x.device)
        reshape(index_add(nothing, firsts, grad), x.shape)
    reference: np.unique_all(x).values
    aliases:
      np.unique_values: same
    returns: A 1-D tensor, whose length depends on the data.
    doc: |
      Return the distinct elements of `x` in ascending order, as a 1-D tensor.

      Each NaN is distinct, and of -0 and +0 the first is kept. Complex numbers go by their real and
      then their imaginary parts. On CUDA it waits for the device, to learn the count.

      >>> unique_values(asarray([[3, 1], [3, 2]]))
      Tensor([1, 2, 3], dtype=int64)

  unique_counts:
    group: sorting
    signature: "(x, /) -> (values, counts)"
    dtypes: [all]
    native: unique_counts
    header: sets
    gradient:
      x: |
        _, firsts, _, _ = unique_all(x)
        nothing = zeros((x.size,), dtype=x.dtype, device=x.device)
        reshape(index_add(nothing, firsts, grad_values), x.shape)
    reference: np.unique_all(x)[::3]
    aliases:
      np.unique_counts: same
    returns: A named tuple of `values` and int64 `counts`, both 1-D.
    doc: |
      Return the `unique_values` of `x`, and how often each occurs.

      >>> unique_counts(asarray([3, 1, 3])).counts
      Tensor([1, 2], dtype=int64)

  unique_inverse:
    group: sorting
    signature: "(x, /) -> (values, inverse_indices)"
    dtypes: [all]
    native: unique_inverse
    header: sets
    gradient:
      x: |
        _, firsts, _, _ = unique_all(x)
        nothing = zeros((x.size,), dtype=x.dtype, device=x.device)
        reshape(index_add(nothing, firsts, grad_values), x.shape)
    reference: np.unique_all(x)[::2]
    aliases:
      np.unique_inverse: same
    returns: A named tuple of 1-D `values` and int64 `inverse_indices`.
    doc: |
      Return the `unique_values` of `x`, and in its shape each element's position among them.

      >>> unique_inverse(asarray([3, 1, 3])).inverse_indices
      Tensor([1, 0, 1], dtype=int64)

  unique_all:
    group: sorting
    signature: "(x, /) -> (values, indices, inverse_indices, counts)"
    dtypes: [all]
    native: unique_all
    header: sets
    gradient:
      x: |
        nothing = zeros((x.size,), dtype=x.dtype, device=x.device)
        reshape(index_add(nothing, indices, grad_values), x.shape)
    reference: np.unique_all(x)
    aliases:
      np.unique_all: same
    returns: A named tuple of `values`, `indices`, `inverse_indices` and `counts`.
    doc: |
      Return all that `unique_inverse` and `unique_counts` do, and where each value first occurs.

      `indices` are positions in the flattened `x`.

      >>> unique_all(asarray([3, 1, 3])).indices
      Tensor([1, 0], dtype=int64)

  # ---- Products ----------------------------------------------------------------------------

  matmul:
    group: products
    signature: "(x1, x2, /)"
    dtypes: [numeric]
    autocast: low
    native: matmul
    header: products
    batched: |
      assert x1.ndim > 1 and x2.ndim > 1, "cannot multiply a 0-D tensor as a matrix"
      rank = max(x1.ndim, x2.ndim, 3)
      columns = x2[..., None] if x2.ndim == 2 else x2
      left = reshape(x1, (x1.shape[0], *[1] * (rank - x1.ndim), *x1.shape[1:]))
      right = reshape(columns, (x2.shape[0], *[1] * (rank - columns.ndim), *columns.shape[1:]))
      # With one matrix for all the examples, their rows make one large product.
      product = (
          reshape(
              reshape(x1, (prod(x1.shape[:-1]), x1.shape[-1])) @ columns[0],
              (*left.shape[:-1], columns.shape[-1]),
          )
          if x2.shape[0] == 1 and x2.ndim <= 3
          else left @ right
      )
      reshape(product, (*product.shape[:-2], *x1.shape[1:][-2:-1], *x2.shape[2:][-1:]))
    shape: |
      assert x1.ndim > 0 and x2.ndim > 0 and x1.shape[-1] == x2.shape[max(x2.ndim - 2, 0)], (
          f"cannot multiply shapes {x1.shape} and {x2.shape} as matrices")
      columns = x2.shape[-1:] if x2.ndim > 1 else ()
      (*broadcast(x1.shape[:-2], x2.shape[:-2]), *x1.shape[-2:-1], *columns)
    gradient:
      x1: |
        right = x2[:, None] if x2.ndim == 1 else x2
        columns = grad[..., None] if x2.ndim == 1 else grad
        (columns[..., None, :] if x1.ndim == 1 else columns) @ right.mT
      x2: |
        # One long product serves a whole stack of x1, with no gradient for each matrix.
        rows = prod(x1.shape[:-1])
        left = reshape(x1, (rows, x1.shape[-1])) if x2.ndim <= 2 or x1.ndim == 1 else x1
        stacked = grad[..., None, :] if x2.ndim > 2 and x1.ndim == 1 else grad
        left.mT @ (reshape(grad, (rows, *x2.shape[1:])) if x2.ndim <= 2 else stacked)
    operator: "@"
    min_dimensions: 1
    reference: np.matmul(x1, x2)
    samples:
      - x2=np.resize(np.flip(x1), x1.shape[-1])
      - x2=np.atleast_2d(x1).mT[..., ::-2]
    scale: np.matmul(np.abs(x1), np.abs(x2))
    tolerance: &products
      float64: &products64 {relative: 1e-14, reason: for some thousand terms}
      floats: &products32 {relative: 4e-6, reason: for some thousand terms}
      complex128: *products64
      complex64: *products32
    aliases:
      np.matmul: |
        (x1, x2, /, out=None)
        product = matmul(x1, x2)
        product if out is None else positive(product, out=out)
    parameters:
      x1: Matrices of shape `(..., m, k)`, or a vector.
      x2: Matrices of shape `(..., k, n)`, or a vector.
    returns: A tensor of shape `(..., m, n)`, without the axis that a vector lacks.
    doc: |
      Multiply the matrices in the last two axes of `x1` and `x2`. The other axes broadcast.

      A 1-D `x1` is a row and a 1-D `x2` a column, and the result lacks that axis. Integers wrap. On
      the CPU, floats go to OpenBLAS, and on CUDA to cuBLAS. So their last bits can depend on the
      processor and the number of threads.

      >>> asarray([[1, 2], [3, 4]]) @ asarray([10, 1])
      Tensor([12, 34], dtype=int64)

  tensordot:
    group: products
    signature: "(x1, x2, /, *, axes: AxisPairs = 2)"
    dtypes: [numeric]
    autocast: low
    native: tensordot
    header: products
    shape: |
      assert len(axes[0]) <= x1.ndim and len(axes[1]) <= x2.ndim, (
          f"cannot sum over {len(axes[0])} axes of shapes {x1.shape} and {x2.shape}")
      summed1 = [x1.shape[i] for i in axis_indices(axes[0], x1.ndim)]
      summed2 = [x2.shape[i] for i in axis_indices(axes[1], x2.ndim)]
      assert summed1 == summed2, (
          f"the axes to sum over have lengths {summed1} in x1, but {summed2} in x2")
      without(x1.shape, axes[0]) + without(x2.shape, axes[1])
    gradient:
      x1: |
        count = len(axes[0])
        kept_first = moveaxis(x2, axes[1], range(-count, 0))
        moveaxis(tensordot(grad, kept_first, axes=x2.ndim - count), range(-count, 0), axes[0])
      x2: |
        count = len(axes[0])
        kept_last = moveaxis(x1, axes[0], range(count))
        moveaxis(tensordot(kept_last, grad, axes=x1.ndim - count), range(count), axes[1])
    min_dimensions: 1
    reference: np.tensordot(x1, x2, axes)
    samples:
      - x2=np.flip(x1), axes=x1.ndim
      - x2=x1.ravel()[:2], axes=0
      - x2=np.flip(x1).T, axes=((-1,), (0,))
    scale: np.tensordot(np.abs(x1), np.abs(x2), axes)
    tolerance: *products
    aliases:
      np.tensordot: (a, b, axes=2)
      np.dot Tensor.dot: |
        (a, b, out=None)
        b = b if hasattr(b, "dtype") else asarray(b, device=a.device)
        if 0 < b.ndim <= 2 and a.ndim:
            return matmul(a, b)
        if a.ndim == 0 or b.ndim == 0:
            return multiply(a, b)
        tensordot(a, b, axes=([-1], [-2]))
      np.outer: |
        (a, b, out=None)
        multiply(reshape(a, (-1, 1)), reshape(b, -1), out=out)
    parameters:
      axes: The axes of each to sum over, or how many last and first ones.
    returns: A tensor with the other axes of `x1`, and then those of `x2`.
    doc: |
      Sum the products of `x1` and `x2` over pairs of axes, by one `matmul`.

      `axes` is a list of axes for each, or a number of the last axes of `x1` and first of `x2`. The
      result has the other axes of `x1`, then those of `x2`.

      >>> x = asarray([[1, 2], [3, 4]])
      >>> tensordot(x, x, axes=([0], [0]))
      Tensor([[10, 14],
              [14, 20]], dtype=int64)

  vecdot:
    group: products
    signature: "(x1, x2, /, *, axis: int = -1)"
    dtypes: [numeric]
    autocast: low
    native: vecdot
    header: products
    shape: |
      assert x1.shape[axis_index(axis, x1.ndim)] == x2.shape[axis_index(axis, x2.ndim)], (
          f"shapes {x1.shape} and {x2.shape} differ along axis {axis}")
      broadcast(without(x1.shape, axis), without(x2.shape, axis))
    gradient:
      x1: |
        terms = conj(grad[..., None] * moveaxis(x2, axis, -1))
        moveaxis(reduce_as(terms, moveaxis(x1, axis, -1)), -1, axis)
      x2: |
        terms = grad[..., None] * conj(moveaxis(x1, axis, -1))
        moveaxis(reduce_as(terms, moveaxis(x2, axis, -1)), -1, axis)
    min_dimensions: 1
    reference: np.vecdot(x1, x2, axis=axis)
    samples: [x2=np.flip(x1), "x2=np.flip(x1), axis=-x1.ndim"]
    scale: np.vecdot(np.abs(x1), np.abs(x2), axis=axis)
    tolerance: *products
    parameters:
      axis: The axis along which the vectors lie.
    returns: A tensor of the broadcast shape, without `axis`.
    doc: |
      Sum `conj(x1) * x2` along `axis`, which is counted in each operand.

      The other axes broadcast. The result has the promoted dtype, so integers wrap.

      >>> vecdot(asarray([[1j, 2], [0, 1]]), asarray([1j, 3]))
      Tensor([7.+0.j, 3.+0.j], dtype=complex128)

  kron:
    group: products
    signature: "(x1, x2, /)"
    compose: |
      rank = max(x1.ndim, x2.ndim)
      outer = (1,) * (rank - x1.ndim) + x1.shape
      inner = (1,) * (rank - x2.ndim) + x2.shape
      left = reshape(x1, [n for length in outer for n in (length, 1)])
      right = reshape(x2, [n for length in inner for n in (1, length)])
      reshape(left * right, [outer[i] * inner[i] for i in range(rank)])
    reference: np.kron(x1, x2)
    samples: ["x1=np.resize(x1, (2, 2)), x2=np.resize(x2, 3)"]
    tolerance: {complex: 4}
    returns: A tensor whose lengths are the products of theirs.
    doc: |
      Return the Kronecker product, which has a scaled copy of `x2` for each element of `x1`.

      >>> kron(asarray([1, 10]), asarray([1, 2, 3]))
      Tensor([ 1,  2,  3, 10, 20, 30], dtype=int64)

  # ---- Softmax and normalization ---------------------------------------------------------

  softmax:
    group: normalization
    signature: "(x, /, *, axis: Axes = -1)"
    dtypes: [floats]
    autocast: float32
    formula: |
      weight = exp(x - max(x, initial=-inf))
      weight * (1 / sum(weight))
    gradient:
      x: |
        weight = exp(x - max(x, initial=-inf))
        result * (grad - sum(grad * weight) / sum(weight))
    reference: scipy.special.softmax(x, axis=axis)
    tolerance:
      float64: {absolute: 1e-17, relative: 4e-15}
      floats: {absolute: 1e-8, relative: 2e-6}
    returns: A tensor of the shape of `x`.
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
    autocast: float32
    formula: |
      shifted = x - max(x, initial=-inf)
      shifted - log(sum(exp(shifted)))
    gradient:
      x: |
        weight = exp(x - max(x, initial=-inf))
        grad - weight * (sum(grad) / sum(weight))
    reference: scipy.special.log_softmax(x, axis=axis)
    tolerance:
      float64: {absolute: 2e-15, relative: 2e-15}
      floats: {absolute: 1e-6, relative: 1e-6}
    returns: A tensor of the shape of `x`.
    doc: |
      Return the logarithm of `softmax(x)`, which stays finite where that underflows.

      >>> log_softmax(asarray([0.0, -1000.0]))
      Tensor([    0., -1000.], dtype=float64)

  logsumexp:
    group: normalization
    signature: "(x, /, *, axis: Axes = None, keepdims: bool = False)"
    dtypes: [floats]
    autocast: float32
    formula: |
      largest = max(x, initial=-inf)
      shift = where(isfinite(largest), largest, 0)  # Since inf - inf is NaN.
      shift + log(sum(exp(x - shift)))
    gradient:  # The shift cancels, so nothing need go back through the maximum.
      x: |
        largest = max(x, initial=-inf)
        weight = exp(where(x == largest and isinf(x), 0, x - largest))
        weight * where(largest == -inf, 0, grad / sum(weight))
    reference: np.logaddexp.reduce(x, axis=axis, keepdims=keepdims)
    tolerance:
      float64: {absolute: 2e-15, relative: 2e-15}
      floats: {absolute: 1e-6, relative: 1e-6}
    aliases:
      np.logaddexp.reduce: (a, axis=0, dtype=None, out=None, keepdims=False)
    returns: A tensor without the axes, or with `keepdims` with them of length 1.
    doc: |
      Return `log(sum(exp(x)))` along `axis`, or of all of `x`, without overflow.

      No elements, or nothing but `-inf`, give `-inf`.

      >>> logsumexp(asarray([1000.0, 1000.0]))
      Tensor(1000.69314718, dtype=float64)

  rms_norm:
    group: normalization
    signature: "(x, weight=None, *, eps: float = 1e-6, axis: Axes = -1)"
    dtypes: [floats]
    autocast: float32
    formula: |
      spread = sum(x * x) / count() + eps
      # A row whose squares leave the range is scaled to about 1 first.
      unit = binade(max(abs(x), initial=sqrt(eps)))
      near_one = x / unit
      careful = near_one * rsqrt(sum(square(near_one)) / count() + square(sqrt(eps) / unit))
      scaled = where(rare(not 1e-24 < spread < 1e24), careful, x * rsqrt(spread))
      scaled if weight is None else scaled * weight
    reference: >
      (lambda x, weight: x / np.sqrt(np.mean(x**2, axis=axis, keepdims=True) + eps) * weight)(
        *np.broadcast_arrays(x, np.ones_like(x) if weight is None else weight)
      )
    samples: ["", eps=0.5]
    tolerance:
      float64: {absolute: 1e-307, relative: 2e-15}
      floats: {absolute: 1e-37, relative: 1e-6}
    parameters:
      weight: Factors for the result, which broadcast with `x`.
      eps: Added to the mean square, so that nothing is divided by 0.
    returns: A tensor of the broadcast shape.
    doc: |
      Scale each row of `x` to a root mean square of 1, then multiply by `weight`.

      `eps` is added to the mean square.

      >>> rms_norm(asarray([1.0, -7.0]), asarray([10.0, 1.0]), eps=0)
      Tensor([ 2. , -1.4], dtype=float64)

  layer_norm:
    group: normalization
    signature: "(x, weight=None, bias=None, *, eps: float = 1e-5, axis: Axes = -1)"
    dtypes: [floats]
    autocast: float32
    formula: |
      centre = sum(x) / count()
      variance = sum(square(x - centre)) / count()
      # The squares may leave the range, or the centre's rounding error show beside the spread.
      is_centred = square(centre) < 1000 * variance or centre == 0
      is_plain = 1e-30 < variance + eps < 1e35 and is_centred
      # Then the row is scaled to about 1, and centred twice.
      high = max(x, initial=-inf)
      low = min(x, initial=inf)
      unit = binade(maximum(high, -low))
      shifted = x / unit - where(low < centre < high, centre, high) / unit
      scaled = shifted - sum(shifted) / count()
      spread, floor = sqrt(sum(square(scaled)) / count()), sqrt(eps) / unit
      larger = maximum(maximum(spread, floor), 1e-30 if eps > 0 else 0)
      careful = scaled / larger / sqrt(1 + square(minimum(spread, floor) / larger))
      standard = where(rare(not is_plain), careful, (x - centre) * rsqrt(variance + eps))
      weighted = standard if weight is None else standard * weight
      weighted if bias is None else weighted + bias
    gradient:
      x: |
        standard = layer_norm(x, eps=eps)
        weighted = grad if weight is None else grad * weight
        along = sum(weighted * standard) / count()
        across = weighted - sum(weighted) / count() - standard * along
        centre = sum(x) / count()
        variance = sum(square(x - centre)) / count()
        is_plain = 1e-30 < variance + eps < 1e35 and square(centre) <= 1000 * variance
        larger, smaller = maximum(std(x), sqrt(eps)), minimum(std(x), sqrt(eps))
        careful = rsqrt(1 + square(smaller / larger)) / larger
        across * where(rare(not is_plain), careful, rsqrt(variance + eps))
      weight: grad * layer_norm(x, eps=eps)
      bias: grad
    reference: >
      (lambda x, weight, bias: (
        (x - np.mean(x, axis=axis, keepdims=True))
        / np.sqrt(np.var(x, axis=axis, keepdims=True) + eps) * weight + bias
      ))(*np.broadcast_arrays(
        x, np.ones_like(x) if weight is None else weight, np.zeros_like(x) if bias is None else bias
      ))
    samples: ["", eps=0.5]
    scale: np.abs(1 if weight is None else weight)
    tolerance:
      float64: {relative: 2e-14}
      floats: {relative: 1e-5}
    parameters:
      weight: Factors for the result, which broadcast with `x`.
      bias: What is then added.
    returns: A tensor of the broadcast shape.
    doc: |
      Give each row of `x` mean 0 and variance 1, then multiply by `weight` and add `bias`.

      `eps` is added to the variance, which has no correction.

      >>> layer_norm(asarray([1.0, 5.0]), bias=10, eps=0)
      Tensor([ 9., 11.], dtype=float64)

  # ---- Random numbers ----------------------------------------------------------------------

  random.uniform:
    signature: >
      (shape: Shape = (), *, low: float = 0.0, high: float = 1.0,
       dtype: DType = None, seed: Seed = None, device: Device = None)
    dtypes: [floats]
    formula: |
      assert -inf < low <= high < inf, "low and high must be finite, and low at most high"
      u = uniform(seed)
      # Rounding could reach `high`, and high - low could overflow.
      last = nextafter(astype(high, dtype), astype(low, dtype))
      value = (1 - u) * low + u * high
      below = value if value < last else last
      below if below > low else low
    samples: ["shape=(3, 67)", "shape=(5000,), low=-2.5, high=7.0", "shape=(0, 2)", "low=1.0"]
    parameters:
      low: The least that a number can be.
      high: What every number is below.
    doc: |
      Draw numbers evenly from `low` up to, but not including, `high`.

      >>> random.uniform(3, seed=0)
      Tensor([0.18724662, 0.09591472, 0.19900292], dtype=float64)

  random.normal:
    signature: >
      (shape: Shape = (), *, mean: float = 0.0, std: float = 1.0,
       dtype: DType = None, seed: Seed = None, device: Device = None)
    dtypes: [floats]
    formula: |
      assert std >= 0, "std must be at least 0"
      fma(normal(seed), std, mean)
    samples: ["shape=(3, 67)", "shape=(5000,), mean=20.0, std=0.5", "shape=(0, 2)"]
    tolerance: {ulp: 4, reason: "it is a product of a root, a sine and a cosine"}
    parameters:
      mean: The centre of the distribution.
      std: Its standard deviation.
    doc: |
      Draw from the normal distribution with this mean and standard deviation.

      >>> random.normal(3, seed=0)
      Tensor([ 1.828441  , -1.2342572 ,  1.14792033], dtype=float64)

  random.exponential:
    signature: >
      (shape: Shape = (), *, scale: float = 1.0,
       dtype: DType = None, seed: Seed = None, device: Device = None)
    dtypes: [floats]
    formula: |
      assert scale >= 0, "scale must be at least 0"
      scale * (0 - log(1 - uniform(seed)))
    samples: ["shape=(3, 67)", "shape=(5000,), scale=0.25", "shape=(0, 2)"]
    tolerance: 2
    parameters:
      scale: The mean of the distribution.
    doc: |
      Draw from the exponential distribution whose mean is `scale`.

      >>> random.exponential(3, seed=0)
      Tensor([0.20732756, 0.10083159, 0.22189797], dtype=float64)

  random.integers:
    signature: >
      (low: int, high: int = None, shape: Shape = (), *,
       dtype: DType = None, seed: Seed = None, device: Device = None)
    dtypes: [integers]
    formula: |
      first = 0 if high is None else low
      end = low if high is None else high
      assert first < end, "there is no integer from low up to high"
      # The whole part of a 128-bit fraction of the span, so no value is likelier by 2**-64.
      span, leading = uint64(end) - uint64(first), random_bits(seed)
      below = leading * span
      carry = below + multiply_high(random_bits(seed), span) < below
      offset = multiply_high(leading, span) + uint64(carry)
      # This changes no value, but refuses a range that the dtype cannot hold.
      minimum(astype(offset, dtype) + first, end - 1)
    samples: ["low=7, shape=(3, 67)", "low=3, high=128, shape=(5000,)", "low=1, shape=(0, 2)"]
    parameters:
      low: The least integer, or without `high` the end.
      high: What every integer is below.
    doc: |
      Draw integers evenly from `low` up to, but not including, `high`.

      Without `high`, they are from 0 up to `low`. The default dtype is int64. A range that the
      dtype cannot hold raises `OverflowError`.

      >>> random.integers(1, 7, 5, seed=0)
      Tensor([2, 1, 2, 2, 4], dtype=int64)

  random.bernoulli:
    signature: "(p, /, shape: Shape = (), *, seed: Seed = None, device: Device = None)"
    dtypes: [floats, int64]
    promote: floats
    formula: uniform(seed) < p
    samples: ["shape=()", "shape=(2, 1, 1, 1)"]
    parameters:
      p: The probability of `True`, as a tensor or a number.
    doc: |
      Draw bools, each true with the probability `p`.

      `p` broadcasts with `shape`. None is true for 0, less or NaN, and all are for 1 or more.

      >>> random.bernoulli(asarray([0.0, 1.0, 0.5]), seed=0)
      Tensor([False,  True,  True], dtype=bool)

  random.categorical:
    signature: "(logits, /, *, axis: Axis = -1, keepdims: bool = False, seed: Seed = None)"
    dtypes: [floats]
    # The first of exponential clocks to ring. An early one needs more bits than uniform() has.
    formula:
      float64: argmax(logits - max(logits) - log(-log1p(-uniform(seed) - 2.0**-55)))
      floats: |
        u = minimum(float32(random_bits(seed) | 1) * 2.0**-64, 1 - 2.0**-24)
        argmax(logits - max(logits) - log(-log1p(-u)))
    parameters:
      logits: Log-probabilities, up to a constant for each row.
    returns: An int64 position for each row.
    doc: |
      Draw a position along `axis`, with the probabilities that `softmax` of the logits gives.

      A logit of `-inf` is never drawn, unless the whole row is.

      >>> random.categorical(asarray([[0.0, -inf], [-inf, 5.0]]))
      Tensor([0, 1], dtype=int64)

  random.permutation:
    signature: "(n: int, /, *, dtype: DType = None, seed: Seed = None, device: Device = None)"
    dtypes: [integers]
    compose: |
      keys = random.integers(-9223372036854775807, 9223372036854775807, n, seed=seed, device=device)
      take(arange(n, dtype=dtype or int64, device=device), argsort(keys))
    samples: ["n=0", "n=1", "n=100"]
    parameters:
      n: How many integers.
    returns: A 1-D tensor of length `n`, int64 by default.
    doc: |
      Draw an order of the integers from 0 up to `n`.

      To shuffle the rows of `x`, write `x[random.permutation(len(x))]`.

      >>> random.permutation(5, seed=0)
      Tensor([1, 0, 2, 3, 4], dtype=int64)

  # ---- Linear algebra: products and diagonals ----------------------------------------------

  linalg.outer:
    signature: "(x1, x2, /)"
    dtypes: [numeric]
    compose: |
      assert x1.ndim == 1 and x2.ndim == 1, f"expected vectors, not {x1.shape} and {x2.shape}"
      x1[:, None] * x2
    reference: np.linalg.outer(x1, x2)
    samples: ["x1=x1.ravel()[:40], x2=x2.ravel()[:7]"]
    tolerance: {complex: 4}
    parameters:
      x1 x2: A vector.
    returns: A matrix with a row for each element of `x1`.
    doc: |
      Multiply each element of the vector `x1` by each of the vector `x2`.

      >>> linalg.outer(asarray([1, 2]), asarray([3, 4]))
      Tensor([[3, 4],
              [6, 8]], dtype=int64)

  linalg.cross:
    signature: "(x1, x2, /, *, axis: int = -1)"
    dtypes: [numeric]
    compose: |
      a, b = moveaxis(x1, axis, -1), moveaxis(x2, axis, -1)
      assert a.shape[-1] == 3 and b.shape[-1] == 3, f"axis {axis} must have length 3"
      ahead = roll(a, -1, axis=-1) * roll(b, 1, axis=-1)
      moveaxis(ahead - roll(a, 1, axis=-1) * roll(b, -1, axis=-1), -1, axis)
    reference: np.linalg.cross(x1, x2, axis=axis)
    min_dimensions: 1
    samples:
      - x1=np.resize(x1, (*x1.shape[:-1], 3)), x2=np.resize(x2, 3)
      - x1=np.resize(x1, (3, 2)), x2=np.resize(x2, (2, 3, 1)), axis=-2
    scale: np.abs(x1).max(axis, keepdims=True) * np.abs(x2).max(axis, keepdims=True)
    tolerance: 8
    parameters:
      axis: The axis along which the vectors lie.
    returns: A tensor of the broadcast shape.
    doc: |
      Return the cross product of the vectors of length 3 along `axis`.

      The axis is counted in each operand, and the others broadcast.

      >>> linalg.cross(asarray([1, 0, 0]), asarray([0, 1, 0]))
      Tensor([0, 0, 1], dtype=int64)

  linalg.diagonal:
    signature: "(x, /, *, offset: int = 0)"
    compose: |
      assert x.ndim >= 2, f"expected matrices, but the shape is {x.shape}"
      *batch, m, n = x.shape
      top, left = 0 - max(min(offset, 0), -m), min(max(offset, 0), n)
      flat = reshape(x, (*batch, m * n))[..., top * n + left :: n + 1]
      flat[..., : min(m - top, n - left)]
    reference: np.linalg.diagonal(x, offset=offset)
    min_dimensions: 2
    samples: [offset=0, offset=2, offset=-1, offset=100, offset=-100]
    parameters:
      x: Matrices in the last two axes.
    returns: A vector for each matrix.
    doc: |
      Return a diagonal of each matrix. A positive `offset` is above the main one.

      The result is a view if `x` is contiguous.

      >>> linalg.diagonal(asarray([[1, 2], [3, 4]]))
      Tensor([1, 4], dtype=int64)

  linalg.trace:
    signature: "(x, /, *, offset: int = 0, dtype: DType = None)"
    compose: sum(linalg.diagonal(x, offset=offset), axis=-1, dtype=dtype)
    dtypes: [numeric]
    reference: np.linalg.trace(x, offset=offset, dtype=dtype)
    min_dimensions: 2
    samples: [offset=0, offset=-1]
    scale: np.linalg.trace(np.abs(x), offset=offset)
    tolerance: 8
    parameters:
      x: Matrices in the last two axes.
    returns: A number for each matrix.
    doc: |
      Sum a diagonal of each matrix. The dtype is as for `sum`.

      >>> linalg.trace(asarray([[1, 2], [3, 4]]))
      Tensor(5, dtype=int64)

  # ---- Linear algebra: inverses and determinants -------------------------------------------

  linalg.inv:
    signature: "(x, /)"
    dtypes: &lapack [float32, float64, complex]
    native: inv
    header: linalg
    cpu_only: true
    batched: |
      assert x.ndim > 2, f"expected matrices, but the shape is {x.shape[1:]}"
      linalg.inv(x)
    shape: &square_shape |
      assert x.ndim >= 2, f"expected matrices, but the shape is {x.shape}"
      assert x.shape[-2] == x.shape[-1], f"expected square matrices, but the shape is {x.shape}"
      x.shape
    gradient: {x: "-(result.mT @ grad @ result.mT)"}
    reference: np.linalg.inv(x)
    min_dimensions: 2
    # A large diagonal keeps the matrices far from singular, and their eigenvalues apart.
    domain: &unit [-1, 1]
    samples:
      - &square >-
        x=(np.resize(x, (*x.shape[:-2], 3, 3)) + np.diag([4, 8, 12])).astype(x.dtype)
    tolerance: &factors
      float64: &lapack_factors64 {absolute: 1e-13, relative: 1e-13, reason: if well conditioned}
      float32: &lapack_factors32 {absolute: 1e-5, relative: 1e-5, reason: if well conditioned}
      complex128: *lapack_factors64
      complex64: *lapack_factors32
    aliases:
      np.linalg.inv: |
        (a)
        # NumPy computes in double precision, whatever the dtype.
        assert a.dtype in (np.float64, np.complex128)
        linalg.inv(a)
    parameters:
      x: Square matrices in the last two axes.
    returns: A tensor of the shape of `x`.
    doc: |
      Invert each square matrix. One that is exactly singular raises `ValueError`.

      >>> linalg.inv(asarray([[2.0, 1.0], [0.0, 4.0]]))
      Tensor([[ 0.5  , -0.125],
              [ 0.   ,  0.25 ]], dtype=float64)

  linalg.solve:
    signature: "(x1, x2, /)"
    dtypes: *lapack
    native: solve
    header: linalg
    cpu_only: true
    batched: |
      assert x1.ndim > 2 and x2.ndim > 1, "expected matrices, and vectors or matrices"
      columns = x2[..., None] if x2.ndim == 2 else x2
      rank = max(x1.ndim, columns.ndim)
      left = reshape(x1, (x1.shape[0], *[1] * (rank - x1.ndim), *x1.shape[1:]))
      right = reshape(columns, (x2.shape[0], *[1] * (rank - columns.ndim), *columns.shape[1:]))
      solution = linalg.solve(left, right)
      solution[..., 0] if x2.ndim == 2 else solution
    shape: |
      assert x1.ndim >= 2, f"expected matrices, but the shape is {x1.shape}"
      assert x1.shape[-2] == x1.shape[-1], f"expected square matrices, but the shape is {x1.shape}"
      fits = x2.ndim > 0 and x2.shape[max(x2.ndim - 2, 0)] == x1.shape[-1]
      assert fits, f"cannot solve with shapes {x1.shape} and {x2.shape}"
      (*broadcast(x1.shape[:-2], x2.shape[:-2]), *x2.shape[-2:])
    gradient:
      x1: |
        pulled = linalg.solve(x1.mT, grad[..., None] if x2.ndim == 1 else grad)
        -(pulled @ (result[..., None] if x2.ndim == 1 else result).mT)
      x2: |
        pulled = linalg.solve(x1.mT, grad[..., None] if x2.ndim == 1 else grad)
        pulled[..., 0] if x2.ndim == 1 else pulled
    reference: np.linalg.solve(x1, x2)
    min_dimensions: 2
    domain: *unit
    samples:
      - >-
        x1=(np.resize(x1, (2, 3, 3)) + 4 * np.eye(3)).astype(x1.dtype), x2=np.resize(x2, 3)
      - >-
        x1=(np.resize(x1, (3, 3)) + 4 * np.eye(3)[::-1]).astype(x1.dtype),
        x2=np.resize(x2, (2, 3, 2))
    tolerance: *factors
    aliases:
      np.linalg.solve: |
        (a, b)
        assert np.promote_types(a.dtype, b.dtype) in (np.float64, np.complex128)
        linalg.solve(a, b)
    parameters:
      x1: Square matrices in the last two axes.
      x2: The right-hand sides, as a vector or as the columns of matrices.
    returns: A vector or matrix like `x2`, for each system.
    doc: |
      Return the `y` for which `x1 @ y` is `x2`. An exactly singular matrix raises `ValueError`.

      A 1-D `x2` is one vector. Any other is a stack of matrices, which broadcasts against `x1`.

      >>> linalg.solve(asarray([[2.0, 1.0], [0.0, 4.0]]), asarray([4.0, 8.0]))
      Tensor([1., 2.], dtype=float64)

  linalg.matrix_power:
    signature: "(x, n: int, /)"
    dtypes: *lapack
    native: matrix_power
    header: linalg
    cpu_only: true
    batched: |
      assert x.ndim > 2, f"expected matrices, but the shape is {x.shape[1:]}"
      linalg.matrix_power(x, n)
    shape: *square_shape
    gradient:
      x: |
        # The corner of this power is the sum of the products with `grad` in each place.
        upper = concat([x.mT, grad], axis=-1)
        blocks = concat([upper, concat([zeros_like(x), x.mT], axis=-1)], axis=-2)
        linalg.matrix_power(blocks, n)[..., : x.shape[-1], x.shape[-1] :]
    reference: np.linalg.matrix_power(x, n)
    min_dimensions: 2
    domain: *unit
    samples:
      - x=(np.resize(x, (2, 2, 2)) / 2).astype(x.dtype), n=5
      - x=np.resize(x, (2, 2)), n=0
      - x=(np.resize(x, (2, 2)) + 3 * np.eye(2)).astype(x.dtype), n=-2
    tolerance: *factors
    parameters:
      x: Square matrices in the last two axes.
      n: The exponent, which may be negative.
    returns: A tensor of the shape of `x`.
    doc: |
      Raise each square matrix to the power `n`, by repeated squaring.

      A negative `n` takes the inverse first. Any other also runs on CUDA.

      >>> linalg.matrix_power(asarray([[1.0, 1.0], [1.0, 0.0]]), 10)
      Tensor([[89., 55.],
              [55., 34.]], dtype=float64)

  linalg.pinv:
    signature: "(x, /, *, rtol=None)"
    dtypes: *lapack
    compose: |
      u, s, vh = linalg.svd(x, full_matrices=False)
      epsilon = nextafter(ones((), dtype=s.dtype), 2) - 1
      share = epsilon * max(x.shape[-2:]) if rtol is None else real(rtol)
      inverses = where(s <= share[..., None] * s[..., :1], 0, 1 / s)
      conj((u * inverses[..., None, :]) @ vh).mT
    gradient:
      x: |
        p = result.mT
        turned = conj(grad).mT
        left = turned @ conj(result) @ p
        right = p @ conj(result) @ turned
        left - conj(x @ result) @ left + right - right @ conj(result @ x) - p @ grad @ p
      rtol: 0
    reference: np.linalg.pinv(x, rtol=None if rtol is None else rtol.real)
    min_dimensions: 2
    domain: *unit
    samples:
      - >-
        x=(np.resize(x, (*x.shape[:-2], 2, 3)) + np.diag([4, 8, 0])[:2]).astype(x.dtype),
        rtol=None
      - >-
        x=(np.resize(x, (*x.shape[:-2], 2, 3)) + np.diag([4, 8, 0])[:2]).astype(x.dtype).mT,
        rtol=np.full(x.shape[:-2], 0.01).astype(x.dtype)
    tolerance: *factors
    parameters:
      x: Matrices in the last two axes.
    returns: A tensor of the shape of `x.mT`.
    doc: |
      Return the pseudo-inverse of each matrix.

      Singular values of at most `rtol` times the largest count as 0, and the gradient takes them
      to be 0. `rtol` broadcasts against the stack. Its default is the dtype's epsilon times the
      longer side.

      >>> linalg.pinv(asarray([[2.0, 0.0]])).tolist()
      [[0.5], [0.0]]

  linalg.det:
    signature: "(x, /)"
    dtypes: *lapack
    native: det
    header: linalg
    cpu_only: true
    batched: |
      assert x.ndim > 2, f"expected matrices, but the shape is {x.shape[1:]}"
      linalg.det(x)
    shape: |
      assert x.ndim >= 2, f"expected matrices, but the shape is {x.shape}"
      assert x.shape[-2] == x.shape[-1], f"expected square matrices, but the shape is {x.shape}"
      x.shape[:-2]
    gradient:
      x: |
        # Cofactors from minors are right at any rank, but only a small matrix can afford them.
        n = x.shape[-1]
        places = arange(n, device=x.device)
        others = places[:-1] + (places[:-1] >= places[:, None])
        signs = astype(1 - 2 * ((places + places[:, None]) % 2), x.dtype)
        grad[..., None, None] * (
            signs * linalg.det(moveaxis(take(take(x, others, axis=-2), others, axis=-1), -3, -2))
            if n <= 4
            else result[..., None, None] * linalg.inv(x).mT
        )
    reference: np.linalg.det(x)
    min_dimensions: 2
    domain: *unit
    samples: [*square]
    tolerance: *factors
    parameters:
      x: Square matrices in the last two axes.
    returns: A number for each matrix.
    doc: |
      Return the determinant of each square matrix.

      Beyond 4×4 the gradient takes the inverse, so it raises `ValueError` at a singular matrix.

      >>> linalg.det(asarray([[2.0, 1.0], [4.0, 5.0]]))
      Tensor(6., dtype=float64)

  linalg.slogdet:
    signature: "(x, /) -> (sign, logabsdet)"
    dtypes: *lapack
    native: slogdet
    header: linalg
    cpu_only: true
    batched: |
      assert x.ndim > 2, f"expected matrices, but the shape is {x.shape[1:]}"
      sign, logabsdet = linalg.slogdet(x)
    shape: |
      assert x.ndim >= 2, f"expected matrices, but the shape is {x.shape}"
      assert x.shape[-2] == x.shape[-1], f"expected square matrices, but the shape is {x.shape}"
      x.shape[:-2], x.shape[:-2]
    result_dtype: |
      x.dtype, float32 if x.dtype == complex64 else float64 if x.dtype == complex128 else x.dtype
    gradient:
      x: |
        turn = grad_sign * sign
        (grad_logabsdet + (turn - real(turn)))[..., None, None] * linalg.inv(x).mT
    reference: np.linalg.slogdet(x)
    min_dimensions: 2
    domain: *unit
    samples: [*square]
    tolerance: *factors
    parameters:
      x: Square matrices in the last two axes.
    returns: A named tuple of `sign` and the real `logabsdet`, with a number for each matrix.
    doc: |
      Return the sign of each determinant, and the logarithm of its magnitude.

      They stay in range where `det` does not. A singular matrix gives 0 and `-inf`.

      >>> linalg.slogdet(asarray([[0.0, 1.0], [1.0, 0.0]]))
      SlogdetResult(sign=Tensor(-1., dtype=float64), logabsdet=Tensor(0., dtype=float64))

  # ---- Linear algebra: factorisations ------------------------------------------------------

  linalg.cholesky:
    signature: "(x, /, *, upper: bool = False)"
    dtypes: *lapack
    native: cholesky
    header: linalg
    cpu_only: true
    batched: |
      assert x.ndim > 2, f"expected matrices, but the shape is {x.shape[1:]}"
      linalg.cholesky(x, upper=upper)
    shape: *square_shape
    gradient:
      x: |
        lower = conj(result).mT if upper else result
        inner = lower.mT @ (conj(grad).mT if upper else grad)
        inverse = linalg.inv(lower)
        half = inverse.mT @ (tril(inner) + tril(inner, k=-1)) @ conj(inverse)
        (half + conj(half).mT) / 4
    reference: np.linalg.cholesky((x + x.mT.conj()) / 2, upper=upper)
    min_dimensions: 2
    domain: *unit
    samples:
      - *square
      - x=(np.resize(x, (2, 3, 3)) + 5 * np.eye(3)).astype(x.dtype), upper=True
    tolerance: *factors
    aliases:
      np.linalg.cholesky: |
        (a, /, *, upper=False)
        assert a.dtype in (np.float64, np.complex128)
        # NumPy reads one triangle.
        a = conj(a).mT if upper else a
        linalg.cholesky(tril(a) + conj(tril(a, k=-1)).mT, upper=upper)
    parameters:
      x: Square matrices in the last two axes.
      upper: Whether to return the upper triangular factor.
    returns: A tensor of the shape of `x`.
    doc: |
      Return the lower triangular `L` for which `L @ conj(L).mT` is the Hermitian part of `x`.

      With `upper`, return its conjugate transpose. A matrix that is not positive definite raises
      `ValueError`.

      >>> linalg.cholesky(asarray([[4.0, 2.0], [2.0, 10.0]]))
      Tensor([[2., 0.],
              [1., 3.]], dtype=float64)

  linalg.qr:
    signature: "(x, /, *, mode: Literal['reduced', 'complete'] = 'reduced') -> (Q, R)"
    dtypes: *lapack
    native: qr
    header: linalg
    cpu_only: true
    batched: |
      assert x.ndim > 2, f"expected matrices, but the shape is {x.shape[1:]}"
      Q, R = linalg.qr(x, mode=mode)
    shape: |
      assert x.ndim >= 2, f"expected matrices, but the shape is {x.shape}"
      k = x.shape[-2] if mode == "complete" else min(x.shape[-2:])
      (*x.shape[:-1], k), (*x.shape[:-2], k, x.shape[-1])
    gradient:
      x: |
        k = Q.shape[-1]
        assert k <= x.shape[-1], "a tall matrix has a gradient only with mode='reduced'"
        square = R[..., :k]
        pulled = grad_Q + conj(x[..., k:]) @ conj(grad_R[..., k:]).mT
        inner = conj(square @ grad_R[..., :k].mT - pulled.mT @ Q)
        half = (tril(inner) + tril(inner, k=-1)) / 2
        first = pulled + conj(Q) @ (half + conj(half).mT)
        concat([linalg.solve(square, first.mT).mT, conj(Q) @ grad_R[..., k:]], axis=-1)
    reference: >-
      ((f := np.linalg.qr(x)).Q * (s := np.sign(np.linalg.diagonal(f.R)))[..., None, :],
      s[..., None] * f.R)
    min_dimensions: 2
    domain: *unit
    samples:
      - >-
        x=(np.resize(x, (*x.shape[:-2], 2, 3)) + np.diag([4, 8, 0])[:2]).astype(x.dtype).mT,
        mode="reduced"
      - &wide >-
        x=(np.resize(x, (*x.shape[:-2], 2, 3)) + np.diag([4, 8, 0])[:2]).astype(x.dtype)
    tolerance: *factors
    parameters:
      x: Matrices in the last two axes.
      mode: With `'reduced'`, `Q` has only as many columns as the shorter side.
    returns: A named tuple of `Q` and `R`.
    doc: |
      Factor each matrix as `Q @ R`, with orthonormal columns in `Q` and an upper triangular `R`.

      The diagonal of `R` is real and not negative. With `mode="complete"`, `Q` is square.

      >>> linalg.qr(asarray([[3.0], [4.0]])).R
      Tensor([[5.]], dtype=float64)

  linalg.eigh:
    signature: "(x, /) -> (eigenvalues, eigenvectors)"
    dtypes: *lapack
    native: eigh
    header: linalg
    cpu_only: true
    batched: |
      assert x.ndim > 2, f"expected matrices, but the shape is {x.shape[1:]}"
      eigenvalues, eigenvectors = linalg.eigh(x)
    shape: &eigen_shapes |
      assert x.ndim >= 2, f"expected matrices, but the shape is {x.shape}"
      assert x.shape[-2] == x.shape[-1], f"expected square matrices, but the shape is {x.shape}"
      x.shape[:-1], x.shape
    result_dtype: |
      (float32 if x.dtype == complex64 else float64 if x.dtype == complex128 else x.dtype), x.dtype
    gradient:
      x: |
        v = eigenvectors
        size = abs(v)
        # The largest element of each vector keeps its phase.
        peak = where(size == cumulative_max(size, axis=-2)[..., -1:, :], conj(v), 0)
        turn = sum(grad_eigenvectors * v, axis=-2, keepdims=True)
        phase = peak * (turn - real(turn)) / sum(peak * v, axis=-2, keepdims=True)
        pulled = grad_eigenvectors - phase
        gap = eigenvalues[..., None, :] - eigenvalues[..., None]
        inner = where(gap == 0, 0, (v.mT @ pulled) / where(gap == 0, 1, gap))
        half = conj(v) @ (inner @ v.mT + grad_eigenvalues[..., None] * v.mT)
        (half + conj(half).mT) / 2
    reference: >-
      ((f := np.linalg.eigh((x + x.mT.conj()) / 2))[0],
      f[1] / np.sign(np.sum(
        f[1] * ((a := abs(f[1])) == a.max(-2, keepdims=True, initial=0)), -2, keepdims=True
      )))
    min_dimensions: 2
    domain: *unit
    samples: [*square]
    tolerance: *factors
    parameters:
      x: Square matrices in the last two axes.
    returns: A named tuple of `eigenvalues`, and of `eigenvectors` as the columns of matrices.
    doc: |
      Return the ascending eigenvalues of the Hermitian part of each matrix, and its eigenvectors.

      The vectors are orthonormal columns, and the largest element of each is real and positive.

      >>> linalg.eigh(asarray([[2.0, 1.0], [1.0, 2.0]])).eigenvalues
      Tensor([1., 3.], dtype=float64)

  linalg.eigvalsh:
    signature: "(x, /)"
    dtypes: *lapack
    native: eigvalsh
    header: linalg
    cpu_only: true
    batched: |
      assert x.ndim > 2, f"expected matrices, but the shape is {x.shape[1:]}"
      linalg.eigvalsh(x)
    shape: |
      assert x.ndim >= 2, f"expected matrices, but the shape is {x.shape}"
      assert x.shape[-2] == x.shape[-1], f"expected square matrices, but the shape is {x.shape}"
      x.shape[:-1]
    result_dtype: &real_dtype >-
      float32 if x.dtype == complex64 else float64 if x.dtype == complex128 else x.dtype
    gradient:
      x: |
        _, v = linalg.eigh(x)
        conj(v) @ (grad[..., None] * v.mT)
    reference: np.linalg.eigvalsh((x + x.mT.conj()) / 2)
    min_dimensions: 2
    domain: *unit
    samples: [*square]
    tolerance: *factors
    parameters:
      x: Square matrices in the last two axes.
    returns: A vector for each matrix.
    doc: |
      Return the ascending eigenvalues of the Hermitian part of each matrix.

      >>> linalg.eigvalsh(asarray([[2.0, 1.0], [1.0, 2.0]]))
      Tensor([1., 3.], dtype=float64)

  linalg.eig:
    signature: "(x, /) -> (eigenvalues, eigenvectors)"
    dtypes: *lapack
    native: eig
    header: linalg
    cpu_only: true
    batched: |
      assert x.ndim > 2, f"expected matrices, but the shape is {x.shape[1:]}"
      eigenvalues, eigenvectors = linalg.eig(x)
    shape: *eigen_shapes
    result_dtype: &complex_dtype >-
      complex64 if x.dtype == float32 else complex128 if x.dtype == float64 else x.dtype
    gradient:
      x: |
        v = eigenvectors
        size = abs(v)
        # Each vector keeps its length, and its largest element keeps its phase.
        peak = where(size == cumulative_max(size, axis=-2)[..., -1:, :], conj(v), 0)
        turn = sum(grad_eigenvectors * v, axis=-2, keepdims=True)
        phase = peak * (turn - real(turn)) / sum(peak * v, axis=-2, keepdims=True)
        held = conj(v) * real(turn) + phase
        gap = eigenvalues[..., None, :] - eigenvalues[..., None]
        inner = where(gap == 0, 0, (v.mT @ (grad_eigenvectors - held)) / where(gap == 0, 1, gap))
        linalg.solve(v.mT, inner @ v.mT + grad_eigenvalues[..., None] * v.mT)
    reference: >-
      (np.sort((f := np.linalg.eig(x))[0] + 0j),
      (v := np.take_along_axis(f[1] + 0j, np.argsort(f[0])[..., None, :], -1))
      / np.sign(np.sum(
        v * (abs(v) == abs(v).max(-2, keepdims=True, initial=0)), -2, keepdims=True
      )))
    min_dimensions: 2
    domain: *unit
    samples: &general
      - *square
      - >-
        x=(np.resize(x, (2, 2)) + np.array([[4, -9], [3, -2]])
        * (1 + 1j if x.dtype.kind == "c" else 1)).astype(x.dtype)
    tolerance: *factors
    parameters:
      x: Square matrices in the last two axes.
    returns: A named tuple of `eigenvalues`, and of `eigenvectors` as the columns of matrices.
    doc: |
      Return the eigenvalues and eigenvectors of each square matrix. Both are complex.

      The values ascend by their real and then their imaginary parts. The vectors are columns of
      length 1, and the largest element of each is real and positive.

      >>> linalg.eig(asarray([[0.0, -1.0], [1.0, 0.0]])).eigenvalues
      Tensor([0.-1.j, 0.+1.j], dtype=complex128)

  linalg.eigvals:
    signature: "(x, /)"
    compose: |
      values, _ = linalg.eig(x)
      values
    reference: np.sort(np.linalg.eigvals(x) + 0j)
    min_dimensions: 2
    domain: *unit
    samples: *general
    tolerance: *factors
    parameters:
      x: Square matrices in the last two axes.
    returns: A vector for each matrix.
    doc: |
      Return the complex eigenvalues of each square matrix, as `eig` does.

      >>> linalg.eigvals(asarray([[3.0, 1.0], [0.0, 2.0]]))
      Tensor([2.+0.j, 3.+0.j], dtype=complex128)

  linalg.svd:
    signature: "(x, /, *, full_matrices: bool = True) -> (U, S, Vh)"
    dtypes: *lapack
    native: svd
    header: linalg
    cpu_only: true
    batched: |
      assert x.ndim > 2, f"expected matrices, but the shape is {x.shape[1:]}"
      U, S, Vh = linalg.svd(x, full_matrices=full_matrices)
    shape: |
      assert x.ndim >= 2, f"expected matrices, but the shape is {x.shape}"
      *batch, m, n = x.shape
      k = min(m, n)
      (*batch, m, m if full_matrices else k), (*batch, k), (*batch, n if full_matrices else k, n)
    result_dtype: >
      x.dtype,
      (float32 if x.dtype == complex64 else float64 if x.dtype == complex128 else x.dtype), x.dtype
    gradient:
      x: |
        assert U.shape[-1] == Vh.shape[-2], (
            "a matrix that is not square has a gradient only with full_matrices=False"
        )
        row = S[..., None, :]
        column = S[..., None]
        size = abs(U)
        # The largest element of each column of U keeps its phase.
        peak = where(size == cumulative_max(size, axis=-2)[..., -1:, :], conj(U), 0)
        turn = (sum(grad_U * U, axis=-2) - sum(grad_Vh * Vh, axis=-1))[..., None, :]
        pulled = grad_U - peak * (turn - real(turn)) / sum(peak * U, axis=-2, keepdims=True)
        left = U.mT @ pulled
        right = grad_Vh @ Vh.mT
        a = left - conj(left).mT
        b = conj(right).mT - right
        gap = row - column
        total = row + column
        apart = where(gap == 0, 0, (a + b) / where(gap == 0, 1, gap))
        inner = (apart + (a - b) / where(total == 0, 1, total)) / 2
        # What lies outside the span of the vectors, on the longer side.
        tall = (pulled - conj(U) @ left) / where(row == 0, 1, row)
        wide = (grad_Vh - right @ conj(Vh)) / where(column == 0, 1, column)
        core = inner @ conj(Vh) + grad_S[..., None] * conj(Vh)
        within = conj(U) @ (core + wide if x.shape[-2] < x.shape[-1] else core)
        within + tall @ conj(Vh) if x.shape[-2] > x.shape[-1] else within
    reference: >-
      ((f := np.linalg.svd(x, full_matrices)).U
      / (p := np.sign(np.sum(
        f.U * ((a := abs(f.U)) == a.max(-2, keepdims=True, initial=0)), -2, keepdims=True
      ))),
      f.S, p.mT * f.Vh)
    min_dimensions: 2
    domain: *unit
    samples:
      - >-
        x=(np.resize(x, (*x.shape[:-2], 2, 3)) + np.diag([4, 8, 0])[:2]).astype(x.dtype).mT,
        full_matrices=False
      - >-
        x=(np.resize(x, (*x.shape[:-2], 2, 3)) + np.diag([4, 8, 0])[:2]).astype(x.dtype),
        full_matrices=False
      - *square
    tolerance: *factors
    parameters:
      x: Matrices in the last two axes.
      full_matrices: Whether `U` and `Vh` are square.
    returns: A named tuple of `U`, the real `S` and `Vh`.
    doc: |
      Factor each matrix as `(U * S[..., None, :]) @ Vh`, with the singular values `S` descending.

      `U` has orthonormal columns and `Vh` orthonormal rows, one for each value. The largest element
      of each such column is real and positive. With `full_matrices`, further ones make both square.

      >>> linalg.svd(asarray([[0.0, 2.0], [3.0, 0.0]])).S
      Tensor([3., 2.], dtype=float64)

  linalg.svdvals:
    signature: "(x, /)"
    dtypes: *lapack
    native: svdvals
    header: linalg
    cpu_only: true
    batched: |
      assert x.ndim > 2, f"expected matrices, but the shape is {x.shape[1:]}"
      linalg.svdvals(x)
    shape: |
      assert x.ndim >= 2, f"expected matrices, but the shape is {x.shape}"
      (*x.shape[:-2], min(x.shape[-2:]))
    result_dtype: *real_dtype
    gradient:
      x: |
        u, _, vh = linalg.svd(x, full_matrices=False)
        conj(u) @ (grad[..., None] * conj(vh))
    reference: np.linalg.svdvals(x)
    min_dimensions: 2
    domain: *unit
    samples: [*wide]
    tolerance: *factors
    parameters:
      x: Matrices in the last two axes.
    returns: A real vector for each matrix, as long as its shorter side.
    doc: |
      Return the singular values of each matrix, in descending order.

      >>> linalg.svdvals(asarray([[0.0, 2.0], [3.0, 0.0]]))
      Tensor([3., 2.], dtype=float64)

  # ---- Linear algebra: norms and ranks -----------------------------------------------------

  linalg.vector_norm:
    signature: "(x, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2)"
    dtypes: *lapack
    compose: |
      size = abs(x)
      extreme = (
          sum(size, axis=axis, keepdims=True) if x.size == 0 or ord == 0 or ord == 1
          else max(size, axis=axis, keepdims=True) if ord > 0
          else min(size, axis=axis, keepdims=True)
      )
      is_plain = ord == 0 or ord == 1 or ord > 1e308 or ord < -1e308
      # Powers are taken in units of the extreme, so that they stay in range.
      near = primitives.binade(extreme) if ord == 2 else extreme  # A power of two rounds nothing.
      unit = where(isfinite(extreme) & (extreme > 0), near, 1)
      total = (
          sum(astype(size != 0, size.dtype), axis=axis, keepdims=True) if ord == 0
          else extreme if is_plain
          else sum(square(size / unit) if ord == 2 else (size / unit) ** ord,
                   axis=axis, keepdims=True)
      )
      norm = (
          total if is_plain
          else unit * (sqrt(total) if ord == 2 else total ** astype(1 / ord, size.dtype))
      )
      sum(norm, axis=axis, keepdims=keepdims)
    batched: |
      axes = range(1, x.ndim) if axis is None else [axis_index(a, x.ndim - 1) + 1 for a in axis]
      linalg.vector_norm(x, axis=axes, keepdims=keepdims, ord=ord)
    gradient:
      x: |
        size = abs(x)
        shape = sum(size, axis=axis, keepdims=True).shape
        norm = reshape(result, shape)
        is_extreme = size == norm
        divisor = where(norm == 0, 1, norm)
        slope = (
            zeros_like(x) if ord == 0
            else conj(sign(x)) if ord == 1
            else conj(where(isinf(x), sign(x), x) / where(isinf(x), 1, divisor)) if ord == 2
            else conj(sign(x)) * is_extreme
            / sum(is_extreme, axis=axis, dtype=size.dtype, keepdims=True)
            if ord > 1e308 or ord < -1e308
            else conj(sign(x)) * where(is_extreme | (size == 0), 1, size / divisor)
            ** astype(ord - 1, size.dtype)
        )
        reshape(grad, shape) * where(norm == 0, 0, slope)
    reference: np.linalg.vector_norm(x, axis=axis, keepdims=keepdims, ord=ord)
    samples: ["ord=2, keepdims=False", "ord=3, axis=None, keepdims=True"]
    tolerance: 16
    parameters:
      ord: The order of the norm.
    returns: A tensor without the axes, or with `keepdims` with them of length 1.
    doc: |
      Return `sum(abs(x) ** ord) ** (1 / ord)` along `axis`, with no overflow on the way.

      An `ord` of `inf` gives the largest magnitude, `-inf` the smallest, and 0 the number of
      elements that are not 0.

      >>> linalg.vector_norm(asarray([3.0, 4.0]))
      Tensor(5., dtype=float64)

  linalg.operator_norm:
    signature: "(x, /, *, keepdims: bool = False, ord: float = 2)"
    dtypes: *lapack
    compose: |
      assert x.ndim >= 2, f"expected matrices, but the shape is {x.shape}"
      by_columns = ord == 1 or ord == -1
      by_rows = ord > 1e308 or ord < -1e308
      assert by_columns or by_rows or ord == 2 or ord == -2, (
          "ord must be 1, 2, inf or minus one of them"
      )
      sizes = (
          sum(abs(x), axis=-2 if by_columns else -1) if by_columns or by_rows else linalg.svdvals(x)
      )
      norm = (
          min(sizes, axis=-1) if ord < 0
          else max(sizes, axis=-1) if sizes.shape[-1] > 0
          else sum(sizes, axis=-1)
      )
      norm[..., None, None] if keepdims else norm
    reference: np.linalg.matrix_norm(x, keepdims=keepdims, ord=ord)
    min_dimensions: 2
    samples:
      - x=(np.arctan(np.resize(x.real, (2, 3))) + np.diag([4, 8, 0])[:2]).astype(x.dtype), ord=2
      - >-
        x=(np.arctan(np.resize(x.real, (2, 3))) + np.diag([4, 8, 0])[:2]).astype(x.dtype),
        ord=-1, keepdims=True
      - >-
        x=(np.arctan(np.resize(x.real, (2, 3))) + np.diag([4, 8, 0])[:2]).astype(x.dtype),
        ord=np.inf, keepdims=False
    tolerance: *factors
    parameters:
      x: Matrices in the last two axes.
      ord: 1, 2 or `inf`, or minus one of those.
    returns: A number for each matrix.
    doc: |
      Return the norm of each matrix that `matrix_norm` gives for a number as `ord`.

      It is the largest singular value for 2, the largest sum of magnitudes in a column for 1, and
      that in a row for `inf`. A negative `ord` gives the smallest. Only 2 and -2 need the CPU.

      >>> linalg.operator_norm(asarray([[1.0, -2.0], [3.0, 4.0]]), ord=1)
      Tensor(6., dtype=float64)

  linalg.nuclear_norm:
    signature: "(x, /, *, keepdims: bool = False)"
    compose: |
      norm = sum(linalg.svdvals(x), axis=-1)
      norm[..., None, None] if keepdims else norm
    reference: np.linalg.matrix_norm(x, keepdims=keepdims, ord="nuc")
    min_dimensions: 2
    samples:
      - x=(np.arctan(np.resize(x.real, (2, 3))) + np.diag([4, 8, 0])[:2]).astype(x.dtype)
    tolerance: *factors
    parameters:
      x: Matrices in the last two axes.
    returns: A number for each matrix.
    doc: |
      Sum the singular values of each matrix, as `matrix_norm` does for `ord="nuc"`.

      >>> linalg.nuclear_norm(asarray([[0.0, 2.0], [3.0, 0.0]]))
      Tensor(5., dtype=float64)

  linalg.matrix_rank:
    signature: "(x, /, *, rtol=None)"
    dtypes: *lapack
    compose: |
      s = linalg.svdvals(x)
      epsilon = nextafter(ones((), dtype=s.dtype), 2) - 1
      share = epsilon * max(x.shape[-2:]) if rtol is None else real(rtol)
      count_nonzero(s > share[..., None] * s[..., :1], axis=-1)
    reference: >-
      np.linalg.matrix_rank(x, rtol=None if rtol is None else rtol.real) if x.size
      else np.zeros(x.shape[:-2], int)
    min_dimensions: 2
    samples:
      - x=np.sign(np.nan_to_num(x.real.astype(float))).astype(x.dtype)[..., :9, :], rtol=None
      - >-
        x=np.sign(np.nan_to_num(x.real.astype(float))).astype(x.dtype)[..., :9, :],
        rtol=np.full(x.shape[:-2], 0.73).astype(x.dtype)
    parameters:
      x: Matrices in the last two axes.
    returns: A number for each matrix.
    doc: |
      Count the singular values of each matrix that exceed `rtol` times its largest.

      `rtol` is as for `pinv`. A matrix that is not finite has rank 0.

      >>> linalg.matrix_rank(asarray([[1.0, 2.0], [2.0, 4.0]]))
      Tensor(1, dtype=int64)

  # ---- Fourier transforms along several axes -----------------------------------------------

  fft.fftn:
    signature: &along_axes >
      (x, /, *, s: Shape = None, axes: Axes = None,
       norm: Literal['backward', 'ortho', 'forward'] = 'backward')
    dtypes: &fourier [float32, float64, complex]
    autocast: float32
    native: fftn
    header: fft
    cpu_only: true
    batched: |
      along = range(1, x.ndim) if axes is None else [axis_index(a, x.ndim - 1) + 1 for a in axes]
      fft.fftn(x, s=s, axes=along, norm=norm)
    shape: &signal_shape |
      along = axis_indices(axes, x.ndim)
      given = (-1,) * len(along) if s is None else s
      assert len(given) == len(along), f"s has {len(given)} length(s), for {len(along)} axes"
      points = [x.shape[along[i]] if given[i] == -1 else given[i] for i in range(len(along))]
      empty = [along[i] for i in range(len(along)) if points[i] < 1]
      assert len(empty) == 0, f"the transform along axis {empty[0]} needs at least one point"
      inserted(without(x.shape, along), along, points)
    result_dtype: *complex_dtype
    gradient: {x: "primitives.resized(fft.fftn(grad, axes=axes, norm=norm), x.shape)"}
    reference: np.fft.fftn(x, s, axes, norm)
    min_dimensions: 1
    samples: &several_axes
      - s=None, axes=None, norm="backward"
      - s=(7,), axes=(0,), norm="forward"
      - s=(4, 3)[:x.ndim], axes=(-1, 0)[:x.ndim], norm="ortho"
    scale: np.abs(np.fft.fftn(np.abs(x), s, axes, norm)).max(initial=0)
    tolerance: &spectra {ulp: 8, reason: each result is a sum of every element}
    parameters:
      s: The lengths along `axes` to which `x` is first cut or padded.
    returns: A complex tensor, with frequencies in the place of points.
    doc: |
      Return the discrete Fourier transform along each of `axes`, which by default are all.

      `s` has a length for each of them, to which `x` is cut or padded with zeros; -1 keeps its own.
      With `n` points in all, `norm="forward"` divides by `n`, and `"ortho"` by its square root.

      >>> fft.fftn(asarray([[1.0, 2.0], [3.0, 4.0]])).real.tolist()
      [[10.0, -2.0], [-4.0, 0.0]]

  fft.ifftn:
    signature: *along_axes
    dtypes: *fourier
    autocast: float32
    native: ifftn
    header: fft
    cpu_only: true
    batched: |
      along = range(1, x.ndim) if axes is None else [axis_index(a, x.ndim - 1) + 1 for a in axes]
      fft.ifftn(x, s=s, axes=along, norm=norm)
    shape: *signal_shape
    result_dtype: *complex_dtype
    gradient: {x: "primitives.resized(fft.ifftn(grad, axes=axes, norm=norm), x.shape)"}
    reference: np.fft.ifftn(x, s, axes, norm)
    min_dimensions: 1
    samples: *several_axes
    scale: np.abs(np.fft.ifftn(np.abs(x), s, axes, norm)).max(initial=0)
    tolerance: *spectra
    parameters:
      s: The lengths along `axes` to which `x` is first cut or padded.
    returns: A complex tensor, with frequencies in the place of points.
    doc: |
      Undo `fftn`, given the same `axes` and `norm`.

      `s` cuts or pads `x` as there. With `n` points in all, `norm="backward"` divides by `n`, and
      `"ortho"` by its square root.

      >>> fft.ifftn(asarray([[10.0, -2.0], [-4.0, 0.0]])).real.tolist()
      [[1.0, 2.0], [3.0, 4.0]]

  fft.rfftn:
    signature: *along_axes
    dtypes: [float32, float64]
    autocast: float32
    native: rfftn
    header: fft
    cpu_only: true
    batched: |
      along = range(1, x.ndim) if axes is None else [axis_index(a, x.ndim - 1) + 1 for a in axes]
      fft.rfftn(x, s=s, axes=along, norm=norm)
    shape: |
      along = axis_indices(axes, x.ndim)
      given = (-1,) * len(along) if s is None else s
      assert len(given) == len(along), f"s has {len(given)} length(s), for {len(along)} axes"
      assert len(along) > 0, "a real transform needs at least one axis"
      points = [x.shape[along[i]] if given[i] == -1 else given[i] for i in range(len(along))]
      empty = [along[i] for i in range(len(along)) if points[i] < 1]
      assert len(empty) == 0, f"the transform along axis {empty[0]} needs at least one point"
      inserted(without(x.shape, along), along, (*points[:-1], points[-1] // 2 + 1))
    result_dtype: *complex_dtype
    gradient:
      x: |
        along = range(x.ndim) if axes is None else axes
        points = [x.shape[along[i]] if s is None or s[i] == -1 else s[i] for i in range(len(along))]
        primitives.resized(real(fft.fftn(grad, s=points, axes=along, norm=norm)), x.shape)
    reference: np.fft.rfftn(x, s, axes, norm)
    min_dimensions: 1
    samples: *several_axes
    scale: np.abs(np.fft.fftn(np.abs(x), s, axes, norm)).max(initial=0)
    tolerance: *spectra
    parameters:
      s: The lengths along `axes` to which `x` is first cut or padded.
    returns: A complex tensor, with frequencies in the place of points.
    doc: |
      Return `fftn` of a real `x`, without the negative frequencies of the last of `axes`.

      Of `n` points there, `n // 2 + 1` frequencies remain. The rest are their conjugates.

      >>> fft.rfftn(ones((2, 6))).shape
      (2, 4)

  fft.irfftn:
    signature: *along_axes
    dtypes: *fourier
    autocast: float32
    native: irfftn
    header: fft
    cpu_only: true
    batched: |
      along = range(1, x.ndim) if axes is None else [axis_index(a, x.ndim - 1) + 1 for a in axes]
      fft.irfftn(x, s=s, axes=along, norm=norm)
    shape: |
      along = axis_indices(axes, x.ndim)
      given = (-1,) * len(along) if s is None else s
      assert len(given) == len(along), f"s has {len(given)} length(s), for {len(along)} axes"
      assert len(along) > 0, "a real transform needs at least one axis"
      whole = replaced(x.shape, along[-1], 2 * (x.shape[along[-1]] - 1))
      points = [whole[along[i]] if given[i] == -1 else given[i] for i in range(len(along))]
      empty = [along[i] for i in range(len(along)) if points[i] < 1]
      assert len(empty) == 0, f"the transform along axis {empty[0]} needs at least one point"
      inserted(without(x.shape, along), along, points)
    result_dtype: *real_dtype
    gradient:
      x: |
        last = -1 if axes is None else axes[-1]
        n = grad.shape[last]
        twice = 2 * arange(x.shape[last], device=x.device)
        # A frequency also stands for its negative, unless it is 0 or the highest.
        copies = astype(twice <= n, grad.dtype) + ((twice > 0) & (twice < n))
        spectrum = primitives.resized(fft.ifftn(grad, axes=axes, norm=norm), x.shape)
        moveaxis(moveaxis(spectrum, last, -1) * copies, -1, last)
    reference: np.fft.irfftn(x, s, axes, norm)
    min_dimensions: 1
    # One frequency is no points by default, and NumPy pads none with whatever was in memory.
    samples:
      - x=np.pad(x, (0, 2)), s=None, axes=None, norm="backward"
      - x=x if len(x) else np.pad(x, 1), s=(7,), axes=(0,), norm="forward"
      - x=np.pad(x, 1), s=(4, 3)[:x.ndim], axes=(-1, 0)[:x.ndim], norm="ortho"
    scale: np.abs(np.fft.irfftn(np.abs(x), s, axes, norm)).max(initial=0)
    tolerance: *spectra
    parameters:
      s: The result's lengths along `axes`.
    returns: A real tensor.
    doc: |
      Undo `rfftn`. `s` gives the lengths of the real result along `axes`.

      By default, or with -1, `m` frequencies along the last of them give `2 * (m - 1)` points. So
      an odd length must be given.

      >>> fft.irfftn(fft.rfftn(ones((2, 5))), s=(2, 5)).shape
      (2, 5)

  # ---- Fourier transforms along one axis ---------------------------------------------------

  fft.fft:
    signature: &along_axis >
      (x, /, *, n: int = None, axis: int = -1,
       norm: Literal['backward', 'ortho', 'forward'] = 'backward')
    autocast: float32
    compose: fft.fftn(x, s=-1 if n is None else max(n, 0), axes=axis, norm=norm)
    reference: np.fft.fft(x, n, axis, norm)
    min_dimensions: 1
    samples: &one_axis
      - n=None, axis=-1, norm="backward"
      - n=5, axis=0, norm="forward"
      - n=8, axis=-1, norm="ortho"
    scale: np.abs(np.fft.fft(np.abs(x), n, axis, norm)).max(initial=0)
    tolerance: *spectra
    parameters:
      n: The length to which `x` is first cut or padded.
      axis: The axis to transform.
    returns: A complex tensor, in which only the length along `axis` may differ.
    doc: |
      Return the discrete Fourier transform along `axis`. `fftfreq` lists its frequencies.

      `x` is first cut to `n` points, or padded with zeros. `norm="forward"` divides by `n`, and
      `"ortho"` by its square root.

      >>> fft.fft(asarray([0.0, 1.0, 0.0, 0.0])).imag.tolist()
      [0.0, -1.0, 0.0, 1.0]

  fft.ifft:
    signature: *along_axis
    autocast: float32
    compose: fft.ifftn(x, s=-1 if n is None else max(n, 0), axes=axis, norm=norm)
    reference: np.fft.ifft(x, n, axis, norm)
    min_dimensions: 1
    samples: *one_axis
    scale: np.abs(np.fft.ifft(np.abs(x), n, axis, norm)).max(initial=0)
    tolerance: *spectra
    parameters:
      n: The length to which `x` is first cut or padded.
      axis: The axis to transform.
    returns: A complex tensor, in which only the length along `axis` may differ.
    doc: |
      Undo `fft`, given the same `axis` and `norm`.

      `x` is first cut to `n` points, or padded with zeros. `norm="backward"` divides by `n`, and
      `"ortho"` by its square root.

      >>> fft.ifft(asarray([4.0, 0.0])).real.tolist()
      [2.0, 2.0]

  fft.rfft:
    signature: *along_axis
    autocast: float32
    compose: fft.rfftn(x, s=-1 if n is None else max(n, 0), axes=axis, norm=norm)
    reference: np.fft.rfft(x, n, axis, norm)
    min_dimensions: 1
    samples: *one_axis
    scale: np.abs(np.fft.fft(np.abs(x), n, axis, norm)).max(initial=0)
    tolerance: *spectra
    parameters:
      n: The length to which `x` is first cut or padded.
      axis: The axis to transform.
    returns: A complex tensor, in which only the length along `axis` may differ.
    doc: |
      Return `fft` of a real `x`, for the `n // 2 + 1` frequencies that `rfftfreq` lists.

      >>> fft.rfft(asarray([1.0, 2.0, 3.0, 4.0]))
      Tensor([10.+0.j, -2.+2.j, -2.+0.j], dtype=complex128)

  fft.irfft:
    signature: *along_axis
    autocast: float32
    compose: fft.irfftn(x, s=-1 if n is None else max(n, 0), axes=axis, norm=norm)
    reference: np.fft.irfft(x, n, axis, norm)
    min_dimensions: 1
    samples: &one_half_axis
      - x=np.pad(x, (0, 2)), n=None, axis=-1, norm="backward"
      - x=x if len(x) else np.pad(x, 1), n=5, axis=0, norm="forward"
      - x=np.pad(x, 1), n=8, axis=-1, norm="ortho"
    scale: np.abs(np.fft.irfft(np.abs(x), n, axis, norm)).max(initial=0)
    tolerance: *spectra
    parameters:
      n: The result's length along `axis`.
      axis: The axis to transform.
    returns: A real tensor.
    doc: |
      Undo `rfft`, to `n` real points.

      By default, `m` frequencies give `2 * (m - 1)` points. So an odd length must be given.

      >>> fft.irfft(asarray([10, -2 + 2j, -2]))
      Tensor([1., 2., 3., 4.], dtype=float64)

  fft.hfft:
    signature: *along_axis
    dtypes: *fourier
    autocast: float32
    compose: |
      opposite = "forward" if norm == "backward" else "backward" if norm == "forward" else norm
      fft.irfft(conj(x), n=n, axis=axis, norm=opposite)
    reference: np.fft.hfft(x, n, axis, norm)
    min_dimensions: 1
    samples: *one_half_axis
    scale: np.abs(np.fft.hfft(np.abs(x), n, axis, norm)).max(initial=0)
    tolerance: *spectra
    parameters:
      n: The result's length along `axis`.
      axis: The axis to transform.
    returns: A real tensor.
    doc: |
      Return the real `fft` of a Hermitian signal of `n` points, of which `x` is the first half.

      By default, `m` elements stand for `2 * (m - 1)` points.

      >>> fft.hfft(asarray([1, 2j, 3]))
      Tensor([ 4.,  2.,  4., -6.], dtype=float64)

  fft.ihfft:
    signature: *along_axis
    autocast: float32
    compose: |
      opposite = "forward" if norm == "backward" else "backward" if norm == "forward" else norm
      conj(fft.rfft(x, n=n, axis=axis, norm=opposite))
    reference: np.fft.ihfft(x, n, axis, norm)
    min_dimensions: 1
    samples: *one_axis
    scale: np.abs(np.fft.ifft(np.abs(x), n, axis, norm)).max(initial=0)
    tolerance: *spectra
    parameters:
      n: The length to which `x` is first cut or padded.
      axis: The axis to transform.
    returns: A complex tensor, in which only the length along `axis` may differ.
    doc: |
      Undo `hfft`: return the first `n // 2 + 1` points of `ifft` of a real `x`.

      >>> fft.ihfft(asarray([4.0, 2.0, 4.0, -6.0])).real.tolist()
      [1.0, 0.0, 3.0]

  # ---- Frequencies -------------------------------------------------------------------------

  fft.fftfreq:
    signature: &frequencies >
      (n: int, /, *, d: float = 1.0, dtype: DType = None, device: Device = None)
    dtypes: [floats]
    compose: |
      assert n > 0, f"n must be positive, not {n}"
      cycles = roll(arange(-(n // 2), n - n // 2, dtype=float64, device=device), -(n // 2))
      astype(cycles / (full((), n, dtype=float64, device=device) * d), dtype or float64)
    reference: np.fft.fftfreq(n, d).astype(dtype)
    samples: &spacings ["n=1, d=1.0", "n=6, d=0.1", "n=37, d=3.0"]
    tolerance: 3
    parameters:
      n: The number of points.
      d: The distance between them.
    returns: A 1-D tensor.
    doc: |
      Return the frequencies of `fft`'s results, in cycles per unit, for `n` points `d` apart.

      >>> fft.fftfreq(4, d=0.5)
      Tensor([ 0. ,  0.5, -1. , -0.5], dtype=float64)

  fft.rfftfreq:
    signature: *frequencies
    dtypes: [floats]
    compose: |
      assert n > 0, f"n must be positive, not {n}"
      cycles = arange(0, n // 2 + 1, dtype=float64, device=device)
      astype(cycles / (full((), n, dtype=float64, device=device) * d), dtype or float64)
    reference: np.fft.rfftfreq(n, d).astype(dtype)
    samples: *spacings
    tolerance: 3
    parameters:
      n: The number of points.
      d: The distance between them.
    returns: A 1-D tensor.
    doc: |
      Return the frequencies of `rfft`'s results, in cycles per unit, for `n` points `d` apart.

      >>> fft.rfftfreq(4, d=0.5)
      Tensor([0. , 0.5, 1. ], dtype=float64)

  fft.fftshift:
    signature: "(x, /, *, axes: Axes = None)"
    compose: |
      along = range(x.ndim) if axes is None else [axis_index(a, x.ndim) for a in axes]
      roll(x, [x.shape[a] // 2 for a in along], axis=along)
    reference: np.fft.fftshift(x, axes)
    min_dimensions: 1
    samples: &shifts ["axes=None", "axes=0", "axes=(-1,)"]
    returns: A new tensor of the shape of `x`.
    doc: |
      Move frequency 0 to the middle of each of `axes`, which by default are all.

      >>> fft.fftshift(asarray([0, 1, 2, -2, -1]))
      Tensor([-2, -1,  0,  1,  2], dtype=int64)

  fft.ifftshift:
    signature: "(x, /, *, axes: Axes = None)"
    compose: |
      along = range(x.ndim) if axes is None else [axis_index(a, x.ndim) for a in axes]
      roll(x, [-(x.shape[a] // 2) for a in along], axis=along)
    reference: np.fft.ifftshift(x, axes)
    min_dimensions: 1
    samples: *shifts
    returns: A new tensor of the shape of `x`.
    doc: |
      Undo `fftshift`.

      >>> fft.ifftshift(asarray([-2, -1, 0, 1, 2]))
      Tensor([ 0,  1,  2, -2, -1], dtype=int64)

  # ---- Neural networks: activations --------------------------------------------------------

  nn.gelu:
    group: activations
    signature: "(input, approximate: Literal['none', 'tanh'] = 'none')"
    dtypes: [floats]
    formula: |
      near = clip(input, -30, 30)  # Since inf * 0 is NaN.
      gate = sigmoid(near * (1.5957691216057308 + 0.07135481627260025 * near * near))
      gelu(input) if approximate == 'none' else where(input < -30, -0.0, input * gate)
    reference: >
      np.where(input == -np.inf, 0, input) * (
        scipy.special.ndtr(input) if approximate == "none"
        else 1 / (1 + np.exp(-((8 / np.pi) ** 0.5) * (input + 0.044715 * input**3)))
      )
    tolerance:
      float64: {absolute: 2e-16, relative: 1e-15, reason: the tail magnifies rounding}
      floats: {absolute: 1e-7, relative: 5e-7, reason: the tail magnifies rounding}
    plot: [-4, 4]
    parameters:
      approximate: With `'tanh'`, the form that GPT-2 and BERT were trained with.
    doc: |
      Apply `gelu`, or its approximation by `tanh`.

      >>> nn.gelu(asarray([1.0, -1.0]), approximate="tanh")
      Tensor([ 0.84119199, -0.15880801], dtype=float64)

  nn.leaky_relu:
    group: activations
    signature: "(input, negative_slope: float = 0.01)"
    dtypes: [floats]
    formula: where(input > 0, input, input * negative_slope)
    reference: input * np.where(input > 0, np.ones_like(input), negative_slope)
    samples: ["", negative_slope=-0.3]
    plot: [-4, 4]
    parameters:
      negative_slope: The slope up to 0.
    doc: |
      Multiply the negative elements by `negative_slope`.

      >>> nn.leaky_relu(asarray([-2.0, 3.0]), 0.25)
      Tensor([-0.5,  3. ], dtype=float64)

  nn.prelu:
    group: activations
    signature: "(input, weight)"
    dtypes: [floats]
    compose: |
      channels = input.shape[1] if input.ndim > 1 else 1
      is_shared = weight.ndim <= 1 and weight.size == 1
      assert is_shared or weight.shape == (channels,), (
          f"weight must have 1 or {channels} elements, but its shape is {weight.shape}"
      )
      slopes = reshape(weight, () if is_shared else (channels, *[1] * (input.ndim - 2)))
      primitives.sloped(input, slopes)
    reference: >
      np.where(input > 0, input, input * weight.reshape(
        (input.shape[1], *[1] * (input.ndim - 2)) if weight.size > 1 else ()
      ))
    samples:
      - input=np.resize(input, (1, 3, 2)), weight=np.resize(weight, 3)
      - input=np.resize(input, 3), weight=np.resize(weight, 1)
    parameters:
      weight: One slope, or one for each position along axis 1.
    returns: &like_input A tensor of the shape of `input`.
    doc: |
      Apply `nn.leaky_relu` with slopes that can be learnt.

      >>> nn.prelu(asarray([[-2.0, -2.0]]), asarray([0.5, 0.25]))
      Tensor([[-1. , -0.5]], dtype=float64)

  primitives.sloped:
    group: activations
    signature: "(x, slope, /)"
    dtypes: [floats]
    formula: where(x > 0, x, x * slope)
    reference: np.where(x > 0, x, x * slope)
    doc: |
      Multiply the elements that are not positive by `slope`.

      >>> primitives.sloped(asarray([-4.0, 4.0]), 0.25)
      Tensor([-1.,  4.], dtype=float64)

  nn.elu:
    group: activations
    signature: "(input, alpha: float = 1.0)"
    dtypes: [floats]
    formula: where(input > 0, input, alpha * expm1(input))
    reference: np.where(input > 0, input, alpha * np.expm1(input))
    samples: ["", alpha=0.75]
    tolerance: &scaled_expm1 {ulp: 3, reason: a rounded exponential is scaled}
    plot: [-4, 4]
    parameters: &alpha
      alpha: The result tends to `-alpha` for very negative elements.
    doc: |
      Keep the positive elements, and give `alpha * (exp(x) - 1)` for any other `x`.

      >>> nn.elu(asarray([-1.0, 2.0]))
      Tensor([-0.63212056,  2.        ], dtype=float64)

  nn.selu:
    group: activations
    signature: "(input)"
    dtypes: [floats]
    formula: where(input > 0, 1.0507009873554805 * input, 1.7580993408473768 * expm1(input))
    reference: >
      1.0507009873554805 * np.where(input > 0, input, 1.6732632423543772 * np.expm1(input))
    tolerance: *scaled_expm1
    plot: [-4, 4]
    doc: |
      Apply `nn.elu`, scaled so that standard normal elements keep mean 0 and variance 1.

      >>> nn.selu(asarray([-1.0, 1.0]))
      Tensor([-1.11133074,  1.05070099], dtype=float64)

  nn.celu:
    group: activations
    signature: "(input, alpha: float = 1.0)"
    dtypes: [floats]
    formula: |
      assert alpha != 0, "alpha cannot be 0"
      where(input > 0, input, alpha * expm1(input / alpha))
    gradient:
      input: where(input > 0, grad, grad * exp(input / alpha))
    reference: np.where(input > 0, input, alpha * np.expm1(input / alpha))
    samples: [alpha=1.0, alpha=0.5]
    tolerance: *scaled_expm1
    plot: [-4, 4]
    parameters: *alpha
    doc: |
      Keep the positive elements, and give `alpha * (exp(x / alpha) - 1)` for any other `x`.

      Unlike that of `nn.elu`, its slope is continuous for any `alpha`.

      >>> nn.celu(asarray([-1.0, 2.0]), 0.5)
      Tensor([-0.43233236,  2.        ], dtype=float64)

  nn.softplus:
    group: activations
    signature: "(input, beta: float = 1.0, threshold: float = 20.0)"
    dtypes: [floats]
    formula: |
      z = input * beta
      tail = primitives.soft_tail(z)
      where(z > threshold, input, (maximum(z, 0) + tail) / beta)
    gradient:
      input: where(input * beta > threshold, grad, grad * sigmoid(input * beta))
    reference: np.where(input * beta > threshold, input, np.logaddexp(0, input * beta) / beta)
    samples: ["", "beta=2.0, threshold=7.5"]
    tolerance: {ulp: 3, reason: if beta is a power of two}
    plot: [-4, 4]
    parameters:
      beta: The larger it is, the closer the result is to `relu`.
      threshold: Where `input * beta` exceeds it, the result is `input`.
    doc: |
      Return `log(1 + exp(beta * x)) / beta` for each element `x`, a smooth `relu`.

      >>> nn.softplus(asarray([0.0, 30.0]))
      Tensor([ 0.69314718, 30.        ], dtype=float64)

  nn.logsigmoid:
    group: activations
    signature: "(input)"
    compose: nn.softplus(input, -1.0, inf)
    reference: -np.logaddexp(0, -input)
    tolerance: 3
    plot: [-4, 4]
    returns: *like_input
    doc: |
      Return the logarithm of `sigmoid`, which stays finite where that underflows.

      >>> nn.logsigmoid(asarray([0.0, -1000.0])).tolist()
      [-0.6931471805599453, -1000.0]

  nn.softsign:
    group: activations
    signature: "(input)"
    dtypes: [floats]
    formula: where(isinf(input), copysign(1, input), input / (1 + abs(input)))
    gradient:
      input: grad * square(1 / (1 + abs(input)))
    reference: np.where(np.isinf(input), np.sign(input), input / (1 + np.abs(input)))
    plot: [-4, 4]
    doc: |
      Return `x / (1 + abs(x))` for each element `x`. An infinity gives its sign.

      >>> nn.softsign(asarray([-1.0, 3.0]))
      Tensor([-0.5 ,  0.75], dtype=float64)

  nn.softshrink:
    group: activations
    signature: "(input, lambd: float = 0.5)"
    dtypes: [floats]
    formula: |
      assert lambd >= 0, "lambd must be at least 0"
      where(abs(input) <= lambd, 0, input - copysign(lambd, input))
    reference: input - np.clip(input, -lambd, lambd)
    samples: [lambd=0.5, lambd=1.25]
    plot: [-2, 2]
    parameters: &lambd
      lambd: Elements of at most this size become 0.
    doc: |
      Move each element toward 0 by `lambd`, but not past it.

      >>> nn.softshrink(asarray([-2.0, 0.25, 1.0]))
      Tensor([-1.5,  0. ,  0.5], dtype=float64)

  nn.hardshrink:
    group: activations
    signature: "(input, lambd: float = 0.5)"
    dtypes: [floats]
    formula: where(abs(input) <= lambd, 0, input)
    reference: np.where((-lambd <= input) & (input <= lambd), 0, input)
    samples: ["", lambd=1.25]
    plot: [-2, 2]
    parameters: *lambd
    doc: |
      Replace the elements from `-lambd` to `lambd` with 0.

      >>> nn.hardshrink(asarray([-2.0, 0.25, 1.0]))
      Tensor([-2.,  0.,  1.], dtype=float64)

  nn.tanhshrink:
    group: activations
    signature: "(input)"
    dtypes: [floats]
    formula: input - tanh(input)
    gradient:
      input: grad * square(tanh(input))
    reference: >  # Near 0, Lambert's continued fraction does not cancel.
      np.where(
        np.abs(input) < 0.125,
        input * (z := input**2)
        / (z + 3 + z / (5 + z / (7 + z / (9 + z / (11 + z / (13 + z / 15)))))),
        input - np.tanh(input),
      ) + 0
    scale: input
    tolerance: 2
    plot: [-4, 4]
    doc: |
      Return `x - tanh(x)` for each element `x`.

      >>> nn.tanhshrink(asarray([0.0, 1.0]))
      Tensor([0.        , 0.23840584], dtype=float64)

  nn.hardtanh:
    group: activations
    signature: "(input, min_val: float = -1.0, max_val: float = 1.0)"
    dtypes: [floats]
    formula: |
      assert min_val <= max_val, "min_val must be at most max_val"
      where(input <= min_val, min_val, where(input >= max_val, max_val, input))
    reference: np.clip(input, min_val, max_val)
    samples: ["min_val=-1.0, max_val=1.0", "min_val=0.25, max_val=2.0"]
    plot: [-2, 2]
    parameters:
      min_val: The least result.
      max_val: The greatest result.
    doc: |
      Limit each element to a range, as `clip` does, but with a gradient of 0 at the limits.

      >>> nn.hardtanh(asarray([-3.0, 0.5, 2.0]))
      Tensor([-1. ,  0.5,  1. ], dtype=float64)

  nn.relu6:
    group: activations
    signature: "(input)"
    compose: nn.hardtanh(input, 0.0, 6.0)
    reference: np.where(input <= 0, 0, np.minimum(input, 6))
    plot: [-2, 8]
    returns: *like_input
    doc: |
      Limit each element to the range from 0 to 6.

      >>> nn.relu6(asarray([-1.0, 2.0, 7.0]))
      Tensor([0., 2., 6.], dtype=float64)

  nn.hardsigmoid:
    group: activations
    signature: "(input)"
    dtypes: [floats]
    formula: where(input <= -3, 0, where(input >= 3, 1, (input + 3) / 6))
    reference: np.clip(input + 3, 0, 6) / 6
    plot: [-5, 5]
    doc: |
      Rise in a straight line from 0 at -3 to 1 at 3, as a cheap `sigmoid`.

      >>> nn.hardsigmoid(asarray([-4.0, 0.0, 1.5]))
      Tensor([0.  , 0.5 , 0.75], dtype=float64)

  nn.hardswish:
    group: activations
    signature: "(input)"
    dtypes: [floats]
    formula: where(input <= -3, -0.0, input * nn.hardsigmoid(input))
    gradient:
      input: where(input <= -3, 0, where(input >= 3, grad, grad * ((input + 1.5) / 3)))
    reference: np.maximum(input, -3) * (np.clip(input + 3, 0, 6) / 6)
    plot: [-5, 5]
    doc: |
      Return `x * nn.hardsigmoid(x)` for each element `x`, as a cheap `silu`. `-inf` gives -0.

      >>> nn.hardswish(asarray([-1.5, 4.0]))
      Tensor([-0.375,  4.   ], dtype=float64)

  nn.mish:
    group: activations
    signature: "(input)"
    dtypes: [floats]
    formula: |
      e = exp(minimum(input, 25))
      rise = fma(e, e, 2 * e)  # The tanh of the softplus is rise / (rise + 2).
      where(input == -inf, -0.0, input * (rise / (rise + 2)))
    gradient:
      input: |
        near = clip(input, -1000, 25)  # Since inf * 0 is NaN.
        e = exp(near)
        rise = fma(e, e, 2 * e)
        inverse = 1 / (rise + 2)
        grad * (e * inverse * fma(4 * near, (e + 1) * inverse, e + 2))
    reference: np.where(input == -np.inf, 0, input) * np.tanh(np.logaddexp(0, input))
    tolerance:
      float64: {absolute: 1e-320, relative: 8e-16, reason: a factor underflows before the result}
      floats: {absolute: 1e-42, relative: 4e-7, reason: a factor underflows before the result}
    plot: [-5, 3]
    doc: |
      Return `x * tanh(nn.softplus(x))` for each element `x`. `-inf` gives -0.

      >>> nn.mish(asarray([-1.0, 1.0]))
      Tensor([-0.30340146,  0.86509839], dtype=float64)

  nn.glu:
    group: activations
    signature: "(input, axis: int = -1)"
    dtypes: [floats]
    compose: |
      along = axis_index(axis, input.ndim)
      half = input.shape[along] // 2
      assert input.shape[along] % 2 == 0, f"axis {axis} of {input.shape} has an odd length"
      before = input.shape[:along]
      after = input.shape[along + 1 :]
      primitives.gated(input) if len(after) == 0 else reshape(
          primitives.gated(reshape(input, (*before, 2 * half * prod(after)))),
          (*before, half, *after),
      )
    reference: (parts := np.split(input, 2, axis))[0] / (1 + np.exp(-parts[1]))
    samples: ["input=np.resize(input, (2, 3)), axis=0", "input=np.resize(input, (1, 6))"]
    tolerance:
      float16: {ulp: 2, absolute: 1e-5}
      bfloat16: 2
      floats: {ulp: 4, absolute: 1e-37}
    parameters:
      axis: The axis to halve, whose length must be even.
    returns: A tensor with half the length along `axis`.
    doc: |
      Multiply the first half along an axis by the `sigmoid` of the second.

      >>> nn.glu(asarray([3.0, 4.0, 0.0, 50.0]))
      Tensor([1.5, 4. ], dtype=float64)

  primitives.gated:
    group: activations
    signature: "(x: [..., (2, H)]) -> y[..., H]"
    dtypes: [floats]
    formula: y[i] = x[0, i] * sigmoid(x[1, i])
    tolerance: {ulp: 4, absolute: 1e-37, reason: a rounded sigmoid is scaled}
    doc: |
      Apply `nn.glu` along the last axis.

      >>> primitives.gated(asarray([3.0, 0.0]))
      Tensor([1.5], dtype=float64)

  nn.softmax:
    group: normalization
    signature: "(input, axis: int = -1, *, dtype: DType = None)"
    dtypes: [floats]
    autocast: float32
    compose: |
      x = input if dtype is None else astype(input, dtype, copy=False)
      softmax(x, axis=() if x.ndim == 0 and -1 <= axis <= 0 else (axis,))
    gradient:
      input: |
        axes = () if input.ndim == 0 else (axis,)
        # A half's probabilities are too coarse, so those are computed again.
        is_half = result.dtype == float16 or result.dtype == bfloat16
        shares = (
            softmax(primitives.widened(astype(input, result.dtype, copy=False)), axis=axes)
            if is_half else result
        )
        primitives.softmax_slopes(shares, grad, axis=axes)
    reference: scipy.special.softmax(input, axis=axis)
    samples: &two_ways ["input=np.resize(input, (1, 4))", "input=np.resize(input, (3, 2)), axis=0"]
    tolerance:
      float64: {absolute: 1e-17, relative: 4e-15}
      floats: {absolute: 1e-8, relative: 2e-6}
    parameters: &softmax_parameters
      axis: The axis along which the rows lie.
      dtype: If it is given, `input` is converted to it first.
    returns: *like_input
    doc: |
      Apply `softmax` along one axis.

      >>> nn.softmax(zeros((2, 1)), 0).tolist()
      [[0.5], [0.5]]

  primitives.softmax_slopes:
    group: normalization
    signature: "(shares, cotangent, /, *, axis: Axes = -1)"
    dtypes: [float32, float64]
    formula: |
      share = clip(shares, 0, 1)
      share * (cotangent - sum(cotangent * share))
    scale: >
      (p := np.clip(shares, 0, 1))
      * (np.abs(cotangent) + np.sum(np.abs(cotangent * p), axis, keepdims=True))
    tolerance:
      float64: {relative: 2e-14}
      floats: {relative: 1e-5}
    parameters:
      shares: The result of `softmax`. Anything else is clipped to lie from 0 to 1.
      cotangent: The cotangent of `shares`.
    returns: A tensor of the broadcast shape.
    doc: |
      Return the gradient of `softmax` from its result, with no second `exp`.

      >>> primitives.softmax_slopes(asarray([0.5, 0.5]), asarray([1.0, 0.0]))
      Tensor([ 0.25, -0.25], dtype=float64)

  nn.log_softmax:
    group: normalization
    signature: "(input, axis: int = -1, *, dtype: DType = None)"
    dtypes: [floats]
    autocast: float32
    compose: |
      x = input if dtype is None else astype(input, dtype, copy=False)
      log_softmax(x, axis=() if x.ndim == 0 and -1 <= axis <= 0 else (axis,))
    reference: scipy.special.log_softmax(input, axis=axis)
    samples: *two_ways
    tolerance:
      float64: {absolute: 2e-15, relative: 2e-15}
      floats: {absolute: 1e-6, relative: 1e-6}
    parameters: *softmax_parameters
    returns: *like_input
    doc: |
      Apply `log_softmax` along one axis.

      >>> nn.log_softmax(asarray([0.0, -1000.0]), 0)
      Tensor([    0., -1000.], dtype=float64)

  # ---- Neural networks: norms --------------------------------------------------------------

  nn.layer_norm:
    group: normalization
    signature: "(input, normalized_shape: Shape, weight=None, bias=None, eps: float = 1e-5)"
    dtypes: [floats]
    autocast: float32
    compose: |
      row = normalized_shape
      assert input.shape[-len(row) :] == row, f"shape {input.shape} does not end with {row}"
      assert weight is None or weight.shape == row, f"weight must have shape {row}"
      assert bias is None or bias.shape == row, f"bias must have shape {row}"
      y = layer_norm(input, weight, bias, eps=eps, axis=range(-len(row), 0))
      astype(y, input.dtype, copy=False) if input.dtype == float16 or input.dtype == bfloat16 else y
    reference: >
      (input - input.mean(axes := tuple(range(-len(normalized_shape), 0)), keepdims=True))
      / np.sqrt(input.var(axes, keepdims=True) + eps) * (1 if weight is None else weight)
      + (0 if bias is None else bias)
    samples:
      - >-
        input=np.resize(input, (1, 2, 2)), normalized_shape=(2, 2),
        weight=np.resize(weight, (2, 2)), bias=np.resize(bias, (2, 2))
      - input=np.resize(input, (1, 4)), normalized_shape=(4,), weight=None, bias=None, eps=0.5
    scale: &weight_size np.max(np.abs(1 if weight is None else weight))
    tolerance: &norms
      float64: {relative: 2e-14}
      floats: {relative: 1e-5}
    parameters:
      normalized_shape: The last lengths of `input`. Those axes make a row.
      weight: Factors for the result, of shape `normalized_shape`.
      bias: What is then added, of the same shape.
    returns: *like_input
    doc: |
      Apply `layer_norm` over the last axes, which must have the lengths `normalized_shape`.

      >>> nn.layer_norm(asarray([[1.0, 5.0]]), 2, eps=0)
      Tensor([[-1.,  1.]], dtype=float64)

  nn.rms_norm:
    group: normalization
    signature: "(input, normalized_shape: Shape, weight=None, eps: float = None)"
    dtypes: [floats]
    autocast: float32
    compose: |
      row = normalized_shape
      assert input.shape[-len(row) :] == row, f"shape {input.shape} does not end with {row}"
      assert weight is None or weight.shape == row, f"weight must have shape {row}"
      epsilon = 2.220446049250313e-16 if input.dtype == float64 else 1.1920928955078125e-07
      y = rms_norm(input, weight, eps=epsilon if eps is None else eps, axis=range(-len(row), 0))
      astype(y, input.dtype, copy=False) if input.dtype == float16 or input.dtype == bfloat16 else y
    reference: >
      input * (1 if weight is None else weight) / np.sqrt(
        np.mean(input**2, tuple(range(-len(normalized_shape), 0)), keepdims=True) + eps
      )
    samples:
      - >-
        input=np.resize(input, (1, 2, 2)), normalized_shape=(2, 2),
        weight=np.resize(weight, (2, 2)), eps=1e-6
      - input=np.resize(input, (2, 2)), normalized_shape=(2,), weight=None, eps=0.5
    tolerance:
      float64: {absolute: 1e-307, relative: 2e-15}
      floats: {absolute: 1e-37, relative: 1e-6}
    parameters:
      normalized_shape: The last lengths of `input`. Those axes make a row.
      weight: Factors for the result, of shape `normalized_shape`.
      eps: Added to the mean square. The default is the epsilon of float64 for it, else float32's.
    returns: *like_input
    doc: |
      Apply `rms_norm` over the last axes, which must have the lengths `normalized_shape`.

      >>> nn.rms_norm(asarray([[1.0, -7.0]]), 2)
      Tensor([[ 0.2, -1.4]], dtype=float64)

  nn.group_norm:
    group: normalization
    signature: "(input, num_groups: int, weight=None, bias=None, eps: float = 1e-5)"
    dtypes: [floats]
    autocast: float32
    compose: |
      assert input.ndim >= 2, f"expected a batch and channels, but the shape is {input.shape}"
      examples, channels, *sides = input.shape
      assert num_groups > 0 and channels % num_groups == 0, (
          f"{channels} channel(s) do not make {num_groups} equal group(s)"
      )
      assert weight is None or weight.shape == (channels,), f"weight must have {channels} elements"
      assert bias is None or bias.shape == (channels,), f"bias must have {channels} elements"
      groups = (num_groups, channels // num_groups)
      gain = None if weight is None else reshape(weight, (*groups, 1))
      shift = None if bias is None else reshape(bias, (*groups, 1))
      x = reshape(input, (examples, *groups, prod(sides)))
      y = reshape(layer_norm(x, gain, shift, eps=eps, axis=(2, 3)), input.shape)
      astype(y, input.dtype, copy=False) if input.dtype == float16 or input.dtype == bfloat16 else y
    reference: >
      (
        (
          ((x := input.reshape(len(input), num_groups, -1)) - x.mean(-1, keepdims=True))
          / np.sqrt(x.var(-1, keepdims=True) + eps)
        ).reshape(input.shape).swapaxes(1, -1)
        * (1 if weight is None else weight) + (0 if bias is None else bias)
      ).swapaxes(1, -1)
    samples:
      - >-
        input=np.resize(input, (1, 2, 2)), num_groups=1,
        weight=np.resize(weight, 2), bias=np.resize(bias, 2)
      - input=np.resize(input, (1, 4, 2)), num_groups=2, weight=None, bias=None, eps=0.5
    scale: *weight_size
    tolerance: *norms
    functions: [nn.instance_norm]
    parameters:
      input: &channels_second A tensor of shape `(N, C, ...)`.
      num_groups: Into how many equal runs the channels are divided.
      weight: &channel_weight A factor for each channel.
      bias: &channel_bias What is added to each channel.
    returns: *like_input
    doc: |
      Give each group of channels in each example mean 0 and variance 1.

      `nn.instance_norm(input, running_mean=None, running_var=None, weight=None, bias=None,
      use_input_stats=True, momentum=0.1, eps=1e-5)` makes each channel a group.

      >>> nn.group_norm(asarray([[1.0, 3.0, 8.0, 0.0]]), 2, eps=0)
      Tensor([[-1.,  1.,  1., -1.]], dtype=float64)

  nn.channel_norm:
    group: normalization
    signature: "(input, mean=None, variance=None, weight=None, bias=None, eps: float = 1e-5)"
    dtypes: [floats]
    compose: |
      assert input.ndim >= 2, f"expected a batch and channels, but the shape is {input.shape}"
      channels = input.shape[1]
      assert (mean is None and variance is None) or (
          mean is not None and variance is not None
          and mean.shape == (channels,) and variance.shape == (channels,)
      ), f"mean and variance must both be None, or both have {channels} elements"
      assert weight is None or weight.shape == (channels,), f"weight must have {channels} elements"
      assert bias is None or bias.shape == (channels,), f"bias must have {channels} elements"
      axes = (0, *range(2, input.ndim))
      gain = ones((), dtype=input.dtype, device=input.device) if weight is None else weight
      shift = zeros((), dtype=input.dtype, device=input.device) if bias is None else bias
      found = (
          primitives.standardized(input, gain, shift, eps, axes)
          if mean is None or variance is None
          else primitives.rescaled(
              input, mean, gain / sqrt(primitives.widened(variance) + eps), shift, axes
          )
      )
      is_half = input.dtype == float16 or input.dtype == bfloat16
      astype(found, input.dtype, copy=False) if is_half else found
    reference: >
      (
        ((x := input.swapaxes(1, -1)) - (
          x.mean(axes := tuple(range(x.ndim - 1))) if mean is None else mean
        )) / np.sqrt((x.var(axes) if variance is None else variance) + eps)
        * (1 if weight is None else weight) + (0 if bias is None else bias)
      ).swapaxes(1, -1)
    samples:
      - >-
        input=np.resize(input, (2, 1, 2)), mean=None, variance=None,
        weight=np.resize(weight, 1), bias=None
      - >-
        input=np.resize(input, (1, 2, 2)), mean=np.resize(mean, 2),
        variance=np.array([1.5, 4], input.dtype), weight=None, bias=np.resize(bias, 2), eps=0.5
    scale: np.max(np.abs(1 if weight is None else weight) + np.abs(0 if bias is None else bias))
    tolerance: *norms
    functions: [nn.batch_norm]
    parameters:
      input: *channels_second
      mean: That of each channel. Without it, the batch's own is used.
      variance: Likewise. The batch's own has no correction.
      weight: *channel_weight
      bias: *channel_bias
    returns: *like_input
    doc: |
      Give each channel mean 0 and variance 1, over the whole batch or by given statistics.

      `nn.batch_norm(input, running_mean, running_var, weight=None, bias=None, training=False,
      momentum=0.1, eps=1e-5)` calls it, and in training also moves the running statistics in
      place, by `nn.running_statistics`.

      >>> nn.channel_norm(asarray([[1.0], [3.0]]), eps=0).tolist()
      [[-1.0], [1.0]]

  primitives.standardized:
    group: normalization
    signature: "(x, gain: PerRow, shift: PerRow, eps: float = 1e-5, axis: Axes = -1, /)"
    dtypes: [floats]
    formula: layer_norm(x, eps=eps) * gain + shift
    scale: np.max(np.abs(gain), initial=0) + np.max(np.abs(shift), initial=0)
    tolerance: *norms
    returns: A tensor like `x`.
    doc: |
      Return `layer_norm` with one weight and one bias for each row.

      >>> primitives.standardized(asarray([1.0, 3.0]), 2.0, 0.5, 0.0)
      Tensor([-1.5,  2.5], dtype=float64)

  primitives.rescaled:
    group: normalization
    signature: "(x, centre: PerRow, gain: PerRow, shift: PerRow, axis: Axes = -1, /)"
    dtypes: [float32, float64]
    formula: |
      # Only from so large a centre can a finite number be too far.
      overflows = rare(abs(centre) > 1e30) and isinf(x - centre)
      part = where(overflows, 0.5, 1)
      fma(x * part - centre * part, gain, shift * part) * where(overflows, 2, 1)
    gradient:
      x: grad * gain
      centre: -sum(grad) * gain
      gain: sum(where(grad == 0, 0, grad * (x - centre)))
      shift: sum(grad)
    scale: np.max(np.abs(shift), initial=0)
    tolerance: 2
    returns: A tensor like `x`.
    doc: |
      Return `(x - centre) * gain + shift`, with one of each of those for a row.

      >>> primitives.rescaled(asarray([5.0]), 1.0, 2.0, 0.5)
      Tensor([8.5], dtype=float64)

  nn.running_statistics:
    group: normalization
    signature: >
      (input, running_mean, running_var, momentum: float = 0.1, *,
       over: Literal['batch', 'instance'] = 'batch') -> (new_mean, new_var)
    dtypes: [floats]
    compose: |
      assert input.ndim >= 2, f"expected a batch and channels, but the shape is {input.shape}"
      examples, channels, *sides = input.shape
      assert running_mean.shape == (channels,) and running_var.shape == (channels,), (
          f"running_mean and running_var must have {channels} elements"
      )
      assert examples > 0 and prod(sides) * (examples if over == 'batch' else 1) > 1, (
          f"a variance needs more than one value, but the shape is {input.shape}"
      )
      axes = (0, *range(2, input.ndim))[0 if over == 'batch' else 1 :]
      centres, spreads = primitives.moments(primitives.widened(input), axes)
      centre = centres if over == 'batch' else mean(centres, axis=0)
      spread = spreads if over == 'batch' else mean(spreads, axis=0)
      new_mean = astype(lerp(running_mean, centre, momentum), running_mean.dtype, copy=False)
      new_var = astype(lerp(running_var, spread, momentum), running_var.dtype, copy=False)
    reference: >
      (1 - momentum) * running_mean + momentum * input.mean((0, *range(2, input.ndim))),
      (1 - momentum) * running_var + momentum * (
        input.swapaxes(0, 1) if over == "instance" else input.swapaxes(0, 1)[:, None]
      ).reshape(len(running_var), len(input) if over == "instance" else 1, -1)
      .var(-1, ddof=1).mean(-1)
    samples:
      - >-
        input=np.resize(input, (2, 1, 2)), running_mean=np.array([1.5], input.dtype),
        running_var=np.array([2], input.dtype), momentum=0.96875
    scale: np.abs(running_mean) + np.abs(input).max(), 0
    tolerance: *norms
    parameters:
      input: *channels_second
      running_mean: The mean of each channel so far.
      running_var: The variance of each channel so far.
      momentum: The share of the way that they move toward those of `input`.
      over: Whether a variance is of the whole batch, or the mean of each example's own.
    returns: The two statistics after the move, in the dtypes that they had.
    doc: |
      Move each channel's running mean and variance toward those of a batch.

      The batch's variance has a correction of 1.

      >>> nn.running_statistics(asarray([[1.0], [3.0]]), zeros(1), ones(1), 0.5)
      (Tensor([1.], dtype=float64), Tensor([1.5], dtype=float64))

  primitives.moments:
    group: normalization
    signature: "(x, axis: Axes = -1, /) -> (centre, spread)"
    dtypes: [float32, float64]
    formula: mean(x), var(x, correction=1)
    scale: np.max(np.abs(x), initial=0), 0
    tolerance: *norms
    returns: Two tensors without the axes.
    doc: |
      Return the mean and the unbiased variance of each row, from one reading of it.

      >>> primitives.moments(asarray([1.0, 3.0]))
      (Tensor(2., dtype=float64), Tensor(2., dtype=float64))

  nn.normalize:
    group: normalization
    signature: "(input, p: float = 2.0, axis: Axes = 1, eps: float = 1e-12)"
    dtypes: [floats]
    autocast: float32
    compose: |
      x = primitives.widened(input)
      rows = x if x.ndim > 0 else reshape(x, (1,))
      y = (
          primitives.unit_rows(rows, eps, axis=axis) if p == 2
          else rows / clip(linalg.vector_norm(rows, axis=axis, keepdims=True, ord=p), eps)
      )
      y if x.ndim > 0 and x.dtype == input.dtype else astype(reshape(y, x.shape), input.dtype)
    reference: >
      input / np.maximum(np.linalg.vector_norm(input, axis=axis, keepdims=True, ord=p), eps)
    samples:
      - input=np.resize(input, (2, 2)), axis=-1
      - input=np.resize(input, (1, 2)), axis=0, p=1, eps=0.25
    tolerance: {ulp: 16, absolute: 1e-37}
    parameters:
      p: The order of the norm, as for `linalg.vector_norm`.
      axis: The axes along which the rows lie.
      eps: The least that a row is divided by.
    returns: *like_input
    doc: |
      Divide each row by its `p`-norm.

      >>> nn.normalize(asarray([[3.0, -4.0]]))
      Tensor([[ 0.6, -0.8]], dtype=float64)

  primitives.length:
    group: normalization
    signature: "(x, /, *, axis: Axes = None, keepdims: bool = False)"
    dtypes: [float32, float64]
    formula: |
      squares = sum(x * x)
      # A row whose squares leave the range is scaled to about 1 first.
      largest = max(abs(x), initial=0)
      unit = where(0 < largest < inf, binade(largest), 1)
      careful = sqrt(sum(square(x / unit))) * unit
      where(rare(not 1e-24 < squares < inf), careful, sqrt(squares))
    gradient:
      x: |
        largest = max(abs(x), initial=0)
        scaled = x / where(0 < largest < inf, binade(largest), 1)
        careful = where(isinf(x), sign(x), scaled / sqrt(sum(square(scaled))))
        grad * where(rare(not 1e-12 < result < inf), where(largest == 0, 0, careful), x / result)
    reference: >
      np.sqrt(np.sum(np.square(x.astype(np.longdouble)), axis, keepdims=keepdims)).astype(x.dtype)
    tolerance: 4
    returns: A tensor without the axes, or with `keepdims` with them of length 1.
    doc: |
      Return the Euclidean length of each row.

      >>> primitives.length(asarray([3e200, 4e200]))
      Tensor(5.e+200, dtype=float64)

  primitives.unit_rows:
    group: normalization
    signature: "(x, eps: float = 1e-12, /, *, axis: Axes = -1)"
    dtypes: [float32, float64]
    formula: x / clip(primitives.length(x), eps)
    tolerance: {ulp: 8, absolute: 1e-37, reason: it divides by a rounded length}
    parameters:
      eps: The least that a row is divided by.
    returns: A tensor of the shape of `x`.
    doc: |
      Divide each row by its Euclidean length, for `nn.normalize`.

      >>> primitives.unit_rows(asarray([3.0, -4.0]))
      Tensor([ 0.6, -0.8], dtype=float64)

  primitives.dots:
    group: normalization
    signature: "(x1, x2, /, *, axis: Axes = -1)"
    dtypes: [float32, float64]
    formula: sum(x1 * x2)
    gradient: none
    scale: np.sum(np.abs(x1 * x2), axis=axis)
    tolerance: 16
    returns: A tensor without the axes.
    doc: |
      Return the sum of each row's products, for `vecdot`.

      >>> primitives.dots(asarray([3.0, 4.0]), asarray([2.0, 1.0]))
      Tensor(10., dtype=float64)

  primitives.cosines:
    group: normalization
    signature: "(x1, x2, eps: float = 1e-8, /, *, axis: Axes = -1)"
    dtypes: [float32, float64]
    formula: sum(primitives.unit_rows(x1, eps) * primitives.unit_rows(x2, eps))
    scale: 1
    tolerance: 16
    gradient_tolerance: {ulp: 64, absolute: 1e-6, reason: its terms cancel for parallel rows}
    parameters:
      eps: The least length that a row counts as having.
    returns: A tensor without the axes.
    doc: |
      Return the cosine of the angle between each pair of rows, for `nn.cosine_similarity`.

      >>> primitives.cosines(asarray([3.0, 4.0]), asarray([2.0, 0.0]))
      Tensor(0.6, dtype=float64)

  primitives.widened:
    group: normalization
    signature: "(x, /)"
    dtypes: [floats]
    compose: astype(x, float32) if x.dtype == float16 or x.dtype == bfloat16 else x
    returns: A float32 copy of a half, and `x` itself otherwise.
    doc: |
      Convert a half to float32, so that a composition rounds only once.

      >>> primitives.widened(ones(1, dtype=bfloat16))
      Tensor([1.], dtype=float32)

  # ---- Neural networks: losses -------------------------------------------------------------

  nn.mse_loss:
    group: losses
    signature: &pair_loss >
      (input, target, *, reduction: Literal['none', 'mean', 'sum'] = 'mean', weight=None)
    dtypes: [floats]
    autocast: float32
    compose: |
      primitives.gap_loss(input, target, reduction, 'square', 1.0, weight, weight)
    reference: >
      {"none": np.asarray, "mean": np.mean, "sum": np.sum}[reduction](
        (input - target) ** 2 * (w := 1 if weight is None else weight)
      ) / (np.mean(w) if reduction == "mean" and weight is not None else 1)
    samples: &pairs
      - input=np.resize(input, (2, 2)), target=np.resize(target, (2, 2))[::-1], weight=None
      - >-
        input=np.resize(input, 2), target=np.resize(target, 2),
        weight=np.array([0.25, 1], input.dtype), reduction="mean"
    tolerance: &losses {ulp: 16, absolute: 1e-37}
    parameters: &pair_parameters
      target: What `input` should be. It must broadcast to that shape.
      weight: A factor for each loss. The mean then divides by their sum.
    returns: &loss >
      A 0-D tensor in the dtype of `input`, or for `'none'` one of its shape.
    doc: |
      Return the mean squared difference of `input` and `target`.

      >>> nn.mse_loss(asarray([1.0, 5.0]), asarray([2.0, 2.0]))
      Tensor(5., dtype=float64)

  nn.l1_loss:
    group: losses
    signature: *pair_loss
    dtypes: [floats]
    autocast: float32
    compose: |
      primitives.gap_loss(input, target, reduction, 'smooth', 0.0, weight, weight)
    reference: >
      {"none": np.asarray, "mean": np.mean, "sum": np.sum}[reduction](
        np.abs(input - target) * (w := 1 if weight is None else weight)
      ) / (np.mean(w) if reduction == "mean" and weight is not None else 1)
    samples: *pairs
    tolerance: *losses
    parameters: *pair_parameters
    returns: *loss
    doc: |
      Return the mean absolute difference of `input` and `target`.

      >>> nn.l1_loss(asarray([1.0, 5.0]), asarray([2.0, 2.0]))
      Tensor(2., dtype=float64)

  nn.smooth_l1_loss:
    group: losses
    signature: >
      (input, target, *, reduction: Literal['none', 'mean', 'sum'] = 'mean', beta: float = 1.0)
    dtypes: [floats]
    autocast: float32
    compose: |
      assert beta >= 0, "beta must be at least 0"
      primitives.gap_loss(input, target, reduction, 'smooth', beta)
    reference: >
      {"none": np.asarray, "mean": np.mean, "sum": np.sum}[reduction](
        (size := np.abs(input - target)) - (near := np.minimum(size, beta)) + near**2 / (2 * beta)
      )
    samples: ["input=np.resize(input, 3), target=np.resize(target, 3)[::-1], beta=1.5"]
    tolerance: *losses
    parameters:
      target: &pair_target What `input` should be. It must broadcast to that shape.
      beta: The size of difference at which the square gives way. With 0, it is `nn.l1_loss`.
    returns: *loss
    doc: |
      Return the mean absolute difference, but with a parabola in place of the kink at 0.

      A difference `d` costs `d**2 / (2 * beta)` below `beta`, and `abs(d) - beta / 2` from there.

      >>> nn.smooth_l1_loss(asarray([0.5, 3.0]), zeros(2), reduction="none")
      Tensor([0.125, 2.5  ], dtype=float64)

  nn.huber_loss:
    group: losses
    signature: >
      (input, target, reduction: Literal['none', 'mean', 'sum'] = 'mean', delta: float = 1.0,
       weight=None)
    dtypes: [floats]
    autocast: float32
    compose: |
      assert delta > 0, "delta must be positive"
      primitives.gap_loss(input, target, reduction, 'huber', delta, weight)
    reference: >
      {"none": np.asarray, "mean": np.mean, "sum": np.sum}[reduction](
        (near := np.minimum(size := np.abs(input - target), delta)) * (size - near / 2)
        * (1 if weight is None else weight)
      )
    samples: *pairs
    tolerance: *losses
    parameters:
      target: *pair_target
      delta: The size of difference at which the square gives way.
      weight: &loss_factor A factor for each loss, which broadcasts to their shape.
    returns: *loss
    doc: |
      Return half the mean squared difference, but growing only linearly beyond `delta`.

      A difference `d` costs `d**2 / 2` below `delta`, and `delta * (abs(d) - delta / 2)` beyond.

      >>> nn.huber_loss(asarray([1.0, 5.0]), zeros(2), "none", delta=2.0)
      Tensor([0.5, 8. ], dtype=float64)

  nn.kl_div:
    group: losses
    signature: >
      (input, target, *, reduction: Literal['none', 'mean', 'batchmean', 'sum'] = 'mean',
       log_target: bool = False)
    dtypes: [floats]
    autocast: float32
    compose: |
      wide = primitives.widened(target)
      shares = exp(wide) if log_target else wide
      is_absent = (shares == 0) & ~isnan(input)
      losses = where(is_absent, 0, shares * ((wide if log_target else log(wide)) - input))
      terms = losses / input.shape[0] if reduction == 'batchmean' and input.ndim > 0 else losses
      how = 'none' if reduction == 'none' else 'mean' if reduction == 'mean' else 'sum'
      primitives.reduce_losses(terms, input, how)
    reference: >
      {"none": np.asarray, "mean": np.mean, "batchmean": np.sum, "sum": np.sum}[reduction](
        np.exp(target) * (target - input) if log_target else target * (np.log(target) - input)
      ) / (len(input) if reduction == "batchmean" else 1)
    samples:
      - input=np.resize(input, (2, 1)), target=np.array([[0.25], [0.5]], input.dtype)
      - >-
        input=np.resize(input, 2), target=np.log([0.75, 0.25]).astype(input.dtype),
        log_target=True, reduction="sum"
    scale: 1 + np.abs(input).max()
    tolerance: *losses
    parameters:
      input: The logarithms of the model's probabilities.
      target: The true probabilities. One of 0 adds nothing.
      reduction: >
        As for other losses, or `'batchmean'` for the sum over the first length. Only that is the
        divergence of an average row.
      log_target: Whether `target` holds logarithms too.
    returns: *loss
    doc: |
      Return the Kullback-Leibler divergence, whose terms are `target * (log(target) - input)`.

      >>> nn.kl_div(log(asarray([[0.5, 0.5]])), asarray([[1.0, 0.0]]), reduction="batchmean")
      Tensor(0.69314718, dtype=float64)

  nn.binary_cross_entropy:
    group: losses
    signature: >
      (input, target, weight=None, *, reduction: Literal['none', 'mean', 'sum'] = 'mean')
    dtypes: [floats]
    autocast: float32
    compose: |
      p = primitives.bounded(primitives.widened(input), 0, 1)
      losses = primitives.binary_losses(p, primitives.bounded(target, 0, 1))
      primitives.reduce_losses(losses if weight is None else losses * weight, input, reduction)
    reference: >
      {"none": np.asarray, "mean": np.mean, "sum": np.sum}[reduction](
        -(target * np.log(input) + (1 - target) * np.log1p(-input))
        * (1 if weight is None else weight)
      )
    samples:
      - >-
        input=(np.arctan(np.resize(input, 2)) / 4 + 0.5).astype(input.dtype),
        target=np.array([0.25, 0.5], input.dtype), weight=None
      - >-
        input=np.array([0.125, 0.5], input.dtype), target=np.array([0.875, 0.25], input.dtype),
        weight=np.array([1, 2], input.dtype), reduction="mean"
    tolerance: *losses
    parameters:
      input: The model's probabilities of 1. One outside 0 to 1 raises `ValueError`.
      target: The true ones, likewise. They must broadcast to the shape of `input`.
      weight: *loss_factor
    returns: *loss
    doc: |
      Return the cross-entropy of probabilities for two classes.

      A logarithm counts as at least -100, so a sure mistake costs 100 and has no gradient.
      `nn.binary_cross_entropy_with_logits` has no such limit.

      >>> nn.binary_cross_entropy(asarray([0.5, 0.0]), ones(2), reduction="none")
      Tensor([  0.69314718, 100.        ], dtype=float64)

  nn.binary_cross_entropy_with_logits:
    group: losses
    signature: >
      (input, target, weight=None, *, reduction: Literal['none', 'mean', 'sum'] = 'mean',
       pos_weight=None)
    dtypes: [floats]
    autocast: float32
    compose: |
      losses = primitives.logit_losses(primitives.widened(input), target, pos_weight)
      primitives.reduce_losses(losses if weight is None else losses * weight, input, reduction)
    reference: >
      {"none": np.asarray, "mean": np.mean, "sum": np.sum}[reduction](
        (
          target * np.logaddexp(0, -input) * (1 if pos_weight is None else pos_weight)
          + (1 - target) * np.logaddexp(0, input)
        ) * (1 if weight is None else weight)
      )
    samples:
      - >-
        input=np.resize(input, 2), target=np.array([0.25, 0.5], input.dtype),
        weight=None, pos_weight=None
      - >-
        input=np.resize(input, 2), target=np.array([1, 0], input.dtype), reduction="mean",
        weight=np.array([0.5, 1], input.dtype), pos_weight=np.array([3], input.dtype)
    tolerance: *losses
    parameters:
      input: The logits, whose `sigmoid` is the model's probability of 1.
      target: The true probabilities. They must broadcast to the shape of `input`.
      weight: *loss_factor
      pos_weight: A factor for only the term of a target of 1, which broadcasts likewise.
    returns: *loss
    doc: |
      Return the cross-entropy of logits for two classes, accurately for any size of logit.

      >>> nn.binary_cross_entropy_with_logits(asarray([0.0, -500.0]), ones(2), reduction="none")
      Tensor([  0.69314718, 500.        ], dtype=float64)

  nn.nll_loss:
    group: losses
    signature: >
      (input, target: Tensor, weight=None, *, ignore_index: int = -100,
       reduction: Literal['none', 'mean', 'sum'] = 'mean')
    dtypes: [floats]
    autocast: float32
    compose: |
      assert input.ndim > 0, "input needs an axis of classes"
      along = min(input.ndim - 1, 1)
      classes = input.shape[along]
      shape = (*input.shape[:along], *input.shape[along + 1 :])
      assert target.shape == shape, f"target must have shape {shape}, not {target.shape}"
      assert weight is None or weight.shape == (classes,), f"weight must have {classes} elements"
      is_kept = target != ignore_index
      labels = primitives.bounded(where(is_kept, target, 0), 0, classes - 1)
      picked = reshape(take_along_axis(input, expand_dims(labels, along), axis=along), shape)
      losses = where(is_kept, -primitives.widened(picked), 0)
      shares = where(is_kept, ones_like(losses) if weight is None else take(weight, labels), 0)
      primitives.reduce_losses(losses * shares, picked, reduction, shares)
    reference: >
      {"none": np.asarray, "mean": np.sum, "sum": np.sum}[reduction](
        -np.where(kept := target != ignore_index, np.choose(target * kept, input.swapaxes(0, 1)), 0)
        * (w := kept * (input.dtype.type(1) if weight is None else weight[target * kept]))
      ) / (w.sum() if reduction == "mean" else 1)
    samples:
      - input=np.resize(input, (3, 2)), target=np.array([1, -100, 0]), weight=None
      - >-
        input=np.resize(input, (1, 2, 2)), target=np.array([[0, 1]], np.int32),
        weight=np.array([0.5, 1], input.dtype), reduction="mean"
    scale: np.abs(input).max()
    tolerance: *losses
    parameters:
      input: Log-probabilities of shape `(C,)`, `(N, C)` or `(N, C, ...)`, for `C` classes.
      target: The class of each row, as integers of that shape without `C`.
      weight: &class_weight A factor for each class. A mean divides by the sum of the targets' own.
      ignore_index: &ignored A target that adds no loss, and does not count in the mean.
    returns: &class_losses >
      A 0-D tensor in the dtype of `input`, or for `'none'` one of its shape without the classes.
    doc: |
      Return the negative log-probability of each row's own class, averaged.

      A target that is neither a class nor `ignore_index` raises `IndexError`.

      >>> nn.nll_loss(asarray([[-1.0, -2.0], [-3.0, -4.0]]), asarray([1, -100]))
      Tensor(2., dtype=float64)

  nn.cross_entropy:
    group: losses
    signature: >
      (input, target: Tensor, weight=None, *, ignore_index: int = -100,
       reduction: Literal['none', 'mean', 'sum'] = 'mean', label_smoothing: float = 0.0)
    dtypes: [floats]
    autocast: float32
    compose: |
      assert input.ndim > 0, "input needs an axis of classes"
      assert 0 <= label_smoothing <= 1, "label_smoothing must be from 0 to 1"
      along = min(input.ndim - 1, 1)
      classes = input.shape[along]
      assert weight is None or weight.shape == (classes,), f"weight must have {classes} elements"
      x = primitives.widened(input)
      shape = (*x.shape[:along], *x.shape[along + 1 :])
      is_soft = target.shape == x.shape
      assert is_soft or target.shape == shape, f"target must have shape {shape}, not {target.shape}"
      is_kept = ones(shape, dtype=bool, device=x.device) if is_soft else target != ignore_index
      labels = None if is_soft else primitives.bounded(where(is_kept, target, 0), 0, classes - 1)
      shares = (
          astype(is_kept, x.dtype) if labels is None or weight is None
          else where(is_kept, take(weight, labels), 0)
      )
      # With plain labels, the logarithms of the other classes are never stored.
      logs = log_softmax(x, axis=along) if is_soft or label_smoothing > 0 else x
      terms = (
          logs if weight is None or not (is_soft or label_smoothing > 0)
          else logs * reshape(weight, (classes, *[1] * (x.ndim - 2)))
      )
      exact = (
          -sum(terms * primitives.widened(target), axis=along) if labels is None
          else shares * where(is_kept, primitives.class_losses(
              x, astype(labels, int64) if labels.dtype == uint64 else labels, along
          ), 0)
      )
      losses = (
          exact if label_smoothing == 0
          else lerp(exact, where(is_kept, -mean(terms, axis=along), 0), label_smoothing)
      )
      like = empty(shape, dtype=input.dtype, device=input.device)
      primitives.reduce_losses(losses, like, reduction, shares)
    reference: >
      {"none": np.asarray, "mean": np.sum, "sum": np.sum}[reduction](-np.sum(
        np.where(
          p := (target if (soft := target.ndim == 2) else target[:, None] == range(input.shape[1]))
          * input.dtype.type(1 - label_smoothing) + label_smoothing / input.shape[1],
          p * scipy.special.log_softmax(input, 1) * (1 if weight is None else weight), 0,
        ), 1,
      )) / (1 if reduction != "mean" else len(input) if soft or weight is None
        else weight[target].sum())
    samples:
      - input=np.resize(input, (2, 2)), target=np.array([1, 0]), weight=None
      - >-
        input=np.resize(input, (1, 3)), target=np.array([2], np.int32), reduction="mean",
        weight=np.array([1, 0.25, 0.5], input.dtype), label_smoothing=0.25
      - >-
        input=np.resize(input, (1, 2)), target=np.array([[0.25, 0.75]], input.dtype),
        weight=None, reduction="sum"
    tolerance:
      float64: {absolute: 4e-15, relative: 4e-15}
      floats: {absolute: 2e-6, relative: 2e-6}
    parameters:
      input: Logits of shape `(C,)`, `(N, C)` or `(N, C, ...)`, for `C` classes.
      target: >
        The class of each row, as integers of that shape without `C`. Or the probability of each
        class, as floats of the shape of `input`.
      weight: *class_weight
      ignore_index: *ignored
      label_smoothing: The share of each target that is spread evenly over all the classes.
    returns: *class_losses
    doc: |
      Return the cross-entropy of logits: `nn.nll_loss` of their `log_softmax`.

      >>> nn.cross_entropy(asarray([[1e8, 1e8]]), asarray([0]))
      Tensor(0.69314718, dtype=float64)

  nn.cosine_similarity:
    group: losses
    signature: "(x1, x2, axis: int = 1, eps: float = 1e-8)"
    dtypes: [floats]
    autocast: float32
    compose: |
      a = primitives.widened(x1)
      rows = reshape(a, (1,)) if a.ndim == 0 and x2.ndim == 0 else a
      cosines = primitives.cosines(rows, primitives.widened(x2), eps, axis=axis)
      astype(cosines, result_type(x1, x2), copy=False)
    reference: >
      np.sum(x1 * x2, axis) / np.maximum(np.linalg.vector_norm(x1, axis=axis), eps)
      / np.maximum(np.linalg.vector_norm(x2, axis=axis), eps)
    samples: ["x1=np.resize(x1, (2, 2)), x2=np.array([[1, 3]], x1.dtype)"]
    scale: 1
    tolerance: 16
    parameters:
      axis: The axis along which the vectors lie, once the two are broadcast.
      eps: The least length that a vector counts as having.
    returns: A tensor of the broadcast shape, without `axis`.
    doc: |
      Return the cosine of the angle between each pair of vectors.

      >>> nn.cosine_similarity(asarray([[3.0, 4.0]]), asarray([[2.0, 0.0]]))
      Tensor([0.6], dtype=float64)

  nn.ctc:
    group: losses
    signature: >
      (log_probs: [..., T, C], targets: int64[..., L], frames: int64[...], length: int64[...],
       *, blank: int = 0) -> loss[...]
    dtypes: [float32, float64]
    autocast: float32
    formula: |
      # A path's states are the labels, with a blank before, between and after them.
      label[s] = targets[s // 2] if s % 2 == 1 else blank
      paths: [T + 1, 2 * L + 1]
      step[t, s] = paths[t - 1, s - 1] if s > 0 else -inf
      skip[t, s] = paths[t - 1, s - 2] if s > 1 and label[s] != label[s - 2] else -inf
      arrivals[t, s] = logaddexp(paths[t - 1, s], logaddexp(step[t, s], skip[t, s]))
      paths[t, s] = (
          (0 if s == 0 else -inf) if t == 0
          else arrivals[t, s] + log_probs[t - 1, label[s]]
          if t <= frames and s // 2 + s % 2 <= length else -inf
      )
      last = paths[frames, 2 * length - 1] if length > 0 else -inf
      loss = -logaddexp(paths[frames, 2 * length], last)
    reference: >
      -np.array([
        np.logaddexp.reduce([
          rows[range(count), path].sum() for path in np.ndindex((rows.shape[1],) * count)
          if [c for c, last in zip(path, (blank, *path)) if blank != c != last] == [*text[:size]]
        ]) for rows, text, count, size in zip(log_probs, targets, frames, length)
      ])
    samples:
      - >-
        log_probs=np.resize(log_probs, (3, 3, 3)), targets=np.array([[1, 1], [2, 1], [2, 9]]),
        frames=np.array([3, 3, 2]), length=np.array([2, 2, 1])
    functions: [nn.ctc_loss]
    tolerance:
      float64: {absolute: 1e-13, relative: 1e-13, reason: for some hundred frames}
      float32: {absolute: 1e-5, relative: 1e-5, reason: for some hundred frames}
    parameters:
      log_probs: For each of `T` frames, the log-probabilities of `C` classes.
      targets: The labels to be read, with anything after the first `length`.
      frames: How many of the frames count.
      length: How many of the labels count.
      blank: The class that stands for no label.
    doc: |
      Return the connectionist temporal classification loss of each sequence.

      It is the negative log-probability of all the paths that read as `targets`, once repeats are
      merged and blanks dropped. With no such path, it is `inf`.

      `nn.ctc_loss(log_probs, targets, input_lengths, target_lengths, blank=0, reduction="mean",
      zero_infinity=False)` takes the frames as the first axis, and reduces the losses. As in
      PyTorch, its gradient exceeds the derivative by `exp(log_probs)`, which that of `log_softmax`
      takes out again.

      >>> exp(-nn.ctc(log(full((2, 2), 0.5)), asarray([1]), 2, 1))
      Tensor(0.75, dtype=float64)

  primitives.binary_losses:
    group: losses
    signature: "(p, target, /)"
    dtypes: [float32, float64]
    formula: |
      share = clip(target, 0, 1)
      0 - (share * maximum(log(p), -100) + (1 - share) * maximum(log1p(0 - p), -100))
    gradient:
      p: grad * (p - target) / maximum(p * (1 - p), 1e-12)
      target: grad * (maximum(log1p(0 - p), -100) - maximum(log(p), -100))
    surrogate: true
    samples:
      - >-
        p=(np.arctan(np.nan_to_num(p)) / 4 + 0.5).astype(p.dtype),
        target=(np.arctan(np.nan_to_num(target)) / 4 + 0.5).astype(p.dtype)
    tolerance: {ulp: 4, reason: it is a sum of two rounded products}
    doc: |
      Return the terms of `nn.binary_cross_entropy`, with each logarithm at least -100.

      `target` is limited to the range from 0 to 1. As in PyTorch, the slope is at most 1e12, so
      that it stays finite at a probability near 0 or 1.

      >>> primitives.binary_losses(asarray([0.0, 1.0]), 1.0)
      Tensor([100.,   0.], dtype=float64)

  primitives.logit_losses:
    group: losses
    signature: "(x, target, pos_weight=None, /)"
    dtypes: [float32, float64]
    formula: |
      tail = primitives.soft_tail(x)
      of_one = target if pos_weight is None else target * pos_weight
      shared = tail if pos_weight is None else tail * (1 - target + of_one)
      fma(where(x < 0, -of_one, 1 - target), x, shared)
    gradient:
      x: |
        e = exp(where(x < 0, x, -x))
        of_one = target if pos_weight is None else target * pos_weight
        lesser = e / (1 + e) if pos_weight is None else e / (1 + e) * (1 - target + of_one)
        grad * where(x < 0, lesser - of_one, (1 - target) - lesser)
      target: |
        of_one = nn.softplus(-x, 1.0, inf)
        grad * (-x if pos_weight is None else of_one * (pos_weight - 1) - x)
      pos_weight: grad * target * nn.softplus(-x, 1.0, inf)
    reference: >
      np.where(x < 0, -(one := target if pos_weight is None else target * pos_weight), 1 - target)
      * x + np.log1p(np.exp(-np.abs(x))) * (1 if pos_weight is None else 1 - target + one)
    samples:
      - pos_weight=None
      - >-
        x=(8 * np.arctan(np.nan_to_num(x))).astype(x.dtype),
        target=(np.arctan(np.nan_to_num(target)) / 4 + 0.5).astype(x.dtype),
        pos_weight=np.full(x.shape, 2, x.dtype)
    scale: np.log1p(np.exp(-np.abs(x)))
    tolerance: {ulp: 4, reason: it has the logarithm of a rounded power}
    doc: |
      Return the terms of `nn.binary_cross_entropy_with_logits`.

      >>> primitives.logit_losses(asarray([0.0, -1000.0]), 1.0)
      Tensor([6.93147181e-01, 1.00000000e+03], dtype=float64)

  primitives.gap_losses:
    group: losses
    signature: "(x, target, kind: Literal['square', 'smooth', 'huber'], width: float = 1.0, /)"
    dtypes: [float32, float64]
    formula: |
      gap = x - target
      size = abs(gap)
      smooth = where(size < width, gap / width * (gap / 2), size - width / 2)
      huber = where(size < width, gap * (gap / 2), (size - width / 2) * width)
      gap * gap if kind == 'square' else smooth if kind == 'smooth' else huber
    samples: ["kind='square', width=1.0", "kind='smooth', width=2.0", "kind='huber', width=0.5"]
    tolerance: {ulp: 4, reason: a rounded difference is squared}
    parameters:
      kind: Which of those losses, in their order.
      width: The distance at which the parabola becomes a line.
    doc: |
      Return the terms of `nn.mse_loss`, `nn.smooth_l1_loss` or `nn.huber_loss`.

      >>> primitives.gap_losses(asarray([1.0, 5.0]), 0.0, "huber", 2.0)
      Tensor([0.5, 8. ], dtype=float64)

  primitives.gap_total:
    group: losses
    signature: >
      (x, target, averages: bool, kind: Literal['square', 'smooth', 'huber'], width: float = 1.0,
       /, *, axis: Axes = None)
    dtypes: [float32, float64]
    formula: |
      losses = primitives.gap_losses(x, target, kind, width)
      mean(losses) if averages else sum(losses)
    samples:
      - averages=True, kind='square', width=1.0
      - averages=False, kind='smooth', width=2.0
      - averages=True, kind='huber', width=0.5
    tolerance: *losses
    parameters:
      averages: Whether to divide by the number of elements.
      kind width: As for `primitives.gap_losses`.
    returns: A tensor without the axes.
    doc: |
      Return the mean or the sum of `primitives.gap_losses`, without storing those.

      >>> primitives.gap_total(asarray([1.0, 5.0]), 0.0, False, "huber", 2.0)
      Tensor(8.5, dtype=float64)

  primitives.gap_loss:
    group: losses
    signature: >
      (input, target, reduction: Literal['none', 'mean', 'sum'],
       kind: Literal['square', 'smooth', 'huber'], width: float, weight=None, shares=None, /)
    dtypes: [floats]
    compose: |
      x = primitives.widened(input)
      is_fused = reduction != 'none' and weight is None and target.shape == x.shape
      found = (
          primitives.gap_total(x, target, reduction == 'mean', kind, width) if is_fused
          else primitives.gap_losses(x, target, kind, width)
      )
      (
          primitives.reduce_losses(
              found if weight is None else found * weight, input, reduction, shares
          ) if not is_fused
          else found if found.dtype == input.dtype else astype(found, input.dtype)
      )
    reference: >
      {"none": np.asarray, "mean": np.mean, "sum": np.sum}[reduction](
        (1 if weight is None else weight) * (
          (input - target) ** 2 if kind == "square" else (width if kind == "huber" else 1)
          * np.where((size := np.abs(input - target)) < width, size**2 / 2 / width, size - width / 2)
        )
      ) / (np.mean(shares) if reduction == "mean" and shares is not None else 1)
    samples:
      - >-
        input=np.resize(input, 3), target=np.resize(target, 3)[::-1], reduction='sum',
        kind='huber', width=0.5, weight=None, shares=None
    tolerance: *losses
    parameters:
      weight: A factor for each loss.
      kind width: As for `primitives.gap_losses`.
      reduction shares: As for `primitives.reduce_losses`.
    returns: A 0-D tensor, or with `reduction='none'` one like `input`.
    doc: |
      Return `nn.mse_loss`, `nn.smooth_l1_loss` or `nn.huber_loss`.

      >>> primitives.gap_loss(asarray([1.0, 5.0]), zeros(2), "mean", "huber", 2.0)
      Tensor(4.25, dtype=float64)

  primitives.class_losses:
    group: losses
    signature: "(logits, target: PerRow[int64], axis: Axis = -1, /)"
    dtypes: [float32, float64]
    formula: |
      largest = max(logits, initial=-inf)
      log(sum(exp(logits - largest))) - (logits[target] - largest)
    gradient:
      logits: |
        share = softmax(logits)
        where(0 <= target < count(), grad * where(index() == target, share - 1, share), 0)
    tolerance:
      float64: {absolute: 2e-15, relative: 2e-15}
      floats: {absolute: 1e-6, relative: 1e-6}
    returns: A tensor without the axis.
    doc: |
      Return minus the `log_softmax` of each row at its target.

      >>> primitives.class_losses(asarray([[1e8, 1e8]]), asarray([0]))
      Tensor([0.69314718], dtype=float64)

  primitives.overall:
    group: losses
    signature: "(x, averages: bool, /)"
    dtypes: [floats]
    compose: mean(x) if averages else sum(x)
    gradient:
      x: broadcast_to(primitives.widened(grad) / (prod(x.shape) if averages else 1), x.shape)
    batched: |
      axes = range(1, x.ndim)
      mean(x, axis=axes) if averages else sum(x, axis=axes)
    scale: np.sum(np.abs(x)) / (max(x.size, 1) if averages else 1)
    tolerance: 4
    parameters:
      averages: Whether to divide by the number of elements.
    returns: A 0-D tensor.
    doc: |
      Return the mean or the sum of all the elements. Its gradient is a view of one number.

      >>> primitives.overall(asarray([1.0, 2.0]), True)
      Tensor(1.5, dtype=float64)

  primitives.reduce_losses:
    group: losses
    signature: "(losses, like: Tensor, reduction: Literal['none', 'mean', 'sum'], shares=None)"
    dtypes: [floats]
    compose: |
      assert losses.shape == like.shape, (
          f"the other arguments must broadcast to {like.shape}, but they give {losses.shape}"
      )
      reduced = (
          losses if reduction == 'none'
          else primitives.overall(losses, False) if reduction == 'sum'
          else primitives.overall(losses, True) if shares is None
          else mean(losses) / mean(primitives.widened(shares))
      )
      reduced if reduced.dtype == like.dtype else astype(reduced, like.dtype)
    reference: >
      {"none": np.asarray, "mean": np.mean, "sum": np.sum}[reduction](losses)
      / (shares.mean() if reduction == "mean" and shares is not None else 1)
    samples:
      - losses=np.resize(losses, 2), like=np.ones(2, losses.dtype), shares=None
      - losses=np.resize(losses, 2), like=np.ones(2, losses.dtype), shares=np.ones(2, losses.dtype)
    scale: np.abs(losses).max()
    tolerance: *losses
    parameters:
      losses: One for each element.
      like: A tensor whose shape they must have, and whose dtype the result gets.
      shares: The weights that are in the losses already. A mean then divides by their sum.
    returns: A 0-D tensor, or for `'none'` the losses.
    doc: |
      Apply a loss's `reduction`.

      >>> primitives.reduce_losses(asarray([1.0, 5.0]), ones(2), "mean", asarray([1.0, 2.0]))
      Tensor(2., dtype=float64)

  primitives.bounded:
    group: losses
    signature: "(x, low: float, high: float, /)"
    dtypes: [real]
    native: bounded
    header: bounds
    shape: x.shape
    batched: primitives.bounded(x, low, high)
    gradient: {x: grad}
    reference: x
    samples: ["x=np.where(x == x, x, np.zeros_like(x)), low=-np.inf, high=np.inf"]
    parameters:
      low: The least that an element may be.
      high: The most.
    returns: A view of `x`.
    doc: |
      Return `x`, unless an element is NaN or outside a range.

      That raises `ValueError`, or `IndexError` for integers. On CUDA it waits for the device.

      >>> primitives.bounded(asarray([0, 3]), 0, 2)
      Traceback (most recent call last):
      IndexError: primitives.bounded: 3 is outside the range from 0 to 2

  # ---- Neural networks: layers -------------------------------------------------------------

  nn.linear:
    group: layers
    signature: "(input, weight, bias=None)"
    dtypes: [floats]
    autocast: low
    compose: |
      assert 1 <= weight.ndim <= 2, f"weight must be a matrix, but its shape is {weight.shape}"
      assert bias is None or bias.size == 1 or bias.shape == weight.shape[:-1], (
          f"bias must have shape {weight.shape[:-1]}"
      )
      product = input @ (weight.mT if weight.ndim == 2 else weight)
      product if bias is None else product + bias
    gradient:  # That of the calls would lay the weight's gradient out by columns.
      input: grad @ weight if weight.ndim == 2 else grad[..., None] * weight
      weight: |
        rows = prod(input.shape[:-1])
        terms = reshape(grad, (rows, prod(weight.shape[:-1])))
        reshape(terms.mT @ reshape(input, (rows, input.shape[-1])), weight.shape)
      bias: grad
    reference: np.einsum("...i,oi->...o", input, weight) + (0 if bias is None else bias)
    samples:
      - input=np.resize(input, (2, 3)), weight=np.resize(weight, (2, 3)), bias=np.resize(bias, 2)
      - input=np.resize(input, 2), weight=np.resize(weight, (3, 2)), bias=None
    scale: np.abs(input) @ np.abs(weight).T
    tolerance: &biased_products
      float16: &rounded_twice {ulp: 2, reason: it rounds before the bias too}
      bfloat16: *rounded_twice
      float64: *products64
      floats: *products32
    parameters:
      input: Features along the last axis, of shape `(..., in)`.
      weight: A matrix of shape `(out, in)`.
      bias: What is added, of shape `(out,)`.
    returns: A tensor of shape `(..., out)`.
    doc: |
      Return `input @ weight.mT + bias`.

      >>> nn.linear(asarray([1.0, 2.0]), asarray([[10.0, 1.0]]), asarray([0.5]))
      Tensor([12.5], dtype=float64)

  nn.dropout:
    group: layers
    signature: "(input, p: float = 0.5, training: bool = True, *, seed: Seed = None)"
    dtypes: [floats]
    formula: |
      assert 0 <= p <= 1, "p must be from 0 to 1"
      where(uniform(seed) >= p, input * (1 / (1 - p)), 0) if training else input
    samples: [p=0.5, p=0.1]
    parameters:
      p: The probability that an element becomes 0.
      training: Without it, the result is a copy of `input`.
    doc: |
      Replace each element with 0 at random, and scale the rest so that the mean stays.

      No mask is saved: the gradient draws the same numbers again.

      >>> nn.dropout(ones(4), seed=2).tolist()
      [0.0, 0.0, 2.0, 0.0]

  nn.one_hot:
    group: layers
    signature: "(tensor, num_classes: int = -1)"
    dtypes: [integers]
    native: one_hot
    header: labels
    shape: |
      assert num_classes >= -1, f"num_classes is -1 or a count, not {num_classes}"
      None if num_classes == -1 else (*tensor.shape, num_classes)
    gradient: none
    result_dtype: int64
    reference: >
      np.eye(tensor.max(initial=0) + 1 if num_classes == -1 else num_classes, dtype=int)[tensor]
    samples:
      - tensor=(np.abs(tensor) % 3).astype(tensor.dtype), num_classes=4
      - tensor=np.array([2, 0], tensor.dtype)
    parameters:
      tensor: Classes. One that is out of range raises an error.
      num_classes: How many there are, or -1 for one more than the largest that is given.
    returns: An int64 tensor with one more axis, of length `num_classes`.
    doc: |
      Replace each class with a row that is 1 at that position, and 0 elsewhere.

      >>> nn.one_hot(asarray([2, 0]))
      Tensor([[0, 0, 1],
              [1, 0, 0]], dtype=int64)

  nn.embedding:
    group: layers
    signature: >
      (input: Tensor, weight, padding_idx: int = None, *, scale_grad_by_freq: bool = False)
    dtypes: [floats]
    compose: |
      assert weight.ndim == 2, f"weight must be a matrix, but its shape is {weight.shape}"
      count = weight.shape[0]
      assert padding_idx is None or -count <= padding_idx < count, "padding_idx is out of range"
      take(weight, primitives.bounded(input, 0, count - 1), axis=0)
    gradient:
      weight: |
        count = weight.shape[0]
        ids = reshape(input, (input.size,))
        terms = reshape(grad, (input.size, weight.shape[1]))
        kept = (
            terms if padding_idx is None else where(ids[:, None] == padding_idx % count, 0, terms)
        )
        totals = index_add(broadcast_to(zeros_like(weight[:1]), weight.shape), ids, kept)
        totals if not scale_grad_by_freq else totals / clip(
            index_add(zeros((count, 1), dtype=float32, device=ids.device), ids, 1), 1
        )
    reference: weight[input]
    samples: ["input=np.array([[2, 0], [2, 1]], np.int32), weight=np.resize(weight, (3, 2))"]
    parameters:
      input: Integers of any shape. One that is no row of `weight` raises `IndexError`.
      weight: &table A matrix with a row for each word.
      padding_idx: A row that gets no gradient.
      scale_grad_by_freq: &by_frequency >
        Whether a row's gradient is divided by how often `input` names it.
    returns: A tensor of the shape of `input`, with one more axis for the rows.
    doc: |
      Look up a row of `weight` for each element of `input`.

      >>> nn.embedding(asarray([1, 1]), asarray([[0.0, 1.0], [2.0, 3.0]]))
      Tensor([[2., 3.],
              [2., 3.]], dtype=float64)

  nn.embedding_bag:
    group: layers
    signature: >
      (input: Tensor, weight, offsets: Tensor | None = None, *, scale_grad_by_freq: bool = False,
       mode: Literal['sum', 'mean', 'max'] = 'mean', per_sample_weights=None,
       include_last_offset: bool = False, padding_idx: int = None)
    dtypes: [floats]
    compose: |
      assert input.ndim == 2 if offsets is None else input.ndim == 1 and offsets.ndim == 1, (
          "input must be a matrix of bags, or 1-D beside 1-D offsets"
      )
      assert weight.ndim == 2, f"weight must be a matrix, but its shape is {weight.shape}"
      assert per_sample_weights is None or (
          mode == 'sum' and per_sample_weights.shape == input.shape
      ), "per_sample_weights needs mode 'sum', and the shape of input"
      count = weight.shape[0]
      assert padding_idx is None or -count <= padding_idx < count, "padding_idx is out of range"
      ids = primitives.bounded(reshape(input, (input.size,)), 0, count - 1)
      given = (
          arange(input.shape[0] + 1, device=ids.device) * input.shape[1] if offsets is None
          else offsets if include_last_offset
          else concat([offsets, full((1,), ids.size, device=ids.device)])
      )
      first = primitives.bounded(given[:1], 0, 0 if given.size > 1 else ids.size)
      starts = cumulative_sum(concat([first, primitives.bounded(diff(given), 0, ids.size)]))
      table = nn.embedding(ids, weight, scale_grad_by_freq=True) if scale_grad_by_freq else weight
      rows = arange(ids.size, device=ids.device) if scale_grad_by_freq else ids
      kept = (
          rows if padding_idx is None
          else where(ids == padding_idx % count, -1, astype(rows, int64))
      )
      factors = None if per_sample_weights is None else reshape(per_sample_weights, ids.shape)
      pooled = primitives.pool_rows(primitives.widened(table), kept, starts, factors, mode=mode)
      astype(pooled, weight.dtype, copy=False)
    reference: >
      np.stack([
        getattr(np, mode)(bag, axis=0) for bag in (
          weight[input] if offsets is None
          else np.split(weight[input] * per_sample_weights[:, None], offsets[1:])
        )
      ])
    samples:
      - >-
        input=np.array([[2, 0], [1, 0]]), weight=np.resize(weight, (3, 2)), offsets=None,
        per_sample_weights=None
      - >-
        input=np.array([1, 1, 0]), weight=np.resize(weight, (2, 1)), offsets=np.array([0, 1]),
        per_sample_weights=np.array([2, 1, 1], weight.dtype), mode="sum"
    scale: np.abs(weight).max()
    tolerance: 8
    parameters:
      input: Integers, as a matrix with a row for each bag, or all the bags end to end.
      weight: *table
      offsets: Where each bag starts in a 1-D `input`. If they descend, it raises `IndexError`.
      scale_grad_by_freq: *by_frequency
      mode: &bag_mode How a bag's rows are joined. An empty bag gives zeros.
      per_sample_weights: A factor for each element of `input`, with `mode='sum'`.
      include_last_offset: Whether `offsets` also has the end of the last bag.
      padding_idx: A row that is left out of every bag.
    returns: A matrix with a row for each bag.
    doc: |
      Look up bags of rows as `nn.embedding` does, and join each bag without storing its rows.

      >>> table = asarray([[1.0, 2.0], [10.0, 20.0]])
      >>> nn.embedding_bag(asarray([0, 1, 1]), table, asarray([0, 2]), mode="sum")
      Tensor([[11., 22.],
              [10., 20.]], dtype=float64)

  primitives.pool_rows:
    group: layers
    signature: >
      (table: [V, F], ids: int64[L], offsets: int64[E], factors: [L] = None,
       *, mode: Literal['sum', 'mean', 'max'] = 'sum') -> y[E - 1, F]
    dtypes: [float32, float64]
    formula: |
      size: [E - 1]
      size[b] = sum(1 for j in range(offsets[b], offsets[b + 1]) if ids[j] >= 0)
      term[j, f] = table[ids[j], f] * (1 if factors is None else factors[j])
      total[b, f] = sum(term[j, f] for j in range(offsets[b], offsets[b + 1]) if ids[j] >= 0)
      largest[b, f] = max(
          (term[j, f] for j in range(offsets[b], offsets[b + 1]) if ids[j] >= 0), initial=-inf
      )
      y[b, f] = (
          0 if size[b] == 0 else largest[b, f] if mode == 'max'
          else total[b, f] / (size[b] if mode == 'mean' else 1)
      )
    samples:
      - >-
        table=np.resize(table, (3, table.shape[-1])), ids=np.array([2, -1, 0, 1]),
        offsets=np.array([0, 3, 3, 4]), factors=np.resize(factors, 4)
      - table=np.resize(table, (2, 2)), ids=np.array([1, 0]), offsets=np.array([0, 2]), factors=None
    scale: 1 + np.max(np.abs(table), initial=0)
    tolerance: &few_hundred_terms
      float64: {relative: 1e-13, reason: for some hundred terms}
      floats: {relative: 4e-5, reason: for some hundred terms}
    parameters:
      table: *table
      ids: Rows of `table`. A negative one is left out.
      offsets: Where each bag starts in `ids`, and where the last one ends.
      factors: One for each of `ids`.
      mode: *bag_mode
    doc: |
      Join each bag of rows of a table, for `nn.embedding_bag`.

      >>> primitives.pool_rows(asarray([[1.0], [4.0]]), asarray([1, -1, 0]), asarray([0, 3]))
      Tensor([[5.]], dtype=float64)

  nn.scaled_dot_product_attention:
    group: layers
    signature: >
      (query, key, value, attn_mask: Tensor | None = None, dropout_p: float = 0.0,
       is_causal: bool = False, *, scale: float = None, enable_gqa: bool = False, seed: Seed = None)
    dtypes: [floats]
    autocast: low
    compose: |
      assert min(query.ndim, key.ndim, value.ndim) >= (3 if enable_gqa else 2), (
          "query, key and value need axes for positions and features, and with enable_gqa for heads"
      )
      length, width = query.shape[-2:]
      assert key.shape[-2:] == (value.shape[-2], width), (
          f"key of shape {key.shape} does not fit query {query.shape} and value {value.shape}"
      )
      assert 0 <= dropout_p <= 1, "dropout_p must be from 0 to 1"
      given = [query, *[
          repeat(x, query.shape[-3] // x.shape[-3], axis=-3) if enable_gqa else x
          for x in [key, value]
      ]]
      rank = max([x.ndim for x in given])
      axes = max(rank, 3)
      q, k, v = [reshape(primitives.widened(x), (1,) * (axes - x.ndim) + x.shape) for x in given]
      batch = (q[..., :0, :0] + k[..., :0, :0] + v[..., :0, :0]).shape[:-2]
      whole = (*batch, length, k.shape[-2])
      mask = (
          None if attn_mask is None
          else reshape(attn_mask, (1,) * (axes - attn_mask.ndim) + attn_mask.shape)
      )
      assert mask is None or (
          mask.ndim == axes and len([i for i in range(axes) if 1 != mask.shape[i] != whole[i]]) == 0
      ), f"attn_mask must broadcast to {whole}"
      # A slab has about two million scores: some examples, or some rows of one.
      row_size = max(prod(batch[1:]) * k.shape[-2], 1)
      rows = max(min(2097152 // row_size, 256), 16)
      examples = max(2097152 // (row_size * max(min(rows, length), 1)), 1)
      firsts = range(0, max(batch[0], 1), examples)
      tops = range(0, max(length, 1), rows)
      streams = None if dropout_p == 0 else random.integers(
          9223372036854775807, shape=(len(firsts), len(tops)), seed=seed, device=q.device
      )
      # An axis of length 1 serves every slab. The rows of an example share one view of its keys,
      # so that a derivative adds up their gradients as it goes.
      attended = concat([
          concat([
              primitives.attend(
                  q[min(b, q.shape[0] - 1) : b + examples, ..., r : r + rows, :], keys, values,
                  None if mask is None else mask[
                      min(b, mask.shape[0] - 1) : b + examples, ...,
                      min(r, mask.shape[-2] - 1) : r + rows, :,
                  ],
                  None if streams is None else streams[b // examples, r // rows],
                  scale=1 / sqrt(max(width, 1)) if scale is None else scale,
                  dropout_p=dropout_p, is_causal=is_causal, top=r,
              )
              for keys in [k[min(b, k.shape[0] - 1) : b + examples]]
              for values in [v[min(b, v.shape[0] - 1) : b + examples]]
              for r in tops
          ], axis=-2)
          for b in firsts
      ])
      astype(attended if rank > 2 else attended[0], result_type(query, key, value), copy=False)
    reference: >
      scipy.special.softmax(
        np.where(
          np.tri(query.shape[-2], key.shape[-2]) >= is_causal,
          query @ key.mT * (scale or query.shape[-1] ** -0.5), -np.inf,
        ) + (0 if attn_mask is None else attn_mask),
        axis=-1,
      ) @ value
    samples:
      - >-
        query=np.arctan(np.resize(query, (2, 2))).astype(query.dtype),
        key=np.array([[0.5, 1], [1, 0]], query.dtype), value=np.array([[1], [3]], query.dtype),
        attn_mask=None, is_causal=True
      - >-
        query=np.arctan(np.resize(query, (2, 1, 1))).astype(query.dtype),
        key=np.array([[0.5], [2]], query.dtype), value=np.array([[1], [3]], query.dtype),
        attn_mask=np.array([0.5, 0], query.dtype), scale=0.75
    scale: np.abs(value).max()
    tolerance: &attention
      float64: {relative: 1e-14, reason: for moderate scores}
      floats: {relative: 4e-6, reason: for moderate scores}
    parameters:
      query: Of shape `(..., L, E)`. The leading axes broadcast with those of `key` and `value`.
      key: Of shape `(..., S, E)`.
      value: Of shape `(..., S, F)`.
      attn_mask: >
        Bools that are true where a query may see a key, or floats to add to the scores. It
        broadcasts to `(..., L, S)`. A query that sees no key gives zeros.
      dropout_p: The probability that a weight is dropped, as by `nn.dropout`.
      is_causal: Whether query `i` sees only the keys up to `i`.
      scale: The factor for the scores. The default is `1 / sqrt(E)`.
      enable_gqa: Whether runs of query heads, along axis -3, share one head of keys and values.
    returns: A tensor of shape `(..., L, F)`.
    doc: |
      Return `softmax(query @ key.mT * scale) @ value`.

      It works on slabs of queries, and its gradient computes each slab's scores again. So neither
      holds all the scores of a large call.

      >>> x = asarray([[1.0], [3.0]])
      >>> nn.scaled_dot_product_attention(zeros((2, 1)), x, x, is_causal=True).tolist()
      [[1.0], [2.0]]

  primitives.attend:
    group: layers
    signature: >
      (query, key, value, mask: Tensor | None = None, stream: Tensor | None = None, *,
       scale: float = 1.0, dropout_p: float = 0.0, is_causal: bool = False, top: int = 0)
    dtypes: [float32, float64]
    recompute: true
    compose: |
      rows = query.shape[-2]
      seen = min(top + rows, key.shape[-2]) if is_causal else key.shape[-2]
      scores = (query * scale) @ key[..., :seen, :].mT
      zero = zeros((1, 1), dtype=scores.dtype, device=scores.device)
      given = (
          zero if mask is None
          else where(mask[..., :seen], zero, -inf) if mask.dtype == bool
          else astype(primitives.widened(mask[..., :seen]), scores.dtype, copy=False)
      )
      queries = arange(top, top + rows, device=zero.device)[:, None]
      bias = where(arange(seen, device=zero.device) <= queries, given, -inf) if is_causal else given
      is_blind = all(bias == -inf, axis=-1, keepdims=True)
      is_biased = mask is not None or is_causal
      weights = softmax(scores + where(is_blind, 0, bias) if is_biased else scores)
      kept = weights if stream is None else where(
          primitives.uniform(
              astype(stream, uint64),
              reshape(arange(weights.size, device=zero.device), weights.shape),
              dtype=float32,
          ) >= dropout_p,
          weights / astype(1 - dropout_p, weights.dtype),
          0,
      )
      where(is_blind, 0, kept @ value[..., :seen, :])
    reference: >
      scipy.special.softmax(
        np.where(
          np.tri(query.shape[-2], key.shape[-2], top) >= is_causal,
          query @ key.mT * scale, -np.inf,
        ) + (0 if mask is None else np.log(mask.astype(query.dtype))),
        axis=-1,
      ) @ value
    samples:
      - >-
        query=np.arctan(np.resize(query, (2, 1))).astype(query.dtype),
        key=np.array([[0.5], [1], [2]], query.dtype), value=np.array([[1], [3], [2]], query.dtype),
        mask=np.array([True, False, True]), stream=None, is_causal=True, top=1
    scale: np.abs(value).max()
    tolerance: *attention
    parameters:
      query: A slab of the queries.
      key: All the keys.
      value: All the values.
      mask: The slab's part of the mask.
      stream: An integer that chooses the random numbers. Without it, nothing is dropped.
      scale: The factor for the scores.
      dropout_p: The probability that a weight is dropped.
      is_causal: Whether a query sees only the keys up to its own position.
      top: The position of the slab's first query.
    returns: The slab's part of the result.
    doc: |
      Compute one slab of `nn.scaled_dot_product_attention`.

      >>> primitives.attend(zeros((1, 1)), ones((2, 1)), asarray([[1.0], [3.0]]))
      Tensor([[2.]], dtype=float64)

  # ---- Neural networks: convolution --------------------------------------------------------

  nn.conv:
    group: convolution
    signature: >
      (input, weight, bias=None, *, stride: Shape, padding: Shape, dilation: Shape, groups: int = 1)
    dtypes: [floats]
    autocast: low
    compose: |
      rank = weight.ndim - 2
      assert len(padding) == 2 * rank and min((0, *padding)) == 0, (
          f"padding must be two widths of at least 0 for each of {rank} axes, not {padding}"
      )
      assert bias is None or bias.shape == weight.shape[:1], "bias must have one for each filter"
      widths = [padding[2 * i + side] for i in range(rank)[::-1] for side in (0, 1)]
      padded = nn.pad(input, widths) if sum(widths) > 0 else input
      fits = padded.ndim == weight.ndim and len(stride) == rank and min(weight.shape) > 0
      is_depthwise = fits and weight.shape[:2] == (groups, 1) and padded.shape[1] == groups > 1
      # A product would copy each window to read it once. A formula needs 16 lanes to beat that.
      is_direct = (
          is_depthwise and 1 <= rank <= 2
          and min([padded.shape[i] - weight.shape[i] for i in range(2, 2 + rank)]) >= 0
          and dilation == (1,) * rank and 1 <= min(stride) <= max(stride) <= 2
          and max(groups, (padded.shape[-1] - weight.shape[-1]) // stride[-1] + 1) >= 16
      )
      y = (
          primitives.convolve(padded, weight, stride, dilation, groups) if not is_direct
          else primitives.depthwise(padded, weight[:, 0], stride[0], stride[1]) if rank == 2
          else primitives.depthwise(padded[:, :, None], weight, 1, stride[0])[:, :, 0]
      )
      y if bias is None else y + reshape(bias, (bias.size, *[1] * rank))
    reference: >
      np.einsum(
        "ngcpk,gock->ngop",
        (w := np.lib.stride_tricks.sliding_window_view(
          np.pad(input, [(0, 0), (0, 0), padding]), (weight.shape[2] - 1) * dilation[0] + 1, 2
        )[..., :: stride[0], :: dilation[0]]).reshape(len(input), groups, -1, *w.shape[2:]),
        weight.reshape(groups, -1, *weight.shape[1:]),
      ).reshape(len(input), len(weight), -1) + bias[:, None]
    samples:
      - >-
        input=np.resize(input, (1, 2, 3)), weight=np.resize(weight, (2, 1, 2)),
        bias=np.resize(bias, 2), stride=(2,), padding=(1, 0), dilation=(1,), groups=2
    scale: &largest_products 4 * np.abs(input).max() * np.abs(weight).max()
    tolerance: *biased_products
    functions: [nn.conv1d, nn.conv2d, nn.conv3d]
    parameters:
      input: &batch_of_images A batch of shape `(N, C, ...)`, with any number of spatial axes.
      weight: Filters of shape `(O, C // groups, ...)`, with a length for each spatial axis.
      bias: *channel_bias
      padding: How many zeros go before and after the first spatial axis, then the next, and so on.
    returns: >
      A tensor of shape `(N, O, ...)`. A padded length `n` becomes
      `(n - dilation * (kernel - 1) - 1) // stride + 1`.
    doc: |
      Slide filters over a batch of signals, images or volumes. The filters are not flipped.

      `nn.conv1d`, `nn.conv2d` and `nn.conv3d` take `(input, weight, bias=None, stride=1, padding=0,
      dilation=1, groups=1)`. There the batch axis is optional, one integer serves all axes, and
      `padding` is for both sides, or is `"valid"` or `"same"`.

      >>> nn.conv1d(asarray([[1.0, 2.0, 4.0]]), asarray([[[-1.0, 1.0]]]), padding="same")
      Tensor([[ 1.,  2., -4.]], dtype=float64)

  nn.conv_transpose:
    group: convolution
    signature: >
      (input, weight, bias=None, *, stride: Shape, padding: Shape, output_padding: Shape,
       dilation: Shape, groups: int = 1)
    dtypes: [floats]
    autocast: low
    compose: |
      rank = weight.ndim - 2
      assert input.ndim == weight.ndim, f"shape {input.shape} does not fit weight {weight.shape}"
      assert (len(stride), len(padding), len(output_padding), len(dilation)) == (rank,) * 4, (
          f"stride, padding, output_padding and dilation must each be {rank} integer(s)"
      )
      assert min((0, *padding, *output_padding)) == 0, "a padding cannot be negative"
      spare = [max(stride[i], dilation[i]) - output_padding[i] for i in range(rank)]
      assert min((1, *spare)) > 0, "output_padding must be less than the stride or the dilation"
      lengths = [
          (input.shape[i + 2] - 1) * stride[i] + (weight.shape[i + 2] - 1) * dilation[i] + 1
          for i in range(rank)
      ]
      whole = primitives.convolve_transposed(input, weight, lengths, stride, dilation, groups)
      assert bias is None or bias.shape == whole.shape[1:2], "bias must have one for each channel"
      widths = [side * output_padding[i] - padding[i] for i in range(rank)[::-1] for side in (0, 1)]
      y = whole if widths == (0,) * len(widths) else nn.pad(whole, widths)
      y if bias is None else y + reshape(bias, (bias.size, *[1] * rank))
    reference: >
      np.einsum(
        "ncp,cok,pkl->nol", input, weight,
        (at := np.add.outer(
          np.arange(input.shape[2]) * stride[0], np.arange(weight.shape[2]) * dilation[0]
        ))[..., None] == np.arange(padding[0], at.max() + 1 - padding[0] + output_padding[0]),
      ) + bias[:, None]
    samples:
      - >-
        input=np.resize(input, (1, 2, 2)), weight=np.resize(weight, (2, 1, 2)),
        bias=np.resize(bias, 1), stride=(2,), padding=(1,), output_padding=(1,), dilation=(1,)
    scale: *largest_products
    tolerance: *biased_products
    functions: [nn.conv_transpose1d, nn.conv_transpose2d, nn.conv_transpose3d]
    parameters:
      input: *batch_of_images
      weight: Filters of shape `(C, O // groups, ...)`, with a length for each spatial axis.
      bias: *channel_bias
      padding: How much is cut from both ends of each spatial axis of the result.
      output_padding: How much is put back at the far end of each.
    returns: >
      A tensor of shape `(N, O, ...)`. A length `n` becomes
      `(n - 1) * stride + dilation * (kernel - 1) + 1 - 2 * padding + output_padding`.
    doc: |
      Spread each element over a window of the result, as the gradient of `nn.conv` does.

      `nn.conv_transpose1d`, `nn.conv_transpose2d` and `nn.conv_transpose3d` take `(input, weight,
      bias=None, stride=1, padding=0, output_padding=0, groups=1, dilation=1)`. There the batch axis
      is optional, and one integer serves all axes.

      >>> nn.conv_transpose1d(asarray([[1.0, 2.0]]), asarray([[[1.0, 10.0]]]), stride=2)
      Tensor([[ 1., 10.,  2., 20.]], dtype=float64)

  primitives.convolve:
    group: convolution
    signature: "(x, weight, stride: Shape, dilation: Shape, groups: int, /)"
    dtypes: [floats]
    native: convolve
    header: convolution
    shape: |
      assert x.ndim >= 3 and weight.ndim == x.ndim, (
          f"shapes {x.shape} and {weight.shape} must have as many axes, and at least 3")
      assert groups > 0, f"groups must be positive, not {groups}"
      assert weight.shape[0] % groups == 0 and weight.shape[1] * groups == x.shape[1], (
          f"a weight of shape {weight.shape} does not fit {x.shape[1]} channel(s) "
          f"in {groups} group(s)")
      (x.shape[0], weight.shape[0], *window_counts(x.shape[2:], weight.shape[2:], stride, dilation))
    gradient:
      x: primitives.convolve_transposed(grad, weight, x.shape[2:], stride, dilation, groups)
      weight: primitives.convolve_filters(x, grad, weight.shape[2:], stride, dilation, groups)
    reference: >
      np.concat([
        np.moveaxis(sum(
          np.tensordot(
            part[..., *(
              slice(i * d, n - (k - 1 - i) * d, s)
              for i, n, k, s, d in zip(tap, x.shape[2:], weight.shape[2:], stride, dilation)
            )], filters[..., *tap], (1, 1),
          ) for tap in np.ndindex(weight.shape[2:])
        ), -1, 1) for part, filters in zip(np.split(x, groups, 1), np.split(weight, groups))
      ], 1)
    samples:
      - >-
        x=np.resize(x, (1, 1, 3, 3)), weight=np.resize(weight, (1, 1, 2, 2)),
        stride=(1, 1), dilation=(2, 1), groups=1
      - >-
        x=np.resize(x, (2, 2, 3)), weight=np.resize(weight, (2, 1, 1)),
        stride=(2,), dilation=(1,), groups=2
    scale: 4 * np.abs(x).max() * np.abs(weight).max()
    tolerance: *products
    parameters:
      x: *batch_of_images
      weight: Filters of shape `(O, C // groups, ...)`.
    returns: A tensor of shape `(N, O, ...)`.
    doc: |
      Apply `nn.conv` with no padding and no bias.

      >>> primitives.convolve(asarray([[[1.0, 2.0, 4.0]]]), asarray([[[-1.0, 1.0]]]), 1, 1, 1)
      Tensor([[[1., 2.]]], dtype=float64)

  primitives.depthwise:
    group: convolution
    signature: "(x, weight, sh: int = 1, sw: int = 1, /)"
    dtypes: [floats]
    compose: |
      assert x.ndim >= 3 and weight.ndim == 3 and x.shape[-3] == weight.shape[0], (
          f"shapes {x.shape} and {weight.shape} must be images, and a filter for each channel"
      )
      assert min(sh, sw) > 0, f"strides must be positive, not {sh} and {sw}"
      room = (x.shape[-2] - weight.shape[1], x.shape[-1] - weight.shape[2])
      assert min(room) >= 0, f"filters of shape {weight.shape} are larger than {x.shape}"
      shape = (*x.shape[:-2], room[0] // sh + 1, room[1] // sw + 1)
      # Along a row of under three vectors, too much of the time goes to its ends.
      has_long_rows = shape[-1] >= min(weight.shape[0], 48)
      primitives.depthwise_rows(x, weight, sh, sw) if has_long_rows else reshape(
          moveaxis(primitives.depthwise_pixels(
              moveaxis(x, -3, -1), moveaxis(weight, 0, -1), sh, sw
          ), -1, -3),
          shape, copy=True,
      )
    reference: >
      np.einsum(
        "...cijab,cab->...cij",
        np.lib.stride_tricks.sliding_window_view(x, weight.shape[1:], (-2, -1))
        [..., ::sh, ::sw, :, :],
        weight,
      )
    samples:
      - x=np.resize(x, (1, 2, 4)), weight=np.resize(weight, (1, 2, 2)), sh=1, sw=2
      - x=np.resize(x, (3, 1, 3)), weight=np.resize(weight, (3, 1, 2)), sh=2, sw=1
    scale: 4 * np.abs(x).max() * np.abs(weight).max()
    tolerance: *products
    parameters:
      x: A stack of images.
      weight: A filter for each channel.
      sh sw: The distances between windows.
    returns: A stack of images with as many channels.
    doc: |
      Slide each channel's own filter over it, for a depthwise `nn.conv`.

      >>> primitives.depthwise(asarray([[[1.0, 2.0, 4.0]]]), asarray([[[-1.0, 1.0]]]))
      Tensor([[[1., 2.]]], dtype=float64)

  primitives.depthwise_rows:
    group: convolution
    signature: >
      (x: [..., C, H, W], weight: [C, A, B], sh: int = 1, sw: int = 1, /)
      -> y[..., C, (H - A) // sh + 1, (W - B) // sw + 1]
    dtypes: [floats]
    formula: |
      y[c, i, j] = sum(
          x[c, i * sh + a, j * sw + b] * weight[c, a, b] for a in range(A) for b in range(B)
      )
    scale: 4 * np.max(np.abs(x), initial=0) * np.max(np.abs(weight), initial=0)
    tolerance: *few_hundred_terms
    parameters:
      x: A stack of images.
      weight: A filter for each channel.
      sh sw: The distances between windows.
    doc: |
      Compute `primitives.depthwise` a row at a time.

      >>> primitives.depthwise_rows(asarray([[[1.0, 2.0, 4.0]]]), asarray([[[-1.0, 1.0]]]))
      Tensor([[[1., 2.]]], dtype=float64)

  primitives.depthwise_pixels:
    group: convolution
    signature: >
      (x: [..., H, W, C], weight: [A, B, C], sh: int = 1, sw: int = 1, /)
      -> y[..., (H - A) // sh + 1, (W - B) // sw + 1, C]
    dtypes: [floats]
    formula: |
      y[i, j, c] = sum(
          x[i * sh + a, j * sw + b, c] * weight[a, b, c] for a in range(A) for b in range(B)
      )
    scale: 4 * np.max(np.abs(x), initial=0) * np.max(np.abs(weight), initial=0)
    tolerance: *few_hundred_terms
    parameters:
      x: A stack of images, with their channels last.
      weight: A filter for each channel.
      sh sw: The distances between windows.
    doc: |
      Compute `primitives.depthwise` a pixel at a time, with the channels last.

      >>> primitives.depthwise_pixels(asarray([[[1.0, 2.0], [4.0, 8.0]]]), ones((1, 2, 2)))
      Tensor([[[ 5., 10.]]], dtype=float64)

  primitives.convolve_transposed:
    group: convolution
    signature: "(y, weight, lengths: Shape, stride: Shape, dilation: Shape, groups: int, /)"
    dtypes: [floats]
    native: convolve_transposed
    header: convolution
    shape: |
      assert y.ndim >= 3 and weight.ndim == y.ndim, (
          f"shapes {y.shape} and {weight.shape} must have as many axes, and at least 3")
      assert groups > 0, f"groups must be positive, not {groups}"
      assert weight.shape[0] % groups == 0, (
          f"a weight of shape {weight.shape} does not fit {groups} group(s)")
      assert len(lengths) == y.ndim - 2 and min(lengths) > 0, (
          f"lengths must be {y.ndim - 2} integer(s) of at least 1, not {lengths}")
      counts = window_counts(lengths, weight.shape[2:], stride, dilation)
      fitting = (y.shape[0], weight.shape[0], *counts)
      assert y.shape == fitting, f"y must have shape {fitting}, not {y.shape}"
      (y.shape[0], weight.shape[1] * groups, *lengths)
    gradient:
      y: primitives.convolve(grad, weight, stride, dilation, groups)
      weight: primitives.convolve_filters(grad, y, weight.shape[2:], stride, dilation, groups)
    reference: >
      np.concat([
        np.einsum("nop,ock,pkl->ncl", part.reshape(*part.shape[:2], -1),
          filters.reshape(*filters.shape[:2], -1), np.all(
            (
              np.array([*np.ndindex(y.shape[2:])])[:, None] * stride
              + np.array([*np.ndindex(weight.shape[2:])]) * dilation
            )[:, :, None] == np.array([*np.ndindex(*lengths)]), -1,
          ),
        ) for part, filters in zip(np.split(y, groups, 1), np.split(weight, groups))
      ], 1).reshape(len(y), -1, *lengths)
    samples:
      - >-
        y=np.resize(y, (1, 1, 1, 2)), weight=np.resize(weight, (1, 1, 2, 2)),
        lengths=(3, 3), stride=(1, 1), dilation=(2, 1), groups=1
      - >-
        y=np.resize(y, (2, 2, 2)), weight=np.resize(weight, (2, 1, 1)),
        lengths=(4,), stride=(2,), dilation=(1,), groups=2
    scale: 4 * np.abs(y).max() * np.abs(weight).max()
    tolerance: *products
    parameters:
      y: &convolved A tensor of the shape that `primitives.convolve` returns.
      weight: Filters of shape `(O, C // groups, ...)`.
      lengths: Those of the result's spatial axes.
    returns: A tensor of shape `(N, C, *lengths)`.
    doc: |
      Return the gradient of `primitives.convolve` for its input, given the cotangent `y`.

      >>> primitives.convolve_transposed(ones((1, 1, 2)), asarray([[[-1.0, 1.0]]]), 3, 1, 1, 1)
      Tensor([[[-1.,  0.,  1.]]], dtype=float64)

  primitives.convolve_filters:
    group: convolution
    signature: "(x, y, kernel: Shape, stride: Shape, dilation: Shape, groups: int, /)"
    dtypes: [floats]
    native: convolve_filters
    header: convolution
    shape: |
      assert x.ndim >= 3 and y.ndim == x.ndim, (
          f"shapes {x.shape} and {y.shape} must have as many axes, and at least 3")
      assert groups > 0, f"groups must be positive, not {groups}"
      assert x.shape[1] % groups == 0 and y.shape[1] % groups == 0, (
          f"{x.shape[1]} and {y.shape[1]} channel(s) do not fit {groups} group(s)")
      fitting = (x.shape[0], y.shape[1], *window_counts(x.shape[2:], kernel, stride, dilation))
      assert y.shape == fitting, f"y must have shape {fitting}, not {y.shape}"
      (y.shape[1], x.shape[1] // groups, *kernel)
    gradient:
      x: primitives.convolve_transposed(y, grad, x.shape[2:], stride, dilation, groups)
      y: primitives.convolve(x, grad, stride, dilation, groups)
    reference: >
      np.concat([
        np.stack([
          np.tensordot(results, part[..., *(
            slice(i * d, n - (k - 1 - i) * d, s)
            for i, n, k, s, d in zip(tap, x.shape[2:], kernel, stride, dilation)
          )], [(0, *range(2, x.ndim))] * 2) for tap in np.ndindex(*kernel)
        ], -1) for part, results in zip(np.split(x, groups, 1), np.split(y, groups, 1))
      ]).reshape(y.shape[1], -1, *kernel)
    samples:
      - >-
        x=np.resize(x, (1, 1, 3, 3)), y=np.resize(y, (1, 1, 1, 2)),
        kernel=(2, 2), stride=(1, 1), dilation=(2, 1), groups=1
      - >-
        x=np.resize(x, (2, 2, 1)), y=np.resize(y, (2, 2, 1)),
        kernel=(1,), stride=(2,), dilation=(1,), groups=2
    scale: 4 * np.abs(x).max() * np.abs(y).max()
    tolerance: *products
    parameters:
      x: *batch_of_images
      y: *convolved
      kernel: The spatial lengths of a filter.
    returns: A tensor of shape `(O, C // groups, *kernel)`.
    doc: |
      Return the gradient of `primitives.convolve` for its filters, given the cotangent `y`.

      >>> primitives.convolve_filters(asarray([[[1.0, 2.0, 4.0]]]), ones((1, 1, 2)), 2, 1, 1, 1)
      Tensor([[[3., 6.]]], dtype=float64)

  # ---- Neural networks: pooling ------------------------------------------------------------

  nn.max_pool:
    group: pooling
    signature: >
      (input, kernel_size: Shape, stride: Shape, padding: Shape, dilation: Shape,
       ceil_mode: bool = False) -> (values, indices)
    dtypes: [floats]
    compose: |
      rank = len(kernel_size)
      assert 1 <= rank <= min(input.ndim, 3), f"cannot pool {rank} axes of shape {input.shape}"
      assert (len(stride), len(padding), len(dilation)) == (rank,) * 3, (
          f"stride, padding and dilation must each be {rank} integer(s)"
      )
      assert min(kernel_size + stride + dilation) > 0, (
          "kernel_size, stride and dilation must be positive"
      )
      batch = input.shape[:-rank]
      units = (1,) * (3 - rank)
      n = units + input.shape[-rank:]
      k = units + kernel_size
      s = units + stride
      d = units + dilation
      p = (0,) * (3 - rank) + padding
      assert min([min(p[i], k[i] // 2 - p[i]) for i in range(3)]) >= 0, (
          f"padding {padding} must be from 0 to half of the kernel {kernel_size}"
      )
      assert min([max(n[i], 65536) - p[i] for i in range(3)]) >= 0, (
          f"padding {padding} is over 65536, and longer than the input"
      )
      spans = [(k[i] - 1) * d[i] + 1 for i in range(3)]
      room = [n[i] + 2 * p[i] - spans[i] + (s[i] - 1 if ceil_mode else 0) for i in range(3)]
      counts = [min(room[i], n[i] + p[i] - 1) // s[i] + 1 for i in range(3)]
      assert min(counts + n) > 0, f"no window of {kernel_size} fits in shape {input.shape}"
      largest, found = primitives.window_peaks(
          primitives.widened(reshape(input, batch + n)), counts[0], counts[1], counts[2],
          k[0], k[1], k[2], s[0], s[1], s[2], p[0], p[1], p[2], d[0], d[1], d[2],
      )
      values = astype(reshape(largest, batch + counts[-rank:]), input.dtype, copy=False)
      indices = reshape(found, values.shape)
    gradient:
      input: |
        batch = input.shape[: -len(kernel_size)]
        size = prod(input.shape[len(batch) :])
        rows = (*batch, prod(indices.shape[len(batch) :]))
        # A dilated window may hold only padding, and then has the position after the last.
        room = size if max(dilation) == 1 else size + 1
        nothing = zeros((room,), dtype=grad_values.dtype, device=input.device)
        totals = scatter_add(
            broadcast_to(nothing, (*batch, room)), reshape(indices, rows),
            reshape(grad_values, rows),
        )
        reshape(totals[..., :size], input.shape)
    reference: >
      (w := np.lib.stride_tricks.sliding_window_view(
        np.pad(input, [(0, 0), padding * 2], constant_values=-np.inf),
        (kernel_size[0] - 1) * dilation[0] + 1, 1,
      )[:, :: stride[0], :: dilation[0]]).max(-1),
      w.argmax(-1) * dilation[0] + np.arange(w.shape[1]) * stride[0] - padding[0]
    samples:
      - >-
        input=np.resize(input, (2, 4)), kernel_size=(3,), stride=(2,), padding=(1,), dilation=(1,)
      - >-
        input=np.resize(input, (1, 5)), kernel_size=(2,), stride=(1,), padding=(0,), dilation=(2,)
    domain: [-8, 8]
    functions: [nn.max_pool1d, nn.max_pool2d, nn.max_pool3d]
    parameters:
      input: A tensor whose last one, two or three axes are pooled.
      padding: How far a window may reach past both ends of each axis.
    returns: >
      The largest element of each window, and as int64 its row-major position within the pooled
      axes. A length `n` becomes `(n + 2 * padding - dilation * (kernel - 1) - 1) // stride + 1`.
    doc: |
      Take the largest element of each window. The first of equal ones wins, or the first NaN.

      `nn.max_pool1d`, `nn.max_pool2d` and `nn.max_pool3d` take `(input, kernel_size, stride=None,
      padding=0, dilation=1, ceil_mode=False, return_indices=False)`. There one integer serves all
      axes, and the default stride is the kernel's size.

      >>> nn.max_pool1d(asarray([[1.0, 5.0, 4.0, 2.0]]), 2, return_indices=True)
      (Tensor([[5., 4.]], dtype=float64), Tensor([[1, 2]], dtype=int64))

  primitives.window_means:
    group: pooling
    signature: >
      (x: [..., H, W], height: int, width: int, kh: int = 2, kw: int = 2, sh: int = 2, sw: int = 2,
       ph: int = 0, pw: int = 0, counts_padding: bool = True, divisor: int = 0, /)
      -> y[..., height, width]
    dtypes: [float32, float64]
    formula: |
      row[j, b] = j * sh + b - ph
      column[k, c] = k * sw + c - pw
      total[j, k] = sum(
          x[row[j, b], column[k, c]]
          for b in range(kh) if 0 <= row[j, b] < H
          for c in range(kw) if 0 <= column[k, c] < W
      )
      rh = ph if counts_padding else 0
      rw = pw if counts_padding else 0
      rows[j] = minimum(row[j, kh], H + rh) - maximum(row[j, 0], -rh)
      columns[k] = minimum(column[k, kw], W + rw) - maximum(column[k, 0], -rw)
      y[j, k] = total[j, k] / (rows[j] * columns[k] if divisor == 0 else divisor)
    samples:
      - height=2, width=18, kh=2, kw=3, sh=1, sw=2, ph=1, pw=1, counts_padding=True, divisor=3
      - height=1, width=1, kh=2, kw=3, sh=1, sw=1, ph=1, pw=1, counts_padding=True, divisor=0
      - height=2, width=18, ph=1, pw=1, counts_padding=False
    scale: np.max(np.abs(x), initial=0)
    tolerance: *few_hundred_terms
    parameters:
      x: A stack of images.
      height width: The number of windows along each axis.
      kh kw: The lengths of a window.
      sh sw: The distances between windows.
      ph pw: How far the first window starts before each axis.
      counts_padding: Whether that much counts as zeros on both sides.
      divisor: Unless it is 0, what each sum is divided by.
    doc: |
      Take the mean of each window of an image, for `nn.avg_pool`.

      >>> primitives.window_means(asarray([[1.0, 5.0, 4.0, 0.0]]), 1, 2, 1, 2, 1, 2, 0, 0, True)
      Tensor([[3., 2.]], dtype=float64)

  nn.avg_pool:
    group: pooling
    signature: >
      (input, kernel_size: Shape, stride: Shape, padding: Shape, ceil_mode: bool = False,
       count_include_pad: bool = True, divisor_override: int = None)
    dtypes: [floats]
    compose: |
      rank = len(kernel_size)
      assert 1 <= rank <= min(input.ndim, 3), f"cannot pool {rank} axes of shape {input.shape}"
      assert (len(stride), len(padding)) == (rank,) * 2, (
          f"stride and padding must each be {rank} integer(s)"
      )
      assert min(kernel_size + stride) > 0, "kernel_size and stride must be positive"
      assert divisor_override is None or divisor_override != 0, "divisor_override cannot be 0"
      batch = input.shape[:-rank]
      units = (1,) * (3 - rank)
      n = units + input.shape[-rank:]
      k = units + kernel_size
      s = units + stride
      p = (0,) * (3 - rank) + padding
      assert min([min(p[i], k[i] // 2 - p[i]) for i in range(3)]) >= 0, (
          f"padding {padding} must be from 0 to half of the kernel {kernel_size}"
      )
      room = [n[i] + 2 * p[i] - k[i] + (s[i] - 1 if ceil_mode else 0) for i in range(3)]
      counts = [min(room[i], n[i] + p[i] - 1) // s[i] + 1 for i in range(3)]
      assert min(counts + n) > 0, f"no window of {kernel_size} fits in shape {input.shape}"
      x = primitives.widened(input)
      # Where all windows count as many elements, none has to count its own.
      common = k[1] * k[2] if not ceil_mode and (count_include_pad or max(p) == 0) else 0
      planes = primitives.window_means(
          x if rank > 1 else x[..., None, :], counts[1], counts[2], k[1], k[2], s[1], s[2],
          p[1], p[2], count_include_pad, common if divisor_override is None else divisor_override,
      )
      # The windows of a volume are then joined along its depth.
      means = planes if rank < 3 else primitives.window_means(
          reshape(planes, (*batch, n[0], prod(counts[1:]))), counts[0], prod(counts[1:]),
          k[0], 1, s[0], 1, p[0], 0, count_include_pad, 0 if divisor_override is None else 1,
      )
      shaped = means if rank == 2 else reshape(means, batch + counts[-rank:])
      shaped if shaped.dtype == input.dtype else astype(shaped, input.dtype)
    reference: >
      (np.mean if count_include_pad else np.nanmean)(
        np.lib.stride_tricks.sliding_window_view(
          np.pad(input, [(0, 0), padding * 2], constant_values=0 if count_include_pad else np.nan),
          kernel_size[0], 1,
        )[:, :: stride[0]], -1,
      )
    samples:
      - input=np.resize(input, (2, 4)), kernel_size=(3,), stride=(2,), padding=(1,)
      - >-
        input=np.resize(input, (2, 3)), kernel_size=(2,), stride=(1,), padding=(1,),
        count_include_pad=False
    scale: np.abs(input).max()
    tolerance: *few_hundred_terms
    functions: [nn.avg_pool1d, nn.avg_pool2d, nn.avg_pool3d]
    parameters:
      input: A tensor whose last one, two or three axes are pooled.
      padding: How far a window may reach past both ends of each axis.
      count_include_pad: Whether the padding counts as zeros, or not at all.
      divisor_override: What each sum is divided by, in place of its count.
    returns: >
      The mean of each window. A length `n` becomes `(n + 2 * padding - kernel) // stride + 1`.
    doc: |
      Take the mean of each window.

      `nn.avg_pool1d`, `nn.avg_pool2d` and `nn.avg_pool3d` take `(input, kernel_size, stride=None,
      padding=0, ceil_mode=False, count_include_pad=True, divisor_override=None)`. There one integer
      serves all axes, and the default stride is the kernel's size.

      >>> nn.avg_pool1d(asarray([[1.0, 5.0, 4.0, 0.0]]), 2)
      Tensor([[3., 2.]], dtype=float64)

  primitives.window_peaks:
    group: pooling
    signature: >
      (x: [..., D, H, W], depth: int, height: int, width: int,
       kd: int = 1, kh: int = 3, kw: int = 3, sd: int = 1, sh: int = 2, sw: int = 2,
       pd: int = 0, ph: int = 0, pw: int = 0, dd: int = 1, dh: int = 1, dw: int = 1, /)
      -> (largest[..., depth, height, width], position[..., depth, height, width])
    dtypes: [float32, float64]
    formula: |
      plane[i, a] = i * sd + a * dd - pd
      row[j, b] = j * sh + b * dh - ph
      column[k, c] = k * sw + c * dw - pw
      tap[i, j, k, a, b, c] = x[plane[i, a], row[j, b], column[k, c]]
      largest[i, j, k] = max(
          (
              tap[i, j, k, a, b, c]
              for a in range(kd) if 0 <= plane[i, a] < D
              for b in range(kh) if 0 <= row[j, b] < H
              for c in range(kw) if 0 <= column[k, c] < W
          ),
          initial=-inf,
      )
      position[i, j, k] = min(
          (
              int64((plane[i, a] * H + row[j, b]) * W + column[k, c])
              for a in range(kd) if 0 <= plane[i, a] < D
              for b in range(kh) if 0 <= row[j, b] < H
              for c in range(kw) if 0 <= column[k, c] < W
              if tap[i, j, k, a, b, c] == largest[i, j, k] or isnan(tap[i, j, k, a, b, c])
          ),
          initial=D * H * W,
      )
    gradient: none
    samples:
      - >-
        depth=1, height=2, width=18, kd=1, kh=2, kw=2, sd=1, sh=2, sw=2, pd=0, ph=1, pw=1,
        dd=1, dh=1, dw=2
      - depth=1, height=3, width=18, ph=1, pw=1
    parameters:
      x: A stack of volumes.
      depth height width: The number of windows along each axis.
      kd kh kw: The lengths of a window.
      sd sh sw: The distances between windows.
      pd ph pw: How far the first window starts before each axis.
      dd dh dw: The distances between a window's elements.
    doc: |
      Find each window's first largest element and its row-major position, for `nn.max_pool`.

      A window with no element gives `-inf` and the size of the volume.

      >>> x = asarray([[[1.0, 5.0, 4.0, 2.0]]])
      >>> primitives.window_peaks(x, 1, 1, 2, 1, 1, 2)
      (Tensor([[[5., 4.]]], dtype=float64), Tensor([[[1, 2]]], dtype=int64))

  # ---- Neural networks: images -------------------------------------------------------------

  nn.pad:
    group: images
    signature: >
      (input, pad: Shape,
       mode: Literal['constant', 'reflect', 'replicate', 'circular', 'symmetric'] = 'constant',
       value: Scalar = None)
    dtypes: [all]
    native: pad
    header: padding
    shape: |
      assert len(pad) % 2 == 0 and len(pad) <= 2 * input.ndim, (
          f"pad must be a pair for each of up to {input.ndim} axes, not {pad}")
      padded = [input.shape[-1 - i] + sum(pad[2 * i : 2 * i + 2]) for i in range(input.ndim)]
      assert all(n >= 0 for n in padded), f"pad {pad} crops more than shape {input.shape} has"
      empty = [
          input.ndim - 1 - i for i in range(len(pad) // 2)
          if mode != 'constant' and padded[i] > 0 and input.shape[-1 - i] <= (
              max(-pad[2 * i], 0) + max(-pad[2 * i + 1], 0) if mode == 'circular' else 0)]
      assert len(empty) == 0, f"mode '{mode}' cannot extend axis {empty[0]}, which is empty"
      padded[::-1]
    batched: |
      assert len(pad) < 2 * input.ndim, f"pad {pad} does not fit the axes"
      nn.pad(input, pad, mode, value)
    gradient:
      input: |
        split = input.ndim - len(pad) // 2
        batch = input.shape[:split]
        sides = input.shape[split:]
        sources = None if mode == 'constant' else nn.pad(
            reshape(arange(prod(sides), device=grad.device), sides), pad, mode
        )
        nn.pad(grad, [-width for width in pad]) if sources is None else reshape(
            index_add(
                zeros((*batch, prod(sides)), dtype=grad.dtype, device=grad.device),
                reshape(sources, (sources.size,)), reshape(grad, (*batch, sources.size)), axis=-1,
            ),
            input.shape,
        )
    reference: >
      np.pad(
        input, [(0, 0)] * (input.ndim - len(pad) // 2) + [*zip(pad[::2], pad[1::2])][::-1],
        {"replicate": "edge", "circular": "wrap"}.get(mode, mode),
        **{"constant_values": value} if value else {},
      )
    min_dimensions: 1
    samples:
      - input=np.resize(input, (2, 3)), pad=(4, 1, 0, 2), value=None
      - input=input, pad=(1, 2), mode="constant", value=1
    functions: [pad]
    parameters:
      pad: >
        How much to add before and after the last axis, then the one before it, and so on. A
        negative width crops.
      mode: >
        What extends `a b c`: `value`, or `b a` for `'reflect'`, `c c` for `'replicate'`, `a b` for
        `'circular'` and `c b` for `'symmetric'`.
      value: The constant. The default is 0.
    returns: A new tensor, whose lengths have grown by the widths.
    doc: |
      Extend or crop the last axes at their ends.

      `pad(x, pad_width, mode="constant", *, constant_values=0)` is NumPy's spelling, with a pair of
      widths for each axis from the first, and `"edge"` and `"wrap"` among its modes.

      >>> nn.pad(asarray([1, 2, 3]), (2, -1), "reflect")
      Tensor([3, 2, 1, 2], dtype=int64)

  nn.unfold:
    group: images
    signature: >
      (input, kernel_size: Shape, dilation: Shape = (1,), padding: Shape = (0,),
       stride: Shape = (1,))
    dtypes: [floats, int64]
    compose: |
      assert 3 <= input.ndim <= 4, f"expected images with channels, but the shape is {input.shape}"
      given = (len(kernel_size), len(dilation), len(padding), len(stride))
      assert 1 <= min(given) and max(given) <= 2, "each size must be one integer or two"
      assert min(kernel_size + dilation + stride) > 0 and min(padding) >= 0, (
          "kernel_size, dilation and stride must be positive, and padding at least 0"
      )
      k = (kernel_size[0], kernel_size[-1])
      d = (dilation[0], dilation[-1])
      padded = nn.pad(input, (padding[-1], padding[-1], padding[0], padding[0]))
      *batch, channels, height, width = padded.shape
      last_row, last_column = height - (k[0] - 1) * d[0], width - (k[1] - 1) * d[1]
      assert min(last_row, last_column) > 0, f"no window of {k} fits in shape {input.shape}"
      grid = reshape(arange(height * width, device=input.device), (height, width))
      taps = grid[:: d[0], :: d[1]][: k[0], : k[1]]
      corners = grid[: last_row : stride[0], : last_column : stride[-1]]
      rows = reshape(padded, (*batch, channels, height * width))
      patches = take(rows, taps[:, :, None, None] + corners, axis=-1)
      reshape(patches, (*batch, channels * prod(k), corners.size))
    reference: >
      (w := np.lib.stride_tricks.sliding_window_view(
        np.pad(input, [(0, 0), *zip(padding, padding)]),
        [(k - 1) * d + 1 for k, d in zip(kernel_size, dilation)], (1, 2),
      )[:, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]])
      .transpose(0, 3, 4, 1, 2).reshape(-1, w.shape[1] * w.shape[2])
    samples:
      - >-
        input=np.resize(input, (2, 2, 3)), kernel_size=(2, 2), dilation=(1, 2), padding=(1, 0),
        stride=(2, 1)
    parameters:
      input: Images of shape `(N, C, H, W)` or `(C, H, W)`.
      padding: How many zeros go on both sides of each axis.
    returns: A tensor of shape `(N, C * prod(kernel_size), windows)`, or that without `N`.
    doc: |
      Copy each window of an image into a column. Each size is one integer, or two.

      >>> nn.unfold(reshape(arange(6), (1, 2, 3)), 2).mT.tolist()
      [[0, 1, 3, 4], [1, 2, 4, 5]]

  nn.fold:
    group: images
    signature: >
      (input, output_size: Shape, kernel_size: Shape, dilation: Shape = (1,),
       padding: Shape = (0,), stride: Shape = (1,))
    dtypes: [floats]
    compose: |
      assert 2 <= input.ndim <= 3, f"expected columns, but the shape is {input.shape}"
      assert 1 <= len(output_size) <= 2, "output_size must be one integer or two"
      sides = (output_size[0], output_size[-1])
      *batch, rows, columns = input.shape
      # Pixels count from 1, so that the padding is 0.
      pixels = reshape(arange(1, prod(sides) + 1, device=input.device), (1, *sides))
      targets = nn.unfold(pixels, kernel_size, dilation, padding, stride)
      taps, windows = targets.shape
      assert rows % taps == 0 and columns == windows, (
          f"shape {input.shape} is not channels of {taps} rows, in {windows} columns"
      )
      terms = reshape(input, (*batch, rows // taps, targets.size))
      nothing = zeros((*terms.shape[:-1], pixels.size + 1), dtype=input.dtype, device=input.device)
      totals = index_add(nothing, reshape(targets, (targets.size,)), terms, axis=-1)
      reshape(totals[..., 1:], (*batch, rows // taps, *sides), copy=True)
    reference: >
      np.einsum(
        "cabij,aih,bjw->chw",
        input.reshape(-1, *kernel_size, *(counts := [
          (n + 2 * p - (k - 1) * d - 1) // s + 1
          for n, k, d, p, s in zip(output_size, kernel_size, dilation, padding, stride)
        ])),
        *(
          np.add.outer(np.arange(k) * d, np.arange(count) * s)[..., None] - p == np.arange(n)
          for n, k, d, p, s, count
          in zip(output_size, kernel_size, dilation, padding, stride, counts)
        ),
      )
    samples:
      - >-
        input=np.resize(input, (4, 2)), output_size=(1, 3), kernel_size=(2, 2), dilation=(1, 1),
        padding=(1, 0), stride=(2, 1)
    scale: np.abs(input).max()
    tolerance: *scatters
    parameters:
      input: Columns of the shape that `nn.unfold` gives.
      output_size: The height and width of the images.
      padding: How much is cut from both sides of each axis.
    returns: Images of shape `(N, C, *output_size)`, or that without `N`.
    doc: |
      Add each column to its window of an image: the reverse of `nn.unfold`, with overlaps summed.

      >>> nn.fold(ones((4, 2)), (2, 3), 2).tolist()
      [[[1.0, 2.0, 1.0], [1.0, 2.0, 1.0]]]

  nn.pixel_shuffle:
    group: images
    signature: "(input, upscale_factor: int)"
    compose: |
      assert input.ndim >= 3, f"expected images with channels, but the shape is {input.shape}"
      *batch, channels, height, width = input.shape
      r = upscale_factor
      assert r > 0 and channels % r**2 == 0, f"{channels} channel(s) do not fill squares of {r}"
      blocks = reshape(input, (*batch, channels // r**2, r, r, height, width))
      shape = (*batch, channels // r**2, height * r, width * r)
      reshape(moveaxis(blocks, (-4, -3), (-3, -1)), shape, copy=True)
    reference: >
      input.reshape(-1, r := upscale_factor, r, *input.shape[1:]).transpose(0, 3, 1, 4, 2)
      .reshape(-1, input.shape[1] * r, input.shape[2] * r)
    samples: ["input=np.resize(input, (4, 1, 2)), upscale_factor=2"]
    parameters:
      input: Images of shape `(..., C * r * r, H, W)`.
      upscale_factor: The factor `r` by which each side grows.
    returns: Images of shape `(..., C, H * r, W * r)`.
    doc: |
      Trade channels for height and width.

      >>> nn.pixel_shuffle(reshape(arange(8), (4, 1, 2)), 2).tolist()
      [[[0, 2, 1, 3], [4, 6, 5, 7]]]

  nn.pixel_unshuffle:
    group: images
    signature: "(input, downscale_factor: int)"
    compose: |
      assert input.ndim >= 3, f"expected images with channels, but the shape is {input.shape}"
      *batch, channels, height, width = input.shape
      r = downscale_factor
      assert r > 0 and height % r == 0 == width % r, f"{r} does not divide {height} and {width}"
      blocks = reshape(input, (*batch, channels, height // r, r, width // r, r))
      shape = (*batch, channels * r**2, height // r, width // r)
      reshape(moveaxis(blocks, (-3, -1), (-4, -3)), shape, copy=True)
    reference: >
      np.stack([
        channel[i :: downscale_factor, j :: downscale_factor]
        for channel in input for i, j in np.ndindex(downscale_factor, downscale_factor)
      ])
    samples: ["input=np.resize(input, (1, 2, 4)), downscale_factor=2"]
    parameters:
      input: Images of shape `(..., C, H * r, W * r)`.
      downscale_factor: The factor `r` by which each side shrinks.
    returns: Images of shape `(..., C * r * r, H, W)`.
    doc: |
      Trade height and width for channels, undoing `nn.pixel_shuffle`.

      >>> nn.pixel_unshuffle(asarray([[[0, 2, 1, 3], [4, 6, 5, 7]]]), 2).tolist()
      [[[0, 1]], [[2, 3]], [[4, 5]], [[6, 7]]]

  nn.resize:
    group: images
    signature: >
      (input, length: int, axis: int = -1, *,
       mode: Literal['nearest', 'nearest-exact', 'linear', 'cubic', 'area'] = 'linear',
       step: float = None, align_corners: bool = False, antialias: bool = False)
    dtypes: [floats]
    compose: |
      along = axis_index(axis, input.ndim)
      size = input.shape[along]
      assert size > 0 and length > 0, f"cannot resize a length of {size} to {length}"
      assert mode == 'linear' or mode == 'cubic' or not (align_corners or antialias), (
          f"mode '{mode}' takes neither align_corners nor antialias"
      )
      assert not (align_corners and antialias), "antialias cannot be used with align_corners"
      widest = size // length + 1
      assert step is None or 0 < step <= widest, f"step must be positive, and at most {widest}"
      pitch = (
          (size - 1) / max(length - 1, 1) if align_corners
          else size / length if step is None else step
      )
      places = arange(length, device=input.device)[:, None]
      is_cornered = align_corners or mode == 'nearest'
      centres = places * pitch if is_cornered else (places + 0.5) * pitch - 0.5
      radius = (2 if mode == 'cubic' else 1) * (widest if antialias else 1)
      # A centre that should be whole may have been rounded to just below that.
      taps = (
          places * size // length + arange(widest + 1, device=input.device) if mode == 'area'
          else astype(floor(centres + 1e-9), int64) if mode == 'nearest'
          else astype(floor(centres + 0.500000001), int64) if mode == 'nearest-exact'
          else astype(floor(centres), int64) + arange(1 - radius, radius + 1, device=input.device)
      )
      gaps = abs(taps - centres) / (pitch if antialias and pitch > 1 else 1.0)
      weights = (
          clip(1 - gaps, 0) if mode == 'linear'
          else primitives.cubic_weight(gaps, -0.5 if antialias else -0.75) if mode == 'cubic'
          else astype(taps * length < (places + 1) * size, float64) if mode == 'area'
          else ones_like(gaps)
      )
      kept = where((0 <= taps) & (taps < size), weights, 0) if antialias else weights
      totals = sum(kept, axis=1, keepdims=True)
      shares = astype(kept / totals, float64 if input.dtype == float64 else float32)
      sources = where(kept == 0, -1, clip(taps, 0, size - 1))
      is_nearest = mode == 'nearest' or mode == 'nearest-exact'
      is_repeated = is_nearest and length % size == 0 and pitch == size / length
      # Unlike that of `repeat`, the gradient of a broadcast is a plain sum.
      before = input.shape[:along]
      after = input.shape[along + 1 :]
      runs = (prod(before) * size, length // size, prod(after))
      (
          reshape(
              broadcast_to(reshape(input, (runs[0], 1, runs[2])), runs),
              (*before, length, *after), copy=True,
          ) if is_repeated
          else take(input, sources[:, 0], axis=axis) if is_nearest
          else astype(
              primitives.resample_along(input, sources, shares, axis), input.dtype, copy=False
          )
      )
    reference: >
      np.moveaxis(
        np.moveaxis(input, axis, -1)[
          ..., np.clip(j := np.arange(-2, (n := input.shape[axis]) + 2), 0, n - 1)
        ] @ ((w := {
          "nearest": j == (i := np.arange(length)[:, None]) * n // length,
          "nearest-exact": j == (2 * i + 1) * n // (2 * length),
          "linear": np.maximum(1 - (g := np.abs(j + 0.5 - (i + 0.5) * n / length)), 0),
          "cubic": np.select([g < 1, g < 2], [
            np.polyval([1.25, -2.25, 0, 1], g), np.polyval([-0.75, 3.75, -6, 3], g)
          ]),
          "area": (j >= i * n // length) & (j * length < (i + 1) * n),
        }[mode]) / w.sum(1, keepdims=True)).T.astype(input.dtype),
        -1, axis,
      )
    samples:
      - input=np.arctan(np.resize(input, (1, 3))).astype(input.dtype), length=5
      - input=np.arctan(np.resize(input, (3, 2))).astype(input.dtype), length=2, axis=0, mode="area"
    scale: np.abs(input).max()
    tolerance: 16
    functions:
      [nn.interpolate, nn.adaptive_avg_pool1d, nn.adaptive_avg_pool2d, nn.adaptive_avg_pool3d]
    parameters:
      length: The new length.
      axis: The axis to resize.
      mode: >
        `'nearest'` takes the element at each cell's start, and `'nearest-exact'` that at its
        centre. `'linear'` and `'cubic'` interpolate, and repeat the edges. `'area'` takes the mean
        of the elements that the cell touches.
      step: The width of a new cell, in old ones. The default is the ratio of the lengths.
      align_corners: Whether the first and last elements keep their places, and not the outer edges.
      antialias: Whether the filter widens with the cells when the axis shrinks.
    returns: A tensor with that length along `axis`.
    doc: |
      Resample one axis to another length.

      `nn.interpolate(input, size=None, scale_factor=None, mode="nearest", align_corners=None,
      recompute_scale_factor=None, antialias=False)` calls it for each spatial axis. So do
      `nn.adaptive_avg_pool1d(input, output_size)` and its 2-D and 3-D forms, with `'area'`.

      >>> nn.resize(asarray([0.0, 4.0]), 5, align_corners=True)
      Tensor([0., 1., 2., 3., 4.], dtype=float64)

  nn.grid_sample:
    group: images
    signature: >
      (input, grid, mode: Literal['bilinear', 'nearest', 'bicubic'] = 'bilinear',
       padding_mode: Literal['zeros', 'border', 'reflection'] = 'zeros', align_corners: bool = None)
    dtypes: [floats]
    autocast: float32
    compose: |
      assert 4 <= input.ndim <= 5, f"expected images or volumes, but the shape is {input.shape}"
      examples, channels, *sides = input.shape
      rank, points = len(sides), prod(grid.shape[1:-1])
      assert grid.ndim == input.ndim and (grid.shape[0], grid.shape[-1]) == (examples, rank), (
          f"a grid of shape {grid.shape} does not fit shape {input.shape}"
      )
      assert min(sides) > 0, f"there is nothing to sample in shape {input.shape}"
      is_aligned = align_corners is not None and align_corners
      # From here, the axes are (side, tap, example, point).
      listed = reshape(primitives.widened(grid), (examples, points, rank))
      unit = reshape(moveaxis(listed, -1, 0)[::-1], (rank, 1, examples, points), copy=True)
      last = stack([full((1, 1, 1), side - 1, device=input.device) for side in sides])
      span = last if is_aligned else last + 1
      stretched = (unit + 1) * astype(span, unit.dtype) / 2
      at = stretched if is_aligned else stretched - 0.5
      base = round(at) if mode == 'nearest' else floor(at)
      reach = (0, 1) if mode == 'nearest' else (0, 2) if mode == 'bilinear' else (-1, 3)
      offsets = arange(reach[0], reach[1], device=input.device)[:, None, None]
      ahead = at - base - astype(offsets, at.dtype)
      gaps = where(offsets <= 0, ahead, -ahead)
      weights = (
          ones_like(gaps) if mode == 'nearest' else 1 - gaps if mode == 'bilinear'
          else primitives.cubic_weight(gaps, -0.75)
      )
      taps = astype(clip(base, -1e18, 1e18), int64) + offsets
      period = clip(2 * span, 1)
      inside = (
          minimum(taps % period, period - (0 if is_aligned else 1) - taps % period)
          if padding_mode == 'reflection' else clip(taps, 0, last)
      )
      strides = stack([
          full((1, 1, 1), prod(sides[i + 1 :]), device=input.device) for i in range(rank)
      ])
      # A tap that is outside along any axis makes the sum negative.
      steps = (
          where(inside == taps, taps * strides, -prod(sides)) if padding_mode == 'zeros'
          else inside * strides
      )
      plane_steps = steps[-2][:, None] + steps[-1]
      areas = weights[-2][:, None] * weights[-1]
      shape = (offsets.size**rank, examples, points)
      sources = reshape(plane_steps if rank == 2 else steps[0][:, None, None] + plane_steps, shape)
      shares = reshape(areas if rank == 2 else weights[0][:, None, None] * areas, shape)
      image = reshape(input, (examples, channels, prod(sides))).mT
      sampled = primitives.resample(image, moveaxis(sources, 0, -1), moveaxis(shares, 0, -1))
      y = reshape(sampled.mT, (examples, channels, *grid.shape[1:-1]), copy=True)
      astype(y, result_type(input, grid), copy=False)
    reference: >
      np.einsum(
        "nchw,nijh,nijw->ncij",
        np.pad(
          input, [(0, 0), (0, 0), (4, 4), (4, 4)],
          {"zeros": "constant", "border": "edge", "reflection": "symmetric"}[padding_mode],
        ),
        *(
          g < 0.5 if mode == "nearest" else np.maximum(1 - g, 0) if mode == "bilinear"
          else (g < 1) * (1.25 * g**3 - 2.25 * g**2 + 1)
          + (1 <= g) * (g < 2) * (-0.75 * g**3 + 3.75 * g**2 - 6 * g + 3)
          for g in (
            np.abs(np.arange(-4, n + 4, dtype=grid.dtype) + 0.5 - (grid[..., [k]] + 1) * n / 2)
            for k, n in ((1, input.shape[2]), (0, input.shape[3]))
          )
        ),
      )
    samples:
      - >-
        input=np.resize(input, (1, 1, 2, 2)),
        grid=np.array([[[[0.25, 0.125], [1.25, 0.375]]]], input.dtype)
    scale: np.abs(input).max()
    tolerance: 32
    parameters:
      input: Images of shape `(N, C, H, W)`, or volumes of shape `(N, C, D, H, W)`.
      grid: >
        Points of shape `(N, ..., 2)` or `(N, ..., 3)`, with as many axes as `input`. Each is `x`,
        `y` and perhaps `z`, which go from -1 to 1 along `W`, `H` and `D`.
      mode: How to read between the pixels. For a volume, `'bilinear'` is linear along all three.
      padding_mode: What lies outside the image.
      align_corners: Whether -1 and 1 are the centres of the outer pixels, and not their edges.
    returns: A tensor of shape `(N, C, ...)`, with the middle lengths of `grid`.
    doc: |
      Read images or volumes at any points, between their pixels too.

      At a pixel's centre, a point's gradient is the slope toward higher coordinates.

      >>> nn.grid_sample(asarray([[[[2.0, 4.0]]]]), asarray([[[[0.0, 0.0], [1.0, 0.0]]]]))
      Tensor([[[[3., 2.]]]], dtype=float64)

  primitives.resample_along:
    group: images
    signature: "(x, sources: Tensor, shares, axis: int, /)"
    dtypes: [float32, float64]
    compose: |
      assert sources.ndim == 2 == shares.ndim, "sources and shares must be matrices"
      along = axis_index(axis, x.ndim)
      before = x.shape[:along]
      after = x.shape[along + 1 :]
      rows = reshape(x, (prod(before), x.shape[along], prod(after)))
      shape = (*before, sources.shape[0], *after)
      # Vectors go along the last axis, so that cannot be the one that is resampled.
      (
          reshape(primitives.resample(rows[..., 0].mT, sources, shares).mT, shape, copy=True)
          if prod(after) == 1 else reshape(primitives.resample(rows, sources, shares), shape)
      )
    reference: np.einsum("...ij,ij->...i", np.take(x, sources, axis), shares)
    samples:
      - >-
        x=np.resize(x, (2, 3)), sources=np.array([[2, 0]]), shares=np.resize(shares, (1, 2)),
        axis=-1
    scale: np.abs(x).max() * np.abs(shares).max()
    tolerance: *few_hundred_terms
    parameters:
      sources: For each new position, a row of old ones. A negative one is left out.
      shares: The weight of each.
      axis: The axis along which the positions count.
    returns: A tensor with a position along `axis` for each row of `sources`.
    doc: |
      Apply `primitives.resample` along any axis, for `nn.resize`.

      >>> primitives.resample_along(asarray([2.0, 4.0]), asarray([[0, 1]]), ones((1, 2)), 0)
      Tensor([6.], dtype=float64)

  primitives.resample:
    group: images
    signature: "(x: [..., L, F], sources: int64[..., O, K], shares: [..., O, K]) -> y[..., O, F]"
    dtypes: [float32, float64]
    formula: |
      y[o, f] = sum(shares[o, k] * x[sources[o, k], f] for k in range(K) if sources[o, k] >= 0)
    scale: np.max(np.abs(x), initial=0) * np.max(np.abs(shares), initial=0)
    tolerance: *few_hundred_terms
    parameters:
      x: The rows to draw on.
      sources: For each row of the result, `K` positions among them. A negative one is left out.
      shares: The weight of each.
    doc: |
      Make each row of the result from a few weighted rows, as resizing and pooling do.

      >>> primitives.resample(asarray([[2.0], [4.0]]), asarray([[0, 1]]), asarray([[0.5, 0.5]]))
      Tensor([[3.]], dtype=float64)

  primitives.cubic_weight:
    group: images
    signature: "(gap, slope: float, /)"
    dtypes: [float32, float64]
    formula: |
      near = ((slope + 2) * gap - 1) * gap - 1
      where(gap > 2, 0, (gap - 1) * where(gap <= 1, near, slope * square(gap - 2)))
    samples: [slope=-0.75]
    domain: [0, 3]
    gradient_tolerance: {float64: {absolute: 1e-14}, float32: {absolute: 4e-6}}
    parameters:
      gap: The distance of a pixel from the point, which is at least 0.
      slope: The filter's slope at a distance of 1.
    doc: |
      Return the weight of a pixel in cubic convolution, as Keys defined it.

      >>> primitives.cubic_weight(asarray([0.5, 1.5]), -0.5)
      Tensor([ 0.5625, -0.0625], dtype=float64)

  # ---- Optimizers --------------------------------------------------------------------------

  optim.sgd:
    group: optimizers
    signature: >
      (param, grad, momentum_buffer=None, *, lr: float = 1e-3, momentum: float = 0.0,
       dampening: float = 0.0, weight_decay: float = 0.0, nesterov: bool = False)
      -> (new_param, new_buffer)
    dtypes: [floats]
    formula: |
      assert lr >= 0 and momentum >= 0 and weight_decay >= 0, (
          "lr, momentum and weight_decay must be at least 0"
      )
      slope = grad if weight_decay == 0 else grad + weight_decay * param
      new_buffer = (
          slope if momentum_buffer is None or momentum == 0
          else momentum * momentum_buffer + (1 - dampening) * slope
      )
      new_param = param - lr * (slope + momentum * new_buffer if nesterov else new_buffer)
    samples:
      - lr=0.25, momentum=0.0, weight_decay=0.0, nesterov=False
      - lr=0.1, momentum=0.9, dampening=0.25, weight_decay=0.01
    parameters:
      momentum_buffer: The last step's direction. Without it, this step's is the gradient.
      momentum: The share of that direction which is kept.
      dampening: The share of the gradient that is left out of the new direction.
      nesterov: Whether to step by the gradient plus `momentum` times the new direction.
    returns: The parameter after the step, and the new direction.
    doc: |
      Take one step of gradient descent, with momentum if that is given.

      To step in place, give `out=(param, momentum_buffer)`, or `out=(param, None)`.

      >>> param = asarray([1.0, 2.0])
      >>> _ = optim.sgd(param, asarray([10.0, -10.0]), lr=0.1, out=(param, None))
      >>> param
      Tensor([0., 3.], dtype=float64)

  optim.adam:
    group: optimizers
    signature: >
      (param, grad, exp_avg, exp_avg_sq, step: int, *, lr: float = 1e-3, beta1: float = 0.9,
       beta2: float = 0.999, eps: float = 1e-8, weight_decay: float = 0.0)
      -> (new_param, new_avg, new_avg_sq)
    dtypes: [floats]
    formula: |
      assert step >= 1, "step must be at least 1"
      assert 0 <= beta1 < 1 and 0 <= beta2 < 1, "beta1 and beta2 must be at least 0 and below 1"
      assert lr >= 0 and eps >= 0 and weight_decay >= 0, (
          "lr, eps and weight_decay must be at least 0"
      )
      slope = grad if weight_decay == 0 else grad + weight_decay * param
      new_avg = beta1 * exp_avg + (1 - beta1) * slope
      new_avg_sq = beta2 * exp_avg_sq + (1 - beta2) * slope * slope
      # The averages start from 0, and have reached only 1 - beta ** step of their size.
      rate, gain = lr / (1 - beta1**step), 1 / sqrt(1 - beta2**step)
      new_param = param - rate * (new_avg / (sqrt(new_avg_sq) * gain + eps))
    gradient: none
    samples: &adam_steps
      - step=1, weight_decay=0.0
      - step=7, lr=0.1, beta1=0.5, weight_decay=0.01
    parameters: &adam_parameters
      exp_avg: The moving average of the gradients, which starts as zeros.
      exp_avg_sq: That of their squares.
      step: The number of this step, from 1.
      beta1: The share of `exp_avg` that is kept.
      beta2: The share of `exp_avg_sq` that is kept.
      eps: &floor Added to the root that the step is divided by.
    returns: &adam_results The parameter and the two averages, after the step.
    doc: |
      Take one step of Adam.

      To step in place, give `out=(param, exp_avg, exp_avg_sq)`.

      >>> optim.adam(ones(1), asarray([5.0]), zeros(1), zeros(1), 1, lr=0.25, eps=0)[0]
      Tensor([0.75], dtype=float64)

  optim.adamw:
    group: optimizers
    signature: >
      (param, grad, exp_avg, exp_avg_sq, step: int, *, lr: float = 1e-3, beta1: float = 0.9,
       beta2: float = 0.999, eps: float = 1e-8, weight_decay: float = 1e-2)
      -> (new_param, new_avg, new_avg_sq)
    dtypes: [floats]
    formula: |
      assert weight_decay >= 0, "weight_decay must be at least 0"
      new_param, new_avg, new_avg_sq = optim.adam(
          param * (1 - lr * weight_decay), grad, exp_avg, exp_avg_sq, step,
          lr=lr, beta1=beta1, beta2=beta2, eps=eps,
      )
    gradient: none
    samples: *adam_steps
    parameters:
      <<: *adam_parameters
      weight_decay: The parameter first shrinks by `lr` times this share of itself.
    returns: *adam_results
    doc: |
      Take one step of `optim.adam`, with a weight decay that bypasses the averages.

      To step in place, give `out=(param, exp_avg, exp_avg_sq)`.

      >>> optim.adamw(ones(1), zeros(1), zeros(1), zeros(1), 1, lr=0.5, weight_decay=0.5)[0]
      Tensor([0.75], dtype=float64)

  optim.rmsprop:
    group: optimizers
    signature: >
      (param, grad, square_avg, *, lr: float = 1e-2, alpha: float = 0.99, eps: float = 1e-8,
       weight_decay: float = 0.0) -> (new_param, new_avg)
    dtypes: [floats]
    formula: |
      assert 0 <= alpha <= 1, "alpha must be from 0 to 1"
      assert lr >= 0 and eps >= 0 and weight_decay >= 0, (
          "lr, eps and weight_decay must be at least 0"
      )
      slope = grad if weight_decay == 0 else grad + weight_decay * param
      new_avg = alpha * square_avg + (1 - alpha) * slope * slope
      new_param = param - lr * (slope / (sqrt(new_avg) + eps))
    gradient: none
    samples: [weight_decay=0.0, "lr=0.1, alpha=0.5, weight_decay=0.01"]
    parameters:
      square_avg: The moving average of the squared gradients, which starts as zeros.
      alpha: The share of it that is kept.
      eps: *floor
    returns: The parameter and the average, after the step.
    doc: |
      Take one step of RMSProp, with no momentum and no centring.

      To step in place, give `out=(param, square_avg)`.

      >>> optim.rmsprop(ones(1), asarray([4.0]), zeros(1), lr=0.25, alpha=0.75, eps=0)
      (Tensor([0.5], dtype=float64), Tensor([4.], dtype=float64))

  optim.adagrad:
    group: optimizers
    signature: >
      (param, grad, state_sum, step: int = 1, *, lr: float = 1e-2, lr_decay: float = 0.0,
       weight_decay: float = 0.0, eps: float = 1e-10) -> (new_param, new_sum)
    dtypes: [floats]
    formula: |
      assert step >= 1, "step counts from 1"
      assert lr >= 0 and lr_decay >= 0 and weight_decay >= 0 and eps >= 0, (
          "lr, lr_decay, weight_decay and eps must be at least 0"
      )
      slope = grad if weight_decay == 0 else grad + weight_decay * param
      new_sum = state_sum + slope * slope
      new_param = param - lr / (1 + (step - 1) * lr_decay) * (slope / (sqrt(new_sum) + eps))
    gradient: none
    samples: [weight_decay=0.0, "step=3, lr_decay=0.5, weight_decay=0.01"]
    parameters:
      state_sum: The sum of the squared gradients so far, which starts as zeros.
      step: The number of this step, from 1. Only `lr_decay` needs it.
      lr_decay: The rate is `lr / (1 + (step - 1) * lr_decay)`.
      eps: *floor
    returns: The parameter and the sum, after the step.
    doc: |
      Take one step of Adagrad.

      To step in place, give `out=(param, state_sum)`.

      >>> optim.adagrad(ones(1), asarray([3.0]), asarray([16.0]), lr=1.0, eps=0)
      (Tensor([0.4], dtype=float64), Tensor([25.], dtype=float64))

  # ---- Primitives that no other op stands for ----------------------------------------------

  primitives.fma:
    signature: "(x, y, z, /)"
    dtypes: [floats]
    formula: fma(x, y, z)
    doc: |
      Return `x * y + z`, rounded once.

      >>> primitives.fma(0.1, 10.0, -1.0)
      Tensor(5.55111512e-17, dtype=float64)

  primitives.binade:
    signature: "(x, /)"
    dtypes: [floats]
    formula: binade(x)
    doc: |
      Return the power of two at or below `abs(x)`, but never so far out as to be subnormal.

      >>> primitives.binade(asarray([5.0, -0.3]))
      Tensor([4.  , 0.25], dtype=float64)

  primitives.multiply_high:
    signature: "(x, y, /)"
    dtypes: [uint64]
    formula: multiply_high(x, y)
    doc: |
      Return the upper 64 bits of the whole product.

      >>> primitives.multiply_high(asarray(2**63, dtype=uint64), 6)
      Tensor(3, dtype=uint64)

  primitives.complex:
    signature: "(re, im, /)"
    dtypes: [floats]
    formula: complex(re, im)
    doc: |
      Return the complex numbers with these parts.

      >>> primitives.complex(asarray([1.0]), 2.0)
      Tensor([1.+2.j], dtype=complex128)

  primitives.soft_tail:
    signature: "(x, /)"
    dtypes: [floats]
    formula:
      float64: log1p(exp(-abs(x)))
      floats: |
        # For e up to 1, log1p(e) is 2 atanh(s), whose short series starts with 2 s = e - s e.
        e = exp(-abs(x))
        s = e / (2 + e)
        z = s * s
        high = fma(fma(fma(2 / 15, z, 2 / 13), z, 2 / 11), z, 2 / 9)
        series = fma(fma(fma(high, z, 2 / 7), z, 2 / 5), z, 2 / 3)
        fma(s, fma(z, series, -e), e)
    gradient:
      x: -grad * sign(x) * sigmoid(-abs(x))
    reference: np.log1p(np.exp(-np.abs(x)))
    tolerance: 2
    doc: |
      Return `log1p(exp(-abs(x)))`, by which `nn.softplus` exceeds `relu`.

      >>> primitives.soft_tail(asarray([0.0, inf]))
      Tensor([0.69314718, 0.        ], dtype=float64)

  primitives.erfc:
    signature: "(x, /)"
    dtypes: [floats]
    formula: erfc(x)
    reference: scipy.special.erfc(x)
    tolerance: {ulp: 4, absolute: 1e-307, reason: it is a product of rounded factors}
    doc: |
      Return `1 - erf(x)`, accurate for large `x`.

      >>> primitives.erfc(asarray([0.0, 10.0]))
      Tensor([1.00000000e+00, 2.08848758e-45], dtype=float64)

  primitives.ndtr:
    signature: "(x, /)"
    dtypes: [floats]
    formula: ndtr(x)
    reference: scipy.special.ndtr(x)
    tolerance: {ulp: 4, absolute: 1e-307, reason: it is a product of rounded factors}
    doc: |
      Return the standard normal distribution function, accurate in its negative tail.

      >>> primitives.ndtr(asarray([0.0, -10.0]))
      Tensor([5.00000000e-01, 7.61985302e-24], dtype=float64)

  primitives.polygamma:
    signature: "(order: Tensor[int64], x, /)"
    dtypes: [floats]
    formula: polygamma(astype(order, dtype), x)
    gradient:
      x: |
        at_pole = 0 if isinf(result) else nan
        grad * (at_pole if x < 0 and x == floor(x) else polygamma(astype(order + 1, dtype), x))
    samples: [order=1, order=2]
    scale: np.where(x < 0, 1, 0)
    tolerance: {ulp: 4, reason: it is a sum over poles}
    parameters:
      order: Which derivative, as integers.
    doc: |
      Return a derivative of `digamma`, of an order from 0 to 100.

      >>> primitives.polygamma(1, asarray([1.0]))
      Tensor([1.64493407], dtype=float64)

  primitives.random_bits:
    signature: "(key, position: Tensor[int64], /)"
    dtypes: [uint64]
    formula: random_bits(key, position)
    parameters:
      key: The stream, as uint64.
      position: Places in it, as int64.
    doc: |
      Return the 64 random bits that the stream `key` has at each position.

      >>> primitives.random_bits(asarray(0, dtype=uint64), 0)
      Tensor(11077253088097075545, dtype=uint64)

  primitives.uniform:
    signature: >
      (key: Tensor[uint64], position: Tensor[int64], /, *, shape: Shape = (), dtype: DType = None)
    dtypes: [float32, float64]
    formula: uniform(key, position)
    parameters:
      key: The stream, as uint64.
      position: Places in it, as int64.
    doc: |
      Return the number from 0 to below 1 that the stream `key` has at each position.

      >>> primitives.uniform(0, 0)
      Tensor(0.60049909, dtype=float64)

  primitives.normal:
    signature: >
      (key: Tensor[uint64], position: Tensor[int64], /, *, shape: Shape = (), dtype: DType = None)
    dtypes: [float32, float64]
    formula: normal(key, position)
    tolerance: {ulp: 4, reason: "it is a product of a root, a sine and a cosine"}
    parameters:
      key: The stream, as uint64.
      position: Places in it, as int64.
    doc: |
      Return the standard normal number that the stream `key` has at each position.

      >>> primitives.normal(0, 0).shape
      ()

  primitives.add_rows:
    signature: "(x: [..., N, F], indices: int64[..., E], values: [..., E, F]) -> y[..., N, F]"
    dtypes: [numeric]
    formula: |
      y[n, f] = x[n, f]
      for e in range(E):
          y[indices[e] + N if indices[e] < 0 else indices[e], f] += values[e, f]
    gradient: none
    scale: np.abs(x) + np.sum(np.abs(values), -2, keepdims=True)
    tolerance: *scatters
    parameters:
      x: The rows to add to.
      indices: Positions among them. A negative one counts from the end.
      values: A row for each.
    doc: |
      Add row `e` of `values` to row `indices[e]` of `x`, for `index_add` and `scatter_add`.

      >>> primitives.add_rows(zeros((2, 1)), asarray([-1, 1]), ones((2, 1)))
      Tensor([[0.],
              [2.]], dtype=float64)

  primitives.add_at:
    signature: "(x: [..., N], indices: int64[..., E], values: [..., E]) -> y[..., N]"
    dtypes: [numeric]
    formula: |
      y[n] = x[n]
      for e in range(E):
          y[indices[e] + N if indices[e] < 0 else indices[e]] += values[e]
    gradient: none
    scale: np.abs(x) + np.sum(np.abs(values), -1, keepdims=True)
    tolerance: *scatters
    doc: |
      Apply `primitives.add_rows` to rows of one element, with vectors along `x`.

      >>> primitives.add_at(zeros(2), asarray([1, -1]), asarray([2.0, 3.0]))
      Tensor([0., 5.], dtype=float64)

  primitives.resized:
    signature: "(x, shape: Shape, /)"
    dtypes: *fourier
    native: resized
    header: fft
    batched: primitives.resized(x, (x.shape[0], *shape))
    shape: |
      assert len(shape) == x.ndim, f"shape {x.shape} cannot become {shape}"
      shape
    gradient: {x: "primitives.resized(grad, x.shape)"}
    reference: np.pad(x, [(0, n) for n in shape])[tuple(map(slice, shape))]
    min_dimensions: 1
    samples: ["shape=(4,) * x.ndim"]
    returns: A tensor of that shape.
    doc: |
      Cut `x`, or pad it with zeros, at the end of each axis, as the Fourier transforms do.

      >>> primitives.resized(ones((1, 3)), (2, 2)).tolist()
      [[1.0, 1.0], [0.0, 0.0]]

  primitives.last_sources:
    group: gathering
    signature: "(own: [..., N], indices: int64[..., E]) -> source[..., N]"
    dtypes: [int64]
    formula: |
      source[n] = own[n]
      place[e] = indices[e] + N if indices[e] < 0 else indices[e]
      for e in range(E):
          source[place[e]] = maximum(source[place[e]], N + e)
    parameters:
      own: What a position gives if no index names it, which is below `N`.
      indices: Positions. A negative one counts from the end.
    doc: |
      Give each position `N + e` for the last of `indices` that names it, for `put_along_axis`.

      >>> primitives.last_sources(arange(3), asarray([1, 1]))
      Tensor([0, 4, 2], dtype=int64)

  primitives.running_logaddexp:
    group: scans
    signature: "(x: [..., T]) -> y[..., T]"
    dtypes: [float64]
    formula: y[t] = logaddexp(y[t - 1], x[t]) if t > 0 else x[t]
    samples: ["x=x[..., :5]"]
    scale: 1
    tolerance: *running_total
    doc: |
      Apply `logcumsumexp` along the last axis.

      >>> primitives.running_logaddexp(zeros(2))
      Tensor([0.        , 0.69314718], dtype=float64)

  primitives.sorted_rows:
    group: statistics
    signature: "(x, /, *, axis: Axes = None)"
    dtypes: [real]
    compose: |
      axes = range(x.ndim) if axis is None else tuple(axis)
      moved = moveaxis(x, axes, range(-len(axes), 0))
      split = x.ndim - len(axes)
      sort(reshape(moved, (*moved.shape[:split], prod(moved.shape[split:]))))
    domain: {bfloat16: [-9, 9]}  # NumPy does not sort its NaNs last.
    samples: ["x=np.resize(x, (2, 2)), axis=0", "x=np.resize(x, (1, 3)), axis=None"]
    returns: A tensor with the other axes, and then one for all of `axis`.
    doc: |
      Merge the given axes into a last one and sort along it, for `median` and `quantile`.

      >>> primitives.sorted_rows(asarray([[3, 1], [2, 0]]), axis=0).tolist()
      [[2, 3], [0, 1]]
