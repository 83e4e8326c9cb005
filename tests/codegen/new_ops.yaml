# Ops that use every feature of formulas and compositions, for a test to append to the spec.
# Their dtype lists are short, to keep that build short.
ops:
  # ---- Formulas ----------------------------------------------------------------------------

  blend:
    group: trial
    signature: "(x, y, /, weight: float = 0.3)"
    dtypes: [int16, bfloat16, float32]
    formula: |
      rest = 1 - weight
      mixed = rest * x
      mixed += weight * y
      -mixed / 3
    doc: |
      Assignments, each operator and a `float`, and a doc with "quotes", a \ and an é.

      >>> blend(asarray([6.0], dtype=float32), 0, weight=0.5)
      Tensor([-1.], dtype=float32)

  affine:
    group: trial
    signature: "(x, /, gain: int, offset: Scalar, *, flip: bool = False)"
    dtypes: [int8, uint64, float16]
    formula: x * gain + offset - x * flip
    reference: x * x.dtype.type(gain) + x.dtype.type(offset) - x * x.dtype.type(flip)
    samples: [gain=3, "gain=2, flip=True"]
    doc: The other kinds of attribute.

  constants:
    group: trial
    signature: "(x, /)"
    dtypes: [bool, int64, uint64, float32, float64, complex64]
    formula:
      bool: True
      int64: x + -9223372036854775808
      uint64: x + 18446744073709551615
      float32: 2 * pi / 7 * x + 1 / inf + 1e-3
      complex: x + pi
      all: x * -inf + nan
    gradient: none  # In float64 it is NaN everywhere.
    doc: Literals and constants, in a formula for each set of dtypes.

  casts:
    group: trial
    signature: "(x, y, /, *, dtype: DType = None)"
    dtypes: [uint8, float16, float64]
    formula: |
      small = int8(x) + bool(y)
      half = bfloat16(y) + astype(small, float32)
      astype(half, x.dtype) + astype(2.5, dtype)
    samples: ["", dtype=np.float64]
    gradient: none  # Finite differences would see only the steps of bfloat16.
    doc: Every way to write a cast.

  first_of:
    group: trial
    signature: "(x, ignored, /)"
    dtypes: [bool, float16, complex128]
    formula: x
    doc: An operand passed through, and one that only broadcasts.

  ramp:
    group: trial
    signature: "(shape: Shape, dtype: DType, start: Scalar, *, device: Device = None)"
    dtypes: [int32, bfloat16]
    formula: start * 2 + 1
    doc: A formula without operands.

  inlined:
    group: trial
    signature: "(x, y, /, *, weight: float = 0.75)"
    dtypes: [int16, bfloat16, float32]
    formula: add(blend(x, y, weight=weight), blend(y, 2, 1)) + negative(blend(x, x))
    doc: Calls to other ops, with and without their defaults.

  inlined_attributes:
    group: trial
    signature: "(x, /)"
    dtypes: [int8, float16]
    formula: affine(x, 2, 1.5, flip=True)
    doc: A `Scalar` takes the dtype of the op that it is passed to.

  average:
    group: trial
    signature: "(x, /, *, axis: Axes = None, keepdims: bool = False)"
    dtypes: [bool, uint8, float16, float64]
    formula: sum(x) / count()
    reference: |
      np.divide(
        np.sum(x, axis=axis, keepdims=keepdims),
        int(np.sum(np.ones(x.shape), axis=axis).max(initial=0)),
      )
    domain: [0, 10]
    tolerance: 4
    doc: A reduction with `count()`.

  dot:
    group: trial
    signature: "(x, y, /, *, scale: int = 2)"
    dtypes: [int8, bfloat16, float32, complex64]
    formula:
      integers: sum(x * y) * scale
      all: sum(x * y) / scale
    domain: [1, 2]
    tolerance: {floats: 4, complex: 8}
    doc: A reduction along the last axis, of two operands.

  mean_square:
    group: trial
    signature: "(x, /, *, along: Axis = -1, keepdims: bool = False)"
    dtypes: [float16, float64]
    formula: average(multiply(x, x))
    domain: [-4, 4]
    tolerance: 4
    doc: An inlined reduction uses its caller's axis.

  call:
    group: trial
    signature: "(double, T, /, *, map: float = 2.0, call: int = 1)"
    dtypes: [float32]
    formula: |
      out = double * map
      total = out + T
      total * call + out
    doc: Names that mean something else in C++.

  newton_root:
    group: trial
    signature: "(x, /) -> (root, is_exact)"
    dtypes: [float16, float64]
    formula: |
      root = x
      for _ in range(6):
        root = (root + x / root) / 2
      is_exact = root * root == x
    domain: [0.1, 9]  # Elsewhere, its derived gradient overflows on the way.
    doc: A loop, and two outputs of different dtypes.

  masked:
    group: trial
    signature: "(x, mask: Tensor[bool], other=None, *, floor: float = None, strict: bool = False)"
    dtypes: [int32, float32]
    formula: |
      chosen = where(mask, x, -x if other is None else other)
      is_kept = floor is None or (chosen > floor if strict else chosen >= floor)
      where(is_kept and not 1 < chosen < 2, chosen, 0)
    samples: ["", floor=0.0, "floor=1.0, strict=True"]
    doc: Fixed and optional operands, an optional attribute, and conditions.

  bit_mix:
    group: trial
    signature: "(x, y, /)"
    dtypes: [int8, uint64]
    formula: (x << 3 ^ ~y >> (x & 7)) // (y | 1) % 2**5 + x**2 + (x < -1) + (int64(x) < y)
    doc: The other operators, and exact comparisons.

  quantised:
    group: trial
    signature: "(x, /, *, axis: Axis = -1, keepdims: bool = False) -> (values, scale)"
    dtypes: [bfloat16, float32]
    formula: |
      scale = max(abs(x), initial=0) / 127
      values = int8(round(x / scale))
    doc: Outputs of different shapes.

  requantised:
    group: trial
    signature: "(x, /)"
    dtypes: [float32]
    formula: |
      values, scale = quantised(x)
      values * scale
    doc: An inlined op with two outputs.

  picked_loss:
    group: trial
    signature: "(logits, target: PerRow[int64], weight: PerRow = None, *, axis: Axis = -1)"
    dtypes: [float16, float64]
    formula: |
      shifted = logits - max(logits)
      loss = log(sum(exp(shifted))) - shifted[target]
      loss if weight is None else loss * weight
    domain: [-4, 4]
    tolerance: {absolute: 1e-6, relative: 1e-6}
    doc: Per-row operands, dependent reductions and `x[i]`.

  steps:
    group: trial
    signature: "(x, /, *, axis: Axes = -1) -> (change, peak, share)"
    dtypes: [int16]
    formula: |
      change = x - x[index() - 1]
      peak = min(where(x == max(x, initial=-32768), index(), count()), initial=99)
      share = change * sum(change > 0) + x[count() // 2]
    doc: Positions along one axis or several.

  distribution:
    group: trial
    signature: "(x, /, *, axis: Axis = -1)"
    dtypes: [float32]
    formula: |
      mass = exp(x)
      running = cumulative_sum(mass)
      cumulative_sum(running / running[count() - 1]) + mass
    domain: [0, 1]
    tolerance: {relative: 1e-5}
    doc: Scans that depend on each other, and values that are kept between passes.

  counting:
    group: trial
    signature: "(shape: Shape, dtype: DType, start: Scalar, *, device: Device = None)"
    dtypes: [int32, float32]
    formula: start + index()
    doc: Positions without an operand.

  # ---- Compositions ------------------------------------------------------------------------

  spread:
    group: trial
    signature: "(x, y, /, *, factor: float = 1.5)"
    dtypes: [int8, float16, bfloat16, float64]
    compose: |
      out = -x + y
      out *= factor
      (out - 1) / blend(astype(y, float32), 2)
    gradient: none  # Finite differences in float64 would see the rounding to float32.
    doc: Operators, assignments, and calls to native ops and ops without a reference.

  doubled:
    group: trial
    signature: "(x, /)"
    compose: add(x, x)
    reference: x + x
    doc: It inherits the dtypes of what it calls.

  flattened:
    group: trial
    signature: "(x, /)"
    compose: reshape(x, x.size)
    doc: It ends with a native op, which has no `out` of its own.

  row_sums:
    group: trial
    signature: "(x, /, *, keepdims: bool = False)"
    dtypes: [int16]
    compose: sum(permute_dims(x, None), axis=(0,), keepdims=keepdims)
    doc: None and a tuple as axes.

  column_sums:
    group: trial
    signature: "(x, /)"
    dtypes: [uint8]
    compose: sum(x, axis=-2)
    doc: A fixed axis, so that it needs two dimensions.

  sevens_like:
    group: trial
    signature: "(like: Tensor, /, *, dtype: DType = None, device: Device = None)"
    dtypes: [int16, float32]
    compose: |
      shape = like.shape
      full(shape, 7, dtype=dtype or like.dtype, device=device or like.device)
    doc: Properties and `or`.

  pair:
    group: trial
    signature: "(value: Scalar, *, dtype: DType = None)"
    dtypes: [int64, float64]
    compose: fill_constant([1, 2], dtype or result_type(value, 1), value)
    doc: A shape spelled out, and `result_type`.

  scale_first:
    group: trial
    signature: "(x, /) -> (scale, values)"
    compose: |
      values, scale = quantised(x)
      values = -values
    doc: Named outputs, from an op with several.

  quantised_columns:
    group: trial
    signature: "(x, /) -> (values, scale)"
    compose: quantised(x, axis=0)
    doc: It hands `out` on to an op with several outputs.
