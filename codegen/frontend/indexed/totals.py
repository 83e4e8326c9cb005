"""The reductions over a generator, as nested totals of one counter each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ...ir import dtypes
from ...ir.dtypes import BOOL, FLOAT32, FLOAT64, INT64, UINT64
from ...ir.graph import Level, Node
from ...ir.marks import Contribution
from ...ir.primitives import PAIRWISE, REDUCTIONS
from ...ir.values import MisuseError, Typed, Value
from .builder import IndexedBuilder
from .clauses import Clause

NAMES = (*(name for name, rule in REDUCTIONS.items() if not rule.is_running), "logsumexp")


@dataclass(frozen=True)
class Terms:
    """What a generator yields."""

    builder: IndexedBuilder
    clauses: Sequence[Clause]  # The outermost first.
    term: Typed

    def reduce(self, name: str, initial: Value | None = None) -> Value:
        if name in REDUCTIONS and self.term.dtype not in REDUCTIONS[name].takes:
            raise MisuseError(f"{self.term.dtype} has no order, and so no extreme")
        if initial is not None:
            dtype = self.builder.dtype_for(PAIRWISE[name], [self.term, initial])
            total = self._total(name, self.builder.convert(self.term, dtype))
            return self.builder.apply(PAIRWISE[name], total, initial)
        if name in ("any", "all"):
            return self._total(REDUCTIONS[name].fold, self.builder.cast(self.term, BOOL))
        if name in ("sum", "prod"):
            return self._wide_total(name)
        if name in ("mean", "logsumexp"):
            return self._mean() if name == "mean" else self._logsumexp()
        found = self._total(name, self.term) if name in PAIRWISE else self._position(name)
        return self._unless_empty(found, name)

    def _total(self, kind: str, term: Typed) -> Typed:
        space, node = self.builder.space, term.node
        for clause in reversed(self.clauses):
            node = space.total(kind, space.filtered(kind, clause.condition, node), clause.counter)
        return Typed(node, term.dtype)

    def _wide_total(self, kind: str) -> Typed:
        builder, dtype = self.builder, self.term.dtype
        if dtype.is_exact:
            wide = UINT64 if dtype in dtypes.UNSIGNED else INT64
            return self._total(kind, builder.convert(self.term, wide))
        if kind == "prod" and dtype.computed_as is FLOAT32:  # It must not overflow on the way.
            return builder.convert(self._total(kind, builder.convert(self.term, FLOAT64)), dtype)
        return self._total(kind, self.term)

    def _count(self) -> Node:
        return self._total("sum", Typed(self.builder.space.integer(1), INT64)).node

    def _mean(self) -> Value:
        builder = self.builder
        term = builder.cast(self.term, FLOAT64) if self.term.dtype.is_exact else self.term
        return builder.apply("divide", self._total("sum", term), builder.counted(self._count()))

    def _unless_empty(self, found: Typed, name: str) -> Typed:
        space = self.builder.space
        is_empty = space.compare("equal", self._count(), space.integer(0))
        remedy = f"; a formula can give {name}() an `initial`" * (name in PAIRWISE)
        cause = f"{name}() has no terms, and so no value{remedy}"
        return Typed(space.graph.guard(found.node, is_empty, "value", cause), found.dtype)

    def _logsumexp(self) -> Value:
        builder, apply = self.builder, self.builder.apply
        term = builder.convert(self.term, builder.dtype_for("exp", [self.term]))
        # The shift cancels, so nothing goes back through it.
        largest = builder.marks.constant(self._total("max", term))
        lowest, highest = (builder.literal(sign * float("inf")) for sign in (-1, 1))
        # Since inf - inf is NaN.
        is_end = apply("bitwise_or", apply("equal", term, highest), apply("equal", largest, lowest))
        gap = apply("where", is_end, builder.literal(0), apply("subtract", term, largest))
        plain = builder.settle(apply("exp", gap))
        weight = self._with_rule(plain, [term.node], lambda grad: apply("multiply", grad, plain))
        total = apply("add", largest, apply("log", self._total("sum", weight)))
        return apply("where", apply("equal", largest, lowest), lowest, total)

    def _with_rule(self, value: Typed, inputs: list[Node], rule: Callable[[Value], Value]) -> Typed:
        return self.builder.marks.mark(
            [value],
            inputs,
            lambda cotangents, _: Contribution(rule(cotangents[0]), Level.ELEMENT),
            mixes_elements=False,
        )[0]

    def _position(self, name: str) -> Typed:
        """How many terms come before the first extreme. It is found one clause at a time."""
        space, kind = self.builder.space, name.removeprefix("arg")
        first, *others = self.clauses
        inner = replace(self, clauses=others)
        best = space.filtered(kind, first.condition, inner._total(kind, self.term).node)
        found, low = space.total(name, best, first.counter), first.counter.inputs[0]
        if not others and first.condition is space.true:
            return Typed(space.apply("subtract", found, low), INT64)
        is_earlier = space.all_of([space.compare("less", first.counter, found), first.condition])
        before = replace(self, clauses=[Clause(first.counter, is_earlier), *others])._count()
        if others:
            is_there = [space.compare("equal", first.counter, found), first.condition]
            there = replace(self, clauses=[Clause(first.counter, space.all_of(is_there))])
            before = space.apply("add", before, there._total("sum", inner._position(name)).node)
        return Typed(before, INT64)
