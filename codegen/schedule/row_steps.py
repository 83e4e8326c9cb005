"""Orders the work of each pass along a row as steps, which the CPU and CUDA both take.

csrc/core/kernel.h says what each kind of step does.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto

from ..ir.dtypes import Kind
from ..ir.graph import ROW_ACTIONS, Action, Level, Node, walk
from .costs import is_costly
from .passes import Part, Pass

# Computing this many cheap primitives again costs about as much as keeping a value in memory.
_WORTH_KEEPING = 8


class StepKind(StrEnum):
    MAP = auto()
    FOLD = auto()
    SCAN = auto()
    INDEX = auto()
    GATHER = auto()
    SHIFT = auto()
    REVERSE = auto()
    STORE = auto()


@dataclass(frozen=True, eq=False)
class RowVariable:
    node: Node
    level: Level  # Higher than the node's, if a pass needs it for each element.


@dataclass(frozen=True)
class Step:
    kind: StepKind
    inputs: tuple[RowVariable, ...]
    outputs: tuple[RowVariable, ...] = ()
    number: int = 0  # Of a map, from 1, or of the output that a store writes.
    is_repeat: bool = False  # An earlier pass has it too.


@dataclass(frozen=True)
class RowPass:
    level: Level  # What it goes over.
    gate: RowVariable | None = None  # From here on, only the rows for which it holds count.
    steps: list[Step] = field(default_factory=list)


@dataclass(frozen=True)
class RowSchedule:
    variables: Sequence[RowVariable]  # The operands come first.
    passes: Sequence[RowPass]

    @property
    def steps(self) -> list[Step]:
        return [step for one_pass in self.passes for step in one_pass.steps]

    def is_only_summed(self, step: Step) -> bool:
        """Whether a map has one result, a real float that nothing reads but a sum."""
        result, *others = step.outputs
        readers = [each for each in self.steps if result in each.inputs]
        if others or len(readers) != 1 or result.node.dtype.kind != Kind.FLOAT:
            return False
        return readers[0].kind is StepKind.FOLD and readers[0].outputs[0].node.label == "sum"


def schedule_rows(loads: Iterable[Node], parts: Sequence[Part]) -> RowSchedule:
    scheduler = _Scheduler(loads)
    for number, part in enumerate(parts, start=1):
        scheduler.add_part(part, [later.gate for later in parts[number:] if later.gate])
    return RowSchedule(scheduler.variables, [p for p in scheduler.passes if p.steps or p.gate])


class _Scheduler:
    def __init__(self, loads: Iterable[Node]) -> None:
        self.variables = [RowVariable(node, node.level) for node in loads]
        self.loads = {variable.node for variable in self.variables}
        self.passes: list[RowPass] = []
        self.map_count = 0
        self.producers: dict[RowVariable, Step] = {}
        self.kept: dict[Node, RowVariable] = {}  # Per element, and too costly to compute again.
        self.written: set[RowVariable] = set()  # In the current pass.
        # What the current pass can read.
        self.known = {(variable.node, variable.level): variable for variable in self.variables}
        # These are of the current part.
        self.consumers: dict[Node, list[Node]] = {}
        self.results: set[Node] = set()
        self.waiting: list[Node] = []  # The per-row values that no pass has come to yet.

    def add_part(self, part: Part, gates: list[Node]) -> None:
        """`gates` must be known at its end."""
        self.consumers = defaultdict(list)
        for node in part.nodes:
            for source in () if node in self.loads else node.inputs:
                self.consumers[source].append(node)
        self.results = {*part.results, *gates}
        self.waiting = [node for node in part.nodes if node.level == Level.ROW]
        self.kept.clear()
        gate = self.known[part.gate, Level.ROW] if part.gate else None
        self.passes.append(RowPass(Level.ROW, gate))
        shifts = list(filter(_is_shift, part.nodes))
        for one_pass in part.passes:
            starts = [node.inputs[-1] for node in shifts if node.passes < one_pass.number]
            self._compute_per_row(one_pass.number, starts)
            self._pass_over_elements(one_pass)
            self.passes.append(RowPass(Level.ROW))
        self._compute_per_row(math.inf, [*(node for _, node in part.row_stores), *gates])
        self._store(part.row_stores, Level.ROW)

    def _compute_per_row(self, next_pass: float, wanted: list[Node]) -> None:
        """Those, and the values that are known before that pass and read in it or later."""

        def is_read_later(node: Node) -> bool:
            return node in self.results or any(
                user.level == Level.ELEMENT or user.passes >= next_pass
                for user in self.consumers[node]
            )

        ready = [node for node in self.waiting if node.passes < next_pass]
        self.waiting = [node for node in self.waiting if node.passes >= next_pass]
        self._compute([*filter(is_read_later, ready), *wanted], Level.ROW)

    def _pass_over_elements(self, one_pass: Pass) -> None:
        self.passes.append(RowPass(Level.ELEMENT))
        self.written.clear()
        terms = [fold.inputs[0] for fold in one_pass.folds]
        self._compute([*terms, *(node for _, node in one_pass.stores)], Level.ELEMENT)
        for fold in one_pass.folds:
            self._add_runtime_step(fold, Level.ELEMENT)
        self._store(one_pass.stores, Level.ELEMENT)
        self.known = {
            key: variable
            for key, variable in self.known.items()
            if variable.level == Level.ROW or variable not in self.producers
        }

    def _store(self, stores: Sequence[tuple[int, Node]], level: Level) -> None:
        for number, node in stores:
            self._add(Step(StepKind.STORE, (self.known[node, level],), number=number))

    def _compute(self, wanted: Sequence[Node], level: Level) -> None:
        """Add the steps after which each wanted node is a variable of this level."""

        def is_input(node: Node) -> bool:
            return (
                (node, node.level) in self.known or node in self.kept or node.action in ROW_ACTIONS
            )

        for node in filter(is_input, walk(wanted, is_input)):
            if (node, node.level) in self.known:
                continue
            if node in self.kept:
                self._repeat(self.producers[self.kept[node]])
            else:
                self._add_runtime_step(node, level)
        if missing := [node for node in dict.fromkeys(wanted) if (node, level) not in self.known]:
            cone = walk(missing, is_input)
            self._add_map([self.known[n, n.level] for n in cone if is_input(n)], missing, level)

    def _add_map(self, inputs: list[RowVariable], wanted: list[Node], level: Level) -> None:
        given = {variable.node for variable in inputs}
        cone = [node for node in walk(wanted, given.__contains__) if node not in given]
        costly = self._worth_keeping(cone) if level == Level.ELEMENT else []
        outputs = [self._new_variable(node, level) for node in dict.fromkeys(wanted + costly)]
        self.kept |= {variable.node: variable for variable in outputs if variable.node in costly}
        self.map_count += 1
        self._add(Step(StepKind.MAP, tuple(inputs), tuple(outputs), self.map_count))

    def _worth_keeping(self, cone: list[Node]) -> list[Node]:
        """The costly nodes that something outside `cone` reads."""
        inside = set(cone)
        costs: dict[Node, int] = {}
        chosen = []
        for node in cone:
            if node.level < Level.ELEMENT:
                continue
            own = _WORTH_KEEPING if is_costly(node) else 1
            costs[node] = own + sum(costs.get(source, 0) for source in node.inputs)
            is_read_again = node in self.results or not inside.issuperset(self.consumers[node])
            if is_read_again and node.action is not Action.LOOP and costs[node] >= _WORTH_KEEPING:
                chosen.append(node)
                costs[node] = 0
        return chosen

    def _add_runtime_step(self, node: Node, level: Level) -> None:
        # A gather reads its operand from memory, whichever the level.
        operand = (
            [self.known[node.inputs[0], Level.ELEMENT]] if node.action is Action.GATHER else []
        )
        if _is_shift(node):
            kind, inputs = StepKind(node.label), [self.known[node.inputs[-1], Level.ROW]]
        else:
            computed = node.inputs[len(operand) :]
            self._compute(computed, level)
            kind, inputs = StepKind[node.action.name], [self.known[n, level] for n in computed]
        output = self._new_variable(node, node.level)
        if node.level == Level.ELEMENT:
            self.kept[node] = output
        self._add(Step(kind, (*operand, *inputs), (output,)))

    def _repeat(self, step: Step) -> None:
        for variable in step.inputs:
            is_lost = variable.level == Level.ELEMENT and variable not in self.written
            if is_lost and variable in self.producers:
                self._repeat(self.producers[variable])
        self._add(replace(step, is_repeat=True))

    def _add(self, step: Step) -> None:
        self.passes[-1].steps.append(step)
        self.written.update(step.outputs)
        for variable in step.outputs:
            self.producers[variable] = step
            self.known[variable.node, variable.level] = variable

    def _new_variable(self, node: Node, level: Level) -> RowVariable:
        self.variables.append(RowVariable(node, level))
        return self.variables[-1]


def _is_shift(node: Node) -> bool:
    return node.action is Action.GATHER and bool(node.label)
