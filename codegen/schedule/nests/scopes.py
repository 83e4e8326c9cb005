"""The blocks that are open while code is laid out, and the outermost in which a value can be."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ...ir.graph import Action, Node
from ...ir.indexed.facts import Facts
from .instructions import Block, Instruction


@dataclass
class Scope:
    block: Block
    facts: Facts
    counters: frozenset[Node] = frozenset()
    lanes: Node | None = None
    is_loop: bool = False
    known: set[Node] = field(default_factory=set)
    certain: dict[Node, None] = field(default_factory=dict)  # What it is going to compute.


class Scopes:
    """A loop or a branch joins its block only when it closes, so a value can still go before it."""

    def __init__(self, facts: Facts) -> None:
        self.space = facts.space
        self.open = [Scope([], facts)]

    @property
    def current(self) -> Scope:
        return self.open[-1]

    def add(self, instruction: Instruction) -> None:
        self.current.block.append(instruction)

    def has(self, node: Node) -> bool:
        is_given = node.action in (Action.CONSTANT, Action.ATTRIBUTE)
        return is_given or any(node in scope.known for scope in self.open)

    def varies(self, node: Node) -> bool:
        """From lane to lane."""
        return self.current.lanes in self.space.free(node)

    @contextmanager
    def branch(self, block: Block, test: Node, outcome: bool = True) -> Iterator[None]:
        outer = self.current
        facts = outer.facts.assuming(test, outcome)
        self.open.append(Scope(block, facts, outer.counters, outer.lanes))
        yield
        self.open.pop()

    @contextmanager
    def loop(self, block: Block, counter: Node, *, has_lanes: bool, test: Node) -> Iterator[None]:
        """`test` holds at each turn."""
        outer = self.current
        facts, counters = outer.facts.within(counter).assuming(test), outer.counters | {counter}
        lanes = counter if has_lanes else outer.lanes
        self.open.append(Scope(block, facts, counters, lanes, is_loop=True, known={counter}))
        yield
        self.open.pop()

    @contextmanager
    def home_of(self, node: Node) -> Iterator[None]:
        depth = self.depth_for(node)
        before, inner = self.open[depth].facts, self.open[depth + 1 :]
        del self.open[depth + 1 :]
        yield
        # What a check has shown there holds in the inner blocks too.
        for scope in inner if self.current.facts is not before else ():
            scope.facts = scope.facts.with_forms(self.current.facts.forms)
        self.open += inner

    def depth_for(self, node: Node) -> int:
        """Out of the loops that it does not vary with, and the branches that need not repeat it."""
        free, best = self.space.free(node), len(self.open) - 1
        for depth in reversed(range(best)):
            scope = self.open[depth]
            if not free <= scope.counters:
                break
            if node in scope.certain or (
                self.open[depth + 1].is_loop and scope.facts.is_safe(node)
            ):
                best = depth
        return best
