"""A kernel: the same scalar graph at every position of its tensors."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from .builder import Builder
from .dtypes import DType
from .graph import Node
from .indexed.equations import System
from .signature import Signature
from .values import Typed


@dataclass(frozen=True)
class Variant:
    """The operands that one graph of a kernel serves."""

    dtype: DType  # What they promote to.
    unpromoted: tuple[DType, ...] = ()  # For `promote: exact`, what it loads in place of that.
    own: tuple[tuple[int, DType], ...] = ()  # By input, what `.dtype` means in place of that.

    @property
    def name(self) -> str:
        return "_".join(map(str, [*(self.unpromoted or [self.dtype]), *dict(self.own).values()]))


@dataclass(frozen=True, eq=False)
class ScalarGraph:
    variant: Variant
    working: DType  # What the operands start as: for `promote: floats`, a float.
    builder: Builder  # With which a pass adds to the graph. No node is ever changed.
    operands: tuple[Node, ...]
    attributes: tuple[Node, ...]  # In the runtime's order.
    outputs: tuple[Typed, ...]
    # By input, the dtype before promotion of each operand whose `.dtype` the formula reads.
    own_dtypes: Mapping[int, DType] = field(default_factory=dict)
    # Of an indexed kernel. Its operands and outputs then only stand for tensors.
    system: System | None = None
    # If it has a seed: a last operand that the runtime supplies, with each element's position in
    # row-major order. In an indexed kernel, that is the position in the batch.
    positions: Node | None = None

    @property
    def results(self) -> tuple[DType, ...]:
        return tuple(output.dtype for output in self.outputs)


@dataclass(frozen=True, eq=False)
class Kernel:
    name: str
    signature: Signature
    graphs: tuple[ScalarGraph, ...]  # First one for each dtype, and then any further variants.
    uses_rows: bool
    per_row: tuple[bool, ...]  # For each output, whether it drops the axis.

    @property
    def dtypes(self) -> tuple[DType, ...]:
        return tuple(dict.fromkeys(graph.variant.dtype for graph in self.graphs))
