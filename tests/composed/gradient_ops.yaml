# Compositions whose ways back are easy to get wrong.
version: 1
package: ways_back
ops:
  renamed:
    signature: "(x, grad, /)"
    dtypes: [float64]
    compose: |
      v = x * x
      x = sin(v) * grad
      x = x * v + x
      sum([x * grad for x in [x, v]][-1] * x)
    doc: Names are given to one value after another, and are those that a gradient would choose.

  both:
    signature: "(x, y, /) -> (first, second)"
    dtypes: [float64]
    compose: |
      first, second = x * y, exp(x)
    doc: Several outputs.

  passed_on:
    signature: "(x, y, /) -> (first, second)"
    compose: both(y, x)
    doc: One call gives them all.

  half_used:
    signature: "(x, y, /)"
    compose: |
      _, second = both(x, y)
      second + zeros_like(sort(y))
    doc: One operand has no gradient, and one call is not on the way.

  picked:
    signature: "(arrays: list[Tensor], weight, /, twice: bool = False)"
    dtypes: [float64]
    compose: |
      chosen = arrays[::-2] * 2 if twice else [weight * weight, *arrays[1:]]
      stack([item * weight for a in chosen if a.ndim == 2 for item in unstack(a)][1:])
    doc: Lists whose lengths differ from turn to turn, and a choice between lists.
