"""Makes and rewrites the nodes of a graph that has counters."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import reduce

from ..dtypes import BOOL, INT64, DType, Kind
from ..graph import Action, Graph, Node, walk
from ..names import Namer
from .positions import Positions, is_tame

# What does to two values what each total does to many.
COMBINING = {"sum": "add", "prod": "multiply", "max": "maximum", "min": "minimum"}
# A sum of no terms. Unlike a 0 that a formula adds, it may be left out.
NOTHING = "+0"

Test = tuple[Node, bool]  # A condition, and the outcome that it must have.


def kind_of(total: Node) -> str:
    """A total's label may go on to say how it must be looped over."""
    return total.label.partition(" ")[0]


def name_of(node: Node) -> str:
    """Of a counter or a length, whose labels go on to keep them apart."""
    return node.label.partition("#")[0]


def tested_inputs(node: Node) -> list[tuple[Node, Test]]:
    """The inputs that are computed only if a test of the node's first input says so."""
    if node.action is not Action.APPLY or node.inputs[0].dtype is not BOOL:
        return []
    outcomes = {"where": (True, False), "bitwise_and": (True,), "bitwise_or": (False,)}
    pairs = zip(node.inputs[1:], outcomes.get(node.label, ()), strict=False)
    return [(source, (node.inputs[0], outcome)) for source, outcome in pairs]


