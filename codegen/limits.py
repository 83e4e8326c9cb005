"""How large a spec and its formulas can be."""

# The runtime's, in csrc/core/limits.h.
MAX_OPERANDS = 12
MAX_OUTPUTS = 8
MAX_ATTRIBUTES = 16
MAX_STEP_VALUES = 32
MAX_VARIABLES = 128

# Loops are unrolled and calls inlined, so a few lines could ask for any amount of code.
MAX_EXPRESSIONS = 20_000
MAX_NODES = 100_000  # Of a graph, which gradients and `v[i]` grow further.

# The file. Text and values are counted with aliases expanded.
MAX_BYTES = 4 << 20
MAX_VALUES = 100_000
MAX_NESTING = 32

# One signature, formula or other piece of Python. A deeper one would overflow a later step's stack.
MAX_CODE_LENGTH = 100_000
MAX_CODE_DEPTH = 100

MAX_NAME_LENGTH = 200  # Ops and groups give their names to files.
