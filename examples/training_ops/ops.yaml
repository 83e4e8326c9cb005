# What training needs beyond plain functions: random numbers, state and constants.
version: 1
package: training_ops

ops:
  dropout_add_layer_norm:
    signature: >
      (x, residual, weight, bias, /, *, p: float = 0.1, eps: float = 1e-5, seed: Seed = None)
    dtypes: [floats]
    autocast: float32
    formula: |
      assert 0 <= p <= 1, "p must be a probability"
      dropped = where(uniform(seed) >= p, x * (1 / (1 - p)), 0)
      layer_norm(dropped + residual, weight, bias, eps=eps)
    doc: |
      Apply dropout to `x`, add the residual, and normalize each row.

      No mask is saved: the gradient draws the same numbers again.

      >>> dropout_add_layer_norm(ones(2), asarray([0.0, 4.0]), 1, 0, p=1, eps=0)
      Tensor([-1.,  1.], dtype=float64)

  batch_norm:
    signature: >
      (x, weight: PerRow, bias: PerRow, running_mean: PerRow, running_var: PerRow, /, *,
       axis: Axes = 0, training: bool = True, momentum: float = 0.1, eps: float = 1e-5)
      -> (y, new_mean, new_var)
    dtypes: [floats]
    formula: |
      if training:
          y = layer_norm(x, eps=eps) * weight + bias
          new_mean = running_mean + momentum * (stop_gradient(mean(x)) - running_mean)
          new_var = running_var + momentum * (stop_gradient(var(x, correction=1)) - running_var)
      else:
          y = (x - running_mean) * (weight / sqrt(running_var + eps)) + bias
          new_mean, new_var = running_mean, running_var
    doc: |
      Normalize each channel over `axis`, and move its running statistics toward the batch's.

      For images, `axis` is `(0, 2, 3)`. To keep the statistics in place, even while autograd
      follows the call, give `out=(None, running_mean, running_var)`.

      >>> batch_norm(asarray([[1.0], [3.0]]), 1, 0, 0, 1, eps=0)[1]
      Tensor([0.2], dtype=float64)

  distillation_loss:
    signature: "(student, teacher, /, *, temperature: float = 1.0)"
    dtypes: [floats]
    autocast: float32
    formula: |
      target = log_softmax(stop_gradient(teacher) / temperature)
      gap = target - log_softmax(student / temperature)
      temperature**2 * sum(where(target == -inf, 0, exp(target) * gap))
    doc: |
      The divergence of each row's softened distribution from the teacher's, who gets no gradient.

      >>> distillation_loss(asarray([0.0, 0.0]), asarray([0.0, -inf]))
      Tensor(0.69314718, dtype=float64)

  norm:
    signature: "(x, /, p: float = 2.0, *, axis: Axes = -1, keepdims: bool = False)"
    dtypes: [floats]
    autocast: float32
    formula: |
      assert p > 0, "p must be positive"
      size = abs(x)
      if p == 1:
          y = sum(size)
      elif p == 2:
          total = sum(x * x)
          y = 0 if total == 0 else sqrt(total)  # The root's pole would make the gradient NaN.
      elif p == inf:
          y = max(size)
      else:
          total = sum(size**p)
          y = 0 if total == 0 else total ** (1 / p)
      y
    samples: ["p=1", "p=2", "p=np.inf", "p=3.5", "p=-1"]
    domain: [-8, 8]
    doc: |
      The `p`-norm of each row. A call runs the kernel for its own `p`, and nothing of the others.

      >>> norm(asarray([3.0, -4.0]), 1), norm(asarray([3.0, -4.0]))
      (Tensor(7., dtype=float64), Tensor(5., dtype=float64))
