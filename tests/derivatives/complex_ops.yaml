version: 1
package: complex_ops
ops:
  iterated:
    signature: "(z, w: Tensor[float64], *, steps: int = 3)"
    dtypes: [complex128]
    formula: |
      size = w
      for _ in range(steps):
          z = 0.3 * conj(z) * z + size
          size = 0.2 * size + 0.1 * imag(z)
      z
    doc: A loop whose turns are not holomorphic, with a real and a complex state.
  picked:
    signature: "(z, i: Tensor[int64])"
    dtypes: [complex128]
    formula: z[abs(i) % count()]
    doc: Its gradient has a scatter sum.
  products:
    signature: "(a: [..., M, N], v: [..., N]) -> y[..., M]"
    dtypes: [complex128]
    formula: y[m] = prod(conj(a[m, n]) * v[n] for n in range(N))
    doc: An indexed formula.
  ordered:
    signature: "(x)"
    dtypes: [float64, complex128]
    formula: x * x
    gradient:
      x: where(x < inf, 2 * x * grad, inf)
    doc: Its rule means nothing for complex values.
  squared_size:
    signature: "(x)"
    dtypes: [complex128]
    formula: conj(x) * x
    gradient:
      x: 2 * x * grad
    doc: Its rule is right only for real values.
  lost_side:
    signature: "(x)"
    dtypes: [complex128]
    formula: x * copysign(1, imag(x))
    gradient:
      x: where(imag(x) < 0, -grad, grad)
    doc: Its rule is wrong only on the lower side of its cut.
