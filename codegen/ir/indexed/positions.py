"""Arithmetic on subscripts and lengths, which never wraps.

A node is *tame* if it is made of counters, lengths, `int` parameters and literals alone. Each call
checks that those are small enough, so their sums can be rearranged. Any other integer is *wild*.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ..bounds import folded
from ..dtypes import INT64
from ..graph import Action, Graph, Node, walk

LARGEST = 2**60
_LINEAR = ("add", "subtract", "negative")
_OTHERS = ("multiply", "floor_divide", "remainder", "minimum", "maximum", "abs")


@dataclass(frozen=True)
class Linear:
    """A constant plus whole multiples of nodes."""

    terms: Mapping[Node, int]
    constant: int = 0

    def __hash__(self) -> int:
        return hash((frozenset(self.terms.items()), self.constant))

    def __add__(self, other: "Linear | int") -> "Linear":
        if isinstance(other, int):
            return Linear(self.terms, self.constant + other)
        terms = dict(self.terms)
        for atom, factor in other.terms.items():
            terms[atom] = terms.get(atom, 0) + factor
        return Linear({a: f for a, f in terms.items() if f}, self.constant + other.constant)

    def __mul__(self, factor: int) -> "Linear":
        terms = {atom: own * factor for atom, own in self.terms.items() if factor}
        return Linear(terms, self.constant * factor)

    def __sub__(self, other: "Linear | int") -> "Linear":
        return self + other * -1

    def without(self, atom: Node) -> "Linear":
        return Linear({a: f for a, f in self.terms.items() if a is not atom}, self.constant)

    def reduced(self) -> "Linear":
        """One with smaller factors that is negative for the same integers."""
        divisor = math.gcd(*self.terms.values()) or 1
        return Linear({a: f // divisor for a, f in self.terms.items()}, self.constant // divisor)


def literal_of(node: Node) -> int | None:
    is_integer = node.action is Action.CONSTANT and node.dtype is INT64
    return int(node.label == "True" if node.label.isalpha() else node.label) if is_integer else None


def is_tame(node: Node) -> bool:
    if node.action is Action.COUNTER:
        return all(map(is_tame, node.inputs))
    if (literal := literal_of(node)) is not None:
        return abs(literal) < LARGEST
    return node.dtype is INT64 and node.action in (Action.ATTRIBUTE, Action.POSITION)


class Positions:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._forms: dict[Node, Linear] = {}
        self._ranks: dict[Node, int] = {}  # So that equal sums are written in the same order.

    def integer(self, number: int) -> Node:
        return self.graph.node(Action.CONSTANT, INT64, repr(number))

    def tamed(self, root: Node) -> Node:
        """An int64 node as a tame one, if it can be."""
        tame: dict[Node, Node] = {}
        for node in walk([root], lambda n: n.action not in (Action.APPLY, Action.GUARD)):
            inputs = [tame[source] for source in node.inputs if source in tame]
            is_arithmetic = node.action is Action.APPLY and node.label in _LINEAR + _OTHERS
            if is_tame(node):
                tame[node] = node
            elif node.action is Action.GUARD and node.inputs[0] in tame:
                tame[node] = inputs[0]
            elif is_arithmetic and len(inputs) == len(node.inputs):
                tame[node] = self.apply(node.label, *inputs)
        return tame.get(root, root)

    def apply(self, primitive: str, *inputs: Node) -> Node:
        if not all(map(is_tame, inputs)):
            return self.graph.node(Action.APPLY, INT64, primitive, *inputs)
        literals = [literal for node in inputs if (literal := literal_of(node)) is not None]
        value = folded(primitive, literals) if len(literals) == len(inputs) else None
        if value is not None and abs(value) < LARGEST:
            return self.integer(value)
        node = self._node(primitive, *inputs)
        form = self.linear(node)
        is_small = all(abs(n) < LARGEST for n in (form.constant, *form.terms.values()))
        return self.node_of(form) if is_small else node

    def linear(self, node: Node) -> Linear:
        if node not in self._forms:
            self._forms[node] = self._linear(node)
        return self._forms[node]

    def _linear(self, node: Node) -> Linear:
        if (literal := literal_of(node)) is not None:
            return Linear({}, literal)
        if node.action is Action.POSITION:
            match node.label, *map(self.linear, node.inputs):
                case "add", Linear() as left, Linear() as right:
                    return left + right
                case "subtract", Linear() as left, Linear() as right:
                    return left - right
                case "negative", Linear() as form:
                    return form * -1
                case "multiply", Linear() as left, Linear() as right if not left.terms:
                    return right * left.constant
                case "multiply", Linear() as left, Linear() as right if not right.terms:
                    return left * right.constant
        return Linear(dict.fromkeys(self.in_order([node]), 1))

    def in_order(self, nodes: Iterable[Node]) -> list[Node]:
        """That in which they were first met."""
        return sorted(nodes, key=lambda node: self._ranks.setdefault(node, len(self._ranks)))

    def node_of(self, form: Linear) -> Node:
        """Its atoms must be tame."""
        atoms = self.in_order(form.terms)
        parts = [(form.terms[atom] > 0, self._times(abs(form.terms[atom]), atom)) for atom in atoms]
        if form.constant or not parts:
            parts.append((form.constant >= 0, self.integer(abs(form.constant))))
        (is_added, total), *others = sorted(parts, key=lambda part: not part[0])
        if not form.terms:
            return self.integer(form.constant)
        total = total if is_added else self._node("negative", total)
        for is_added, part in others:
            total = self._node("add" if is_added else "subtract", total, part)
        return total

    def distance(self, position: Node, origin: Node) -> int | None:
        """`position - origin`, if that is always the same."""
        gap = self.linear(position) - self.linear(origin)
        return None if gap.terms else gap.constant

    def _times(self, factor: int, atom: Node) -> Node:
        return atom if factor == 1 else self._node("multiply", self.integer(factor), atom)

    def _node(self, primitive: str, *inputs: Node) -> Node:
        return self.graph.node(Action.POSITION, INT64, primitive, *inputs)

    def inequalities(self, test: Node) -> list[Linear]:
        """Forms that are all at least 0 just where the test holds, or none if it has none."""
        is_negated = test.action is Action.APPLY and test.label == "bitwise_invert"
        test = test.inputs[0] if is_negated else test
        if test.action is not Action.APPLY or any(side.dtype is not INT64 for side in test.inputs):
            return []
        if test.label not in ("less", "less_equal", "equal", "not_equal"):
            return []
        gap = self.linear(test.inputs[1]) - self.linear(test.inputs[0])
        if test.label in ("equal", "not_equal"):
            return [gap, gap * -1] if (test.label == "equal") != is_negated else []
        gap -= test.label == "less"
        return [gap * -1 - 1 if is_negated else gap]
