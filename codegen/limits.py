"""How large a formula can be."""

# The runtime's, in csrc/core/limits.h.
MAX_OPERANDS = 12
MAX_OUTPUTS = 8
MAX_ATTRIBUTES = 16
MAX_STEP_VALUES = 32
MAX_VARIABLES = 128

# Loops are unrolled and calls inlined, so a few lines could ask for any amount of code.
MAX_EXPRESSIONS = 20_000
