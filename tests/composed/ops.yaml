# Namespaces, and compositions that work on shapes and lists.
version: 1
package: composed
ops:
  relu:
    signature: "(x, /)"
    dtypes: [float64]
    compose: relu(x) * 2
    doc: It is neither opweave's nor that of the namespace.

  nn.relu:
    signature: "(x, /)"
    dtypes: [float64]
    formula: where(x > 0, x, x / 4)
    doc: |
      A formula in a namespace.

      >>> nn.relu(asarray([-4.0, 1.0]))
      Tensor([-1.,  1.], dtype=float64)

  nn.total:
    signature: "(nn, /)"
    dtypes: [float64]
    formula: sum(nn.relu(nn))
    domain: [-4, 4]
    doc: It works along rows, and its parameter has the name of the namespace.

  type.both:
    signature: "(nn, /)"
    compose: nn.relu(nn) + relu(nn)
    gradient: {nn: "grad * where(nn > 0, 3.0, 0.25)"}
    doc: A composition with a rule, in a namespace with the name of one of Python's built-ins.

  flatten:
    signature: "(x, /, start: int = 0, end: int = -1)"
    dtypes: [float64]
    compose: |
      first, last = axis_index(start, x.ndim), axis_index(end, x.ndim)
      assert first <= last, f"axis {start} comes after axis {end}"
      reshape(x, (*x.shape[:first], prod(x.shape[first : last + 1]), *x.shape[last + 1 :]))
    min_dimensions: 1
    samples: ["start=0, end=-1", "start=1, end=-1", "start=0, end=-2"]
    doc: Merge the axes from `start` to `end`.

  split:
    signature: "(x, size: int, /, axis: int = 0) -> tuple[Tensor, ...]"
    dtypes: [float64]
    compose: |
      assert size > 0, f"size must be positive, not {size}"
      front = moveaxis(x, axis, 0)
      [moveaxis(front[i : i + size], 0, axis) for i in range(0, x.shape[axis], size)]
    samples: ["size=2, axis=0", "size=30, axis=-1"]
    doc: Cut `x` into parts of `size` along an axis. The last may be shorter.

  pixel_shuffle:
    signature: "(x, factor: int, /)"
    dtypes: [float64]
    compose: |
      *batch, channels, height, width = x.shape
      assert channels % factor**2 == 0, f"{channels} channels do not fill squares of {factor}"
      depth = channels // factor**2
      blocks = reshape(x, (*batch, depth, factor, factor, height, width))
      spread = moveaxis(blocks, (-4, -3), (-3, -1))
      reshape(spread, (*batch, depth, height * factor, width * factor))
    samples: ["x=np.concat([x, x[..., ::-1], x[..., ::-1, :], x], axis=-3), factor=2"]
    doc: Trade channels for height and width.

  glu:
    signature: "(x, /)"
    dtypes: [bfloat16, float64]
    compose: |
      half = x.shape[-1] // 2
      assert x.shape[-1] == 2 * half, f"the last length of {x.shape} must be even"
      x[..., :half] * sigmoid(x[..., half:])
    doc: Slices as operands.

  rotate_half:
    signature: "(x, /)"
    dtypes: [int8, float32]
    compose: |
      half = x.shape[-1] // 2
      concat([-x[..., half:], x[..., :half]], axis=-1)
    doc: A gradient through a list.

  mirrored:
    signature: "(x, /)"
    dtypes: [float64]
    compose: x.mT[::-1]
    doc: A property that is an op.

  sliced:
    signature: "(x, /, start: int = None, stop: int = None, step: int = None)"
    dtypes: [float64]
    compose: x[None, ..., start:stop:step]
    samples: ["", "start=-2, stop=-40, step=-3", "start=1, stop=99, step=2"]
    doc: It calls no op, and ends in a view.

  element:
    signature: "(x, row: int, column: int, /)"
    dtypes: [float64]
    compose: x[row, column]
    samples: ["row=-1, column=0"]
    doc: Integers as subscripts.

  arithmetic:
    signature: "(x, a: int, b: int, /, how: Literal['floor', 'power', 'product', 'range'])"
    dtypes: [int64]
    compose: |
      numbers = (
          (a // b, a % b) if how == "floor"
          else (a**b,) if how == "power"
          else (a * b, -a, min(a, b), max([a, b])) if how == "product"
          else range(a, 0, b)[::-1][:2] + (sum(range(3)),) * 2
      )
      stack([x + number for number in numbers])
    domain: [-9, 9]
    doc: Integers and lists of them.

  pairs:
    signature: "(*arrays: Tensor, shape: Shape = (-1,)) -> tuple[Tensor, ...]"
    dtypes: [float64]
    compose: |
      first, *others = broadcast_arrays(*arrays)
      products = [a * b for a in [first] for b in others if b.size > 0 or len(shape) > 1]
      [reshape(product, shape) for product in products] + [first] * (len(arrays) - 2)
    doc: It takes and returns any number of tensors.

  shifted:
    signature: "(x, value: Scalar)"
    dtypes: [int8]
    compose: x + (value + 1)
    doc: A Scalar is no integer, whatever it holds.

  scaled:
    signature: "(x, bias=None, /, *, count: int = 1, axis: Axis = None) -> (by_length, by_count)"
    dtypes: [float32]
    compose: |
      length = x.size if axis is None or not -x.ndim <= axis < x.ndim else x.shape[axis]
      by_length = (x if bias is None else x + bias) / (length + 1)
      by_count = x / (count + 1)
    doc: What may be None, and the dtypes of computed integers.

  tempered:
    signature: "(x, /, weight: float = 0.5, scale: float = None) -> (by_lengths, by_weight)"
    dtypes: [float32]
    compose: |
      n = x.shape[-1]
      rest = 1 - weight
      factor = 1 / sqrt(n) if scale is None else scale
      by_lengths = x * (factor + 1 / n**0.5 - -(rest / n + 0.25 * n))
      by_weight = x * rest
    min_dimensions: 1
    samples: ["", "weight=0.25, scale=2.0"]
    domain: [1, 4]
    doc: A float that comes from a length is a Python number.
