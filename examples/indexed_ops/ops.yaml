# Operators that people write by hand in CUDA today, as indexed formulas.
version: 1
package: indexed_ops

ops:
  silu_and_mul:
    signature: "(x: [..., (2, D)]) -> y[..., D]"
    dtypes: [floats]
    formula: y[d] = silu(x[0, d]) * x[1, d]
    doc: |
      Gate the second half of each row by the first.

      The last axis of `x` has an even length, and that of the result is half of it.

      >>> silu_and_mul(asarray([0.0, 40.0, 3.0, 2.0]))
      Tensor([ 0., 80.], dtype=float64)

  rope:
    signature: "(x: [..., T, (2, D)], cosine: [T, D], sine: [T, D]) -> y[..., T, (2, D)]"
    dtypes: [floats]
    formula: |
      y[t, 0, d] = x[t, 0, d] * cosine[t, d] - x[t, 1, d] * sine[t, d]
      y[t, 1, d] = x[t, 1, d] * cosine[t, d] + x[t, 0, d] * sine[t, d]
    doc: |
      Rotate the two halves of each row by the angles of its position.

      `cosine` and `sine` have a row for each position, with an angle for each pair of elements.

      >>> rope(asarray([[1.0, 2.0]]), asarray([[0.0]]), asarray([[1.0]]))
      Tensor([[-2.,  1.]], dtype=float64)

  grouped_norm:
    signature: >
      (x: [..., (groups, S), P], weight: [(groups, S)], bias: [(groups, S)],
       *, groups: int, eps: float = 1e-5) -> y[..., (groups, S), P]
    dtypes: [floats]
    autocast: float32
    formula: |
      centre: [groups]
      scale: [groups]
      centre[g] = mean(x[g, s, p] for s in range(S) for p in range(P))
      scale[g] = rsqrt(mean((x[g, s, p] - centre[g]) ** 2 for s in range(S) for p in range(P)) + eps)
      y[g, s, p] = (x[g, s, p] - centre[g]) * scale[g] * weight[g, s] + bias[g, s]
    samples: [groups=1, groups=3]
    doc: |
      Normalise each group of channels.

      `x` has channels, then pixels. The channels form `groups` equal runs, and each run gets mean 0
      and variance 1 before the channel's `weight` and `bias` apply. `eps` is added to the variance.

      >>> x = asarray([[1.0, 3.0], [8.0, 0.0]])
      >>> grouped_norm(x, ones(2), asarray([0.0, 5.0]), groups=2, eps=0.0)
      Tensor([[-1.,  1.],
              [ 6.,  4.]], dtype=float64)

  causal_conv1d:
    signature: "(x: [..., C, T], weight: [C, K], bias: [C]) -> y[..., C, T]"
    dtypes: [floats]
    autocast: low
    formula: |
      y[c, t] = silu(bias[c] + sum(weight[c, K - 1 - k] * x[c, t - k] for k in range(K) if k <= t))
    doc: |
      Convolve each channel with its own filter over the past, then apply SiLU.

      The last element of a row of `weight` multiplies the present. Before its start, `x` is 0.

      >>> causal_conv1d(asarray([[40.0, 20.0, 60.0]]), asarray([[0.5, 1.0]]), zeros(1))
      Tensor([[40., 40., 70.]], dtype=float64)

  selective_scan:
    signature: >
      (u: [..., T, D], step: [..., T, D], a: [N, D], b: [..., T, N], c: [..., T, N]) -> y[..., T, D]
    dtypes: [floats]
    formula: |
      h: [T, N, D]
      before[t, n, d] = h[t - 1, n, d] if t > 0 else 0
      h[t, n, d] = exp(step[t, d] * a[n, d]) * before[t, n, d] + step[t, d] * b[t, n] * u[t, d]
      y[t, d] = sum(h[t, n, d] * c[t, n] for n in range(N))
    domain: [-1, 1]
    doc: |
      Run a diagonal state-space model whose step depends on its input.

      Each of the `D` channels of `u` has `N` states, which start at 0. At each time they decay by
      `exp(step * a)` and gain `step * b * u`, and `c` weighs them into the result.

      >>> u, one = asarray([[1.0], [2.0], [3.0]]), ones((3, 1))
      >>> selective_scan(u, one, zeros((1, 1)), one, one)
      Tensor([[1.],
              [3.],
              [6.]], dtype=float64)

  bag_sum:
    signature: "(table: [V, F], ids: int64[L], offsets: int64[E]) -> y[E - 1, F]"
    dtypes: [floats]
    formula: y[b, f] = sum(table[ids[j], f] for j in range(offsets[b], offsets[b + 1]))
    doc: |
      Add up the rows of `table` that each bag names.

      Bag `b` names the rows `ids[offsets[b]:offsets[b + 1]]`. An empty bag gives zeros.

      >>> table = asarray([[1.0, 2.0], [10.0, 20.0]])
      >>> bag_sum(table, asarray([0, 1, 1]), asarray([0, 2, 3]))
      Tensor([[11., 22.],
              [10., 20.]], dtype=float64)

  propagate:
    signature: "(x: [N, F], weight: [E], source: int64[E], target: int64[E]) -> y[N, F]"
    dtypes: [floats]
    formula: |
      for e in range(E):
          y[target[e], f] += weight[e] * x[source[e], f]
    doc: |
      Send each node's features along its weighted edges.

      Edge `e` adds `weight[e]` times row `source[e]` of `x` to row `target[e]` of the result.

      >>> x = asarray([[1.0, 2.0], [10.0, 20.0]])
      >>> propagate(x, asarray([3.0, 0.5]), asarray([0, 1]), asarray([1, 1]))
      Tensor([[ 0.,  0.],
              [ 8., 16.]], dtype=float64)

  box_iou:
    signature: "(a: [..., N, 4], b: [..., M, 4]) -> iou[..., N, M]"
    dtypes: [floats]
    formula: |
      side[i, j, k] = maximum(minimum(a[i, k + 2], b[j, k + 2]) - maximum(a[i, k], b[j, k]), 0)
      shared[i, j] = side[i, j, 0] * side[i, j, 1]
      area_a[i] = (a[i, 2] - a[i, 0]) * (a[i, 3] - a[i, 1])
      area_b[j] = (b[j, 2] - b[j, 0]) * (b[j, 3] - b[j, 1])
      iou[i, j] = shared[i, j] / (area_a[i] + area_b[j] - shared[i, j])
    doc: |
      Return the intersection over union of each pair of boxes.

      A box is its two lower coordinates, then its two upper ones.

      >>> box_iou(asarray([[0.0, 0, 2, 2]]), asarray([[0.0, 0, 1, 2], [3, 3, 4, 4]]))
      Tensor([[0.5, 0. ]], dtype=float64)

  nearest:
    signature: "(a: [..., N, 3], b: [..., M, 3]) -> (distance[..., N], which[..., N])"
    dtypes: [floats]
    formula: |
      apart[i, j] = sum((a[i, k] - b[j, k]) ** 2 for k in range(3))
      distance[i] = min(apart[i, j] for j in range(M))
      which[i] = argmin(apart[i, j] for j in range(M))
    doc: |
      Find each point's nearest neighbour, and the squared distance to it.

      Returns, for each row of `a`, that distance and the neighbour's position in `b`.

      >>> nearest(zeros((1, 3)), asarray([[3.0, 0, 0], [0, 1, 2]]))
      (Tensor([5.], dtype=float64), Tensor([1], dtype=int64))

  window_max:
    signature: >
      (x: [..., H, W], *, size: int = 3, stride: int = 2)
      -> y[..., (H - size) // stride + 1, (W - size) // stride + 1]
    dtypes: [real]
    formula: y[i, j] = max(x[i * stride + p, j * stride + q] for p in range(size) for q in range(size))
    doc: |
      Take the largest element of each window.

      Windows are `size` by `size` and start `stride` apart, with no padding. Equal largest elements
      share the gradient evenly.

      >>> window_max(asarray([[1, 5, 2, 0], [3, 4, 8, 6]]), size=2)
      Tensor([[5, 8]], dtype=int64)

  sample_bilinear:
    signature: "(image: [..., H, W, C], points: [..., P, 2]) -> y[..., P, C]"
    dtypes: [floats]
    formula: |
      corner[p, k] = int64(floor(points[p, k]))
      share[p, k, side] = 1 - abs(points[p, k] - floor(points[p, k]) - side)
      pixel[i, j, c] = image[i, j, c] if 0 <= i < H and 0 <= j < W else 0
      y[p, c] = sum(
          share[p, 0, u] * share[p, 1, v] * pixel[corner[p, 0] + u, corner[p, 1] + v, c]
          for u in range(2) for v in range(2)
      )
    doc: |
      Read an image between its pixels, with zeros outside it.

      Each of `points` is a row and a column. Pixels lie at whole numbers.

      >>> image = asarray([[[2.0], [4.0]]])
      >>> sample_bilinear(image, asarray([[0.0, 0.5], [0.0, 1.75]]))
      Tensor([[3.],
              [1.]], dtype=float64)

  heat_step:
    signature: "(u: [X, Y, Z], *, rate: float = 0.125) -> v[X, Y, Z]"
    dtypes: [floats]
    formula: |
      inside[i, j, k] = 0 < i < X - 1 and 0 < j < Y - 1 and 0 < k < Z - 1
      around[i, j, k] = sum(u[i + s, j, k] + u[i, j + s, k] + u[i, j, k + s] for s in (-1, 1))
      v[i, j, k] = u[i, j, k] + (rate * (around[i, j, k] - 6 * u[i, j, k]) if inside[i, j, k] else 0)
    doc: |
      Advance the heat equation by one step, with fixed walls.

      `rate` is the diffusivity times the time step, over the squared spacing of the grid. Steps are
      stable while it is at most 1/6.

      >>> u = zeros((3, 3, 3))
      >>> u[1, 1, 1] = 8
      >>> heat_step(u)[1, 1]
      Tensor([0., 2., 0.], dtype=float64)

  gravity:
    signature: "(position: [N, 3], mass: [N], *, softening: float = 0.1) -> pull[N, 3]"
    dtypes: [floats]
    formula: |
      gap[i, j, k] = position[j, k] - position[i, k]
      closeness[i, j] = rsqrt(sum(gap[i, j, k] ** 2 for k in range(3)) + softening ** 2)
      pull[i, k] = sum(mass[j] * gap[i, j, k] * closeness[i, j] ** 3 for j in range(N))
    doc: |
      Return the acceleration of each body.

      The gravitational constant is 1. The square of `softening` is added to each squared distance.
      It must not be 0, as each body also meets itself.

      >>> gravity(asarray([[0.0, 0, 0], [3, 0, 0]]), asarray([125.0, 250.0]), softening=4.0)
      Tensor([[ 6.,  0.,  0.],
              [-3.,  0.,  0.]], dtype=float64)

  quantize_blocks:
    signature: "(x: [..., (B, block)], *, block: int = 32) -> (q[..., (B, block)], scale[..., B])"
    dtypes: [floats]
    formula: |
      scale[b] = max(abs(x[b, i]) for i in range(block)) / 127
      q[b, i] = int8(round(x[b, i] / scale[b])) if scale[b] > 0 else 0
    gradient: none
    doc: |
      Quantize each block of a row to int8, with a scale of its own.

      `block` must divide the length of a row. A block of `x` is about its `q` times its `scale`.

      >>> quantize_blocks(asarray([254.0, -6.2, 0.0, 0.0]), block=2)
      (Tensor([127,  -3,   0,   0], dtype=int8), Tensor([2., 0.], dtype=float64))
