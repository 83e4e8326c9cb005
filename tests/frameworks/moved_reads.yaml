# Formulas that read a row at other positions, for test_moved_reads.py.
version: 1
package: moved_reads
ops:
  moved:
    signature: >-
      (x, start: PerRow[int64], at: Tensor[int64], *, by: int = 0, axis: Axes = -1)
      -> (shifted, mirrored, by_row, mirrored_by_row, anywhere)
    dtypes: [int16, float16, float32, complex128]
    formula: |
      shifted = x[index() + by]
      mirrored = x[count() - (index() - by)]
      by_row = x[start + index()]
      mirrored_by_row = x[-index() + start]
      anywhere = x[at]
    gradient: none
    doc: Each kind of read, straight into an output.

  from_peak:
    signature: "(x, *, axis: Axes = -1)"
    dtypes: [float32]
    formula: |
      before = x[index() - 1]
      change = where(index() > 0, x - before, 0)
      max(change) + before + x[argmax(change) + index()]
    gradient: none
    doc: A shift that a later pass reads again, and one that starts from a fold.

  taken:
    signature: "(x, at: Tensor[int64], *, axis: Axes = -1)"
    dtypes: [float16, float32, float64]
    formula: x[at]
    doc: Positions from a tensor.

  taken_as:
    signature: "(x, scale, at: Tensor[int64], dtype: DType)"
    dtypes: [float16, float32]
    formula: x[at] * scale
    doc: Its dtype is not that of the positions.

  mixed:
    signature: "(x, weight, start: PerRow[int64], *, axis: Axis = -1)"
    dtypes: [float64]
    formula: |
      halved = (x * weight)[index() // 2]
      turned = x[(index() + start) % count()]
      cumulative_sum(halved * turned) * x[-1 - index()]
    doc: Scatter sums beside a suffix sum, and a reversal whose cotangent has a running total.
