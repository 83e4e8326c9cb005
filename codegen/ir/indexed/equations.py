"""The body of an indexed kernel: tensors, and the equations that give their elements."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property

from ..dtypes import DType
from ..graph import Action, Node, walk
from .space import Space


class Role(Enum):
    INPUT = auto()
    OUTPUT = auto()
    LOCAL = auto()


@dataclass(frozen=True)
class Tensor:
    """As one element of the batch sees it."""

    name: str
    role: Role
    dtype: DType
    shape: tuple[Node, ...]
    is_cotangent: bool = False
    # The rest is for an operand's gradient. A call says whether the batch shares it.
    is_wanted: Node | None = None
    is_shared: Node | None = None
    operand: str | None = None


@dataclass(frozen=True, eq=False)
class Equation:
    """`target[subscripts] = value` for all values of the counters at which the condition holds."""

    target: str
    subscripts: tuple[Node, ...]
    value: Node
    counters: tuple[Node, ...]  # Each one's range depends only on those before it.
    condition: Node
    update: str = ""  # "sum", "max" or "min" combines the value with what is there.

    @property
    def roots(self) -> tuple[Node, ...]:
        return self.condition, self.value, *self.subscripts, *self.counters

    @cached_property
    def reads(self) -> list[Node]:
        return [node for node in walk(self.roots) if node.action is Action.READ]

    @property
    def uses(self) -> list[tuple[str, tuple[Node, ...]]]:
        """The tensor and subscripts of each read, and then of what it writes."""
        return [*((read.label, read.inputs) for read in self.reads), (self.target, self.subscripts)]

    @property
    def is_scatter(self) -> bool:
        """Whether some subscript is neither a counter nor a literal."""
        return any(s.action not in (Action.COUNTER, Action.CONSTANT) for s in self.subscripts)

    def mapped(self, change: Callable[[Sequence[Node]], Sequence[Node]]) -> "Equation":
        """With `change` applied to all its roots at once. What is no longer a counter goes."""
        condition, value, *others = change(self.roots)
        subscripts, counters = others[: len(self.subscripts)], others[len(self.subscripts) :]
        return replace(
            self,
            condition=condition,
            value=value,
            subscripts=tuple(subscripts),
            counters=tuple(c for c in counters if c.action is Action.COUNTER),
        )


@dataclass(frozen=True, eq=False)
class System:
    """A tensor's equations come before its updates. Otherwise what they read gives their order."""

    space: Space
    tensors: Mapping[str, Tensor]  # The outputs, the inputs, and then the locals.
    equations: tuple[Equation, ...]
    lengths: tuple[Node, ...]  # Those that have a name in the signature.
    windows: frozenset[Node] = frozenset()  # Lengths that are probably short. See extents.py.
    defaults: Mapping[Node, int] = field(default_factory=dict)  # Of `int` parameters, if positive.

    @property
    def outline(self) -> Hashable:
        """Equal for two systems that are the same but for being in different graphs."""
        shapes = (length for tensor in self.tensors.values() for length in tensor.shape)
        roots = [*shapes, *(root for equation in self.equations for root in equation.roots)]
        numbers = {node: number for number, node in enumerate(walk(roots))}
        return (
            tuple((n.action, n.dtype, n.label, *map(numbers.get, n.inputs)) for n in numbers),
            tuple(map(numbers.get, roots)),
            tuple((tensor.name, tensor.dtype) for tensor in self.tensors.values()),
            tuple((equation.target, equation.update) for equation in self.equations),
        )

    @cached_property
    def axis_lengths(self) -> set[Node]:
        return {length for tensor in self.tensors.values() for length in tensor.shape}

    def of_role(self, *roles: Role) -> list[Tensor]:
        return [tensor for tensor in self.tensors.values() if tensor.role in roles]

    def with_equations(self, equations: Iterable[Equation], *added: Tensor) -> "System":
        tensors = {**self.tensors, **{tensor.name: tensor for tensor in added}}
        return replace(self, tensors=tensors, equations=tuple(equations))

    def needed_for(self, names: Iterable[str]) -> set[str]:
        """These tensors, and all that they are computed from."""
        needed, waiting = set(), list(names)
        while waiting:
            if (name := waiting.pop()) not in needed:
                needed.add(name)
                waiting += [r.label for e in self.equations if e.target == name for r in e.reads]
        return needed

    def without_dead(self) -> "System":
        needed = self.needed_for(tensor.name for tensor in self.of_role(Role.OUTPUT, Role.INPUT))
        tensors = {name: tensor for name, tensor in self.tensors.items() if name in needed}
        equations = tuple(equation for equation in self.equations if equation.target in needed)
        return replace(self, tensors=tensors, equations=equations)
