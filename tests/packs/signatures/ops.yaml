# The types of parameters and results that no formula has, and `promote: first`.
version: 1
package: signature_ops

ops:
  join:
    signature: "(arrays: list[Tensor], /, *, axis: Axis = 0)"
    compose: concat(arrays, axis=axis)
    gradient: none
    min_dimensions: 1
    doc: Passes a list on.

  layers:
    signature: "(*arrays: Tensor, axis: int = -1)"
    dtypes: [int64, float64]
    compose: stack(arrays, axis=axis)
    gradient: none
    doc: Takes any number of tensors.

  twice:
    signature: "(x)"
    dtypes: [float64]
    compose: concat([x, -x], axis=None)
    gradient: {x: 0}
    doc: Makes a list.

  place:
    signature: "(x, y, *, side: Literal['left', 'right'] = 'left', sorter: Tensor | None = None)"
    dtypes: [int64]
    compose: searchsorted(x, y, side=side, sorter=sorter)
    samples: ["x=np.sort(y.ravel()), sorter=None", "x=y.ravel(), sorter=np.argsort(y.ravel())"]
    doc: Passes on a word and an optional tensor.

  contract:
    signature: "(x, y, *, axes: AxisPairs = 1)"
    dtypes: [int64]
    compose: tensordot(x, y, axes=axes)
    min_dimensions: 1
    samples: ["y=x.T, axes=((-1,), (0,))", "y=x.T, axes=1"]
    doc: Passes on pairs of axes.

  stretch:
    signature: "(x, repeats: Counts, *, over: Axes = (0,), axis: Axis = None)"
    dtypes: [int64]
    compose: repeat(flip(x, axis=over), repeats, axis=axis)
    min_dimensions: 1
    samples: [repeats=2, "repeats=np.arange(x.size) % 3, axis=None"]
    doc: Passes on counts and a tuple that is a default.

  cap:
    signature: "(x, top)"
    dtypes: [int8, int64, float32, float64]
    promote: first
    formula: minimum(x, top)
    doc: Keeps the dtype of `x`.

  capped:
    signature: "(x, top: Tensor)"
    dtypes: [int8, float32]
    compose: clip(x, -1000, top)
    doc: Calls an op that has limits.

  halves:
    signature: "(x, /) -> (low, high)"
    dtypes: [int64]
    native: halves
    shape: |
      assert x.ndim > 0, f"shape {x.shape} has no axis"
      x.shape, x.shape
    min_dimensions: 1
    result_dtype: uint32, int32
    reference: x.astype(np.uint32), (x >> 32).astype(np.int32)
    doc: Has two outputs.

  flat:
    signature: "(*arrays: Tensor, order: Literal['given', 'reversed'] = 'given') -> tuple[Tensor, ...]"
    dtypes: [int64, float64]
    native: flat
    shape: "[(x.size,) for x in arrays[:: 1 if order == 'given' else -1]]"
    gradient: none
    reference: "[x.ravel() for x in arrays][:: 1 if order == 'given' else -1]"
    doc: Takes and returns any number of tensors.

  widths:
    signature: "(x, y=None)"
    dtypes: [int8, int64]
    promote: exact
    native: widths
    shape: (2,)
    result_dtype: int64
    reference: np.array([x.itemsize, 0 if y is None else y.itemsize])
    samples: [y=None, y=x]
    doc: Gets its operands unconverted.

  echo:
    signature: >
      (x, counts: Counts, pairs: AxisPairs = 2, n: int | None = 1, *,
       value: Scalar = 7, device: Device = None)
    dtypes: [int64]
    native: echo
    reference: np.array([counts, pairs, n, value, 0])
    samples: ["counts=3, value=4, device=None"]
    doc: Reports its arguments, and declares no shape.

  liar:
    signature: "(x)"
    dtypes: [int64]
    native: liar
    shape: (x.size + 1,)
    reference: np.zeros(x.size, np.int64)
    doc: Declares a wrong shape.

  scratch:
    signature: "(x)"
    dtypes: [float64]
    compose: empty_like(x)
    reference: np.ones_like(x)
    doc: Leaves its result unset, as the op that it calls does.

  neighbour:
    signature: "(x, y)"
    dtypes: [float16]
    formula: nextafter(x, y)
    gradient: none
    reference: np.where(x == y, y, np.nextafter(x, y))
    tolerance: 0
    doc: Depends on its precision, as the op that it calls does.
