# Ops as users write them, whose generated tests must pass. See test_checkers.py.
version: 1
package: sound_ops

ops:
  swiglu:
    signature: "(gate, up, /)"
    dtypes: [floats]
    formula: gate * sigmoid(gate) * up
    doc: With no domain and no tolerance.

  geglu:
    signature: "(gate, up)"
    dtypes: [float32, float64]
    formula: 0.5 * gate * (1 + tanh(sqrt(2 / pi) * (gate + 0.044715 * gate**3))) * up
    doc: It cancels in its tail.

  snake:
    signature: "(x, rate)"
    dtypes: [float32, float64]
    formula: x + sin(rate * x) ** 2 / rate
    doc: It ripples on any scale.

  from_last:
    signature: "(x)"
    dtypes: [float16, float32]
    formula: x - x[-1]
    doc: A difference that cancels exactly.

  dot:
    signature: "(x, y, *, axis: Axes = -1, keepdims: bool = False)"
    dtypes: [float32, float64]
    formula: sum(x * y)
    doc: A sum of products.

  attention_weights:
    signature: "(x, bias, *, factor: float = 0.3)"
    dtypes: [float32]
    formula: softmax(x * factor + bias)
    doc: It rounds its logits before their offset cancels.

  cross_entropy:
    signature: "(logits, target: PerRow[int64])"
    dtypes: [float32, float64]
    formula: -log_softmax(logits)[target]
    doc: The loss of each row.

  add_rms_norm:
    signature: "(x, residual, weight, *, eps: float = 1e-6) -> (y, s)"
    dtypes: [bfloat16, float32]
    formula: |
      s = x + residual
      y = rms_norm(s, weight, eps=eps)
    doc: It calls a norm that is right for any row.

  bounded_rms_norm:
    signature: "(x)"
    dtypes: [float32]
    formula: x * rsqrt(mean(x * x) + 1e-6)
    domain: [-100, 100]
    doc: It says where it holds.

  total:
    signature: "(x)"
    dtypes: [float32]
    formula: sum(x)
    reference: np.sum(x, axis=-1)
    scale: np.sum(np.abs(x), axis=-1)
    tolerance: 4
    doc: Its terms cancel.

  composed_softmax:
    signature: "(x, w)"
    dtypes: [float16, float32]
    compose: softmax(x) * w
    doc: A composition over a row op.

  stop:
    signature: "(x)"
    dtypes: [float32, float64]
    formula: x
    gradient: {x: 0}
    doc: Stop the gradient.

  snap:
    signature: "(x)"
    dtypes: [float32, float64]
    formula: round(x)
    gradient: {x: grad}
    doc: Round, and pass the gradient straight through.

  snapped_product:
    signature: "(x, w)"
    dtypes: [float32, float64]
    formula: |
      scaled = 4 * x
      snap(scaled) * w + stop(x)
    doc: It calls both.

  reverse:
    signature: "(x, strength: PerRow)"
    dtypes: [float32]
    formula: x + 0 * strength * count()
    gradient: {x: -grad * strength, strength: grad * x}
    surrogate: true
    doc: Its rules are not derivatives.

  halve:
    signature: "(x)"
    dtypes: [float64]
    compose: x / 2
    gradient: {x: grad * result}
    surrogate: true
    doc: The same for a composition.

  narrowed:
    signature: "(x, w)"
    dtypes: [float32, float64]
    formula: astype(bfloat16(x * x), x.dtype) * w
    doc: It rounds to a narrower float on the way.

  positions:
    signature: "(x)"
    dtypes: [float32]
    compose: argmax(x * 2)
    doc: It has no floating result.
