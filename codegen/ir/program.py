"""An op, a gradient or a gradient's rule, as statements on tensors.

A statement calls an op or runs a kernel. A formula is a program of one kernel, a composition is
one of calls, and the gradient of a formula is one of several kernels. That of a composition is one
of calls and pullbacks.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from types import EllipsisType
from typing import Any

from .dtypes import DType
from .kernel import Kernel
from .signature import Signature, Type


@dataclass(frozen=True, eq=False)
class Variable:
    """A parameter, or what one statement assigns. Two may have the same name."""

    name: str


@dataclass(frozen=True)
class Constant:
    value: bool | int | float | str | DType | EllipsisType | None


@dataclass(frozen=True)
class Items:
    """A shape or a list of tensors."""

    type: Type
    items: tuple["Term", ...]


@dataclass(frozen=True)
class Spread:
    """Among the items of a list, all those of another."""

    items: "Term"


@dataclass(frozen=True)
class Comprehension:
    type: Type
    variable: Variable
    source: "Term"
    test: "Term | None"
    item: "Term"  # For a further `for`, a Spread of another comprehension.


@dataclass(frozen=True)
class Slice:
    start: "Term"
    stop: "Term"
    step: "Term"


@dataclass(frozen=True)
class Lookup:
    """An item of a list, or with a Slice a part of it."""

    items: "Term"
    index: "Term"


@dataclass(frozen=True)
class View:
    tensor: "Term"
    key: tuple["Term", ...]  # Integers, slices, None and `...`.


@dataclass(frozen=True)
class Operation:
    function: "Function"
    operands: tuple["Term", ...]


class Function(StrEnum):
    """Of numbers and lists. csrc/ops/checked.h and opweave._checked have them by these names."""

    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    QUOTIENT = auto()
    REMAINDER = auto()
    POWER = auto()
    FLOAT_ADD = auto()
    FLOAT_SUBTRACT = auto()
    FLOAT_MULTIPLY = auto()
    FLOAT_DIVIDE = auto()
    FLOAT_POWER = auto()
    SUM = auto()
    PROD = auto()
    MIN = auto()
    MAX = auto()
    AXIS_INDEX = auto()
    PAIRED_AXES = auto()  # The first or the second list of AxisPairs.
    LENGTH = auto()
    RANGE = auto()
    REPEATED = auto()
    EXACTLY = auto()  # A list, unless it has another number of items.
    AT_LEAST = auto()
    IS_NONE = auto()
    GIVEN = auto()  # What a test has shown not to be None.
    OPTIONAL = auto()  # A tensor or a shape, where the other side of a choice is None.
    SAME_DTYPE = auto()
    # The rest are for shape rules, and in C++ in csrc/ops/shape_rules.h.
    ALL = auto()
    BROADCASTS_TO = auto()
    AXIS_INDICES = auto()
    WITHOUT = auto()
    INSERTED = auto()
    REPLACED = auto()
    KNOWN_COUNT = auto()
    STEPS = auto()
    WINDOW_COUNTS = auto()


@dataclass(frozen=True)
class Test:
    operator: str  # A comparison, `and`, `or` or `not`.
    operands: tuple["Term", ...]


@dataclass(frozen=True)
class Choice:
    """Only the side that is chosen is evaluated."""

    test: "Term"
    chosen: "Term"
    otherwise: "Term"


@dataclass(frozen=True)
class Assertion:
    test: "Term"
    message: tuple["Term", ...]


@dataclass(frozen=True)
class Property:
    tensor: "Term"
    name: str


@dataclass(frozen=True)
class Fallback:
    first: "Term"  # It may be None.
    otherwise: "Term"


@dataclass(frozen=True)
class Intrinsic:
    """What the runtime does between kernels and calls, and no op stands for."""

    kind: "Builtin"
    operands: tuple["Term", ...]


class Builtin(StrEnum):
    RESULT_TYPE = auto()
    PROMOTED = auto()  # Each operand, with a number among them in their promoted dtype.
    CHECKED = auto()  # A dtype, unless the op does not take it.
    AS_TENSOR = auto()
    NUMBER_AS_TENSOR = auto()
    AS_SCALAR = auto()
    BROADCAST = auto()  # Of shapes.
    BESIDE = auto()  # The first operand, on the device of the others.
    SUFFIX_SUM = auto()  # The running total from the end of each row.
    SCATTER_SUM = auto()  # Of a kernel's terms and positions: what each place in a row is sent.
    SUMMED_LIKE = auto()  # The first operand, summed over the axes that broadcast the second.
    # These three are for cotangents, among which None stands for zeros.
    TOTAL = auto()  # Their sum, which for lists is item by item.
    PART = auto()  # An item or a slice of a list.
    PLACED = auto()  # The reverse: a list with this at an index or slice, and of some length.


@dataclass(frozen=True)
class Callee:
    name: str
    signature: Signature
    is_inherited: bool  # It is opweave's, and the caller is a pack's.
    has_out: bool


@dataclass(frozen=True)
class Call:
    callee: Callee
    arguments: Mapping[str, "Term"]  # Only those that are given, in the order of the parameters.


@dataclass(frozen=True)
class Run:
    kernel: Kernel
    arguments: tuple["Term", ...]


@dataclass(frozen=True)
class Pullback:
    """The gradients of a call's `wanted` arguments, or that of a view's tensor."""

    step: Call | View  # It is not evaluated, but its parts are.
    cotangents: tuple["Term", ...]
    wanted: tuple[str, ...]


@dataclass(frozen=True)
class Apply:
    """Runs an inner program, which also sees the variables around it."""

    program: "Program"
    arguments: tuple["Term", ...]


# What works on numbers and lists, or depends on them. It reads no tensor's elements.
Shaping = Spread | Comprehension | Slice | Lookup | View | Operation | Test | Choice | Assertion
Running = Call | Run | Pullback | Apply
Term = Variable | Constant | Items | Property | Fallback | Intrinsic | Running | Shaping


@dataclass(frozen=True)
class Statement:
    targets: tuple[Variable, ...]  # With none, the value is only a check.
    value: Term


@dataclass(frozen=True)
class Program:
    name: str
    parameters: tuple[Variable, ...]
    statements: tuple[Statement, ...]
    results: tuple[Term, ...]  # One term may give several.

    @property
    def terms(self) -> Iterator[Term]:
        """Every term, after those that it is made of."""
        for term in (*(statement.value for statement in self.statements), *self.results):
            yield from within(term)

    @property
    def kernels(self) -> list[Kernel]:
        return [term.kernel for term in self.terms if isinstance(term, Run)]

    @property
    def calls(self) -> list[Call]:
        return [term for term in self.terms if isinstance(term, Call)]


def parts_of(term: Term) -> tuple[Term, ...]:
    match term:
        case Items(_, parts) | Intrinsic(_, parts) | Run(_, parts):
            return parts
        case Operation(_, parts) | Test(_, parts):
            return parts
        case Property(part) | Spread(part):
            return (part,)
        case Fallback(first, second) | Lookup(first, second):
            return first, second
        case Slice(first, second, third) | Choice(first, second, third):
            return first, second, third
        case View(first, parts) | Assertion(first, parts):
            return first, *parts
        case Comprehension(_, _, source, test, item):
            return (source, test, item) if test else (source, item)
        case Call(_, arguments):
            return tuple(arguments.values())
        case Pullback(step, cotangents):
            return *parts_of(step), *cotangents
        case Apply(Program(_, _, statements, results), arguments):
            return *arguments, *(statement.value for statement in statements), *results
    return ()


def with_each_part(term: Term, change: Callable[[Term], Term]) -> Term:
    """For the terms of a composition. A comprehension's variable counts as a part."""

    def changed(field: Any) -> Any:
        if isinstance(field, tuple):
            return tuple(map(change, field))
        if isinstance(field, Mapping):
            return {name: change(part) for name, part in field.items()}
        return change(field) if isinstance(field, Term) else field

    if isinstance(term, Variable | Constant):
        return term
    return replace(term, **{name: changed(field) for name, field in vars(term).items()})


def substituted(term: Term, values: Mapping[Variable, Term]) -> Term:
    if isinstance(term, Variable):
        return values.get(term, term)
    return with_each_part(term, lambda part: substituted(part, values))


def within(term: Term) -> Iterator[Term]:
    for part in parts_of(term):
        yield from within(part)
    yield term


def inner_programs(term: Term) -> list[Program]:
    """Those that it applies itself, without the ones inside them."""
    if isinstance(term, Apply):
        return [term.program]
    return [program for part in parts_of(term) for program in inner_programs(part)]
