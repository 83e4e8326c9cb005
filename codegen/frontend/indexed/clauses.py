"""A `for` over a range or a tuple, as a counter that goes up in ones."""

from dataclasses import dataclass
from itertools import pairwise, product

from ...ir.bounds import Bounds
from ...ir.dtypes import BOOL
from ...ir.graph import Action, Node
from ...ir.indexed.positions import is_tame
from ...ir.indexed.space import Space
from ...ir.values import Number, Typed, Value
from .builder import IndexedBuilder


@dataclass(frozen=True)
class Clause:
    counter: Node
    condition: Node  # The turns at which it fails are left out.


def over_range(space: Space, name: str, low: Node, high: Node, step: int) -> tuple[Clause, Node]:
    """With the value that the name has."""
    apply, integer = space.positions.apply, space.integer
    if step != 1:
        reach = apply("subtract", high, low) if step > 0 else apply("subtract", low, high)
        count = apply(
            "floor_divide", apply("add", reach, integer(abs(step) - 1)), integer(abs(step))
        )
        counter = space.counter(name, integer(0), count)
        return Clause(counter, space.true), _stepped(space, low, step, counter)

    # A window that slides is counted from its start, so that every position has the same turns.
    lows, highs = _limits(space, low, "maximum"), _limits(space, high, "minimum")
    for start, end in product(lows, highs) if is_tame(low) and is_tame(high) else ():
        width = apply("subtract", end, start)
        if space.free(start) and not space.free(width):
            counter = space.counter(name, integer(0), width)
            value = apply("add", start, counter)
            tests = [space.compare("less_equal", n, value) for n in lows if n is not start]
            tests += [space.compare("less", value, n) for n in highs if n is not end]
            return Clause(counter, space.all_of(tests)), value
    counter = space.counter(name, low, high)
    return Clause(counter, space.true), counter


def _limits(space: Space, end: Node, extreme: str) -> list[Node]:
    """Those of which it is the maximum, or the minimum."""
    for atom, factor in space.positions.linear(end).terms.items():
        if atom.action is Action.POSITION and atom.label == extreme and factor == 1:
            sides = (space.replace([end], {atom: side})[0] for side in atom.inputs)
            return [limit for side in sides for limit in _limits(space, side, extreme)]
    return [end]


def over_items(builder: IndexedBuilder, name: str, items: list[Value]) -> tuple[Clause, Value]:
    space = builder.space
    counter = space.counter(name, space.integer(0), space.integer(len(items)))
    numbers = [item for item in items if isinstance(item, Number)]
    whole = [number.bounds.low for number in numbers if type(number.literal) is int]
    steps = {second - first for first, second in pairwise(whole)}
    value = items[-1]
    if len(whole) == len(items) and len(steps) == 1:
        node = _stepped(space, builder.position(items[0]), steps.pop(), counter)
        value = builder.numbers.of(node, Bounds(min(whole), max(whole)), is_counted=True)
    else:
        for number, item in reversed([*enumerate(items[:-1])]):
            is_turn = Typed(space.compare("equal", counter, space.integer(number)), BOOL)
            value = builder.apply("where", is_turn, item, value)
    return Clause(counter, space.true), value


def _stepped(space: Space, start: Node, step: int, counter: Node) -> Node:
    apply = space.positions.apply
    return apply("add", start, apply("multiply", space.integer(step), counter))
