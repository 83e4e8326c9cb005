"""A stage as structured code. A variable is known by the node whose value it ends up with."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ...ir.dtypes import DType
from ...ir.graph import Action, Node

# In lanes. Several arrays of a strip fit in the first cache, and its loops start seldom.
STRIP, VECTOR = 256, 16


@dataclass(frozen=True)
class Fault:
    failure: str  # A Failure of the runtime.
    message: str


@dataclass(frozen=True)
class Limits:
    """A counter is at least each low and below each high."""

    lows: tuple[Node, ...] = ()
    highs: tuple[Node, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.nodes)

    def __add__(self, other: "Limits") -> "Limits":
        return Limits(self.lows + other.lows, self.highs + other.highs)

    @property
    def nodes(self) -> tuple[Node, ...]:
        return self.lows + self.highs


class Bound(NamedTuple):
    """`factor * counter + rest` is at least 0. Only a call may know the factor's sign."""

    factor: Node
    rest: Node


@dataclass
class Let:
    node: Node


@dataclass
class Declare:
    variable: Node
    is_blocked: bool = False  # It is a long sum.
    is_strip: bool = False  # It has a value for each lane.
    has_array: bool = False  # One lane's total, which is summed in an array declared further out.
    extreme: Node | None = None  # For argmax and argmin, a variable to keep the best term in.


@dataclass
class Assign:
    variable: Node
    value: Node


@dataclass
class Reset:
    """Makes a total that of no terms."""

    variable: Node


@dataclass
class Add:
    """A term to a total of any kind."""

    variable: Node
    kind: str
    term: Node
    counter: Node | None = None  # For argmax and argmin.


@dataclass
class Tick:
    """Counts a term of a blocked sum, or if `is_last` ends it."""

    variable: Node
    is_last: bool = False


@dataclass
class Check:
    position: Node
    length: Node
    fault: int  # From 1.


@dataclass
class Refuse:
    test: Node
    fault: int


@dataclass
class Store:
    tensor: str
    subscripts: tuple[Node, ...]
    value: Node
    update: str


@dataclass
class Listing:
    """Notes a turn of a scatter, for a GPU to sort by where it goes."""

    places: tuple[tuple[Node, Node], ...]  # Positions in the target, each with its axis's length.
    counters: tuple[Node, ...]


@dataclass(frozen=True)
class Sieve:
    """Leaves out the turns of a scatter whose position is in another thread's range."""

    position: Node
    length: Node
    begin: Node
    end: Node
    test: Node  # That the position is this thread's. The body still makes it.


@dataclass
class Foresee:
    """Makes `later` the counter of a loop with a sieve, so many turns on if it has them."""

    later: Node
    counter: Node
    turns: int


@dataclass
class For:
    counter: Node
    limits: Limits
    body: "Block" = field(default_factory=list)
    is_reversed: bool = False
    width: int = 0  # If it has lanes, its body is for a strip of so many.
    # Further limits, which vary with the lanes around it. It runs as far as any lane needs.
    loose: Limits = Limits()
    # Likewise, though they need not vary. The body tests them again.
    bounds: tuple[Bound, ...] = ()
    step: int = 1  # If more, it goes over the first turns of tiles.
    likely_widths: tuple[int, ...] = ()  # A strip of so many lanes has code of its own.
    sieve: Sieve | None = None
    is_jammed: bool = False  # A pass over the lanes makes several of its turns. See jamming.py.
    is_part: bool = False  # Threads share it, and on a GPU each makes one turn.
    is_shared: bool = False  # By a team. See teams.py.


@dataclass
class If:
    test: Node
    limits: Limits  # On the lanes.
    then: "Block" = field(default_factory=list)
    otherwise: "Block" = field(default_factory=list)
    splits_lanes: bool = False  # It is in a strip, and each side is for some of its lanes.


