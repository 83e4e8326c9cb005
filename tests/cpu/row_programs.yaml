# Row formulas with the steps that no built-in op has, for test_row_programs.py.
version: 1
package: row_programs
ops:
  positions:
    signature: "(x, pick: PerRow[int64], *, axis: Axes = -1) -> (change, picked, weighted)"
    dtypes: [float16, float32]
    formula: |
      change = where(index() > 0, x - x[index() - 1], x[pick])
      picked = x[pick]
      weighted = sum(int64(x) * index()) + pick
    doc: Gathers for each element and for each row, and outputs of both shapes.

  chained:
    signature: "(x, /, *, axis: Axis = -1) -> (twice, total)"
    dtypes: [int32]
    formula: |
      once = cumulative_sum(x)
      twice = cumulative_sum(once - max(once, initial=0))
      total = sum(cumulative_sum(once ^ 5))
    doc: Scans of scans within a pass, and one that a later pass needs again.

  bounds:
    signature: "(x, /) -> (low, high)"
    dtypes: [int8]
    formula: min(x, initial=int16(1000)), max(x, initial=-inf)
    doc: Initial values that the row's dtype cannot hold.

  scaled:
    signature: "(x, scale: Tensor[float32], /)"
    dtypes: [float16]
    formula: astype(x * scale, x.dtype)
    doc: A float32 operand beside halves, which a loop on halves must not round.

  numbered:
    signature: "(x, /) -> (position, last)"
    dtypes: [float32]
    formula: |
      position = index()
      last = max(where(x == max(x), position, -1))
    doc: Positions that are stored, and read again by a later pass.

  doubled_if_high:
    signature: "(x, weight, /)"
    dtypes: [float64]
    formula: where(rare(any(x > 100)), 2 * x * weight, x * weight)
    doc: Its gradient finds the rare rows in the very pass that has the terms of the weight.
