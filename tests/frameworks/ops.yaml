# Ops with the features that the example pack lacks. Few dtypes keep the build short.
version: 1
package: odd_ops

ops:
  affine:
    signature: "(x, shift=None, *, keep: Tensor[bool] = None, factor: Scalar = 2)"
    dtypes: [int32, float32, float64]
    formula: |
      y = x * factor if shift is None else x * factor + shift
      y if keep is None else where(keep, y, 0)
    doc: Scale and shift.

  safe_root:
    signature: "(x)"
    dtypes: [float64]
    formula: where(x > 0, sqrt(x) * log(x), 3 * x)
    doc: The branch that is not taken is NaN, and so is its slope.

  pick:
    signature: "(x, position: PerRow[int64])"
    dtypes: [float64]
    formula: x[position] ** 2
    doc: Square one element of each row.

  weigh:
    signature: >
      (x, weight: PerRow, *, axis: Axes = -1, keepdims: bool = False) -> (y, total, place)
    dtypes: [float32, float64]
    formula: |
      total = sum(x * x) * weight
      y = x * total
      place = argmax(x)
    doc: A full output, a per-row one and an integer one.

  running:
    signature: "(x, *, axis: Axis = -1, include_initial: bool = False)"
    dtypes: [float64]
    formula: cumulative_sum(x * x)
    doc: The running sum of squares.

  running_total:
    signature: "(x, weight: PerRow, *, axis: Axis = -1, keepdims: bool = False)"
    dtypes: [float64]
    formula: sum(cumulative_sum(x * weight) ** 2)
    doc: A running total that is no output.

  ramp:
    signature: "(x, weight: PerRow, *, axis: Axis = -1, keepdims: bool = False)"
    dtypes: [float64]
    formula: index() * weight * x
    doc: A full output, and an axis that cannot be a tuple.

  snap:
    signature: "(x)"
    dtypes: [float64]
    formula: round(x)
    gradient: {x: grad}
    doc: Round, and pass the gradient straight through.

  padded:
    signature: "(x)"
    dtypes: [float64]
    formula: where(index() < 2, cumulative_prod(x) + cumulative_sum(log(x)), 0)
    doc: Only the first two elements of a row count.

  stop:
    signature: "(x)"
    dtypes: [float64]
    formula: x
    gradient: {x: 0}
    doc: Stop the gradient.

  plus_stopped_root:
    signature: "(x)"
    dtypes: [float64]
    formula: x + stop(sqrt(x))
    doc: The slope that is stopped can be infinite.

  layer:
    signature: "(x, w) -> (y, total)"
    dtypes: [float32, float64]
    compose: |
      y = affine(x, w) * ones_like(x) + x
      total = reduce_as(y * y, w)
    doc: Uses its inputs and one output twice, a native op and a creation op.

  flatten:
    signature: "(x)"
    compose: reshape(x, (-1,))
    doc: A view, in opweave.

  weighed_gaps:
    signature: "(x: [..., T], level, weight: [T]) -> y[..., T]"
    dtypes: [float64]
    formula: y[t] = weight[t] * (x[t] - level)
    doc: Indexed, with one operand that has no batch.

  mirrored:
    signature: "(x)"
    dtypes: [float64]
    compose: flip(x)
    gradient: {x: mirrored(grad)}
    batched: flip(mirrored(x), axis=0)
    doc: A composition that has its own rules, for a gradient and for a batch.

  scaled:
    signature: "(x, *, by: float)"
    dtypes: [float32]
    compose: x * by
    gradient: {x: grad}
    doc: Its own rule, and an attribute as an operand.

  both_ways:
    signature: "(x, y) -> (total, gap)"
    dtypes: [float64]
    compose: affine(x, y), x - y
    doc: A composition that is elementwise.

  halve:
    signature: "(x)"
    dtypes: [float64]
    compose: x / 2
    gradient: {x: grad * result}
    doc: Its own rule, which is not its derivative, reads its result.

  spread:
    signature: "(x, value)"
    dtypes: [float64]
    compose: x * full_like(x, value)
    doc: An operand becomes an attribute, through which no gradient passes.

  with_root:
    signature: "(x, w) -> (y, root, size)"
    dtypes: [float64]
    formula: |
      y = x * w
      root = sqrt(x)
      size = sum(log(x * x))
    doc: Side outputs whose slopes are not finite at 0.

  dequantize:
    signature: "(q: Tensor[int8], step: PerRow)"
    dtypes: [float64]
    formula: q * round(step)
    gradient: {step: grad * q}
    doc: A per-row operand's rule gives a term for each element.

  centred_slope:
    signature: "(x)"
    dtypes: [float64]
    formula: x
    gradient: {x: grad - mean(grad)}
    doc: Its rule works along an axis, and its formula does not.

  uses_centred_slope:
    signature: "(x)"
    dtypes: [float64]
    formula: where(x > 0, centred_slope(x), 0) + sum(x)
    doc: So no caller has a gradient.

  snapped_sum:
    signature: "(x)"
    dtypes: [float64]
    formula: round(sum(x))
    gradient: {x: grad}
    doc: Its rule needs a whole row.

  snapped_sum_of_mean:
    signature: "(x)"
    dtypes: [float64]
    formula: snapped_sum(mean(x))
    doc: And so does not fit this call.

  distinct:
    signature: "(x)"
    compose: unique_values(x) * 2
    doc: Its shape depends on the data.

  distinct_counts:
    signature: "(x) -> (values, counts)"
    compose: unique_counts(x)
    gradient: none
    doc: The same, in a composition whose calls PyTorch does not see.

  ranked_rows:
    signature: "(x, rows: Tensor)"
    dtypes: [float64]
    compose: sort(take(x, rows, axis=0)) @ matrix_transpose(x)
    doc: Native calls with shapes of their own, and no gradients.

  dither:
    signature: "(x, *, seed: Seed = None)"
    dtypes: [float32]
    formula: x + uniform(seed)
    doc: It draws.

  squared_halves:
    signature: "(x)"
    dtypes: [float64]
    compose: square(flip(x[:, 1:]) * matrix_transpose(exp(matrix_transpose(x + 1))[1:]))
    doc: Its gradient reads views of its argument and of its own tensors, forwards and backwards.

  flat_halve:
    signature: "(x)"
    dtypes: [float64]
    compose: reshape(halve(x), (-1,))
    doc: Its gradient reads a tensor of which its result is a view.
