"""Differentiates a scalar graph in reverse."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

from ..ir.builder import Builder, PrimitiveRules, RowSum
from ..ir.dtypes import BOOL, Kind
from ..ir.graph import Action, Level, Node, walk
from ..ir.loops import opened, results_of
from ..ir.marks import NoGradientError
from ..ir.primitives import PRIMITIVES, REDUCTIONS
from ..ir.values import Typed, Value
from .loops import in_reverse, part_along, product, with_slopes

# Conditions, each with the outcome that it must have.
Mask = tuple[tuple[Node, bool], ...]


@dataclass(frozen=True)
class _Masked:
    """`node` where the mask holds, and elsewhere exactly 0, even if `node` is NaN there."""

    node: Node
    mask: Mask = ()


@dataclass(frozen=True)
class Derivative:
    gradients: Mapping[Node, Node]  # For each operand.
    row_sums: Mapping[Node, RowSum]  # By the operand that each is.


def pull_back(
    builder: Builder,
    rules: PrimitiveRules,
    cotangents: Sequence[tuple[Node, Node]],
    operands: Sequence[Node],
) -> Derivative:
    """`cotangents` pairs outputs with theirs.

    The result has no marks, and no guards, since the op has taken the call by then.
    """
    builder.marks.are_on = False
    builder.row_sums = {}
    graph, sweep = builder.graph, Sweep(builder, rules)
    gradients = sweep.run(cotangents, operands)

    def plain(nodes: Sequence[Node]) -> list[Node]:
        for results in sweep.results_beside_slopes:
            nodes = graph.substituted(nodes, results)
        return graph.without(Action.GUARD, graph.without(Action.OUTPUT, nodes))

    return Derivative(
        dict(zip(operands, plain(gradients), strict=True)),
        {node: replace(s, inputs=(*plain(s.inputs),)) for node, s in builder.row_sums.items()},
    )


class Sweep:
    def __init__(self, builder: Builder, rules: PrimitiveRules) -> None:
        self.builder = builder
        self.rules = rules
        self.active: set[Node] = set()  # What varies smoothly with the operands.
        # For each node, what its users contribute, by the users' level.
        self.parts: dict[Node, dict[Level, list[_Masked]]] = defaultdict(lambda: defaultdict(list))
        self.at_calls: dict[Node, dict[int, _Masked]] = defaultdict(dict)
        # For each loop, its results as the loop with the slopes has them, so that one of them runs.
        self.results_beside_slopes: list[dict[Node, Node]] = []

    def run(self, cotangents: Sequence[tuple[Node, Node]], operands: Sequence[Node]) -> list[Node]:
        for output, cotangent in cotangents:
            # An output that is not used has zeros, which must not turn the others' gradient to NaN.
            mask = self._unless_zero(cotangent) if len(cotangents) > 1 else ()
            self.parts[output][output.level].append(_Masked(cotangent, mask))
        totals = self._back(walk(output for output, _ in cotangents), operands)
        return [
            self._applied(total) if total else self.builder.numbers.constant(0, operand.dtype)
            for operand, total in zip(operands, totals, strict=True)
        ]

    def shares(
        self, output: Node, cotangent: Node, leaves: Sequence[Node], is_leaf: Callable[[Node], bool]
    ) -> dict[Node, tuple[Node, Mask]]:
        """For each of the leaves that has one, its cotangent and where that counts."""
        self.parts[output][output.level].append(_Masked(cotangent))
        totals = self._back([n for n in walk([output], is_leaf) if not is_leaf(n)], leaves)
        return {leaf: (t.node, t.mask) for leaf, t in zip(leaves, totals, strict=True) if t}

    def common(self, masks: Sequence[Mask]) -> Mask:
        return tuple(term for term in masks[0] if all(term in mask for mask in masks))

    def inside_out(self, mask: Mask) -> Mask:
        return mask

    def _back(self, nodes: Sequence[Node], operands: Sequence[Node]) -> list[_Masked | None]:
        self.active.update(operands)
        for node in nodes:
            if not node.dtype.is_exact and not self.active.isdisjoint(node.inputs):
                self.active.add(node)
        for node in reversed(nodes):
            if node in self.at_calls:
                ways = {Action.LOOP: self._through_loop, Action.ROW_LOOP: self._through_row_loop}
                ways.get(node.action, self._through_call)(node)
            elif node.inputs and node in self.active and (total := self._total(node)):
                self._through(node, total)
        lost = [call for call in self.at_calls.keys() - set(nodes) if call.inputs]
        assert not lost, "a cotangent has stopped at a call that was left out"
        return [self._total(operand) for operand in operands]

    def _through(self, node: Node, total: _Masked) -> None:
        names = self.builder.graph.names
        if node in names:
            names.setdefault(total.node, f"grad_{names[node]}")
        if node.action in (Action.OUTPUT, Action.RESULT):
            self.at_calls[node.inputs[-1]][int(node.label)] = total
        elif node.action in (Action.CAST, Action.GUARD):
            self._contribute(node.inputs[0], _typed(total.node), total.mask, node.level)
        elif node.action is Action.APPLY:
            parameters = PRIMITIVES[node.label].parameters.split(", ")
            self._by_rule(node.label, parameters, node, total, node.level)
        elif node.action is Action.FOLD:
            self._by_rule(node.label, ["x"], node, total, Level.ELEMENT)
        else:
            name = next(n for n, r in REDUCTIONS.items() if r.is_running and r.fold == node.label)
            spread = _Masked(self._applied(total), self._anywhere(total.mask))
            self._by_rule(name, ["x"], node, spread, Level.ELEMENT)

    def _by_rule(
        self, name: str, parameters: list[str], node: Node, total: _Masked, level: Level
    ) -> None:
        named = dict(zip(parameters, node.inputs, strict=True))
        values = named | {"result": node, "grad": total.node}
        loaded = {key: self.builder.loaded(value) for key, value in values.items()}
        for parameter, rule in self.rules[name].items():
            if named[parameter] in self.active:
                self._contribute(named[parameter], rule(self.builder, loaded), total.mask, level)

    def _through_call(self, node: Node) -> None:
        call, totals = self.builder.marks.of(node), self.at_calls[node]
        mask = self._either([total.mask for total in totals.values()])
        mask = self._anywhere(mask) if call.mixes_elements else mask
        cotangents = [
            _typed(self._applied(totals[n], besides=mask))
            if n in totals
            else self.builder.convert(self.builder.literal(False), output.dtype)
            for n, output in enumerate(call.outputs)
        ]
        for number, argument in enumerate(node.inputs):
            if argument in self.active:
                contribution = call.rule(cotangents, number)
                self._contribute(argument, contribution.value, mask, contribution.level)

    def _through_loop(self, node: Node) -> None:
        graph, totals = self.builder.graph, self.at_calls[node]
        loop = opened(graph, node).pruned(totals)

        def slopes_of(output: Node, unit: Node, leaves: Sequence[Node]) -> dict[Node, Node]:
            sweep = _Pointwise(self.builder, self.rules)
            shares = sweep.shares(output, unit, leaves, loop.body.is_outer)
            return {leaf: sweep._applied(_Masked(*share)) for leaf, share in shares.items()}

        extended, keys = with_slopes(graph, loop, self.active, slopes_of)
        results, before = extended.results(graph), results_of(graph, node)
        self.results_beside_slopes.append(
            dict(zip((before[n] for n in totals), results, strict=False))
        )
        cotangents = list(totals.values())
        for (number, unit, source), slope in zip(keys, results[len(loop.starts) :], strict=True):
            if number < len(cotangents):
                weight = part_along(graph, cotangents[number].node, unit)
                share = product(graph, weight, slope, slope.dtype)
                self._contribute(source, _typed(share), cotangents[number].mask, node.level)

    def _through_row_loop(self, node: Node) -> None:
        builder, graph, totals = self.builder, self.builder.graph, self.at_calls[node]
        loop = opened(graph, node)

        def back(seeds: Sequence[tuple[Node, Node]], leaves: Sequence[Node]) -> dict[Node, Node]:
            sweep, sums = Sweep(builder, self.rules), len(builder.row_sums)
            for output, seed in seeds:
                sweep.parts[output][seed.level].append(_Masked(seed, sweep._unless_zero(seed)))
            shares = sweep._back([*loop.body.inner], leaves)
            if len(builder.row_sums) > sums:
                cause = "a loop that is not unrolled has a running total, or reads at positions"
                raise NoGradientError(cause)
            return {n: sweep._applied(s) for n, s in zip(leaves, shares, strict=True) if s}

        cotangents = {number: self._applied(total) for number, total in totals.items()}
        for source, share in in_reverse(graph, loop, self.active, cotangents, back):
            self._contribute(source, _typed(share), self._unless_zero(share), share.level)

    def _contribute(self, target: Node, value: Value, mask: Mask, level: Level) -> None:
        is_projected = value.kind == Kind.COMPLEX and target.dtype.kind != Kind.COMPLEX
        node = self._node(value) if is_projected else self.builder.convert(value, target.dtype).node
        while node.action is Action.APPLY and node.label == "where":
            condition, *choices = node.inputs
            others = [choice for choice in choices if not is_zero(choice)]
            if len(others) != 1:
                break
            node, mask = others[0], (*mask, (condition, others[0] is choices[0]))
        if is_zero(node):
            return
        if is_projected:  # A real value moves only along the real axis.
            node = self.builder.convert(self.builder.apply("real", _typed(node)), target.dtype).node
        self.parts[target][level].append(_Masked(node, tuple(dict.fromkeys(mask))))

    def _total(self, node: Node) -> _Masked | None:
        parts = []
        for level, some in self.parts[node].items():
            part = self._sum(some)
            if level > node.level:  # Its users repeated it along the row.
                part = self._along_row(part)
            parts.append(part)
        return self._sum(parts) if parts else None

    def _along_row(self, part: _Masked) -> _Masked:
        steady = tuple(term for term in part.mask if term[0].level < Level.ELEMENT)
        terms = self._applied(part, besides=steady)
        # A row's total is cheaper to negate than its terms.
        is_negated = terms.action is Action.APPLY and terms.label == "negative"
        terms = terms.inputs[0] if is_negated else terms
        total = self.builder.reduce(REDUCTIONS["sum"], _typed(terms))
        node = self._node(self.builder.apply("negative", total) if is_negated else total)
        return _Masked(node, steady if steady == part.mask else steady + self._unless_zero(node))

    def _unless_zero(self, node: Node) -> Mask:
        test = self.builder.apply("equal", _typed(node), self.builder.literal(0))
        return ((self._node(test), False),)

    def _sum(self, parts: Sequence[_Masked]) -> _Masked:
        mask = self._either([part.mask for part in parts])
        terms = [self._applied(part, besides=mask) for part in parts]
        return _Masked(reduce(self._add, terms), mask)

    def _add(self, first: Node, second: Node) -> Node:
        """The two branches of a `where` become one again."""
        node = partial(self.builder.graph.node, Action.APPLY, first.dtype)
        if first.label == second.label == "where" and first.inputs[0] is second.inputs[0]:
            condition, *choices = first.inputs
            pairs = zip(choices, second.inputs[1:], strict=True)
            taken, other = (
                a if is_zero(b) else b if is_zero(a) else node("add", a, b) for a, b in pairs
            )
            return taken if taken is other else node("where", condition, taken, other)
        return node("add", first, second)

    def _either(self, masks: Sequence[Mask]) -> Mask:
        common = self.common(masks)
        rests = list(dict.fromkeys(tuple(t for t in mask if t not in common) for mask in masks))
        is_always = any(
            not rest or (len(rest) == 1 and ((rest[0][0], not rest[0][1]),) in rests)
            for rest in rests
        )
        if is_always:
            return common
        return (*common, (self._joined("bitwise_or", map(self._holds, rests)), True))

    def _anywhere(self, mask: Mask) -> Mask:
        """The rows in which the mask holds for some element."""
        varying = tuple(term for term in mask if term[0].level == Level.ELEMENT)
        if not varying:
            return mask
        found = self.builder.reduce(REDUCTIONS["any"], _typed(self._holds(varying)))
        return (*(term for term in mask if term not in varying), (self._node(found), True))

    def _holds(self, mask: Mask) -> Node:
        invert = partial(self.builder.graph.node, Action.APPLY, BOOL, "bitwise_invert")
        return self._joined("bitwise_and", [c if outcome else invert(c) for c, outcome in mask])

    def _applied(self, part: _Masked, besides: Mask = ()) -> Node:
        node, zero = part.node, self.builder.numbers.constant(0, part.node.dtype)
        for condition, outcome in (t for t in self.inside_out(part.mask) if t not in besides):
            choices = (node, zero) if outcome else (zero, node)
            node = self.builder.graph.node(Action.APPLY, node.dtype, "where", condition, *choices)
        return node

    def _joined(self, primitive: str, nodes: Iterable[Node]) -> Node:
        join = self.builder.graph.node
        return reduce(lambda a, b: join(Action.APPLY, a.dtype, primitive, a, b), nodes)

    def _node(self, value: Value) -> Node:
        return self.builder.settle(value).node


class _Pointwise(Sweep):
    """For slopes at one element, even by a value that a whole row shares."""

    def _along_row(self, part: _Masked) -> _Masked:
        return part


def _typed(node: Node) -> Typed:
    return Typed(node, node.dtype)


def is_zero(node: Node) -> bool:
    return node.action is Action.CONSTANT and node.label in ("0", "0.0")
