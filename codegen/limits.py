"""How large a spec and its formulas can be."""

# Of a formula's signature. The runtime has no such limits, so a gradient's kernel can have more.
# They bound the time and the depth of templates that the C++ and CUDA compilers need.
MAX_OPERANDS = 64
MAX_OUTPUTS = 64
MAX_ATTRIBUTES = 64

MAX_SUBSCRIPTS = 16  # Of one tensor in an indexed formula.
MAX_LENGTH = 2**48  # Of one of its axes. The runtime has the same.

MAX_MIXES = 400  # Of the dtypes of the operands whose `.dtype` is read. Each may need a kernel.

# A literal loop of more turns stays a loop, if it can. On integers it goes further, since the dtype
# that a number takes beside them depends on its value.
LONGEST_UNROLLED = 8
LONGEST_UNROLLED_ON_INTEGERS = 64
LONGEST_UNROLLED_FOR_GRADIENT = 32  # Of one that has a gradient only so.

# Loops are unrolled and calls inlined, so a few lines could ask for any amount of code.
MAX_EXPRESSIONS = 20_000
MAX_NODES = 250_000  # Of a graph, which lowering, gradients and `v[i]` grow further.

# The file. Text and values are counted with aliases expanded.
MAX_BYTES = 4 << 20
MAX_VALUES = 100_000
MAX_NESTING = 32

# One signature, formula or other piece of Python. A deeper one would overflow a later step's stack.
MAX_CODE_LENGTH = 100_000
MAX_CODE_DEPTH = 100

MAX_NAME_LENGTH = 200  # Ops and groups give their names to files.
