# Calls with a gradient rule, and logsumexp, which has one inside, where counters come and go.
version: 1
package: ruled_nests
ops:
  prefix_logsumexp:
    signature: "(x: [N]) -> y[N]"
    dtypes: [float64]
    formula: y[i] = logsumexp(x[j] for j in range(N) if j <= i)
    doc: Only the filter reads the outer counter.

  alignment:
    signature: "(x: [T, S]) -> y[T, S]"
    dtypes: [float64]
    formula: |
      before[t, s] = logsumexp(y[t - 1, s - k] for k in range(2) if k <= s)
      y[t, s] = x[t, s] + (before[t, s] if t > 0 else 0)
    doc: A literal range across the last step.

  echoes:
    signature: "(x: [T]) -> y[T]"
    dtypes: [float64]
    formula: |
      near[t] = logsumexp(y[t - k] for k in range(1, 3) if k <= t) if t > 0 else 0
      y[t] = x[t] + near[t] * prod(sigmoid(y[t - k]) for k in (1, 3) if k <= t)
    doc: Literal ranges of earlier steps.

  gated_peaks:
    signature: "(x: [T]) -> y[T]"
    dtypes: [float64]
    formula: |
      peak: [T]
      peak[t] = max((y[t - k] for k in range(1, 4) if k <= t), initial=0.25)
      y[t] = sigmoid(x[t] - sum(peak[t - k] for k in range(2) if k <= t))
    doc: Each reads the other's earlier steps, and one within a call.

  limited:
    signature: "(x, /)"
    dtypes: [float64]
    formula: x
    gradient: {x: "clip(grad, -1, 1)"}
    surrogate: true
    doc: Its rule is not linear in the cotangent.

  limited_copy:
    signature: "(x: [T]) -> y[T]"
    dtypes: [float64]
    formula: y[t] = limited(x[t])
    doc: So neither is this gradient.

  steepened:
    signature: "(x, factor: float = 2, /)"
    dtypes: [float64]
    formula: x
    gradient: {x: grad * factor}
    doc: Only its rule reads the factor.

  steep_copies:
    signature: "(x: [T]) -> y[T]"
    dtypes: [float64]
    formula: y[t] = steepened(x[0], t)
    doc: The call varies with a counter that its value does not.

  steep_echoes:
    signature: "(x: [T]) -> y[T]"
    dtypes: [float64]
    formula: y[t] = x[t] + sum(steepened(y[t - k], 10 * k) for k in range(1, 3) if k <= t)
    doc: Each earlier step has a rule of its own.

  window_squares:
    signature: "(x: [N], short: [K], start: int64[()], count: int64[()]) -> y"
    dtypes: [float64]
    formula: |
      never[k] = sum(short[k + j] for j in range(K - 1))
      y = sum(never[k] + x[start + k] ** 2 for k in range(count))
    doc: A range from data, shifted by data. A read in an empty total does not bound it.
