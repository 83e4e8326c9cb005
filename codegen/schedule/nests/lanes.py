"""Chooses the counter that each equation's vectors go along, or else that of a total in it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ...ir.graph import Action, Node, walk
from ...ir.indexed.dependence import step_counters
from ...ir.indexed.equations import Equation, Role, System, Tensor
from ...ir.indexed.extents import LONG, WINDOW, likely_extent, likely_turns
from ...ir.indexed.facts import Facts
from ...ir.indexed.simplify import simplify_equation
from ..costs import is_costly
from .access import Access, access_in, access_of
from .instructions import VECTOR
from .limits import is_windowed
from .read_forms import straightened, with_interior, with_literal_cases, with_whole_windows

IN_LANES = "in lanes"  # In the label of a total whose own counter is the vectors'.

# A scalar operation takes 1.
_LIKELY_TURNS = 32  # Of a loop that carries values.
_COSTLY = 8
_IN_VECTORS = {Access.CONTIGUOUS: 1, Access.STRIDED: 3}
_BY_LANE = 1.5  # Worse than a scalar loop, which would go through memory in its order.
_LIGHT = 16
_ACROSS_LANES = 16  # To combine the lanes of a total.


def weight_of(node: Node) -> int:
    if is_costly(node):
        return _COSTLY * (_LIKELY_TURNS if node.action is Action.LOOP else 1)
    return int(node.action in (Action.APPLY, Action.READ, Action.CAST, Action.TOTAL))


def is_loop(node: Node) -> bool:
    return node.action in (Action.TOTAL, Action.COUNTER)


@dataclass(frozen=True)
class _Strips:
    lanes: Node
    outer: frozenset[Node]  # The counters at whose every turn it starts again.


def choose_lanes(system: System) -> tuple[System, dict[Equation, Node]]:
    chooser, steps = _Chooser(system), step_counters(system.space, system.equations)
    best = {each: chooser.best(each, steps.get(each)) for each in system.equations}
    # What takes little time does as the heaviest equation does, and so can share its loops.
    heaviest = max(best, key=lambda each: chooser.cost_of(each, best[each]))
    limit, leader = chooser.cost_of(heaviest, best[heaviest]) / _LIGHT, best[heaviest]
    for equation, own in best.items():
        follows = own and leader and own.lanes.inputs == leader.lanes.inputs
        if not follows and chooser.cost_of(equation, None) <= limit:
            best[equation] = None
    chosen = [chooser.marked(*pair) for pair in best.items()]
    pairs = [*chooser.copies, *(pair for pairs in chosen for pair in pairs)]
    system = system.with_equations((each for each, _ in pairs), *chooser.turned.values())
    facts = Facts(system)
    pairs = [(simplify_equation(each, facts), lanes) for each, lanes in pairs]
    pairs = [(with_interior(facts, each, lanes), lanes) for each, lanes in pairs]
    pairs = [(with_whole_windows(facts, each) if lanes else each, lanes) for each, lanes in pairs]
    lanes = {equation: counter for equation, counter in pairs if counter}
    return system.with_equations(each for each, _ in pairs), lanes


class _Chooser:
    def __init__(self, system: System) -> None:
        self.system = system
        self.space = system.space
        self.facts = Facts(system)
        self.turned: dict[tuple[str, int], Tensor] = {}  # Copies with that axis last.
        self.copies: list[tuple[Equation, Node | None]] = []
        self._totals: dict[Node, tuple[float, _Strips | None]] = {}

    def best(self, equation: Equation, step: Node | None) -> _Strips | None:
        counters, free = equation.counters, self.space.free
        options: list[_Strips | None] = [None]
        for counter in counters:
            if counter is not step and not any(
                counter in free(c) for c in counters if c is not counter
            ):
                options.append(_Strips(counter, frozenset(counters)))
        return min(options, key=lambda strips: self.cost_of(equation, strips))

    def marked(
        self, equation: Equation, best: _Strips | None
    ) -> list[tuple[Equation, Node | None]]:
        marked = equation.mapped(lambda roots: self._marked(roots, best))
        lanes = best.lanes if best else None
        return [(each, lanes) for each in with_literal_cases(self.system, marked, lanes, IN_LANES)]

    # Costs

    def cost_of(self, equation: Equation, strips: _Strips | None) -> float:
        store = (
            self._unit(
                access_in(self.system, equation.target, equation.subscripts, strips.lanes), strips
            )
            if strips
            else 1
        )
        return self._cost(equation.roots, strips) + store * likely_turns(
            self.system, equation.counters
        )

    def _cost(self, roots: Iterable[Node], strips: _Strips | None) -> float:
        cost = 0.0
        for node in walk(roots, is_loop):
            free = self.space.free(node)
            own = strips if strips and strips.lanes in free else None
            if node.action is Action.TOTAL:
                term, counter = node.inputs
                is_by_lane = own and own.lanes in self.space.free(counter)
                if own:
                    cost += self._cost([term], None if is_by_lane else own) * self._share(node)
                else:
                    cost += self._total(node)[0]
                free, own = free | {counter}, None if is_by_lane else own
                if not (strips and strips.lanes in free):
                    continue
            turns = likely_turns(self.system, free | own.outer if own else free) * self._share(node)
            cost += (
                turns * weight_of(node) * (self._unit(self._access(node, own), own) if own else 1)
            )
        return cost

    def _total(self, total: Node) -> tuple[float, _Strips | None]:
        """The cost of one that does not vary with any lanes, and its own strips if they pay."""
        if total not in self._totals:
            (term, counter), free = total.inputs, self.space.free(total)
            turns = likely_turns(self.system, free | {counter})
            options: list[tuple[float, _Strips | None]] = [
                ((self._cost([term], None) + turns) * self._share(total), None)
            ]
            if " " not in total.label and self._share(total) == 1:
                strips = _Strips(counter, free | {counter})
                ends = _ACROSS_LANES * likely_turns(self.system, free)
                each = turns * self._unit(Access.STRIDED, strips)
                options.append((self._cost([term], strips) + each + ends, strips))
            self._totals[total] = min(options, key=lambda option: option[0])
        return self._totals[total]

    def _share(self, node: Node) -> float:
        """Of a total's turns, that which its tests are likely to leave."""
        if node.action is Action.TOTAL and is_windowed(self.space, node):
            return min(WINDOW / likely_extent(self.system, node.inputs[1]), 1)
        return 1

    def _unit(self, access: Access, strips: _Strips) -> float:
        width = min(VECTOR, likely_extent(self.system, strips.lanes))
        return _IN_VECTORS[access] / width if access in _IN_VECTORS else _BY_LANE

    def _access(self, node: Node, strips: _Strips) -> Access:
        if node.action is not Action.READ or self._axis_to_turn(node, strips) is not None:
            return Access.CONTIGUOUS
        if straightened(self.facts, node, strips.lanes) is not node:
            return Access.STRIDED
        return access_in(self.system, node.label, node.inputs, strips.lanes)

    def _axis_to_turn(self, read: Node, strips: _Strips) -> int | None:
        """An operand that is read across its rows, and many times, is turned into columns first."""
        if access_of(self.space, read.inputs, strips.lanes) is not Access.ACROSS:
            return None
        repeats = likely_turns(self.system, strips.outer - self.space.free(read))
        if repeats < LONG or self.system.tensors[read.label].role is not Role.INPUT:
            return None
        return next(n for n, at in enumerate(read.inputs) if strips.lanes in self.space.free(at))

    # The choices, written into the graph

    def _marked(self, roots: Sequence[Node], strips: _Strips | None) -> list[Node]:
        def change(old: Node, new: Node) -> Node:
            own = strips if strips and strips.lanes in self.space.free(old) else None
            if old.action is Action.TOTAL:
                term, counter = old.inputs
                inner = own or self._total(old)[1]
                label = f"{old.label} {IN_LANES}" if inner and not own else old.label
                return self.space.total(label, self._marked([term], inner)[0], counter)
            if old.action is not Action.READ or not own:
                return new
            if (axis := self._axis_to_turn(old, own)) is None:
                return straightened(self.facts, new, own.lanes)
            return self.space.read(
                self._turn(old.label, axis).name, old.dtype, _last(new.inputs, axis)
            )

        return self.space.rewrite(roots, change, is_loop)

    def _turn(self, name: str, axis: int) -> Tensor:
        if (name, axis) not in self.turned:
            space, own = self.space, self.system.tensors[name]
            new_name, shape = space.namer.fresh(f"{name}_turned"), _last(own.shape, axis)
            self.turned[name, axis] = replace(own, name=new_name, role=Role.LOCAL, shape=shape)
            counters = space.counters_over(own.shape)
            value, turned = space.read(name, own.dtype, counters), _last(counters, axis)
            self.copies.append((Equation(new_name, turned, value, counters, space.true), None))
        return self.turned[name, axis]


def _last(items: Sequence[Node], axis: int) -> tuple[Node, ...]:
    return (*items[:axis], *items[axis + 1 :], items[axis])
