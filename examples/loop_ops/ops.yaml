# Iterations whose number of steps is large, or known only at the call.
version: 1
package: loop_ops

ops:
  mandelbrot:
    signature: "(re, im, /, steps: int = 100)"
    dtypes: [float32, float64]
    formula: |
      x, y = re, im
      taken = int32(0)
      for _ in range(steps):
          if x * x + y * y > 4: break
          x, y = x * x - y * y + re, 2 * x * y + im
          taken += 1
      taken
    domain: [-1.5, 1.5]
    doc: |
      Count the steps of `z = z * z + c` before `z` leaves the circle of radius 2, from `z = c`.

      >>> mandelbrot(asarray([0.0, 0.5, 3.0]), 0, 50)
      Tensor([50,  4,  0], dtype=int32)

  kepler:
    signature: "(mean_anomaly, eccentricity, /)"
    dtypes: [floats]
    formula: |
      anomaly = mean_anomaly
      for _ in range(200):
          anomaly = mean_anomaly + eccentricity * sin(anomaly)
      anomaly
    domain: [0, 0.8]
    doc: |
      Solve Kepler's equation, `E - eccentricity * sin(E) = mean_anomaly`, by 200 plain steps.

      The gradient goes through the loop.

      >>> kepler(asarray([1.0]), 0.5)
      Tensor([1.49870113], dtype=float64)

  lambert_w:
    signature: "(x, /, *, steps: int = 50)"
    dtypes: [floats]
    formula: |
      w = log1p(x)
      for _ in range(steps):
          change = (w - x * exp(-w)) / (1 + w)
          if w - change >= w: break  # From above, Newton's steps only go down.
          w -= change
      w
    gradient:
      x: grad * exp(-result) / (1 + result)
    domain: [0, 100]
    doc: |
      Solve `w * exp(w) = x` for `x` of at least 0. Each element stops when it has converged.

      The gradient comes from the equation, and not from the steps.

      >>> lambert_w(asarray([0.0, 1.0]))
      Tensor([0.        , 0.56714329], dtype=float64)
