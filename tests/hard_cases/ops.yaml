# Formulas that a careless compiler gets wrong in silence.
version: 1
package: hard_cases

ops:
  centroid:
    signature: "(x)"
    dtypes: [uint8, int8, uint64, float32]
    formula: sum(x * index()) / sum(x)
    doc: The mean position.
  phase:
    signature: "(x)"
    dtypes: [int8, uint64]
    formula: maximum(x % count(), index() - 1)
    doc: Mixes integers with the length of their row, and with a position that may be negative.
  bits:
    signature: "(x)"
    dtypes: [uint8, uint64]
    formula: sum((x & 1) << (count() - 1 - index()))
    doc: Packs a row of bits, the first one highest.
  signs:
    signature: "(x, *, step: int = 1) -> (wide, signed, stepped)"
    dtypes: [int8, uint8]
    formula: |
      wide = where(x > 0, 200, 0)
      signed = x * where(x > 5, 1, -1)
      stepped = x + where(x > 5, step, 0)
    doc: Chooses between numbers.
  capped:
    signature: "(x, *, limit: int = 50, applies: bool = True)"
    dtypes: [uint8, uint64]
    formula: minimum(x, limit) if applies else x
    samples: [limit=50, limit=300, limit=-1, "limit=300, applies=False"]
    doc: Limits from above.
  masked:
    signature: "(x, *, k: int = 3) -> (cleared, low, marked)"
    dtypes: [uint8, uint64]
    formula: |
      cleared = x & ~1 & ~((1 << k) - 1)
      low = x & ((1 << (k + 1)) - 1)
      marked = x | (1 << k)
    samples: [k=3, k=8, k=63, k=70]
    doc: Masks with numbers that are negative or fill the dtype.
  powers:
    signature: "(x) -> (compared, largest, mirrored)"
    dtypes: [float32]
    formula: |
      compared = where(10 ** index() > 5, x, 0)
      largest = x * maximum(10 ** index(), 1)
      mirrored = x[-1 - index()]
    domain: [1, 2]
    doc: Has numbers along the row that leave 64 bits, or are all negative.
  counted:
    signature: "(x, length: PerRow)"
    dtypes: [bfloat16]
    formula: sum(index() < length)
    doc: Compares positions with a half.
  scaled:
    signature: "(x, *, n: int = 2) -> (squared, shifted)"
    dtypes: [int8, int64, float32]
    formula: |
      squared = x + n * n
      shifted = x * 2**n
    samples: [n=2, n=12, n=70]
    doc: Computes with an attribute.
  decayed:
    signature: "(x, *, decay: float = 0.999999) -> (plain, called, counted)"
    dtypes: [bfloat16, float32]
    formula: |
      plain = (1 - decay) * x
      called = x * (1 - sqrt(square(decay)))
      counted = x * (1 - decay ** (index() + 1))
    doc: Subtracts a number near 1 from 1.
  filled:
    signature: "(x, *, missing: float = 0.1)"
    dtypes: [float16, bfloat16]
    formula: x == missing or x == -9999
    doc: Finds the marks of missing values.
  leaky:
    signature: "(x, slope: Scalar)"
    dtypes: [int8, float16]
    promote: floats
    formula: x * slope
    doc: Takes a fraction beside integers.
  from_last:
    signature: "(x, *, k: int = -1) -> (literal, computed, attribute, before)"
    dtypes: [int32, float32]
    formula: |
      literal = x - x[-1]
      computed = x[-1 - 1]
      attribute = x[k]
      before = x[index() - 1]
    doc: Reads from the end.
  picked:
    signature: "(x, at: PerRow[int64], *, axis: Axes = -1)"
    dtypes: [float32]
    formula: x[at]
    doc: Reads one element of each row.
  like_first:
    signature: "(x, w) -> (product, staged)"
    dtypes: [int32, floats]
    formula: |
      product = astype(x * w, x.dtype)
      staged = astype(x / 3, x.dtype) * w
    doc: Returns to the dtype of `x`.
  norm:
    signature: "(x, *, p: float = 1)"
    dtypes: [float32]
    formula: |
      largest = max(abs(x))
      largest if p == inf else max(abs(x), initial=0) if p < 0 else sum(abs(x))
    samples: [p=1, p=np.inf, p=-1]
    min_dimensions: 2
    doc: A norm that an attribute chooses.
  chained:
    signature: "(x, *, axis: Axis = -1) -> (y, centre)"
    dtypes: [float32]
    formula: |
      centre = mean(x)
      y = cumulative_sum(square(rms_norm(layer_norm(x, eps=0) + 1)))
    doc: Has rare rows at several depths, and a running total that both kinds of row need.
  drawdown:
    signature: "(x) -> (fall, trough)"
    dtypes: [float32]
    formula: |
      fall = cumulative_max(cumulative_sum(x)) - cumulative_sum(x)
      trough = cumulative_min(x)[1]
    doc: Has running extremes of a running total, and reads one at a position.
  digamma:
    signature: "(x, *, order: int = 0)"
    dtypes: [float64]
    formula: digamma(x) if order == 0 else polygamma(order, x)
    samples: [order=0, order=1, order=2]
    doc: Has the name of an op and a primitive.
