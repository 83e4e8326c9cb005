"""Makes one C++ template of the kernels that differ only in their types."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from ..ir.dtypes import DType
from ..ir.names import cpp_name
from ..schedule.lowering import Lowered
from .functor import Spell

Body = TypeVar("Body", bound=Hashable)


@dataclass(frozen=True)
class Shared(Generic[Body]):
    name: str
    type_parameters: tuple[str, ...]
    body: Body
    dtypes: tuple[DType, ...]


def share(
    op: str, kernels: Sequence[Lowered], write: Callable[[Lowered, Spell], Body]
) -> tuple[tuple[Shared[Body], ...], dict[Lowered, str]]:
    """The templates, and for each kernel its own with its arguments.

    `write` must spell each type by a call of its own, in the same order every time.
    """
    alike: dict[Body, dict[Lowered, list[DType]]] = defaultdict(dict)
    outlines: dict[object, tuple[Body, list[DType]]] = {}
    for kernel in kernels:
        if (key := (kernel.stores, id(kernel.rows))) not in outlines:
            outlines[key] = _outline(kernel, write)
        outline, types = outlines[key]
        alike[outline][kernel] = types

    templates: list[Shared[Body]] = []
    instances: dict[Lowered, str] = {}
    for number, members in enumerate(alike.values(), start=1):
        name = cpp_name(op) if len(alike) == 1 else f"{op}_Form{number}"
        # A column holds the types that the members have at one place in the text.
        columns = list(zip(*members.values(), strict=True))
        varying = [column for column in dict.fromkeys(columns) if len(set(column)) > 1]
        parameters = {column: _type_parameter(index) for index, column in enumerate(varying)}
        spellings = [parameters.get(column, column[0].cpp) for column in columns]
        body = _filled(next(iter(members)), write, spellings)
        dtypes = tuple(dict.fromkeys(kernel.dtype for kernel in members))
        templates.append(Shared(name, tuple(parameters.values()), body, dtypes))
        for row, kernel in enumerate(members):
            arguments = ", ".join(column[row].cpp for column in varying)
            instances[kernel] = f"{name}<{arguments}>" if varying else name
    return tuple(templates), instances


def _outline(kernel: Lowered, write: Callable[[Lowered, Spell], Body]) -> tuple[Body, list[DType]]:
    """The text with a blank for each type, and the types that fill the blanks."""
    types: list[DType] = []

    def blank(dtype: DType) -> str:
        types.append(dtype)
        return f"?{len(types)}"  # Numbered, since one spelling may be written in several places.

    return write(kernel, blank), types


def _filled(kernel: Lowered, write: Callable[[Lowered, Spell], Body], spellings: list[str]) -> Body:
    remaining = iter(spellings)
    return write(kernel, lambda _: next(remaining))


def _type_parameter(index: int) -> str:
    return "TUVW"[index] if index < 4 else f"T{index + 1}"
