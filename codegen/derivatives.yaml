# The gradient of each primitive and reduction, as the `gradient` key of an op would give it: for
# each parameter in order, its share of the cotangent `grad`. Names here mean primitives, never ops.
# A parameter with no rule has no gradient. What an outermost `where` makes 0 stays exactly 0,
# whatever it is multiplied by later.

add: {x: grad, y: grad}
subtract: {x: grad, y: -grad}
multiply: {x: grad * y, y: grad * x}
divide: {x: grad / y, y: -(grad / y) * result}
negative: {x: -grad}
remainder: {x: grad, y: -grad * (x // y)}
pow:
  x: where(y == 0, 0, grad * y * x ** (y - 1))
  y: where((x == 0) & (y >= 0), 0, grad * result * log(x))
fma: {x: grad * y, y: grad * x, z: grad}
sqrt: {x: grad / (2 * result)}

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
  x: where(x == 0, 0, grad * copysign(1, x))
copysign:
  x: grad * copysign(1, x) * copysign(1, y)
nextafter: {x: grad}
floor: {}
ceil: {}
trunc: {}
round: {}
floor_divide: {}

exp: {x: grad * result}
expm1: {x: grad * exp(x)}
log: {x: grad / x}
log1p: {x: grad / (1 + x)}
log2: {x: grad * 1.4426950408889634 / x}
log10: {x: grad * 0.4342944819032518 / x}
sin: {x: grad * cos(x)}
cos: {x: -grad * sin(x)}
tan: {x: grad * (1 + result * result)}
asin: {x: grad / sqrt((1 - x) * (1 + x))}
acos: {x: -grad / sqrt((1 - x) * (1 + x))}
atan: {x: grad / (1 + x * x)}
atan2:  # Over x * x + y * y, which could overflow or vanish.
  y: where(x == 0, 0, grad / (x + y * (y / x)))
  x: where(y == 0, 0, -grad / (y + x * (x / y)))
tanh: {x: grad * ((1 - result) * (1 + result))}
erf: {x: grad * 1.1283791670955126 * exp(-x * x)}
erfc: {x: grad * -1.1283791670955126 * exp(-x * x)}

sum: {x: grad}
prod:
  x: |
    zeros = sum(x == 0)
    others = prod(where(x == 0, 1, x))
    where(zeros == int64(x == 0), where(x == 0, others, others / x) * grad, 0)
max: &extreme
  x: |
    is_chosen = (x == result) | (x != x)
    where(is_chosen, grad / astype(sum(is_chosen), x.dtype), 0)
min: *extreme
# In these two, the end of a row that nothing reads may hold anything, as padding does.
cumulative_sum:
  x: |
    later = suffix_sum(grad)
    where(later == 0, 0, later)
cumulative_prod:
  x: |
    zeros = cumulative_sum(x == 0)
    is_first_zero = (x == 0) & (zeros == 1)
    others = cumulative_prod(where(is_first_zero, 1, x))
    at_zero = sum(where((zeros > 0) & (grad != 0), grad * others, 0))
    later = suffix_sum(where(grad == 0, 0, grad * result))
    has_slope = ((zeros == 0) & (later != 0)) | is_first_zero
    where(has_slope, where(is_first_zero, at_zero, later / x), 0)
