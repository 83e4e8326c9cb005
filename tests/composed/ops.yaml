# Namespaces, and compositions that work on shapes and lists.
version: 1
package: composed
ops:
  relu:
    signature: "(x, /)"
    dtypes: [float64]
    compose: relu(x) * 2
    doc: It is neither opweave's nor that of the namespace.

  nn.relu:
    signature: "(x, /)"
    dtypes: [float64]
    formula: where(x > 0, x, x / 4)
    doc: |
      A formula in a namespace.

      >>> nn.relu(asarray([-4.0, 1.0]))
      Tensor([-1.,  1.], dtype=float64)

  nn.total:
    signature: "(nn, /)"
    dtypes: [float64]
    formula: sum(nn.relu(nn))
    domain: [-4, 4]
    doc: It works along rows, and its parameter has the name of the namespace.

  type.both:
    signature: "(nn, /)"
    compose: nn.relu(nn) + relu(nn)
    gradient: {nn: "grad * where(nn > 0, 3.0, 0.25)"}
    doc: A composition with a rule, in a namespace with the name of one of Python's built-ins.
