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

  # ---- Compositions ------------------------------------------------------------------------

  spread:
    group: trial
    signature: "(x, y, /, *, factor: float = 1.5)"
    dtypes: [int8, float16, bfloat16, float64]
    compose: |
      out = -x + y
      out *= factor
      (out - 1) / blend(astype(y, float32), 2)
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
