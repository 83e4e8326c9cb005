"""Cuts a row kernel whose loop goes along the row into kernels that the runtime runs in turn.

What a loop carries and reads is then in tensors, each of which has a slot. The first slots hold the
op's inputs. See csrc/core/sequence.h.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from ..ir.dtypes import BOOL
from ..ir.graph import Action, Body, Graph, Level, Node, walk
from ..ir.loops import opened
from ..ir.names import Namer

Slots = Mapping[Node, int]


@dataclass(frozen=True, eq=False)
class Run:
    operands: Slots
    results: Sequence[Node]
    per_row: Sequence[bool]
    targets: Sequence[int]


@dataclass(frozen=True)
class Repeat:
    count: Node
    turn: int
    has_left: int | None  # A bool for each row.
    is_reversed: bool
    # Before each turn, the first of a pair is added to the history in the second. In reverse, the
    # second becomes what the history in the first has for that turn.
    moves: Sequence[tuple[int, int]]
    steps: Sequence["Run | Repeat"]


def steps_in(steps: Sequence[Run | Repeat]) -> Iterator[Run | Repeat]:
    for step in steps:
        yield step
        yield from steps_in(step.steps) if isinstance(step, Repeat) else ()


def cut_at_loops(
    graph: Graph, inputs: Sequence[Node], roots: Sequence[Node], per_row: Sequence[bool]
) -> tuple[list[Run | Repeat], Run]:
    """The steps before the last kernel, and that one, which takes all the inputs first."""
    cutter, known = _Cutter(graph, inputs), {node: number for number, node in enumerate(inputs)}
    steps = cutter.loops_for(roots, known)
    last = cutter.kernel(roots, known, per_row, ())
    return steps, Run({n: known[n] for n in inputs} | {**last.operands}, last.results, per_row, ())


class _Cutter:
    def __init__(self, graph: Graph, inputs: Sequence[Node]) -> None:
        self.graph = graph
        self.new_slots = count(len(inputs))

    def kernel(
        self, roots: Sequence[Node], known: Slots, per_row: Sequence[bool], targets: Sequence[int]
    ) -> Run:
        graph, read = self.graph, [n for n in walk(roots, known.__contains__) if n in known]
        operands = {
            node: node if node.action is Action.OPERAND else self._operand(node) for node in read
        }
        slots = {operands[node]: known[node] for node in read}
        return Run(slots, graph.substituted(roots, operands), per_row, targets)

    def _operand(self, node: Node) -> Node:
        wish = self.graph.names.get(node, "kept")
        return self.graph.operand(node.dtype, Namer(self.graph.labels).fresh(wish), node.level)

    def loops_for(self, roots: Sequence[Node], known: dict[Node, int]) -> list[Run | Repeat]:
        """Afterwards their results are `known`."""
        nodes, steps = walk(roots, known.__contains__), list[Run | Repeat]()
        for loop in (node for node in nodes if node.action is Action.ROW_LOOP):
            ends = [node for node in nodes if node not in known and node.inputs[:1] == (loop,)]
            steps += self._loop(loop, ends, known)
        return steps

    def _loop(self, node: Node, ends: Sequence[Node], known: dict[Node, int]) -> list[Run | Repeat]:
        loop = opened(self.graph, node)
        body = loop.body
        states = {state: next(self.new_slots) for state in body.states}
        fixed = {n: next(self.new_slots) for n in body.fixed if n.level and n not in known}
        made = {**states, **fixed}
        per_row = [each.level < Level.ELEMENT for each in made]
        start = self.kernel([*loop.starts, *fixed], known, per_row, [*made.values()])
        known |= fixed

        inside, moves = known | states | {body.turn: next(self.new_slots)}, []
        for recall in (each for each in body.inner if each.action is Action.RECALL):
            inside[recall] = next(self.new_slots)
            moves.append((known[recall.inputs[0]], inside[recall]))
        for end in ends:
            known[end] = states[body.states[int(end.label)]]
            if end.action is Action.HISTORY:
                moves.append((known[end], next(self.new_slots)))
                known[end] = moves[-1][1]

        has_left = [self._has_left(body)] if body.can_break else []
        roots, flag = [*body.nexts, *has_left], next(self.new_slots) if has_left else None
        targets = [*states.values(), *([] if flag is None else [flag])]
        steps = self.loops_for(roots, inside)
        per_row = [state.level < Level.ELEMENT for state in states] + [True] * len(has_left)
        steps.append(self.kernel(roots, inside, per_row, targets))
        return [start, Repeat(loop.count, inside[body.turn], flag, body.is_reversed, moves, steps)]

    def _has_left(self, body: Body) -> Node:
        is_per_row = body.stop.level < Level.ELEMENT
        return body.stop if is_per_row else self.graph.node(Action.FOLD, BOOL, "min", body.stop)
