"""Spells a node as a C++ expression, given what the nodes that have a name are called."""

from collections import ChainMap
from collections.abc import Mapping, Sequence

from ...ir.dtypes import BOOL, INT64
from ...ir.graph import Action, Node
from ...ir.indexed.positions import is_tame, literal_of
from ...ir.indexed.space import NOTHING
from ...schedule.nests.access import is_plain_position
from ...schedule.nests.plan import Plan
from ..functor import LoopBodies, spell_node

# Each with how tightly it binds.
_INFIX = {"add": ("+", 2), "subtract": ("-", 2), "multiply": ("*", 3)}
_COMPARISONS = {"less": "<", "less_equal": "<=", "equal": "==", "not_equal": "!="}
_OPPOSITES = {"less": ">=", "less_equal": ">", "equal": "!=", "not_equal": "=="}
_CONNECTIVES = {"bitwise_and": "&", "bitwise_or": "|"}
_FUNCTIONS = {
    **{"floor_divide": "quotient", "remainder": "modulo"},
    **{"minimum": "least", "maximum": "greatest", "abs": "math::abs"},
}
_ATOM = 4


def is_written_in_place(node: Node) -> bool:
    """Sums of positions and their comparisons read better so, and a compiler shares them."""
    return is_plain_position(node) or node.action is Action.GUARD or _is_position_test(node)


def _is_position_test(node: Node) -> bool:
    if node.action is not Action.APPLY or node.dtype is not BOOL:
        return False
    if node.label in _COMPARISONS:
        return all(map(is_tame, node.inputs))
    return (
        node.label == "bitwise_invert"
        and node.inputs[0].label in _COMPARISONS
        and _is_position_test(node.inputs[0])
    )


def _is_connective(node: Node) -> bool:
    return node.action is Action.APPLY and node.dtype is BOOL and node.label in _CONNECTIVES


class Expressions:
    def __init__(self, plan: Plan, loops: LoopBodies, tensors: Mapping[str, str]) -> None:
        self.plan = plan
        self.loops = loops
        self.spell = loops.spell
        self.tensors = tensors
        self.names: ChainMap[Node, str] = ChainMap()
        self.origins: dict[Node, str] = {}  # For a counter of lanes, the first of its strip.
        self.flags: set[str] = set()  # Arrays of bools, which are as wide as floats.
        self.shuffled: dict[Node, str] = {}  # Reads that were made for a whole vector.

    def of(self, node: Node) -> str:
        """With its own type, where C++ would make an int of `&` and `|` on bools."""
        is_connective = node not in self.names and _is_connective(node)
        return f"bool({self.term(node)})" if is_connective else self.term(node)

    def term(self, node: Node, binding: int = 0) -> str:
        """For an operator or a test. In brackets, if it binds less tightly than that."""
        text, own = self._spelled(node) if node not in self.names else self._named(node)
        return f"({text})" if own < binding else text

    def computing(self, node: Node) -> str:
        return self._spelled(node)[0]

    def position(self, node: Node) -> str:
        literal = literal_of(node)
        return str(literal) if literal is not None and is_tame(node) else self.of(node)

    def stored_type(self, tensor: str) -> str:
        dtype = self.plan.system.tensors[tensor].dtype
        return "uint8_t" if dtype is BOOL else self.spell(dtype)

    def element(self, tensor: str, subscripts: Sequence[Node]) -> str:
        storage, parts = self.plan.storage.get(tensor), []
        for axis, subscript in enumerate(subscripts):
            ring = storage.rings.get(axis) if storage else None
            if ring:
                parts.append(f"{self.term(subscript, _ATOM)} & {ring - 1}" if ring > 1 else "0")
            elif storage and axis in storage.strips:
                parts.append(f"{self.of(subscript)} - {self.origins[storage.strips[axis]]}")
            else:
                parts.append(self.position(subscript))
        return f"{self.tensors[tensor]}({', '.join(parts)})"

    def _named(self, node: Node) -> tuple[str, int]:
        name = self.names[node]
        return (f"{name} != 0", 1) if name in self.flags else (name, _ATOM)

    def _spelled(self, node: Node) -> tuple[str, int]:
        if node.action is Action.GUARD:
            value = node.inputs[0]
            return (self.of(value) if _is_connective(value) else self.term(value, _ATOM)), _ATOM
        if node.action is Action.READ:
            element = self.shuffled.get(node) or self.element(node.label, node.inputs)
            return (f"{element} != 0", 1) if node.dtype is BOOL else (element, _ATOM)
        if node.action is Action.POSITION:
            return self._arithmetic(node)
        if _is_position_test(node):
            is_negated = node.label == "bitwise_invert"
            test = node.inputs[0] if is_negated else node
            symbol = (_OPPOSITES if is_negated else _COMPARISONS)[test.label]
            return f" {symbol} ".join(map(self.position, test.inputs)), 1
        if _is_connective(node):
            first, second = node.inputs
            is_chain = first.label == node.label and first not in self.names
            left = self.term(first, 0 if is_chain else _ATOM)
            return f"{left} {_CONNECTIVES[node.label]} {self.term(second, _ATOM)}", 0
        if node.action is Action.CONSTANT and node.dtype is INT64 and is_tame(node):
            return f"int64_t{{{literal_of(node)}}}", _ATOM
        if node.action is Action.CONSTANT and node.label == NOTHING:
            return f"math::cast<{self.spell(node.dtype)}>(0)", _ATOM
        return spell_node(node, [self.of(source) for source in node.inputs], self.loops), _ATOM

    def _arithmetic(self, node: Node) -> tuple[str, int]:
        def part(source: Node, binding: int) -> str:
            return (
                self.position(source)
                if literal_of(source) is not None
                else self.term(source, binding)
            )

        if node.label == "negative":
            return f"-{part(node.inputs[0], _ATOM)}", 3
        if node.label in _INFIX:
            symbol, binding = _INFIX[node.label]
            return (
                f"{part(node.inputs[0], binding)} {symbol} {part(node.inputs[1], binding + 1)}",
                binding,
            )
        return f"{_FUNCTIONS[node.label]}({', '.join(part(s, 0) for s in node.inputs)})", _ATOM
