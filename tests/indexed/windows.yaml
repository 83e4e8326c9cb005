# Windows whose strides and sizes only a call knows.
version: 1
package: windows

ops:
  window_mean:
    signature: "(x: [..., T], n: int, size: int, stride: int) -> y[..., n]"
    dtypes: [float64]
    formula: y[i] = mean(x[i * stride + k] for k in range(size))
    doc: With no padding.

  padded_sum:
    signature: "(x: [..., T], n: int, size: int, stride: int, gap: int, pad: int) -> y[..., n]"
    dtypes: [float64]
    formula: |
      at[i, k] = i * stride + k * gap - pad
      y[i] = sum(x[at[i, k]] for k in range(size) if 0 <= at[i, k] < T)
    gradient: none
    doc: Either factor may be negative, or 0.

  spread:
    signature: "(x: [..., T], n: int, size: int, stride: int, gap: int, pad: int) -> y[..., n]"
    dtypes: [float64]
    formula: |
      for t in range(T):
          for k in range(size):
              if 0 <= t * stride + k * gap - pad < n:
                  y[t * stride + k * gap - pad] += x[t]
    gradient: none
    doc: The transpose of `padded_sum`.

  spread_from_zero:
    signature: "(x: [..., T], n: int, size: int, pad: int) -> y[..., n]"
    dtypes: [float64]
    formula: |
      for t in range(T):
          for k in range(size):
              if t + k - pad >= 0:
                  y[t + k - pad] += x[t]
    gradient: none
    doc: Nothing guards its far end.

  short_sum:
    signature: "(x: [..., T], size: int = 3) -> y[..., T]"
    dtypes: [float64]
    formula: y[t] = sum(x[t + k - 1] for k in range(size) if 0 <= t + k - 1 < T)
    doc: Written out at its default size, and a loop at any other.

  padded_mean:
    signature: "(x: [..., H, W], m: int, n: int, size: int, stride: int, pad: int) -> y[..., m, n]"
    dtypes: [float64]
    formula: |
      at[i, k] = i * stride + k - pad
      y[i, j] = sum(
          x[at[i, a], at[j, b]]
          for a in range(size) if 0 <= at[i, a] < H for b in range(size) if 0 <= at[j, b] < W
      ) / sum(
          1 for a in range(size) if 0 <= at[i, a] < H for b in range(size) if 0 <= at[j, b] < W
      )
    doc: Its gradient has one total within another.
