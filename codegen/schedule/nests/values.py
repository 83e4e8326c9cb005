"""Lays out the code that computes a value: each part once, as far out as it can be, and only
where the formula would compute it if that could fail."""

from collections.abc import Callable, Iterable, Sequence

from ...ir.graph import Action, Node, walk
from ...ir.indexed.facts import Facts
from ...ir.indexed.space import NOTHING, tested_inputs
from ...ir.loops import results_of
from .instructions import Assign, Check, Declare, Fault, If, Let, Limits, Refuse
from .lanes import is_loop, weight_of
from .limits import limits_on
from .scopes import Scopes

_WORTH_A_BRANCH = 8
_LOOP_WEIGHT = 1000
_LOOPS = (Action.TOTAL, Action.LOOP)


def certain_parts(roots: Iterable[Node]) -> list[Node]:
    """All that is computed whatever any test says."""
    found: dict[Node, None] = {}

    def is_leaf(node: Node) -> bool:
        return node in found or is_loop(node) or bool(tested_inputs(node))

    while nodes := [node for node in walk(roots, is_leaf) if node not in found]:
        found.update(dict.fromkeys(nodes))
        roots = [node.inputs[0] for node in nodes if tested_inputs(node)]
    return list(found)


class Values:
    def __init__(self, facts: Facts, faults: list[Fault]) -> None:
        """It adds to `faults`."""
        self.space = facts.space
        self.scopes = Scopes(facts)
        self.faults = faults
        self.unwritten: list[str] = []  # Tensors that nothing may read ahead of its turn.
        self.bounding: set[Node] = set()  # Tests that a loop's bounds come from. Few lanes pass.
        self.doubts: list[Check | Refuse] = []

    def expect(self, *roots: Node) -> None:
        self.scopes.current.certain |= dict.fromkeys(certain_parts(roots))

    def need(self, *roots: Node) -> None:
        scopes = self.scopes

        def is_leaf(node: Node) -> bool:
            # What goes further out takes its inputs along, which would be of no use here.
            goes_out = scopes.has(node) or scopes.depth_for(node) < len(scopes.open) - 1
            return goes_out or self.is_compound(node)

        for node in walk(roots, is_leaf):
            if not scopes.has(node):
                with scopes.home_of(node):
                    self.compute(node)
                    scopes.current.known.add(node)

    def check(self, tensor: str, subscripts: Sequence[Node]) -> None:
        self.check_each(tensor, self.scopes.current.facts.doubtful(tensor, subscripts))

    def check_each(self, tensor: str, places: Iterable[tuple[Node, Node]]) -> None:
        """Each is a position, with the length of its axis."""
        scope, space = self.scopes.current, self.space
        for position, length in places:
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

    def is_compound(self, node: Node) -> bool:
        """Whether it says itself where its inputs are computed."""
        return node.action is Action.GUARD or self.is_branch(node)

    def compute(self, node: Node) -> None:
        if self.is_branch(node):
            self.scopes.add(Declare(node))
            return self.assign(node, node)
        if node.action is Action.GUARD:
            self.refuse(node.inputs[1], Fault(*node.label.split(":", 1)))
        self.need(*node.inputs)
        if node.action is Action.READ:
            self.check(node.label, node.inputs)
        self.scopes.add(Let(node))
        for result in results_of(self.space.graph, node) if node.action is Action.LOOP else ():
            self.scopes.add(Let(result))  # At once, since a strip has no array for the loop itself.
            self.scopes.current.known.add(result)

    # Choices

    def is_branch(self, node: Node) -> bool:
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
        if not self.bounding.isdisjoint(limits):
            return True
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

    def assign(self, variable: Node, value: Node) -> None:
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
        if self.scopes.has(value) or not self.is_branch(value):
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
        return sum(_LOOP_WEIGHT if n.action in _LOOPS else weight_of(n) for n in nodes)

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


def _is_mask(test: Node) -> bool:
    """Whether it says that a float is not 0, as a gradient's tests do, which mostly hold."""
    is_negated = test.label == "bitwise_invert"
    test = test.inputs[0] if is_negated else test
    if test.label != ("equal" if is_negated else "not_equal") or test.inputs[1].dtype.is_exact:
        return False
    return test.inputs[1].label in (NOTHING, "0")