@dataclass
class Totals:
    """All that computes these variables."""

    variables: list[Node]
    body: "Block"
    is_shared: bool = False  # Each thread of a team has some of the terms.


# The rest is only in the body of a strip.


@dataclass
class EachLane:
    body: "Block"
    is_independent: bool = True  # No lane reads or writes what another writes.
    has_rare_inputs: bool = False  # It may be run again. See csrc/math/paths.h.
    vector_of: DType | None = None  # It goes by whole vectors of these. See whole_vectors.py.
    shuffled: tuple[Node, ...] = ()  # Its reads of every second element.


@dataclass
class Collect:
    """The term of a total along the lanes, which `Combine` then takes with the other lanes'."""

    add: Add


@dataclass
class Combine:
    add: Add


@dataclass
class CheckLanes:
    check: Check
    is_straight: bool  # Then the first and the last lane tell.


@dataclass(frozen=True)
class Prefetch:
    """The strip's elements at these subscripts, which need not exist."""

    tensor: str
    subscripts: tuple[Node, ...]
    step: int = 1  # From lane to lane.
    is_ahead: bool = False  # Then it is for as many, some way on in memory.


@dataclass(frozen=True)
class Stream:
    """The strip sets all these elements of an output, and so may write them around the cache."""

    tensor: str
    subscripts: tuple[Node, ...]


Instruction = (
    Let | Declare | Assign | Reset | Add | Tick | Check | Refuse | Store | For | If | Totals
    | EachLane | Collect | Combine | CheckLanes | Prefetch | Stream | Foresee | Listing
)  # fmt: skip
Block = list[Instruction]


def blocks_of(instruction: Instruction) -> list[Block]:
    match instruction:
        case For(body=body) | Totals(body=body) | EachLane(body=body):
            return [body]
        case If(then=then, otherwise=otherwise):
            return [then, otherwise]
    return []


def everything_in(block: Block) -> Iterator[Instruction]:
    for instruction in block:
        yield instruction
        for inner in blocks_of(instruction):
            yield from everything_in(inner)


def operands_of(instruction: Instruction) -> tuple[Node, ...]:
    """The values and variables that it uses itself, and not in its blocks."""
    match instruction:
        case Let(node):
            return node.inputs
        case Assign(variable, value) | Add(variable, _, value):
            return variable, value
        case Reset(variable) | Tick(variable):
            return (variable,)
        case Check(position, length) | CheckLanes(Check(position, length)):
            return position, length
        case Refuse(test) | Collect(Add(term=test)):
            return (test,)
        case Store(_, subscripts, value):
            return *subscripts, value
        case Listing(places, counters):
            return *(node for place in places for node in place), *counters
        case Prefetch(_, subscripts) | Stream(_, subscripts):
            return subscripts
        case For(_, limits, loose=loose, bounds=bounds):
            return limits.nodes + loose.nodes + sum(bounds, ())
        case If(test, limits):
            return test, *limits.nodes
    return ()


def uses_in(loop: EachLane) -> list[tuple[str, tuple[Node, ...]]]:
    """The tensor and subscripts of each read and store, but for those in its inner blocks."""
    nodes = [node for each in loop.body for node in operands_of(each)]
    nodes += [each.node for each in loop.body if isinstance(each, Let)]
    reads = [(node.label, node.inputs) for node in nodes if node.action is Action.READ]
    stores = [(each.tensor, each.subscripts) for each in loop.body if isinstance(each, Store)]
    return list(dict.fromkeys(reads + stores))


def final_ticks(loop: For) -> list[Tick]:
    """Those that end a plain loop's body, unless it has others too."""
    ticks = [each for each in everything_in(loop.body) if isinstance(each, Tick)]
    is_plain = loop.step == 1 and not (loop.is_reversed or loop.sieve or loop.width)
    are_last = loop.body[len(loop.body) - len(ticks) :] == ticks
    return ticks if is_plain and are_last and not any(tick.is_last for tick in ticks) else []
