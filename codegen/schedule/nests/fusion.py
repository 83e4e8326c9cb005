"""Puts equations into loops, and into the same ones where they can use what is still at hand."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ...ir.graph import Node
from ...ir.indexed.dependence import (
    Alignment,
    Dependence,
    among,
    dependences,
    extended,
    units,
    within_turn,
)
from ...ir.indexed.equations import Equation, Role, System
from ...ir.indexed.positions import literal_of
from ...ir.indexed.space import name_of
from .access import crossed_counters
from .instructions import STRIP, VECTOR

_MOST_ALIGNMENTS = 32


@dataclass(frozen=True, eq=False)
class Loop:
    counter: Node
    is_reversed: bool
    width: int  # Of its strips, or 0 if it has no lanes.
    is_parallel: bool  # Threads can share its range, wherever in its stage it lies.
    body: tuple["Loop | Equation", ...]
    tile: int = 1  # Each part of its body makes so many turns before the next part does.


Item = Loop | Equation
_Values = Mapping[Equation, Mapping[Node, Node]]  # The loop's counter for each of an equation's.


def equations_in(*items: Item) -> Iterator[Equation]:
    for item in items:
        yield from equations_in(*item.body) if isinstance(item, Loop) else [item]


def fuse(system: System, lanes: Mapping[Equation, Node], *, for_gpu: bool) -> list[list[Item]]:
    """The stages. Each must end before the next begins."""
    fusion, stages = _Fusion(system, lanes, for_gpu), []
    values: _Values = {equation: {} for equation in system.equations}
    for cluster in fusion.clusters(values, fusion.links, is_outermost=True):
        fusion.stage = cluster.equations
        stages.append(fusion.items_of(cluster, values, fusion.links))
    return stages


@dataclass(frozen=True)
class _Cluster:
    equations: list[Equation]
    alignments: list[Alignment]
    has_recurrence: bool


class _Fusion:
    def __init__(self, system: System, lanes: Mapping[Equation, Node], for_gpu: bool) -> None:
        self.system = system
        self.space = system.space
        self.lanes = lanes
        self.crossed = {each: crossed_counters(system, each, own) for each, own in lanes.items()}
        self.for_gpu = for_gpu
        self.links = dependences(system.equations)
        self.stage: list[Equation] = []

    def clusters(
        self, values: _Values, links: Sequence[Dependence], *, is_outermost: bool
    ) -> Iterator[_Cluster]:
        # What reads nothing comes first, so that it keeps no later equation out of a cluster.
        waiting = units(sorted(values, key=lambda each: bool(each.reads or each.update)), links)
        while waiting:
            unit, *waiting = waiting
            offered = {equation: self._offered(equation, values) for equation in unit}
            alignments = self._usable(extended(self.space, Alignment({}), offered, links))
            start = _Cluster(unit, alignments, bool(among(unit, links)))
            grow = partial(self._grown, waiting=waiting, values=values, links=links)
            # The loops that threads can share, of which a GPU needs all and the CPU one.
            shared = sum(each.is_parallel for each in alignments) if is_outermost else 0
            cluster = grow(start, shared=shared if self.for_gpu else min(shared, 1))
            if is_outermost and start.has_recurrence:
                steps = [each for each in alignments if each.direction or self.for_gpu]
                serial = grow(replace(start, alignments=steps), shared=min(shared, self.for_gpu))
                cluster = serial if self._saves_states(start, serial, cluster) else cluster
            waiting = [unit for unit in waiting if unit[0] not in cluster.equations]
            yield cluster

    def _offered(self, equation: Equation, values: _Values) -> list[Node]:
        """Its counters that could have the next loop. Lanes come last, but for those they cross."""
        left = [counter for counter in equation.counters if counter not in values[equation]]
        ready = [c for c in left if self.space.free(c).isdisjoint({*left} - {c})]
        lanes, crossed = self.lanes.get(equation), self.crossed.get(equation, ())
        return sorted(ready, key=lambda counter: (counter in crossed, counter is lanes))

    def _has_lanes(self, alignment: Alignment) -> set[bool]:
        return {self.lanes.get(each) is counter for each, counter in alignment.counters.items()}

    def _usable(self, alignments: Iterator[Alignment]) -> list[Alignment]:
        usable = (
            each
            for each in alignments
            if self._has_lanes(each) == {False}
            or (self._has_lanes(each) == {True} and (each.is_parallel or len(each.counters) == 1))
        )
        return [each for each, _ in zip(usable, range(_MOST_ALIGNMENTS), strict=False)]

    def _grown(
        self,
        cluster: _Cluster,
        waiting: list[list[Equation]],
        values: _Values,
        links: Sequence[Dependence],
        *,
        shared: int,
    ) -> _Cluster:
        outside = [equation for unit in waiting for equation in unit]
        for unit in waiting:
            is_ready = not any(k.later is unit[0] and k.earlier in outside for k in links)
            if is_ready and (joined := self._joined(cluster, unit[0], values, links, shared)):
                cluster = joined
                outside.remove(unit[0])
        return cluster

    def _joined(
        self,
        cluster: _Cluster,
        equation: Equation,
        values: _Values,
        links: Sequence[Dependence],
        shared: int,
    ) -> _Cluster | None:
        offered, members = self._offered(equation, values), cluster.equations
        joined = replace(cluster, equations=[*members, equation])
        if not offered or not cluster.alignments:
            return None if offered or cluster.alignments else joined
        if _tensors_of(equation).isdisjoint(set[str]().union(*map(_tensors_of, members))):
            return None
        if not cluster.has_recurrence and any(each.is_scatter for each in joined.equations):
            return None
        grown = (extended(self.space, a, {equation: offered}, links) for a in cluster.alignments)
        alignments = self._usable(each for some in grown for each in some)
        parallel = [each for each in alignments if each.is_parallel]
        if not cluster.has_recurrence:
            # A GPU needs a thread for each element.
            is_whole = len(parallel) >= max(len(self._offered(e, values)) for e in joined.equations)
            alignments = parallel if is_whole or not self.for_gpu else []
        elif len(parallel) < shared:
            return None
        return replace(joined, alignments=alignments) if alignments else None

    def _saves_states(self, start: _Cluster, serial: _Cluster, shared: _Cluster) -> bool:
        """Whether only `serial` can forget a recurrence's steps, which outgrow every argument."""
        arguments = self.system.of_role(Role.INPUT, Role.OUTPUT)
        rank = max(len(tensor.shape) for tensor in arguments)
        large = [each for each in start.equations if len(each.subscripts) > rank]
        readers = {link.later for link in self.links if link.earlier in large}
        return readers <= {*serial.equations} and not readers <= {*shared.equations}

    def items_of(
        self, cluster: _Cluster, values: _Values, links: Sequence[Dependence]
    ) -> list[Item]:
        space = self.space
        if not cluster.alignments:
            return [
                e.mapped(partial(space.substitute, values=values[e])) for e in cluster.equations
            ]
        alignment = cluster.alignments[0]
        if cluster.has_recurrence:  # Its state is smallest inside all the loops that do not step.
            alignment = min(cluster.alignments, key=lambda a: (not a.is_parallel, not a.direction))
        first, own = next(iter(alignment.counters.items()))
        counter = space.counter(name_of(own), *space.substitute(own.inputs, values[first]))
        inner = {e: {**values[e], alignment.counters[e]: counter} for e in cluster.equations}
        left = within_turn(space, alignment, links)
        clusters = self.clusters(inner, left, is_outermost=False)
        body = tuple(item for each in clusters for item in self.items_of(each, inner, left))
        width = STRIP if self._has_lanes(alignment) == {True} else 0
        if width and any(self.crossed[each] - {*values[each]} for each in cluster.equations):
            width = VECTOR  # The lines that it crosses then stay in the cache until used up.
        return [Loop(counter, alignment.direction < 0, width, self._can_share(alignment), body)]

    def _can_share(self, alignment: Alignment) -> bool:
        low, high = next(iter(alignment.counters.values())).inputs
        if (
            {*alignment.counters} != {*self.stage}
            or literal_of(low) != 0
            or high not in self.system.axis_lengths
        ):
            return False
        links = among(self.stage, self.links)
        is_apart = all(link.distance(self.space, alignment.counters) == 0 for link in links)
        return is_apart and alignment.is_parallel


def _tensors_of(equation: Equation) -> set[str]:
    return {tensor for tensor, _ in equation.uses}
