# Each entry becomes CPU and CUDA kernels, a gradient, a stub, tests and a page of docs.
version: 1
package: fused_ops

ops:
  swiglu:
    signature: "(gate, up, /)"
    dtypes: [floats]
    formula: gate * sigmoid(gate) * up
    domain: [-20, 20]
    tolerance: 4
    doc: |
      Gate `up` by the SiLU of `gate`, element by element.

      >>> swiglu(asarray([0.0, 40.0]), 2)
      Tensor([ 0., 80.], dtype=float64)

  add_rms_norm:
    signature: "(x, residual, weight, /, *, eps: float = 1e-6) -> (y, s)"
    dtypes: [floats]
    autocast: float32
    formula: |
      s = x + residual
      y = rms_norm(s, weight, eps=eps)
    tolerance: 8
    doc: |
      Add the residual, then scale each row to unit root mean square and by `weight`.

      Returns that and the sum, which is the next layer's residual.

      >>> add_rms_norm(asarray([1.0, -5.0]), asarray([2.0, 2.0]), 0.5, eps=0)
      (Tensor([ 0.5, -0.5], dtype=float64), Tensor([ 3., -3.], dtype=float64))

  cross_entropy:
    signature: "(logits, target: PerRow[int64], /, *, ignore_index: int = -100)"
    dtypes: [floats]
    autocast: float32
    formula: where(target == ignore_index, 0, -log_softmax(logits)[target])
    gradient:  # The derived one is the same, but takes two more folds.
      logits: |
        counts = target != ignore_index and 0 <= target < count()
        where(counts, (softmax(logits) - where(index() == target, 1.0, 0.0)) * grad, 0)
    samples: ["", ignore_index=1]
    tolerance:
      float64: {absolute: 1e-14, relative: 2e-15}
      floats: {absolute: 4e-6, relative: 1e-6}
    doc: |
      Return each row's negative log-probability of the class `target`.

      A row whose target is `ignore_index` has a loss and a gradient of 0. Any other target outside
      the row gives NaN.

      >>> cross_entropy(zeros((2, 2)), asarray([1, -100]))
      Tensor([0.69314718, 0.        ], dtype=float64)

  quantize:
    signature: "(x, /) -> (q, scale)"
    dtypes: [floats]
    formula: |
      scale = max(abs(x)) / 127
      q = int8(round(x / where(scale == 0, 1, scale)))
    gradient: none
    doc: |
      Quantize each row to int8, so that `x` is about `q * scale[..., None]`.

      >>> quantize(asarray([[254.0, -6.2, 1.1]]))
      (Tensor([[127,  -3,   1]], dtype=int8), Tensor([2.], dtype=float64))

  kepler:
    signature: "(mean_anomaly, eccentricity, /) -> (sine, cosine)"
    dtypes: [floats]
    formula: |
      anomaly = mean_anomaly + eccentricity * sin(mean_anomaly)
      for _ in range(5):
          error = anomaly - eccentricity * sin(anomaly) - mean_anomaly
          anomaly = anomaly - error / (1 - eccentricity * cos(anomaly))
      sine = sin(anomaly)
      cosine = cos(anomaly)
    domain: [0, 0.8]
    tolerance:
      float64: {absolute: 2e-15}
      floats: {absolute: 1e-6}
    doc: |
      Solve Kepler's equation, `E - eccentricity * sin(E) = mean_anomaly`, by five Newton steps.

      Returns the sine and cosine of the eccentric anomaly `E`. Five steps reach the precision of
      float64 for eccentricities up to 0.8.

      >>> kepler(asarray([1.0]), 0.5)
      (Tensor([0.99740227], dtype=float64), Tensor([0.07203275], dtype=float64))
