# Formulas whose higher derivatives finite differences cannot check.
version: 1
package: ruled_ops

ops:
  snap:
    signature: "(x, scale=None, *, mode: Literal['round', 'floor'] = 'round')"
    dtypes: [float64]
    formula: round(x) if mode == 'round' else floor(x)
    gradient:
      x: grad if scale is None else grad * scale
      scale: 0
    doc: Round, and pass the gradient straight through.

  flip_coin:
    signature: "(p, *, seed: Seed = None)"
    dtypes: [float64]
    formula: astype(uniform(seed) < p, dtype)
    gradient: {p: grad}
    doc: Draw 0 or 1, and pass the gradient straight through.

  cubed_snap:
    signature: "(x)"
    dtypes: [float64]
    formula: snap(x, 2, mode='floor') ** 3 + snap(x)[0] ** 2
    doc: Rules in an elementwise part and behind a read.

  cubed_coin:
    signature: "(p, *, seed: Seed = None)"
    dtypes: [float64]
    formula: (flip_coin(p, seed=seed) + 1) ** 3
    doc: A rule with a draw.

  half_constant:
    signature: "(x: [..., N]) -> y[...]"
    dtypes: [float64]
    formula: y = sum(x[i] ** 2 * stop_gradient(x[i]) + snap(x[i]) ** 2 for i in range(N))
    doc: A constant and a rule in an indexed formula.

  roots:
    signature: "(x: [N]) -> y[N]"
    dtypes: [float64]
    formula: "y[i] = sqrt(x[i - 1]) if i > 0 and x[i - 1] > 0 else maximum(log(abs(x[i])), x[i] ** 2)"
    doc: What is not chosen has no slope, or lies outside.

  along:
    signature: "(x, direction, /)"
    dtypes: [float64]
    compose: sum(x * direction)
    gradient: {x: direction, direction: x}
    doc: A rule that hands on an operand.
