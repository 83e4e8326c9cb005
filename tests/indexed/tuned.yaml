# Formulas whose loops have faster forms.
version: 1
package: tuned

ops:
  filtered:
    signature: "(x: [..., T], w: [K], pad: int) -> y[..., T]"
    dtypes: [float32]
    formula: y[t] = sum(w[k] * x[t + k - pad] for k in range(K) if 0 <= t + k - pad < T)
    gradient: none
    doc: Its sum has edges.

  blurred:
    signature: "(x: [H, W], w: [P, Q]) -> (y[H - P + 1, W - Q + 1], size[H - P + 1, W - Q + 1])"
    dtypes: [float32, int32]
    formula: |
      y[i, j] = sum(w[p, q] * x[i + p, j + q] for p in range(P) for q in range(Q))
      size[i, j] = sum(abs(x[i + p, j + q]) for p in range(P) for q in range(Q))
    gradient: none
    doc: Its sums go on from row to row, and so end their blocks anywhere.

  framed:
    signature: "(x: [..., N, M]) -> (y[..., N, M], is_odd[..., N, M])"
    dtypes: [uint8, float32]
    formula: |
      y[i, j] = x[i, j - 1] + x[i, j + 1] if 0 < j < M - 1 else x[i, j]
      is_odd[i, j] = x[i, j] % 2 == 1
    gradient: none
    doc: Several loops fill a strip of its outputs.

  best_matches:
    signature: "(a: [N], b: [M]) -> (gap_at[N], gap[N], lowest_at[N], lowest[N])"
    dtypes: [float32, int32]
    formula: |
      gap_at[i] = argmax(abs(a[i] - b[j]) for j in range(M))
      gap[i] = max(abs(a[i] - b[j]) for j in range(M))
      lowest_at[i] = argmin(a[i] * b[j] for j in range(M))
      lowest[i] = min(a[i] * b[j] for j in range(M))
    gradient: none
    doc: Only its products can be zeros of both signs.

  smoothed:
    signature: "(x: [H, W], w: [3, 3]) -> y[H, W]"
    dtypes: [int16, float32, float64]
    formula: |
      y[i, j] = sum(
          w[p, q] * x[i + p - 1, j + q - 1] for p in range(3) for q in range(3)
          if 0 <= i + p - 1 < H and 0 <= j + q - 1 < W
      )
    gradient: none
    doc: Its interior goes by whole vectors, and its edges lane by lane.
