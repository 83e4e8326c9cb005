"""A loop whose turns read tensors is a recurrence, with a tensor for each value that it carries."""

from ...ir.dtypes import BOOL, DType
from ...ir.graph import Action, Node
from ...ir.indexed.equations import Equation, Role, Tensor
from ...ir.indexed.positions import is_tame
from ...ir.loops import Loop
from ...ir.values import MisuseError, Number
from ..carrying import Carried
from ..loops import Range, Repetition
from .builder import IndexedBuilder


class ReadsTensorsError(Exception):
    """The loop must be a Recurrence."""


class ScalarRepetition(Repetition):
    def results(self, loop: Loop) -> dict[Node, Node]:
        if any(node.action in (Action.READ, Action.TOTAL) for node in loop.body.inner):
            raise ReadsTensorsError
        return super().results(loop)


class Recurrence(Repetition):
    """Step 0 has the starts, and each later one the values after a turn."""

    builder: IndexedBuilder

    def __init__(self, builder: IndexedBuilder, span: Range) -> None:
        super().__init__(builder, span)
        self.space = space = builder.space
        self.equations: list[Equation] = []
        self.tensors: dict[str, Tensor] = {}
        count, apply, zero = builder.position(self.count), space.positions.apply, space.integer(0)
        if not is_tame(count) or space.free(count):
            remedy = "give it a range of lengths and `int` parameters, and leave it with `break`"
            raise MisuseError(f"this loop carries values and reads tensors; {remedy}")
        self.last = apply("maximum", count, zero)
        self.step = space.counter("step", zero, apply("add", self.last, space.integer(1)))
        self.is_later = space.compare("less", zero, self.step)
        self._states: dict[tuple[str, int, DType], Node] = {}

    def turn(self) -> Node:
        return self.space.positions.apply("subtract", self.step, self.space.integer(1))

    def counter(self, turn: Node) -> Number:
        number = super().counter(turn)
        return self.builder.counted(self.builder.position(number), number.bounds)

    def variables(self, name: str, carried: Carried) -> list[Node]:
        return [self._state(name, *pair) for pair in enumerate(carried.kept)]

    def _state(self, name: str, number: int, dtype: DType) -> Node:
        if (key := (name, number, dtype)) not in self._states:
            tensor = self.space.namer.fresh(f"{name}_steps")
            self._states[key] = self.space.read(tensor, dtype, [self.turn()])
        return self._states[key]

    def results(self, loop: Loop) -> dict[Node, Node]:
        space, body = self.space, loop.body
        has_left = space.false
        if body.stop is not space.false:
            has_left = self._state("has_left", 0, BOOL)
            self._define(has_left, space.false, space.any_of([has_left, body.stop]))
        for state, start, following in zip(body.states, loop.starts, body.nexts, strict=True):
            self._define(state, start, space.where(has_left, state, following))
        return {state: space.read(state.label, state.dtype, [self.last]) for state in body.states}

    def _define(self, state: Node, start: Node, following: Node) -> None:
        space, name, steps = self.space, state.label, (self.step,)
        self.tensors[name] = Tensor(name, Role.LOCAL, state.dtype, self.step.inputs[1:])
        value = space.where(self.is_later, following, start)
        self.equations.append(Equation(name, steps, value, steps, space.true))
