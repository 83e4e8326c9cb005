# Right as they are, and each needs something else of the generated tests.
version: 1
package: sound_indexed_ops

ops:
  optional_bias:
    signature: "(x: [..., N, K], w: [K], bias: [N] = None, gain=None) -> y[..., N]"
    dtypes: [float32, float64]
    formula: |
      total[i] = sum(x[i, k] * w[k] for k in range(K))
      y[i] = (total[i] if bias is None else total[i] + bias[i]) * (1 if gain is None else gain)
    doc: Has optional operands, one of them bare.

  window_mean:
    signature: "(x: [..., T], *, size: int) -> y[..., T - size + 1]"
    dtypes: [int8, float64]
    formula:
      integers: y[t] = sum(x[t + k] for k in range(size)) // maximum(size, 1)
      floats: y[t] = sum(x[t + k] for k in range(size)) / maximum(size, 1)
    doc: Has a required length, and a formula for each kind of dtype.

  padded_lookup:
    signature: "(table: [V, F], ids: int32[..., L]) -> y[..., L, F]"
    dtypes: [float64]
    formula: y[l, f] = table[ids[l], f] if ids[l] >= 0 else 0
    reference: np.where(ids[..., None] >= 0, table[ids], 0)
    doc: Has a reference, and takes some positions outside its table.

  run_sum:
    signature: "(x: [N], start: int64[R], count: int64[R]) -> y[R]"
    dtypes: [float64]
    formula: y[r] = sum(x[j] for j in range(start[r], start[r] + count[r]))
    doc: Needs positions whose sums are inside an axis.

  histogram:
    signature: "(x: [..., N], *, bins: int = 4) -> counts[..., bins]"
    dtypes: [float32]
    formula: |
      for i in range(N):
          counts[int64(x[i])] += int64(1)
    samples: [bins=1, bins=6]
    gradient: none
    doc: Makes its positions from floats.

  log_spread:
    signature: "(x: [..., N]) -> (spread[...], top[...])"
    dtypes: [float16, float64]
    formula: |
      spread = max(log(x[i]) for i in range(N)) - mean(log(x[i]) for i in range(N))
      top = argmax(x[i] for i in range(N))
    doc: Is NaN for half of all numbers.

  link_weights:
    signature: "(w: [E], a: int64[E], b: int64[E], *, nodes: int) -> sums[(2, nodes)]"
    dtypes: [float64]
    formula: |
      share = 1
      for _ in range(2):
          share /= 2
      for e in range(E):
          part = share * w[e]
          part *= w[e]
          if a[e] == b[e]:
              sums[0, a[e]] -= part
          else:
              for end in (a[e], b[e]):
                  sums[1, end] = sums[1, end] + part
    doc: Has values that are assigned again, and every kind of line in a loop.
