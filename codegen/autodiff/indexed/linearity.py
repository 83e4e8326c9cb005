"""Whether an indexed formula is linear in an operand, as a convolution is in each of its two."""

from functools import cache

from ...ir.graph import Action, Node, walk
from ...ir.indexed.equations import Equation, Role, System
from ...ir.indexed.space import kind_of


@cache
def is_linear_in(system: System, operand: str) -> bool:
    """With the other operands fixed, in every floating output. If in doubt, it is not."""
    reached = {name for name in system.tensors if operand in system.needed_for([name])}
    outputs = {tensor.name for tensor in system.of_role(Role.OUTPUT) if not tensor.dtype.is_exact}
    return outputs <= reached and all(
        _keeps_linear(system, equation, reached)
        for equation in system.equations
        if equation.target in reached
    )


def _keeps_linear(system: System, equation: Equation, reached: set[str]) -> bool:
    """Given that the `reached` tensors which it reads are linear."""
    varying: set[Node] = set()
    linear: set[Node] = set()
    for node in walk(equation.roots):
        if system.space.is_identity(node, "sum"):
            linear.add(node)
        elif not varying.isdisjoint(node.inputs):
            varying.add(node)
            if _follows_linear(node, varying, linear):
                linear.add(node)
        elif node.action is Action.READ and node.label in reached:
            varying.add(node)
            linear.add(node)
    places = (equation.condition, *equation.subscripts, *equation.counters)
    is_sum = equation.update in ("", "sum")
    return is_sum and equation.value in linear and varying.isdisjoint(places)


def _follows_linear(node: Node, varying: set[Node], linear: set[Node]) -> bool:
    def scales(factor: Node, by: Node) -> bool:
        return factor in linear and by not in varying

    if node.dtype.is_exact:
        return False
    match node.action, node.label, node.inputs:
        case (Action.CAST, _, terms) | (Action.APPLY, "add" | "subtract" | "negative", terms):
            return linear.issuperset(terms)
        case Action.APPLY, "multiply" | "fma", (first, second, *addends):
            return (scales(first, second) or scales(second, first)) and linear.issuperset(addends)
        case Action.APPLY, "divide", (dividend, divisor):
            return scales(dividend, divisor)
        case Action.APPLY, "where", (test, *sides):
            return test not in varying and linear.issuperset(sides)
        case Action.TOTAL, _, (term, counter):
            return kind_of(node) == "sum" and term in linear and counter not in varying
    return False
