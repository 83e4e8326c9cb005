"""Gives a total a tensor of its own where the loops around it would repeat it."""

from functools import partial

from ...ir.graph import Node
from ...ir.indexed.equations import Equation, System, Tensor
from ...ir.indexed.facts import Facts
from ...ir.indexed.keeping import keep, keepable_totals
from ...ir.indexed.space import kind_of


def hoist_totals(system: System) -> System:
    space = system.space
    tensors: dict[Node, Tensor] = {}  # By what each holds, whatever its counters are called.
    equations: list[Equation] = []

    def add(equation: Equation) -> None:
        known = system.with_equations((), *tensors.values())
        reads = {}
        for total, place in keepable_totals(known, equation, Facts(known)).items():
            if len(place.counters) == len(equation.counters):
                continue
            name = space.graph.names.get(total, f"{equation.target}_{kind_of(total)}")
            tensor, own, _ = keep(space, name, total, place)
            content = own.value
            for counter in reversed(place.counters):
                content = space.closed("tensor", content, counter)
            if tensors.setdefault(content, tensor) is tensor:
                add(own)
            reads[total] = space.read(tensors[content].name, total.dtype, place.counters)
        equations.append(equation.mapped(partial(space.replace, values=reads)))

    for equation in system.equations:
        add(equation)
    return system.with_equations(equations, *tensors.values()).without_dead()
