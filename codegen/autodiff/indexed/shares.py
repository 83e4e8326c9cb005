"""Goes back through each equation. Every read gives its tensor's cotangent a share, as a `+=`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ...ir.builder import Builder, PrimitiveRules
from ...ir.graph import Action, Node, walk
from ...ir.indexed.dependence import step_counters
from ...ir.indexed.equations import Equation, Role, System, Tensor
from ...ir.indexed.facts import Facts
from ...ir.indexed.keeping import Place, common_start, keep, keepable_totals
from ...ir.indexed.space import kind_of
from ..reverse import Mask, Sweep
from .totals import Nest, share_of_term


@dataclass(frozen=True)
class _Region:
    """Values of some counters, at which a cotangent counts."""

    counters: tuple[Node, ...]
    tests: tuple[Node, ...]

    def narrowed(self, *tests: Node) -> "_Region":
        return replace(self, tests=(*self.tests, *tests))


class _OrderedSweep(Sweep):
    """A test may read what only the tests before it have shown to be in range."""

    def common(self, masks: Sequence[Mask]) -> Mask:
        return common_start(masks)

    def inside_out(self, mask: Mask) -> Mask:
        return mask[::-1]


class Shares:
    """Afterwards `forward` and `updates` are the equations of the gradient, not yet settled."""

    def __init__(
        self,
        builder: Builder,
        rules: PrimitiveRules,
        system: System,
        seeds: Mapping[str, Tensor],
        varied: Sequence[str],
    ) -> None:
        """`seeds` has the cotangent that is given for each output."""
        self.builder = builder
        self.rules = rules
        self.system = system
        self.space = system.space
        self.facts = Facts(system)
        self.tensors: dict[str, Tensor] = {}  # Those that it adds.
        self.cotangents: dict[str, Tensor] = {}  # By the tensor that each belongs to.
        self.forward: list[Equation] = []
        self.updates: list[Equation] = []
        steps = step_counters(self.space, system.equations)
        self.steps = frozenset(steps.values())
        self._active = self._varying(varied)
        self._seeds = seeds
        self._kept: dict[Node, Node] = {}  # The read for each total of the current equation.
        # Those whose every element counts. In the others, 0 says that an element was not used.
        read = {read.label for equation in system.equations for read in equation.reads}
        self._dense = {*seeds} - read if len(seeds) == 1 else set()

    def run(self) -> None:
        for name, seed in self._seeds.items():
            if name in self._active:
                counters = self.space.counters_over(seed.shape)
                given = self.space.read(seed.name, seed.dtype, counters)
                self._add(name, counters, given, _Region(counters, ()))
        for equation in self.system.equations:
            if equation.target in self._active:
                self._through_equation(equation)
            else:
                self.forward.append(equation)
        self.updates = list(map(self._without_idle_test, self.updates))

    def _varying(self, varied: Sequence[str]) -> set[str]:
        """The tensors that depend smoothly on an operand."""
        system = self.system
        active = {name for name in varied if not system.tensors[name].dtype.is_exact}
        for _ in system.tensors:
            active |= {e.target for e in system.equations if _active_in(e.value, active)}
        return active

    def _cotangent_of(self, name: str) -> Tensor:
        if name not in self.cotangents:
            own = self.tensors.get(name) or self.system.tensors[name]
            new = Tensor(self.space.namer.fresh(f"grad_{name}"), Role.LOCAL, own.dtype, own.shape)
            self.cotangents[name] = self.tensors[new.name] = new
        return self.cotangents[name]

    def _add(self, name: str, subscripts: Sequence[Node], value: Node, region: _Region) -> None:
        target, condition = self._cotangent_of(name).name, self.space.all_of(region.tests)
        self.updates.append(
            Equation(target, (*subscripts,), value, region.counters, condition, "sum")
        )

    def _without_idle_test(self, update: Equation) -> Equation:
        """A cotangent that is passed on as it is need not be tested for 0."""
        idle = self._is_used(update.value) if update.value.action is Action.READ else None
        tests = (test for test in self.space.conjuncts(update.condition) if test is not idle)
        return replace(update, condition=self.space.all_of(tests))

    def _keep(self, name: str, value: Node, place: Place) -> Node:
        tensor, equation, read = keep(self.space, name, value, place)
        self.tensors[tensor.name] = tensor
        self.forward.append(equation)
        return read

    def _seed(self, name: str, subscripts: Sequence[Node], region: _Region) -> tuple[Node, _Region]:
        cotangent = self._cotangent_of(name)
        seed = self.space.read(cotangent.name, cotangent.dtype, subscripts)
        return seed, region if name in self._dense else region.narrowed(self._is_used(seed))

    def _is_used(self, cotangent: Node) -> Node:
        nothing = self.space.identity("sum", cotangent.dtype)
        return self.space.compare("not_equal", cotangent, nothing)

    def _through_equation(self, equation: Equation) -> None:
        """Each total that fits in a tensor is computed once, and so is its cotangent."""
        space, firsts = self.space, (len(self.forward), len(self.updates))
        places = keepable_totals(self.system, equation, self.facts)
        places = {
            total: place for total, place in places.items() if not _is_continued(total, places)
        }
        self._kept = {}
        for total, place in places.items():
            name = space.graph.names.get(total, f"{equation.target}_{kind_of(total)}")
            self._kept[total] = self._keep(name, total, place)
        own = dict(zip(self.forward[firsts[0] :], places, strict=True))
        self.forward.append(equation)

        region = _Region(equation.counters, (equation.condition,))
        seed, region = self._seed(equation.target, equation.subscripts, region)
        if ties := self._ties_of(equation.target):
            seed, region = self._among_ties(equation, ties, seed, region)
        self._through(equation.value, seed, region)
        for total, place in reversed(places.items()):
            if (name := self._kept[total].label) in self.cotangents:
                self._reuse_share(name, place, firsts[1])
                region = _Region(place.counters, (place.condition,))
                self._into(total, *self._seed(name, place.counters, region), place)

        for equations, first in zip((self.forward, self.updates), firsts, strict=True):
            for number, each in enumerate(equations[first:], first):
                reads = {t: read for t, read in self._kept.items() if t is not own.get(each)}
                equations[number] = each.mapped(partial(space.replace, values=reads))

    def _reuse_share(self, name: str, place: Place, first: int) -> None:
        """What is added to a total has the same cotangent, which need not be computed twice."""
        cotangent = self.cotangents[name]
        (share, *others) = (u for u in self.updates[first:] if u.target == cotangent.name)
        if others or share.counters != place.counters:
            return
        if share.condition is self.space.true:
            self._dense.add(name)
        read = self.space.read(cotangent.name, cotangent.dtype, place.counters)
        for number, other in enumerate(self.updates[first:], first):
            is_alike = (other.value, other.condition) == (share.value, share.condition)
            if is_alike and other is not share and other.counters == share.counters:
                self.updates[number] = replace(other, value=read)

    def _through(self, value: Node, seed: Node, region: _Region) -> None:
        """As far as the reads, the totals, and what varies with fewer of the counters."""
        free = self.space.free

        def is_leaf(node: Node) -> bool:
            # A call's mark goes with its outputs, which may vary with more than its arguments do.
            is_steady = node.action is not Action.CALL and len(free(node)) < len(region.counters)
            return _is_leaf(node) or is_steady

        nodes = walk([value], lambda node: node.dtype.is_exact or is_leaf(node))
        leaves = [node for node in nodes if is_leaf(node) and _active_in(node, self._active)]
        sweep = _OrderedSweep(self.builder, self.rules)
        for leaf, (share, mask) in sweep.shares(value, seed, leaves, is_leaf).items():
            where = region.narrowed(self.space.passes(mask))
            read = self._kept.get(leaf, leaf)
            if read.action is Action.READ:
                self._add(read.label, read.inputs, share, where)
            elif leaf.action is Action.TOTAL:
                self._into(leaf, *self._summed_for(leaf, share, where), None)
            else:
                self._through(leaf, *self._summed_for(leaf, share, where))

    def _summed_for(self, node: Node, share: Node, region: _Region) -> tuple[Node, _Region]:
        """Over the counters that the node does not vary with, before it goes further back."""
        space, free = self.space, self.space.free(node)
        others = [counter for counter in region.counters if counter not in free]
        if not others:
            return share, region
        share = space.filtered("sum", space.all_of(region.tests), share)
        for counter in reversed(others):
            share = space.total("sum", share, counter)
        own = _Region(tuple(counter for counter in region.counters if counter in free), ())
        is_always = space.all_of(region.tests) is space.true and self.facts.is_safe(node)
        return share, own if is_always else own.narrowed(self._is_used(share))

    def _into(self, total: Node, seed: Node, region: _Region, place: Place | None) -> None:
        nest = Nest.of(self.space, total)

        def kept(name: str, value: Node) -> Node:
            return self._keep(name, value, place) if place else value

        share, tests = share_of_term(nest, seed, kept)
        inner = _Region(region.counters + nest.counters, (*region.tests, *nest.tests, *tests))
        self._through(nest.term, share, inner)

    # A tensor that is updated with maximum() or minimum() shares each cotangent among the ties.

    def _ties_of(self, name: str) -> Tensor | None:
        own = [equation for equation in self.system.equations if equation.target == name]
        if own[-1].update not in ("max", "min"):
            return None
        if (key := f"{name} ties") not in self.cotangents:
            like = self.system.tensors[name]
            ties = Tensor(
                self.space.namer.fresh(f"{name}_ties"), Role.LOCAL, like.dtype, like.shape
            )
            self.cotangents[key] = self.tensors[ties.name] = ties
        return self.cotangents[key]

    def _among_ties(
        self, equation: Equation, ties: Tensor, seed: Node, region: _Region
    ) -> tuple[Node, _Region]:
        space, value, subscripts = self.space, equation.value, equation.subscripts
        is_chosen = Nest.is_chosen(
            space, value, space.read(equation.target, ties.dtype, subscripts)
        )
        count = space.filtered("sum", is_chosen, space.constant(1, ties.dtype))
        update = "sum" if equation.update else ""
        self.forward.append(replace(equation, target=ties.name, value=count, update=update))
        share = space.apply("divide", seed, space.read(ties.name, ties.dtype, subscripts))
        return share, region.narrowed(is_chosen)


def _is_leaf(node: Node) -> bool:
    return node.action in (Action.READ, Action.TOTAL, Action.COUNTER)


def _is_continued(total: Node, others: Mapping[Node, Place]) -> bool:
    """Whether it is an inner clause of an extreme, whose ties must all be counted together."""
    return kind_of(total) != "sum" and any(
        other.label == total.label and total in _clauses_in(other) for other in others
    )


def _clauses_in(total: Node) -> list[Node]:
    term = total.inputs[0]
    while term.action is Action.APPLY and term.label == "where":
        term = term.inputs[1]
    return [term, *_clauses_in(term)] if term.action is Action.TOTAL else []


def _active_in(value: Node, tensors: set[str]) -> list[Node]:
    """The reads and totals that the value is a smooth function of."""
    nodes = walk([value], lambda node: node.dtype.is_exact or _is_leaf(node))
    leaves = [node for node in nodes if _is_leaf(node) and not node.dtype.is_exact]
    return [
        leaf
        for leaf in leaves
        if (
            leaf.label in tensors
            if leaf.action is Action.READ
            else _active_in(leaf.inputs[0], tensors)
        )
    ]
