# The gradient of each primitive and reduction, as the `gradient` key of an op would give it: for
# each parameter in order, its share of the cotangent `grad`. Names here mean primitives, never ops.
# A parameter with no rule has no gradient. What an outermost `where` makes 0 stays exactly 0,
# whatever it is multiplied by later. Higher derivatives are those of these rules, so a rule must be
# smooth where its function is: `abs(x)` would be flat at 0. A complex cotangent is not conjugated.

add: {x: grad, y: grad}
subtract: {x: grad, y: -grad}
multiply: {x: grad * y, y: grad * x}
divide: {x: grad / y, y: -(grad / y) * result}
negative: {x: -grad}
remainder: {x: grad, y: -grad * (x // y)}
pow:
  x: where((y == 0) & ~(binade(x) <= abs(x)), 0, grad * y * x ** (y - 1))
  y: where((x >= 0) & ((result == 0) | (x == y) & (x == 0)), 0, grad * result * log(x))
fma: {x: grad * y, y: grad * x, z: grad}
sqrt: {x: grad / (2 * abs(result))}
real: {z: "complex(grad, 0)"}
imag: {z: "complex(0, -grad)"}
complex: {re: real(grad), im: -imag(grad)}

where:
  x: where(condition, grad, 0)
  y: where(condition, 0, grad)
maximum:
  x: where(x < y, 0, where(x == y, grad / 2, grad))
  y: where(y < x, 0, where(x == y, grad / 2, grad))
minimum:
  x: where(y < x, 0, where(x == y, grad / 2, grad))
  y: where(x < y, 0, where(x == y, grad / 2, grad))
abs:
  x: where(x == 0, 0, grad * where(x != x, x, copysign(1, x)))
copysign:
  x: grad * where(x != x, x, copysign(1, x)) * copysign(1, y)
nextafter: {x: grad}
binade: {}
floor: {}
ceil: {}
trunc: {}
round: {}
floor_divide: {}

exp: {x: grad * result}
exp2: {x: grad * (result * 0.6931471805599453)}
expm1: {x: grad * exp(x)}
# Outside its domain a function has no slope, but a cotangent of 0 says that it was not used there.
log:
  x: grad / where((x < 0) & (grad != 0), nan, abs(x))
log1p:
  x: grad / where((x < -1) & (grad != 0), nan, 1 + x)
log2:
  x: grad * 1.4426950408889634 / where((x < 0) & (grad != 0), nan, abs(x))
log10:
  x: grad * 0.4342944819032518 / where((x < 0) & (grad != 0), nan, abs(x))
sin: {x: grad * cos(x)}
cos: {x: -grad * sin(x)}
tan: {x: grad * (1 + result * result)}
asin: {x: grad / sqrt((1 - x) * (1 + x))}
acos: {x: -grad / sqrt((1 - x) * (1 + x))}
atan: {x: grad / (1 + x * x)}
atan2:  # Over x * x + y * y, which could overflow or vanish unless it is scaled.
  y: |
    larger = maximum(abs(x), abs(y))
    scale = 1 / binade(larger)
    slope = x * scale * scale / ((x * scale) ** 2 + (y * scale) ** 2)
    where((larger == 0) | (larger == inf), 0, grad * slope)
  x: |
    larger = maximum(abs(x), abs(y))
    scale = 1 / binade(larger)
    slope = y * scale * scale / ((x * scale) ** 2 + (y * scale) ** 2)
    where((larger == 0) | (larger == inf), 0, -grad * slope)
tanh:  # 1 - result ** 2 would cancel.
  x: |
    e = exp(2 * where(x < 0, x, -x))
    grad * (4 * e / (1 + e) ** 2)
erf: {x: grad * 1.1283791670955126 * exp(-x * x)}
erfc: {x: grad * -1.1283791670955126 * exp(-x * x)}
ndtr: {x: grad * 0.3989422804014327 * exp(-0.5 * x * x)}
erfinv:
  x: |
    square = result * result
    rough = exp(square)
    # In the tails exp magnifies the roundings of the square and of the result. These undo them.
    tail = fma(rough, fma(result, result, -square), rough) * (erfc(abs(result)) / (1 - abs(x)))
    grad * (0.886226925452758 * where(0.5 < abs(x) < 1, tail, rough))
cbrt: {x: grad / (3 * result * result)}
lgamma:  # At a pole it has the slope from above, as at 0.
  x: grad * where((x < 0) & (x == floor(x)), -inf, digamma(x))
digamma:
  x: grad * where((x < 0) & (x == floor(x)), nan, polygamma(1, x))
polygamma:
  x: grad * polygamma(order + 1, x)
i0: {x: grad * i1(x)}
i1:  # The quotient is 0 / 0 at 0, and its own derivatives cancel near there.
  x: |
    z = x * x
    series = 1 / 2 + z * (3 / 16 + z * (5 / 384 + z * (7 / 18432 + z * (1 / 163840))))
    grad * where(z < 1 / 256, series, where(abs(result) == inf, inf, i0(x) - result / x))

sum: {x: grad}
prod:
  x:
    floats: |
      # A product that is out of range comes back into it without its most extreme factor.
      size = abs(x)
      pivot = where(abs(result) >= 1, argmax(size), argmin(size))
      factor = x[pivot]
      others = prod(where(index() == pivot, 1, x))
      is_alike = (index() == pivot) | (size == abs(factor))
      ratio = where(is_alike, copysign(1, factor) * copysign(1, x), factor / x)
      careful = where(ratio == 0, 0, others * ratio)
      grad * where(rare(not binade(result) <= abs(result) < inf), careful, result / x)
    complex: |
      size = maximum(abs(real(x)), abs(imag(x)))
      extent = maximum(abs(real(result)), abs(imag(result)))
      pivot = where(extent >= 1, argmax(size), argmin(size))
      factor = x[pivot]
      others = prod(where(index() == pivot, 1, x))
      ratio = where((index() == pivot) | (x == factor), 1, factor / x)
      careful = where(ratio == 0, 0, others * ratio)
      grad * where(rare(not binade(extent) <= extent < inf), careful, result / x)
max: &extreme
  x: |
    is_chosen = (x == result) | (x != x)
    where(is_chosen, grad / astype(sum(is_chosen), x.dtype), 0)
min: *extreme
cumulative_max: &running_extreme
  x: |
    # As in PyTorch, the latest of equal elements takes it all.
    source = cumulative_max(where((x == result) | (x != x), index(), 0))
    total = scatter_sum(grad, source)
    where(total == 0, 0, total)
cumulative_min: *running_extreme
# In these two, the end of a row that nothing reads may hold anything, as padding does.
cumulative_sum:
  x: |
    later = suffix_sum(grad)
    where(later == 0, 0, later)
cumulative_prod:
  x:
    floats: |
      # No division takes a zero or an infinity out of a product, so the first is left out of it.
      is_absorbing = (x == 0) | (abs(x) == inf)
      absorbed = cumulative_sum(is_absorbing)
      is_first = is_absorbing & (absorbed == 1)
      first = sum(where(is_first, float64(x), 0))
      factors = where(is_first, 1, float64(x))
      # A running product may be out of range where its slopes are not, so all of them are scaled.
      is_used = (grad != 0) | (index() == 0)
      largest = max(where(is_used, abs(cumulative_prod(factors)), 0), initial=0)
      shrink = maximum(2.0**-900, 2.0**-1000 / binade(float64(x[0])))
      scale = where(largest < inf, binade(2.0**900 / binade(largest)), shrink)
      products = cumulative_prod(where(index() == 0, factors * scale, factors))
      terms = where(grad == 0, 0, grad * products)
      at_first = sum(where(absorbed > 0, terms, 0)) / scale
      restored = where((first == 0) | (terms == 0), 0, terms * first)
      later = suffix_sum(where(absorbed > 0, restored, terms))
      divisor = where(abs(x) == inf, copysign(1, factors), factors)
      is_opposed = (abs(x) < 1) == (scale > 1)
      slope = where(is_opposed, later / (divisor * scale), later / divisor / scale)
      where((later != 0) | is_first, where(is_first, at_first, slope), 0)
    complex: |
      zeros = cumulative_sum(x == 0)
      is_first = (x == 0) & (zeros == 1)
      factors = where(is_first, 1, complex128(x))
      terms = where(grad == 0, 0, grad * cumulative_prod(factors))
      later = suffix_sum(where(zeros > 0, 0, terms))
      slope = where(is_first, sum(where(zeros > 0, terms, 0)), later / factors)
      where((later != 0) | is_first, slope, 0)
