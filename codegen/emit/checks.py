"""Writes the functions of a kernel's attributes that the host calls before the kernel runs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

from ..ir.graph import Node, walk
from ..schedule.costs import takes_path
from ..schedule.lowering import Lowered
from .functor import LoopBodies, LoopBody, new_namer, write_statements


@dataclass(frozen=True)
class Check:
    """It has refusals, cases or a count."""

    attributes: tuple[str, ...]
    loops: tuple[LoopBody, ...]
    statements: tuple[str, ...]
    refusals: tuple[tuple[str, str, str], ...] = ()  # Each condition, Failure and message.
    cases: tuple[str, ...] = ()  # Each condition.
    count: str = ""  # Of a loop's turns.


def write_check(kernel: Lowered) -> Check:
    check, tests = _testing(kernel, kernel.attributes, [r.condition for r in kernel.refusals])
    pairs = zip(tests, kernel.refusals, strict=True)
    return replace(check, refusals=tuple((test, r.failure, r.message) for test, r in pairs))


def write_choice(kernel: Lowered) -> Check:
    check, tests = _testing(kernel, kernel.graph.attributes, [test for test, _ in kernel.cases])
    return replace(check, cases=tuple(tests))


def write_count(kernel: Lowered, count: Node) -> Check:
    check, (value,) = _testing(kernel, kernel.attributes, [count])
    return replace(check, count=value)


def _testing(
    kernel: Lowered, attributes: Sequence[Node], conditions: Sequence[Node]
) -> tuple[Check, list[str]]:
    loops = LoopBodies(kernel.graph.builder.graph, attrgetter("cpp"))
    statements, tests = write_statements({}, conditions, loops, kernel.names, new_namer(kernel))
    path = ["math::FullPath path;"] * any(map(takes_path, walk(conditions)))
    declared = tuple(f"{node.dtype.cpp} {node.label}" for node in attributes)
    return Check(declared, loops.written, (*path, *statements)), tests
