# One op for each way in which the runtime calls a pack.
version: 1
package: trial_ops

ops:
  blend:
    signature: "(x, y, /, mask: Tensor[bool] = None, *, weight: float = None)"
    dtypes: [int32, bfloat16, float32, float64]
    gradient: none
    formula: |
      total = add(x, y) if weight is None else x + astype(weight, x.dtype) * y
      total if mask is None else where(mask, total, x)
    doc: Add `y` to `x` where `mask` is true.

  centre:
    signature: "(x, /, shift: PerRow = None, *, axis: Axes = -1, keepdims: bool = False) -> (y, m)"
    dtypes: [float32, float64]
    formula: |
      m = max(x) if shift is None else max(x) + shift
      y = x - m
    doc: Subtract each row's largest element.

  sum:
    signature: "(x, y, /, *, axis: Axis = None) -> (total, doubled)"
    dtypes: [int32, float32, float64]
    compose: |
      doubled = blend(x * 2, y * 2)
      total = sum(doubled + ones(x.shape, dtype=doubled.dtype, device=x.device), axis=axis)
    doc: A composition that hides the op of opweave that it calls.

  window_sums:
    signature: "(x, /, width: int = 1, *, scale: float = None)"
    dtypes: [int32, float32, float64]
    native: window_sums
    reference: >
      (np.convolve(x.ravel(), np.ones(width), "valid") if x.size else np.zeros(0)).astype(x.dtype)
    gradient:
      x: reshape(grad, x.shape)
    doc: Sum each run of `width` elements.

  echo:
    signature: "(x, y, like: Tensor, shape: Shape, axes: Axes, flag: bool, dtype: DType = None)"
    dtypes: [real]
    native: echo
    reference: x
    samples: ["shape=(1,), axes=None, flag=True"]
    doc: Report the arguments as they arrived.
