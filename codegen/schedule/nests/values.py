"""Lays out the code that computes a value: each part once, as far out as it can be, and only
where the formula would compute it if that could fail."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from ...ir.graph import Action, Node, walk
from ...ir.indexed.facts import Facts
from ...ir.indexed.simplify import literal_range
from ...ir.indexed.space import NOTHING, kind_of, tested_inputs
from .access import literal_slope
from .instructions import (
    Add,
    Assign,
    Block,
    Check,
    Declare,
    Fault,
    For,
    If,
    Let,
    Limits,
    Refuse,
    Reset,
    Tick,
    Totals,
)
from .lanes import IN_LANES, is_loop, weight_of
from .limits import limits_on
from .ordering import IN_ORDER
from .scopes import Scopes
from .strips import in_strips

_BLOCK = 32  # A sum of no more terms needs no blocks.
_WORTH_A_BRANCH = 8
_LOOP_WEIGHT = 1000


@dataclass(frozen=True)
class _Term:
    variable: Node
    label: str  # Of the total that it belongs to.
    node: Node
    counter: Node | None = None

    @property
    def kind(self) -> str:
        return self.label.partition(" ")[0]


def certain_parts(roots: Iterable[Node]) -> list[Node]:
    """All that is computed whatever any test says."""
    found: dict[Node, None] = {}
    roots = list(roots)
    while roots:
        nodes = walk(roots, lambda n: n in found or is_loop(n) or bool(tested_inputs(n)))
        roots = [node.inputs[0] for node in nodes if node not in found and tested_inputs(node)]
        found |= dict.fromkeys(nodes)
    return list(found)


class Values:
    def __init__(self, facts: Facts, faults: list[Fault]) -> None:
        """It adds to `faults`."""
        self.space = facts.space
        self.scopes = Scopes(facts)
        self.faults = faults
        self.unwritten: set[str] = set()  # Tensors that a total may not read ahead of its turn.
        self.doubts: list[Check | Refuse] = []

    def expect(self, *roots: Node) -> None:
        self.scopes.current.certain |= dict.fromkeys(certain_parts(roots))

    def need(self, *roots: Node) -> None:
        scopes = self.scopes
        for node in walk(roots, lambda node: scopes.has(node) or self._is_compound(node)):
            if not scopes.has(node):
                with scopes.home_of(node):
                    self._compute(node)
                    scopes.current.known.add(node)

    def check(self, tensor: str, subscripts: Sequence[Node]) -> None:
        scope, space = self.scopes.current, self.space
        for position, length in scope.facts.doubtful(tensor, subscripts):
            self.need(position, length)
            own = scope.facts.system.tensors[tensor]
            fault = Fault("index", own.operand or own.name)
            self._doubt(Check(position, length, self._number_of(fault)))
            is_inside = space.all_of(
                [
                    space.compare("less_equal", space.integer(0), position),
                    space.compare("less", position, length),
                ]
            )
            scope.facts = scope.facts.assuming(is_inside)

    def refuse(self, test: Node, fault: Fault) -> None:
        self.need(test)
        self._doubt(Refuse(test, self._number_of(fault)))

    def _doubt(self, doubt: Check | Refuse) -> None:
        self.doubts.append(doubt)
        self.scopes.add(doubt)

    def _number_of(self, fault: Fault) -> int:
        if fault not in self.faults:
            self.faults.append(fault)
        return self.faults.index(fault) + 1

    def _is_compound(self, node: Node) -> bool:
        if node.action in (Action.TOTAL, Action.GUARD):
            return True
        return self._is_branch(node) or self._is_filtered_sum(node)

    def _compute(self, node: Node) -> None:
        if node.action is Action.TOTAL:
            return self._totals([node, *self._siblings(node)])
        if self._is_branch(node):
            self.scopes.add(Declare(node))
            return self._assign(node, node)
        if self._is_filtered_sum(node):
            return self._filtered_sum(node)
        if node.action is Action.GUARD:
            self.refuse(node.inputs[1], Fault(*node.label.split(":", 1)))
        self.need(*node.inputs)
        if node.action is Action.READ:
            self.check(node.label, node.inputs)
        self.scopes.add(Let(node))

    # Choices

    def _is_branch(self, node: Node) -> bool:
        sides = [side for side, _ in tested_inputs(node)]
        if (
            sides
            and node.label != "where"
            and self.scopes.varies(node)
            and not self.scopes.varies(sides[0])
        ):
            return True
        return bool(sides) and self.should_branch(node.inputs[0], sides)

    def should_branch(self, test: Node, sides: Sequence[Node]) -> bool:
        """Otherwise both sides are computed, and one is selected."""
        scopes = self.scopes
        if self._may_fail(sides, after=test):
            return True
        uniform, limits, _ = self._split(self.space.conjuncts(test))
        if _is_mask(test):
            return False
        # GCC leaves a loop scalar that joins a fixed test to another.
        if uniform and any(map(scopes.varies, (test, *sides))):
            return True
        if scopes.varies(test) and not limits:
            return False
        is_on_data = any(node.action is Action.READ for node in walk([test]))
        return self.weight_left(*sides) >= (_LOOP_WEIGHT if is_on_data else _WORTH_A_BRANCH)

    def _may_fail(self, roots: Sequence[Node], after: Node) -> bool:
        facts = self.scopes.current.facts
        if all(map(facts.is_safe, roots)):
            return False
        done = {*certain_parts([after])}

        def is_settled(node: Node) -> bool:
            return node in done or self.scopes.has(node) or facts.is_safe(node)

        left = (n for n in walk(roots, lambda n: is_settled(n) or is_loop(n)) if not is_settled(n))
        return any(node.action in (Action.READ, Action.GUARD, Action.TOTAL) for node in left)

    def _split(self, tests: Sequence[Node]) -> tuple[list[Node], list[Node], list[Node]]:
        """Those that hold for a whole strip, those that hold for a run of lanes, and the others."""
        scope = self.scopes.current
        uniform: list[Node] = []
        limiting: list[Node] = []
        others: list[Node] = []
        for test in tests:
            if not self.scopes.varies(test):
                can_go_first = not (limiting or others) or scope.facts.is_safe(test)
                (uniform if can_go_first else others).append(test)
            else:
                assert scope.lanes
                (limiting if limits_on(self.space, scope.lanes, test) else others).append(test)
        return uniform, limiting, others

    def branch(
        self,
        tests: Sequence[Node],
        then: Callable[[list[Node]], object],
        otherwise: Callable[[], object] | None = None,
    ) -> None:
        """On some of the tests. `then` gets the others."""
        space, lanes = self.space, self.scopes.current.lanes
        uniform, limiting, others = self._split(tests)
        if not uniform and not limiting:
            uniform, others = others[:1], others[1:]
        limits = sum((limits_on(space, lanes, test) for test in limiting if lanes), Limits())
        branch = If(space.all_of(uniform), limits)
        self.need(branch.test, *limits.nodes)
        taken = space.all_of([*uniform, *limiting])
        with self.scopes.branch(branch.then, taken):
            then(others)
        if otherwise:
            with self.scopes.branch(branch.otherwise, taken, outcome=False):
                otherwise()
        self.scopes.add(branch)

    def _assign(self, variable: Node, value: Node) -> None:
        self.deliver(value, lambda side: self.scopes.add(Assign(variable, side)))

    def deliver(self, value: Node, use: Callable[[Node], None]) -> None:
        """Has `use` run with the value, or in each branch of a choice with that branch's."""

        def compute(side: Node) -> None:
            self.expect(side)
            self.need(side)
            use(side)

        self.each_side(value, compute)

    def each_side(self, value: Node, use: Callable[[Node], None]) -> None:
        """As `deliver`, but `use` must compute what it gets."""
        space = self.space
        if self.scopes.has(value) or not self._is_branch(value):
            return use(value)
        test, chosen, *rest = value.inputs
        if value.label == "where":
            (other,) = rest
        else:
            if self.scopes.varies(test) and self.scopes.current.facts.is_safe(chosen):
                test, chosen = chosen, test
            is_and = value.label == "bitwise_and"
            chosen, other = (chosen, space.false) if is_and else (space.true, chosen)
        if len(space.conjuncts(test, outcome=False)) > len(space.conjuncts(test)):
            test, chosen, other = space.negate(test), other, chosen
        self.branch(
            space.conjuncts(test),
            lambda left: self.each_side(space.where(space.all_of(left), chosen, other), use),
            lambda: self.each_side(other, use),
        )

    def weight_left(self, *roots: Node) -> int:
        """Of what has yet to be computed for these. A loop counts as much."""
        nodes = [node for node in walk(roots, self.scopes.has) if not self.scopes.has(node)]
        return sum(_LOOP_WEIGHT if n.action is Action.TOTAL else weight_of(n) for n in nodes)

    def filtering(
        self,
        tests: Sequence[Node],
        is_harmless: Callable[[Node], bool],
        use: Callable[[Node], object],
    ) -> None:
        """Has `use` run under the tests, but for those that it is given to select by."""
        space = self.space
        if tests and self.scopes.varies(tests[0]) and not any(self._split(tests)[:2]):
            self.need(tests[0])  # Its checks may be those that the rest needs.
        if not tests or is_harmless(space.all_of(tests)):
            use(space.all_of(tests))
        else:
            self.branch(tests, lambda left: self.filtering(left, is_harmless, use))

    # Totals

    def _is_filtered_sum(self, node: Node) -> bool:
        """Whether it adds a term that only some lanes have."""
        if node.action is not Action.APPLY or node.label != "add" or not self.scopes.varies(node):
            return False
        term = node.inputs[1]
        is_filtered = term.label == "where" and term.inputs[-1].label == NOTHING
        return is_filtered and not self.scopes.has(term) and self._is_branch(term)

    def _filtered_sum(self, total: Node) -> None:
        first, terms = total, []
        while first.action is Action.APPLY and first.label == "add" and not self.scopes.has(first):
            first, term = first.inputs
            terms.append(term)
        self.scopes.add(Declare(total))
        self._assign(total, first)
        for term in reversed(terms):
            self._add([_Term(total, "sum", term)])

    def _siblings(self, total: Node) -> list[Node]:
        """The totals that the block will need anyway, and that can share this one's loop."""
        scopes = self.scopes
        waiting = [
            n for n in scopes.current.certain if n.action is Action.TOTAL and not scopes.has(n)
        ]
        alike = [
            other
            for other in waiting
            if other is not total
            and _loop_of(other) == _loop_of(total)
            and scopes.varies(other) == scopes.varies(total)
            and scopes.depth_for(other) == len(scopes.open) - 1
        ]

        def is_ready(other: Node) -> bool:
            inner = walk(other.inputs)
            reads = {node.label for node in inner if node.action is Action.READ}
            return reads.isdisjoint(self.unwritten) and {total, *waiting}.isdisjoint(inner)

        return [other for other in alike if is_ready(other) and other not in walk([total])]

    def _totals(self, totals: list[Node]) -> None:
        scopes = self.scopes
        for total in totals:  # No total within them may take one along.
            scopes.current.certain.pop(total, None)
        self.need(*totals[0].inputs[1].inputs)
        loops: Block = []
        blocked = self._loop([_Term(total, total.label, total) for total in totals], loops)
        starts: Block = [Declare(total, is_blocked=total in blocked) for total in totals]
        ends: Block = [Tick(total, is_last=True) for total in totals if total in blocked]
        scopes.add(Totals(totals, [*starts, *map(Reset, totals), *loops, *ends]))
        scopes.current.known.update(totals)

    def _loop(self, terms: Sequence[_Term], block: Block) -> set[Node]:
        """Each term is a total over the same range. Returns the variables that are in blocks."""
        space, first = self.space, terms[0].node
        _, counter = space.opened(first)
        filters = [space.filter_of(t.kind, space.opened(t.node, counter)[0]) for t in terms]
        loop = For(counter, Limits(counter.inputs[:1], counter.inputs[1:]))
        loop.has_lanes = first.label.endswith(IN_LANES) and not any(
            self.scopes.varies(t.node) for t in terms
        )
        met = self._narrow(loop, [t for t in filters[0][0] if all(t in own for own, _ in filters)])
        self.need(*loop.limits.nodes, *self._uniform_parts(loop.loose.nodes))

        inner = []
        for term, (tests, node) in zip(terms, filters, strict=True):
            left = space.all_of(test for test in tests if test not in met)
            inner.append(
                _Term(
                    term.variable, term.node.label, space.filtered(term.kind, left, node), counter
                )
            )
        with self.scopes.loop(loop.body, counter, has_lanes=loop.has_lanes, test=space.all_of(met)):
            self.expect(*(term.node for term in inner))
            added, blocked = self._add(inner)
            is_short = (
                first is terms[0].variable
                and len(literal_range(counter) or range(_BLOCK + 1)) <= _BLOCK
            )
            for term in inner:
                is_rounded = term.kind == "sum" and not term.node.dtype.is_exact
                if (
                    term.variable in added
                    and is_rounded
                    and IN_ORDER not in term.label
                    and not is_short
                ):
                    loop.body.append(Tick(term.variable))
                    blocked.add(term.variable)
        block.append(in_strips(space, loop) if loop.has_lanes else loop)
        return blocked

    def _narrow(self, loop: For, tests: Sequence[Node]) -> list[Node]:
        """Returns the tests that then hold at every turn."""
        met, lanes = [], self.scopes.current.lanes
        for test in tests:
            limits = limits_on(self.space, loop.counter, test)
            if limits and not self.scopes.varies(test):
                loop.limits += limits
                met.append(test)
            elif lanes and all(literal_slope(self.space, end, lanes) for end in limits.nodes):
                loop.loose += limits
        return met

    def _uniform_parts(self, nodes: Sequence[Node]) -> list[Node]:
        parts = walk(nodes, lambda node: is_loop(node) or not self.scopes.varies(node))
        return [part for part in parts if not self.scopes.varies(part)]

    def _add(self, terms: Sequence[_Term]) -> tuple[set[Node], set[Node]]:
        """Returns the variables that get a term here, and those in blocks by an inner loop."""
        space, scopes = self.space, self.scopes
        added: set[Node] = set()
        blocked: set[Node] = set()
        by_tests: dict[tuple[Node, ...], list[tuple[_Term, Node]]] = defaultdict(list)
        for term in terms:
            tests, node = space.filter_of(term.kind, term.node)
            by_tests[(*tests,)].append((term, node))

        for key, group in by_tests.items():

            def use(test: Node, group: list[tuple[_Term, Node]] = group) -> None:
                nested: dict[object, list[_Term]] = defaultdict(list)
                plain = []
                for term, node in group:
                    if test is space.true and self._continues(term, node):
                        nested[_loop_of(node)].append(_Term(term.variable, term.label, node))
                        scopes.current.certain.pop(node, None)
                    else:
                        plain.append((term, space.filtered(term.kind, test, node)))
                self.expect(*(node for _, node in plain))
                self.need(*(node for _, node in plain))
                for term, node in plain:
                    scopes.add(Add(term.variable, term.kind, node, term.counter))
                    added.add(term.variable)
                for inner in nested.values():
                    blocked.update(self._loop(inner, scopes.current.block))

            sides = [node for _, node in group]
            self.filtering(key, lambda test, s=sides: not self.should_branch(test, s), use)  # type: ignore[misc]
        return added, blocked

    def _continues(self, term: _Term, node: Node) -> bool:
        """Whether an inner total can put its terms straight into the outer one's variable."""
        if node.action is not Action.TOTAL or self.scopes.has(node) or term.counter is None:
            return False
        is_alike = node.label.removesuffix(f" {IN_LANES}") == term.label == kind_of(node)
        return (
            is_alike and not term.kind.startswith("arg") and term.counter in self.space.free(node)
        )


def _is_mask(test: Node) -> bool:
    """Whether it says that a float is not 0, as a gradient's tests do, which mostly hold."""
    is_negated = test.label == "bitwise_invert"
    test = test.inputs[0] if is_negated else test
    if test.label != ("equal" if is_negated else "not_equal") or test.inputs[1].dtype.is_exact:
        return False
    return test.inputs[1].label in (NOTHING, "0")


def _loop_of(total: Node) -> object:
    return total.inputs[1].inputs, total.label.endswith(IN_LANES)
