"""Which equations must run before which, and the counters along which they can run together."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..graph import Node
from .equations import Equation
from .positions import literal_of
from .space import Space


@dataclass(frozen=True, eq=False)
class Dependence:
    """`later` reads or updates, at these subscripts, what `earlier` may have written."""

    earlier: Equation
    later: Equation
    subscripts: tuple[Node, ...]

    def distance(self, space: Space, counters: Mapping[Equation, Node]) -> int | None:
        """How many turns ahead the element is written, if both run in one loop."""
        for written, used in zip(self.earlier.subscripts, self.subscripts, strict=True):
            if written is counters[self.earlier]:
                return space.positions.distance(used, counters[self.later])
        return None


@dataclass(frozen=True)
class Alignment:
    """A counter of each equation, for all of which one loop can stand."""

    counters: Mapping[Equation, Node]
    direction: int = 0  # 1 if a turn reads what an earlier one wrote, and -1 if a later one.

    @property
    def is_parallel(self) -> bool:
        owns = (counter in equation.subscripts for equation, counter in self.counters.items())
        return not self.direction and all(owns)


def dependences(equations: Sequence[Equation]) -> list[Dependence]:
    found = []
    for number, later in enumerate(equations):
        uses = [(read.label, read.inputs, equations) for read in later.reads]
        uses += [(later.target, later.subscripts, equations[:number])] * bool(later.update)
        for tensor, subscripts, writers in uses:
            found += [
                Dependence(writer, later, subscripts)
                for writer in writers
                if writer.target == tensor and not are_apart(writer.subscripts, subscripts)
            ]
    return found


def are_apart(first: Sequence[Node], second: Sequence[Node]) -> bool:
    literals = ({*map(literal_of, pair)} for pair in zip(first, second, strict=True))
    return any(len(pair - {None}) > 1 for pair in literals)


def units(equations: Sequence[Equation], links: Sequence[Dependence]) -> list[list[Equation]]:
    """The equations in an order in which they can run, with those of a cycle in one list."""
    sources = {each: [k.earlier for k in links if k.later is each] for each in equations}
    needs: dict[Equation, set[Equation]] = {}
    for equation in equations:
        needs[equation], waiting = set(), [equation]
        while waiting:
            if (each := waiting.pop()) not in needs[equation]:
                needs[equation].add(each)
                waiting += sources[each]
    ordered: list[list[Equation]] = []
    left = list(equations)
    while left:
        first = next(e for e in left if all(e in needs[o] for o in needs[e].intersection(left)))
        ordered.append([each for each in left if each in needs[first]])
        left = [each for each in left if each not in needs[first]]
    return ordered


def among(equations: Sequence[Equation], links: Sequence[Dependence]) -> list[Dependence]:
    return [link for link in links if link.earlier in equations and link.later in equations]


def extended(
    space: Space,
    alignment: Alignment,
    added: Mapping[Equation, Sequence[Node]],
    links: Sequence[Dependence],
) -> Iterator[Alignment]:
    """Each way to take in further equations, by one of the counters that each offers."""
    if not added:
        yield alignment
        return
    (equation, offered), *others = added.items()
    for counter in offered:
        if any(counter.inputs != other.inputs for other in alignment.counters.values()):
            continue
        counters = {**alignment.counters, equation: counter}
        distances = [link.distance(space, counters) for link in among([*counters], links)]
        directions = {1 if distance < 0 else -1 for distance in distances if distance}
        if None not in distances and len(directions) < 2:
            grown = Alignment(counters, max(directions, default=0))
            yield from extended(space, grown, dict(others), links)


def within_turn(
    space: Space, alignment: Alignment, links: Sequence[Dependence]
) -> list[Dependence]:
    """Those that a loop along the alignment leaves to be met."""
    inner = among([*alignment.counters], links)
    return [link for link in inner if not link.distance(space, alignment.counters)]


def steps_of(
    space: Space, cycle: Sequence[Equation], links: Sequence[Dependence]
) -> Alignment | None:
    """The counters along which a cycle is a recurrence, if it is one."""
    offered = {equation: equation.counters for equation in cycle}
    for alignment in extended(space, Alignment({}), offered, links):
        left = within_turn(space, alignment, links)
        if not any(among(unit, left) for unit in units(cycle, left)):
            return alignment
    return None


def step_counters(space: Space, equations: Sequence[Equation]) -> dict[Equation, Node]:
    """For each equation of a recurrence, the counter that it steps along."""
    links = dependences(equations)
    cycles = (unit for unit in units(equations, links) if among(unit, links))
    found = (steps_of(space, cycle, links) for cycle in cycles)
    return {e: counter for steps in found if steps for e, counter in steps.counters.items()}
