"""Equations as text, for people, in the language of formulas."""

from collections import Counter
from collections.abc import Iterator, Mapping

from ..graph import Action, Node, walk
from ..names import Namer
from .equations import Equation, Role, System
from .space import NOTHING, Space, kind_of, name_of

# Each with how tightly it binds.
_INFIX = {
    **{"bitwise_or": ("|", 3), "bitwise_and": ("&", 3)},
    **{"less": ("<", 2), "less_equal": ("<=", 2), "equal": ("==", 2), "not_equal": ("!=", 2)},
    **{"add": ("+", 4), "subtract": ("-", 4), "multiply": ("*", 5), "divide": ("/", 5)},
    **{"floor_divide": ("//", 5), "remainder": ("%", 5)},
}
_ATOM = 6
_UPDATES = {"": "=", "sum": "+=", "max": "max=", "min": "min="}
_LONGEST_REPEAT = 6  # Nodes.


def print_expression(node: Node, names: Mapping[Node, str] = {}, binding: int = 0) -> str:
    text, own = (names[node], _ATOM) if node in names else _spelled(node, names)
    return f"({text})" if own < binding else text


def _spelled(node: Node, names: Mapping[Node, str]) -> tuple[str, int]:
    def listed(nodes: tuple[Node, ...]) -> str:
        return ", ".join(print_expression(each, names) for each in nodes)

    match node.action, node.inputs:
        case Action.READ, subscripts:
            return f"{node.label}[{listed(subscripts)}]" if subscripts else node.label, _ATOM
        case Action.TOTAL, (term, counter):
            return (
                f"{kind_of(node)}({print_expression(term, names)} {_clause(counter, names)})",
                _ATOM,
            )
        case Action.RESULT, (loop,):
            return f"{print_expression(loop, names, _ATOM)}[{node.label}]", _ATOM
        case Action.LOOP, inputs:
            return f"loop({listed(inputs)})", _ATOM
        case Action.GUARD, (value, _):
            return print_expression(value, names, _ATOM), _ATOM
        case ((Action.APPLY | Action.POSITION), (left, right)) if node.label in _INFIX:
            symbol, binding = _INFIX[node.label]
            sides = (
                print_expression(left, names, binding),
                print_expression(right, names, binding + 1),
            )
            return f" {symbol} ".join(sides), binding
        case Action.APPLY, (test, chosen, other) if node.label == "where":
            return "{} if {} else {}".format(
                *(print_expression(n, names, 1) for n in (chosen, test, other))
            ), 0
        case ((Action.APPLY | Action.POSITION | Action.CAST), inputs):
            return f"{node.label or node.dtype}({listed(inputs)})", _ATOM
    return "0" if node.label == NOTHING else name_of(node), _ATOM


def _clause(counter: Node, names: Mapping[Node, str]) -> str:
    ends = [print_expression(end, names) for end in counter.inputs]
    return f"for {names[counter]} in range({', '.join(ends[ends[0] == '0' :])})"


def print_system(system: System) -> Iterator[str]:
    for tensor in system.of_role(Role.LOCAL):
        yield f"{tensor.name}: {tensor.dtype}[{', '.join(map(print_expression, tensor.shape))}]"
    for equation in system.equations:
        yield from _print_equation(system.space, equation.mapped(system.space.settled), system)


def _print_equation(space: Space, equation: Equation, system: System) -> Iterator[str]:
    """What is long and used twice becomes an abbreviation."""
    nodes, namer = walk(equation.roots), Namer(system.tensors)
    counters = [node for node in nodes if node.action is Action.COUNTER]
    names = {c: namer.fresh(name_of(c) or space.graph.names[c]) for c in counters}
    uses = Counter(source for node in nodes for source in node.inputs)
    for node in nodes:
        is_long = (
            len(walk([node], lambda n: n in names or n.action is Action.READ)) > _LONGEST_REPEAT
        )
        if uses[node] > 1 and is_long and node not in names:
            subscripts = ", ".join(names[c] for c in counters if c in space.free(node))
            name = namer.fresh(space.graph.names.get(node, "v")) + f"[{subscripts}]" * bool(
                subscripts
            )
            yield f"{name} = {print_expression(node, names)}"
            names[node] = name
    loops = [_clause(c, names) for c in equation.counters if c not in equation.subscripts]
    loops += [f"if {print_expression(equation.condition, names)}"] * (
        equation.condition is not space.true
    )
    target = print_expression(
        space.read(equation.target, equation.value.dtype, equation.subscripts), names
    )
    yield " ".join(
        [target, _UPDATES[equation.update], print_expression(equation.value, names), *loops]
    )
