# Ops with the kinds of parameter and output that no built-in op has, for parameter_cases.py.
ops:
  sum_and_order:
    group: parameters
    signature: "(x, y, /) -> (total, is_less)"
    dtypes: [int32, float16, float32]
    formula: |
      total = x + y
      is_less = x < y
    doc: Add and compare.

  sine_and_self:
    group: parameters
    signature: "(x, /) -> (sine, same)"
    dtypes: [float32]
    formula: |
      sine = sin(x)
      same = x
    tolerance: 2
    doc: Take a sine, which has rare inputs, and copy.

  offset_and_peak:
    group: parameters
    signature: "(x, /, *, axis: Axes = -1, keepdims: bool = False) -> (offset, peak)"
    dtypes: [float32]
    formula: |
      peak = max(x)
      offset = x - peak
    doc: Subtract each row's largest element, and return that too.

  both_ways:
    group: parameters
    signature: "(x, y, /) -> (difference, total)"
    dtypes: [float32]
    compose: |
      difference = x - y
      total = x + y
    doc: Subtract and add.

  masked_step:
    group: parameters
    signature: >-
      (x, step: Tensor[int16], mask: Tensor[bool] = None, scale=None, *, shift: int = None)
    dtypes: [int16, int32]
    formula: |
      moved = x + step if scale is None else x * scale + step
      moved = moved if shift is None else moved + shift
      moved if mask is None else where(mask, moved, x)
    doc: Scale and move the chosen elements.

  pick:
    group: parameters
    signature: "(x, position: PerRow[int64], bias: PerRow = None, *, axis: Axis = -1)"
    dtypes: [int32, int64]
    formula: x[position] if bias is None else x[position] + bias
    doc: Read one element of each row.
