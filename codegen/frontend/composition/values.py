"""What an expression of a composition stands for, and what it can be passed as."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

from ...ir.program import Term
from ...ir.signature import Type

TENSOR_TYPES = (Type.OPERAND, Type.TENSOR)
LIST_TYPES = (Type.SHAPE, Type.TENSORS)  # Any tuple or list of integers is a Shape.


class Source(Enum):
    """Of a number. An operator on attributes alone gives a tensor where one can stand."""

    ATTRIBUTE = auto()  # A literal, a parameter or a `.size`.
    OPERATOR = auto()  # On such numbers alone.
    OTHER = auto()


@dataclass(frozen=True)
class Value:
    term: Term
    type: Type | None  # None for the literal None.
    node: ast.expr  # Where it is written.
    optional: bool = False
    from_dtype: bool = False  # It is the op's `dtype` parameter, perhaps with a fallback.
    integers: tuple[int, ...] = ()  # The literals that it is made of.
    words: tuple[str, ...] = ()  # Those that a Literal can be.
    number: Term | None = None  # This 0-D tensor as a float, if it is made of numbers alone.
    seed: str | None = None  # The name of the Seed parameter that it is.
    count: int = 1  # How many tensors, for a call to an op with several outputs.
    source: Source = Source.OTHER
    # Whether this tensor, or the one whose shape it is, has more axes if the op's arguments do.
    has_given_rank: bool = False

    def __str__(self) -> str:
        return f"{self.type} or None" if self.optional else str(self.type)

    @property
    def is_tensor(self) -> bool:
        return self.type in TENSOR_TYPES or self.source is Source.OPERATOR

    @property
    def text(self) -> str:
        return ast.unparse(self.node)


def terms(values: Iterable[Value]) -> tuple[Term, ...]:
    return tuple(value.term for value in values)