class Space:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.positions = Positions(graph)
        self.integer = self.positions.integer
        self.true, self.false = (self.constant(truth, BOOL) for truth in (True, False))
        self.namer = Namer()  # Of tensors.
        self._counter_count = 0
        self._free: dict[Node, frozenset[Node]] = {}

    def constant(self, number: float, dtype: DType) -> Node:
        return self.graph.node(Action.CONSTANT, dtype, repr(number))

    def apply(self, primitive: str, *inputs: Node) -> Node:
        return self.graph.node(Action.APPLY, inputs[-1].dtype, primitive, *inputs)

    def compare(self, primitive: str, left: Node, right: Node) -> Node:
        return self.graph.node(Action.APPLY, BOOL, primitive, left, right)

    # Logic. As in Python, a later part can rely on an earlier one.

    def negate(self, test: Node) -> Node:
        if test.action is Action.CONSTANT:
            return self.false if test is self.true else self.true
        is_negation = test.action is Action.APPLY and test.label == "bitwise_invert"
        return test.inputs[0] if is_negation else self.apply("bitwise_invert", test)

    def all_of(self, tests: Iterable[Node]) -> Node:
        return self._connect("bitwise_and", tests, self.true, self.false)

    def any_of(self, tests: Iterable[Node]) -> Node:
        return self._connect("bitwise_or", tests, self.false, self.true)

    def _connect(self, primitive: str, tests: Iterable[Node], neutral: Node, final: Node) -> Node:
        parts = [test for test in dict.fromkeys(tests) if test is not neutral]
        if final in parts or not parts:
            return final if parts else neutral
        return reduce(lambda first, second: self.apply(primitive, first, second), parts)

    def passes(self, tests: Iterable[Test]) -> Node:
        return self.all_of(test if outcome else self.negate(test) for test, outcome in tests)

    def conjuncts(self, test: Node, outcome: bool = True) -> list[Node]:
        """Tests that all hold just where this one has that outcome."""
        if test.action is Action.APPLY and test.label == "bitwise_invert":
            return self.conjuncts(test.inputs[0], not outcome)
        if test.action is Action.APPLY and test.label == f"bitwise_{'and' if outcome else 'or'}":
            return [part for side in test.inputs for part in self.conjuncts(side, outcome)]
        whole = test if outcome else self.negate(test)
        return [] if whole is self.true else [whole]

    def tests_positions(self, test: Node) -> bool:
        forms = self.positions.inequalities(test)
        return bool(forms) and all(is_tame(atom) for form in forms for atom in form.terms)

    def where(self, test: Node, chosen: Node, other: Node) -> Node:
        if test.action is Action.CONSTANT or chosen is other:
            return other if test is self.false else chosen
        return self.apply("where", test, chosen, other)

    # Counters and totals

    def counter(self, name: str, low: Node, high: Node) -> Node:
        self._counter_count += 1
        return self.graph.node(Action.COUNTER, INT64, f"{name}#{self._counter_count}", low, high)

    def counters_over(self, shape: Sequence[Node]) -> tuple[Node, ...]:
        """One for each axis, named after its length where that has a name."""
        names = (name_of(n).lower() if n.action is Action.ATTRIBUTE else "i" for n in shape)
        return tuple(
            self.counter(n, self.integer(0), end) for n, end in zip(names, shape, strict=True)
        )

    def read(self, tensor: str, dtype: DType, subscripts: Iterable[Node]) -> Node:
        return self.graph.node(Action.READ, dtype, tensor, *subscripts)

    def identity(self, kind: str, dtype: DType) -> Node:
        if kind == "sum":
            return self.graph.node(Action.CONSTANT, dtype, NOTHING)
        if kind == "prod":
            return self.constant(1, dtype)
        ends: tuple[float, float] = (-float("inf"), float("inf"))
        if dtype.kind == Kind.INTEGER:
            ends = (-(1 << dtype.digits) * dtype.signed, (1 << dtype.digits) - 1)
        return self.constant(
            ((False, True) if dtype is BOOL else ends)[kind.endswith("min")], dtype
        )

    def is_identity(self, node: Node, kind: str) -> bool:
        is_zero = node.action is Action.CONSTANT and node.label in ("0", "0.0")
        return (kind == "sum" and is_zero) or node is self.identity(kind, node.dtype)

    def filtered(self, kind: str, test: Node, term: Node) -> Node:
        return self.where(test, term, self.identity(kind, term.dtype))

    def filter_of(self, kind: str, term: Node) -> tuple[list[Node], Node]:
        """The tests without which a term changes no total, and what it is if they hold."""
        tests: list[Node] = []
        while term.action is Action.APPLY and term.label == "where":
            test, *sides = term.inputs
            taken = [side for side in sides if not self.is_identity(side, kind)]
            if len(taken) != 1:
                break
            tests += self.conjuncts(test, taken[0] is sides[0])
            term = taken[0]
        return tests, term

    def total(self, label: str, term: Node, counter: Node) -> Node:
        dtype = INT64 if label.startswith("arg") else term.dtype
        return self.graph.node(Action.TOTAL, dtype, label, term, counter)

    def closed(self, label: str, term: Node, counter: Node) -> Node:
        """A total that is one node with any other that differs only in its counter's name."""
        inner = (node.inputs[1] for node in walk([term, counter]) if node.action is Action.TOTAL)
        height = 1 + max((int(each.label.partition("#")[2]) for each in inner), default=0)
        bound = self.graph.node(Action.COUNTER, INT64, f"#{height}", *counter.inputs)
        self.graph.names.setdefault(bound, name_of(counter) or self.graph.names[counter])
        return self.total(label, self.substitute([term], {counter: bound})[0], bound)

    def opened(self, total: Node, counter: Node | None = None) -> tuple[Node, Node]:
        """The term of a closed total, over this counter or else a new one."""
        term, bound = total.inputs
        counter = counter or self.counter(self.graph.names[bound], *bound.inputs)
        return self.substitute([term], {bound: counter})[0], counter

    def settled(self, roots: Sequence[Node]) -> list[Node]:
        """Without the marks for gradients, and with every total closed."""

        def close(node: Node) -> Node:
            is_open = node.action is Action.TOTAL and name_of(node.inputs[1])
            return self.closed(node.label, *node.inputs) if is_open else node

        return self.rewrite(self.graph.without(Action.OUTPUT, roots), lambda _, node: close(node))

    # Rewriting

    def free(self, root: Node) -> frozenset[Node]:
        """The counters that it varies with, and those that their ranges do."""
        known = self._free
        for node in () if root in known else walk([root], known.__contains__):
            if node not in known:
                free = frozenset[Node]().union(*(known[source] for source in node.inputs))
                if node.action is Action.COUNTER:
                    free |= {node}
                known[node] = free - {node.inputs[1]} if node.action is Action.TOTAL else free
        return known[root]

    def rewrite(
        self,
        roots: Sequence[Node],
        change: Callable[[Node, Node], Node],
        is_leaf: Callable[[Node], bool] = lambda _: False,
    ) -> list[Node]:
        """`change` gets each node, and the same with its inputs changed unless it is a leaf."""
        new: dict[Node, Node] = {}
        for node in walk(roots, is_leaf):
            inputs = node.inputs if is_leaf(node) else [new[source] for source in node.inputs]
            new[node] = change(node, self.rebuilt(node, inputs))
            if node in self.graph.names and new[node].inputs:
                self.graph.names.setdefault(new[node], self.graph.names[node])
        return [new[root] for root in roots]

    def rebuilt(self, node: Node, inputs: Sequence[Node]) -> Node:
        if node.action is Action.POSITION and tuple(inputs) != node.inputs:
            return self.positions.apply(node.label, *inputs)
        return self.graph.rebuilt(node, inputs)

    def substitute(self, roots: Sequence[Node], values: Mapping[Node, Node]) -> list[Node]:
        """With these values for some counters."""
        return self.rewrite(
            roots,
            lambda node, rebuilt: values.get(node, rebuilt),
            lambda node: node in values or self.free(node).isdisjoint(values),
        )

    def replace(self, roots: Sequence[Node], values: Mapping[Node, Node]) -> list[Node]:
        return self.rewrite(roots, lambda old, new: values.get(old, new), values.__contains__)


def totals_in(roots: Iterable[Node]) -> Iterator[Node]:
    return (node for node in walk(roots) if node.action is Action.TOTAL)
