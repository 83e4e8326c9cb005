"""Schedules a row formula as the steps of the CPU's RowProgram (csrc/core/kernel.h)."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from .functor import Functor, Spell, is_costly, variable_name, write_functor
from .graph import ROW_ACTIONS, Action, Level, Node, walk
from .lowering import Lowered, Part
from .names import cpp_name

# Computing this many cheap primitives again costs about as much as keeping a value in memory.
_WORTH_KEEPING = 8
_OVER_ROWS = "cpu::over_rows()"


@dataclass(frozen=True)
class RowProgram:
    functors: tuple[Functor, ...]  # Step1, Step2 and so on.
    variable_names: tuple[str, ...]
    variables: tuple[str, ...]
    passes: tuple[tuple[str, ...], ...]
    operand_count: int


@dataclass(frozen=True, eq=False)
class _Variable:
    node: Node
    name: str
    level: Level


@dataclass(frozen=True)
class _Step:
    text: str
    inputs: Sequence[_Variable]
    outputs: Sequence[_Variable]


def write_row_program(op: str, kernel: Lowered, spell: Spell) -> RowProgram:
    return _Scheduler(op, kernel, spell).run()


class _Scheduler:
    def __init__(self, op: str, kernel: Lowered, spell: Spell) -> None:
        self.kernel = kernel
        self.spell = spell
        self.namer = kernel.new_namer()
        self.namer.reserve([cpp_name(op)])  # No member may have the name of its class.
        self.variables = [
            _Variable(node, self.namer.fresh(op) if name == cpp_name(op) else name, node.level)
            for node, name in kernel.loads.items()
        ]
        self.functors: list[Functor] = []
        self.passes: list[list[str]] = []
        self.producers: dict[_Variable, _Step] = {}
        self.kept: dict[Node, _Variable] = {}  # Per element, and too costly to compute again.
        self.written: set[_Variable] = set()  # In the current pass.
        # What the current pass can read.
        self.known = {(variable.node, variable.level): variable for variable in self.variables}
        # These are of the current part.
        self.consumers: dict[Node, list[Node]] = {}
        self.results: set[Node] = set()
        self.waiting: list[Node] = []  # The per-row values that no pass has come to yet.

    def run(self) -> RowProgram:
        for part, later in zip_longest(self.kernel.parts, self.kernel.parts[1:]):
            self._add_part(part, [later.gate] if later else [])
        return RowProgram(
            functors=tuple(self.functors),
            variable_names=tuple(variable.name for variable in self.variables),
            variables=tuple(
                f"cpu::per_{variable.level.name.lower()}<{self.spell(variable.node.dtype)}>"
                for variable in self.variables
            ),
            passes=tuple(tuple(steps) for steps in self.passes if steps != [_OVER_ROWS]),
            operand_count=len(self.kernel.loads),
        )

    def _add_part(self, part: Part, gates: list[Node]) -> None:
        """`gates` must be known at its end."""
        self.consumers = defaultdict(list)
        for node in part.nodes:
            for source in () if node in self.kernel.loads else node.inputs:
                self.consumers[source].append(node)
        self.results = {*part.results, *gates}
        self.waiting = [node for node in part.nodes if node.level == Level.ROW]
        self.kept.clear()
        if part.gate:
            self.passes.append([f"cpu::over_rare_rows<{self.known[part.gate, Level.ROW].name}>()"])
        else:
            self.passes.append([_OVER_ROWS])
        for one_pass in part.passes:
            self._compute_per_row(one_pass.number, [])
            self._pass_over_elements(list(one_pass.folds), list(one_pass.stores))
            self.passes.append([_OVER_ROWS])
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

    def _pass_over_elements(self, folds: list[Node], stores: list[tuple[int, Node]]) -> None:
        self.passes.append(["cpu::over_elements()"])
        self.written.clear()
        terms = [fold.inputs[0] for fold in folds]
        self._compute([*terms, *(node for _, node in stores)], Level.ELEMENT)
        for fold in folds:
            self._add_runtime_step(fold, Level.ELEMENT)
        self._store(stores, Level.ELEMENT)
        self.known = {
            key: variable
            for key, variable in self.known.items()
            if variable.level == Level.ROW or variable not in self.producers
        }

    def _store(self, stores: Sequence[tuple[int, Node]], level: Level) -> None:
        for number, node in stores:
            self.passes[-1].append(f"cpu::store<{self.known[node, level].name}, {number}>()")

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

    def _add_map(self, inputs: list[_Variable], wanted: list[Node], level: Level) -> None:
        given = {variable.node: variable.name for variable in inputs}
        cone = [node for node in walk(wanted, given.__contains__) if node not in given]
        costly = self._worth_keeping(cone) if level == Level.ELEMENT else []
        results = list(dict.fromkeys(wanted + costly))

        # The runtime lays attributes out in order, so a step declares all up to the last it reads.
        attributes = list(self.kernel.attributes)
        while attributes and attributes[-1] not in cone:
            attributes.pop()
        self.functors.append(write_functor(self.kernel, given, results, attributes, self.spell))
        outputs = [self._new_variable(node, level) for node in results]
        self.kept |= {variable.node: variable for variable in outputs if variable.node in costly}
        lists = f"cpu::in<{_listed(inputs)}>, cpu::out<{_listed(outputs)}>"
        self._add(_Step(f"cpu::map<Step{len(self.functors)}>({lists})", inputs, outputs))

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
            if is_read_again and costs[node] >= _WORTH_KEEPING:
                chosen.append(node)
                costs[node] = 0
        return chosen

    def _add_runtime_step(self, node: Node, level: Level) -> None:
        # A gather reads its operand from memory, whichever the level.
        operand = (
            [self.known[node.inputs[0], Level.ELEMENT]] if node.action is Action.GATHER else []
        )
        computed = node.inputs[len(operand) :]
        self._compute(computed, level)
        inputs = operand + [self.known[source, level] for source in computed]
        output = self._new_variable(node, node.level)
        if node.level == Level.ELEMENT:
            self.kept[node] = output
        reduction = f"Reduction::{node.label}, " if node.label else ""
        text = f"cpu::{node.action.name.lower()}<{reduction}{_listed([*inputs, output])}>()"
        self._add(_Step(text, inputs, [output]))

    def _repeat(self, step: _Step) -> None:
        for variable in step.inputs:
            is_lost = variable.level == Level.ELEMENT and variable not in self.written
            if is_lost and variable in self.producers:
                self._repeat(self.producers[variable])
        self._add(step, is_repeat=True)

    def _add(self, step: _Step, *, is_repeat: bool = False) -> None:
        self.passes[-1].append(f"cpu::again({step.text})" if is_repeat else step.text)
        self.written.update(step.outputs)
        for variable in step.outputs:
            self.producers[variable] = step
            self.known[variable.node, variable.level] = variable

    def _new_variable(self, node: Node, level: Level) -> _Variable:
        variable = _Variable(node, self.namer.fresh(variable_name(self.kernel, node)), level)
        self.variables.append(variable)
        return variable


def _listed(variables: Sequence[_Variable]) -> str:
    return ", ".join(variable.name for variable in variables)
