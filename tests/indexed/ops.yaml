# Indexed formulas that take the paths which the example pack does not.
version: 1
package: nests

ops:
  total:
    signature: "(x: [..., N], scale: []) -> y[...]"
    dtypes: [float32]
    formula: y = sum(x[i] * scale for i in range(N))
    doc: A long sum along lanes, with an operand that the whole batch shares.

  column_sums:
    signature: "(x: [N, M]) -> y[M]"
    dtypes: [float32]
    formula: y[j] = sum(x[i, j] for i in range(N))
    doc: A long sum for each lane.

  norm:
    signature: "(x: [..., N], weight: [N], bias: [N] = None, *, eps: float = 1e-5) -> y[..., N]"
    dtypes: [bfloat16, float32]
    formula: |
      centre = mean(x[i] for i in range(N))
      scale = rsqrt(mean((x[i] - centre) ** 2 for i in range(N)) + eps)
      y[i] = (x[i] - centre) * scale * weight[i] + (0 if bias is None else bias[i])
    doc: Values for the batch element, and an optional operand.

  blur:
    signature: "(x: [..., H, W]) -> y[..., H, W]"
    dtypes: [float32]
    formula: y[i, j] = mean(x[clip(i + p, 0, H - 1), (j + q) % W] for p in (-1, 0, 1) for q in (-1, 0, 1))
    doc: One edge repeats and the other wraps.

  depthwise:
    signature: "(x: [..., C, H, W], weight: [C, K, K], *, pad: int = 1) -> y[..., C, H, W]"
    dtypes: [float32]
    formula: |
      y[c, i, j] = sum(
          weight[c, p, q] * x[c, i + p - pad, j + q - pad]
          for p in range(K) for q in range(K)
          if 0 <= i + p - pad < H and 0 <= j + q - pad < W
      )
    doc: Padding by a test.

  closest_count:
    signature: "(a: [N, D], b: [M, D]) -> (best[N], ties[N])"
    dtypes: [float32]
    formula: |
      apart[i, j] = sum((a[i, d] - b[j, d]) ** 2 for d in range(D))
      best[i] = min(apart[i, j] for j in range(M))
      ties[i] = sum(apart[i, j] == best[i] for j in range(M))
    doc: Compares a sum with its own extreme.

  smooth:
    signature: "(x: [..., T, D], decay: [D]) -> y[..., T, D]"
    dtypes: [float32]
    formula: y[t, d] = x[t, d] + (decay[d] * y[t - 1, d] if t > 0 else 0)
    domain: [-1, 1]
    doc: An output that reads itself.

  lookup:
    signature: "(table: [V, F], ids: int64[..., L]) -> y[..., L, F]"
    dtypes: [uint8, float32]
    formula: y[l, f] = table[ids[l], f]
    doc: The batch shares the gradient of a gather.

  highest:
    signature: "(x: [E], ids: int64[E], *, bins: int) -> y[bins]"
    dtypes: [float32]
    formula: |
      y[b] = -inf
      for e in range(E):
          y[ids[e]] = maximum(y[ids[e]], x[e])
    doc: A scatter of extremes.

  every_nth:
    signature: "(x: [N], *, length: int, step: int = 1, start: int = 0) -> y[length]"
    dtypes: [uint8]
    formula: y[i] = x[start + i * step]
    samples: ["length=0", "length=1, step=0"]
    doc: Attributes decide whether it stays inside.

  cross:
    signature: "(a: [..., 3], b: [..., 3]) -> y[..., 3]"
    dtypes: [float32]
    formula: y[k] = a[(k + 1) % 3] * b[(k + 2) % 3] - a[(k + 2) % 3] * b[(k + 1) % 3]
    doc: Tiny elements.

  waves:
    signature: "(angle: [N], *, count: int = 3) -> y[N]"
    dtypes: [float32]
    formula: y[i] = sum(sin(angle[i] * k) for k in range(count))
    doc: A primitive with rare inputs, within a total.

  ramp:
    signature: "(n: int, *, dtype: DType) -> y[n, n]"
    dtypes: [int32, float32]
    formula: y[i, j] = astype(i - j, dtype)
    doc: No operands.

  against_first:
    signature: "(x: [N, M], offsets: int64[E]) -> y[E - 1, M]"
    dtypes: [float64]
    formula: y[b, j] = sum(x[k, j] * x[0, j] for k in range(offsets[b], offsets[b + 1]))
    doc: Its gradient has a total whose range differs from lane to lane, within one along lanes.

  lower:
    signature: "(x: [..., M, N], *, k: int = 0) -> y[..., M, N]"
    dtypes: [int32]
    formula: y[i, j] = x[i, j] if j - i <= clip(k, -M, N) else 0
    doc: Any integer is safe once it is clipped.

  histogram:
    signature: "(x: [E], *, bins: int = 512) -> y[bins]"
    dtypes: [uint8]
    formula: |
      for e in range(E):
          y[2 * x[e] + 1] += 1
    doc: Neither a position nor a count fits the operand's dtype.

  stretched:
    signature: "(x: [..., T], *, s: int = 2) -> y[..., T]"
    dtypes: [float64]
    formula: y[t] = x[t * s] if 0 <= t * s < T else x[t]
    doc: Its gradient negates two tests together.

  looked_up_state:
    signature: "(x: [T], ids: int64[T]) -> y[T]"
    dtypes: [float64]
    formula: |
      h: [T]
      h[t] = x[t] + (x[t] * h[t - 1] if t > 0 else 0)
      y[t] = h[ids[t]] + h[t // 2]
    doc: A recurrence that is read at any step.

  feedback:
    signature: "(x: [..., T], a: [3]) -> y[..., T]"
    dtypes: [float64]
    formula: y[t] = x[t] + sum(0.1 * a[k - 1] * y[t - k] for k in range(1, 4) if t >= k)
    doc: A recurrence over a sum of its steps.

  mean_by_id:
    signature: "(x: [E], ids: uint8[E], *, n: int = 4) -> (mean[n], members[n])"
    dtypes: [float16, float32]
    formula: |
      total: [n]
      for e in range(E):
          members[ids[e]] += 1
          total[ids[e]] += x[e]
      mean[i] = total[i] / maximum(members[i], 1)
    doc: A count in an op on floats.

  masked_ends:
    signature: "(x: [T], m: bool[T]) -> y[T]"
    dtypes: [float32]
    formula: |
      inside[t] = 1 < t < T - 1
      late[t] = m[t] if t < 2 else 2 < t < 5
      y[t] = x[t] * (not inside[t]) + (2 * x[t] if (0 < t < 4) ^ m[t] else late[t])
    doc: Joined tests as values.

  block_ranges:
    signature: "(x: [(B, block)], *, block: int = 32) -> (y[(B, block)], low[B])"
    dtypes: [float32]
    formula: |
      high: [B]
      high[b] = max(x[b, i] for i in range(block))
      low[b] = min(x[b, i] for i in range(block))
      y[b, i] = high[b] - x[b, i]
    gradient: none
    doc: A local that outlives its turn, since the loop is tiled.

  picked_total:
    signature: "(x: [..., N], ids: int64[E]) -> y[...]"
    dtypes: [float32]
    formula: y = sum(x[ids[e]] for e in range(E))
    doc: Any term may be outside.

  overlapped:
    signature: "(x: [N, K], *, length: int, stride: int, gap: int, start: int) -> y[length]"
    dtypes: [float32]
    formula: |
      for i in range(N):
          for k in range(K):
              y[start + i * stride + k * gap] += x[i, k]
    gradient: none
    samples: ["length=9, stride=0, gap=0, start=4"]
    doc: A scatter whose positions do not come from data.

  spread_runs:
    signature: "(x: [N], ids: int64[M], counts: int64[N]) -> y[N]"
    dtypes: [float32]
    formula: |
      count: [M]
      count[m] = counts[ids[m]]
      for m in range(M):
          for k in range(count[m]):
              y[k] += x[ids[m]]
    gradient: none
    doc: A later stage takes the length of its loops from an earlier one.

  segment_sums:
    signature: "(x: [L], offsets: int64[E]) -> y[E - 1]"
    dtypes: [float32]
    formula: y[s] = sum(x[e] for e in range(offsets[s], offsets[s + 1]))
    doc: Its gradient's subscript is a counter, with a range from data.

  first_positive:
    signature: "(x: [N, K]) -> c[N]"
    dtypes: [float32]
    formula: c[i] = argmax(x[i, k] > 0 for k in range(K))
    doc: An extreme of bools.

  next_rows:
    signature: "(x: [C, K]) -> y[C + 1, 2 * K + 1]"
    dtypes: [float32]
    formula: |
      for c in range(C):
          for k in range(K):
              y[c + 1, 2 * k] += x[c, k]
    doc: Its turns are independent, but no subscript is a plain counter.
