# Each op has a fault that its generated tests must find. See test_checkers.py.
version: 1
package: planted_faults

ops:
  naive_layer_norm:
    signature: "(x)"
    dtypes: [float32]
    formula: |
      centred = x - mean(x)
      centred * rsqrt(mean(centred * centred) + 1e-5)
    gradient: none
    doc: The mean's rounding error is all that is left of equal elements.

  composed_centring:
    signature: "(x)"
    dtypes: [float32]
    compose: |
      centred = x - mean(x, axis=-1, keepdims=True)
      centred * rsqrt(mean(centred * centred, axis=-1, keepdims=True) + 1e-5)
    gradient: none
    doc: The same, in steps.

  naive_rms_norm:
    signature: "(x)"
    dtypes: [float32]
    formula: x * rsqrt(mean(x * x) + 1e-6)
    gradient: none
    doc: The squares overflow.

  vanishing_length:
    signature: "(x)"
    dtypes: [float32]
    formula: |
      shrink = maximum(max(abs(x), initial=0), 1)
      shrink * sqrt(sum(square(x / shrink)))
    gradient: none
    doc: The squares vanish, which the default tolerance's absolute term would allow.

  naive_softmax:
    signature: "(x)"
    dtypes: [float32]
    formula: exp(x) / sum(exp(x))
    gradient: none
    doc: The exponentials overflow.

  naive_entropy:
    signature: "(x)"
    dtypes: [float32]
    formula: -sum(softmax(x) * log_softmax(x))
    reference: np.sum(scipy.special.entr(scipy.special.softmax(x, axis=-1)), axis=-1)
    gradient: none
    doc: A masked element gives 0 times infinity.

  naive_cross_entropy:
    signature: "(x, target: PerRow[int64])"
    dtypes: [float32]
    formula: logsumexp(x) - x[target]
    gradient: none
    doc: Large logits cancel.

  needless_refusal:
    signature: "(x)"
    dtypes: [float32]
    formula: max(abs(x))
    reference: np.max(np.abs(x), axis=-1, initial=0)
    min_dimensions: 1
    samples: ["x=x", "x=x[..., :0]"]
    gradient: none
    doc: An empty row has the norm 0.

  careful_cosh:
    signature: "(x)"
    dtypes: [float32]
    formula: |
      e = exp(abs(x))
      fma(0.5, e, 0.5 / e)
    tolerance: 2
    doc: Its derived gradient cancels near 0.

  wrong_rule:
    signature: "(x)"
    dtypes: [float64]
    formula: x * x
    gradient: {x: grad * x}
    doc: Its rule lacks a factor.

  finite_outside:
    signature: "(x)"
    dtypes: [float32]
    formula: log(x)
    gradient: {x: grad / abs(x)}
    domain: [-2, 0]
    doc: It is finite nowhere in its domain.

  sloped_outside:
    signature: "(x)"
    dtypes: [float32]
    formula: log(x)
    gradient: {x: grad / abs(x)}
    doc: It has a gradient where it has no value.

  blunt_pole:
    signature: "(x)"
    dtypes: [float32]
    formula: sqrt(x)
    gradient: {x: "where(x == 0, 0, grad / (2 * result))"}
    doc: Its slope at 0 is infinite.

  steep_kink:
    signature: "(x)"
    dtypes: [float32]
    formula: maximum(x, 0)
    gradient: {x: "where(x == 0, 2 * grad, where(x > 0, grad, 0))"}
    doc: At 0, its gradient is not between the slopes on the two sides.

  nan_at_origin:
    signature: "(x, y)"
    dtypes: [float32]
    formula: float32(sqrt(square(float64(x)) + square(float64(y))))
    reference: np.hypot(x, y)
    doc: Its derived gradient is 0 / 0 there.

  masked_logsumexp:
    signature: "(x)"
    dtypes: [float32]
    formula: logsumexp(x)
    gradient: {x: grad * softmax(x)}
    doc: Its gradient is NaN for a row that is wholly masked.

  dividing_prod:
    signature: "(x)"
    dtypes: [float32]
    formula: prod(x)
    gradient: {x: grad * (result / x)}
    gradient_tolerance: 16
    doc: Its gradient overflows and underflows with its result.

  through_rows:
    signature: "(x)"
    dtypes: [float32]
    compose: primitives.add_rows(reshape(x, (-1, 1)), arange(x.size), reshape(x, (-1, 1))) * 2
    doc: A step has no gradient.
