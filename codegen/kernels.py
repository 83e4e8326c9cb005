"""An op's kernels: one per dtype, over functors shared by the dtypes that compute alike."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from .dtypes import DType
from .entries import Entry
from .formula import Entries, type_formula
from .functor import Functor, FunctorWriter
from .names import cpp_name
from .problems import Report, error_at
from .signature import AXIS_TYPES, NUMBER_TYPES, Type

# The runtime's limits, in csrc/core/limits.h.
MAX_OPERANDS = 12
MAX_ATTRIBUTES = 12


@dataclass(frozen=True)
class SharedFunctor:
    name: str
    type_parameters: tuple[str, ...]
    body: Functor
    dtypes: tuple[DType, ...]


@dataclass(frozen=True)
class Kernel:
    dtype: DType
    result: DType
    functor: str  # With its template arguments.


@dataclass(frozen=True)
class Kernels:
    form: str  # "map" or "reduce"
    functors: tuple[SharedFunctor, ...]
    by_dtype: tuple[Kernel, ...]


def build_kernels(entry: Entry, dtypes: Iterable[DType], entries: Entries) -> Kernels:
    report = Report()
    _check_parameters(entry, report)
    writers: dict[DType, FunctorWriter] = {}
    failed: set[int] = set()
    for dtype in dtypes:
        # One message for a formula is enough: the next dtype would mostly repeat it.
        program = id((entry.formula or {}).get(dtype))
        if program not in failed:
            with report.collecting():
                writers[dtype] = FunctorWriter(entry, type_formula(entry, dtype, entries))
            if dtype not in writers:
                failed.add(program)
    report.raise_if_any()

    forms = {"reduce" if writer.reduction else "map" for writer in writers.values()}
    if len(forms) > 1:
        raise error_at(entry.lines["formula"], "the formulas must all reduce, or none of them")
    if "map" in forms and (entry.signature.first(*AXIS_TYPES) or entry.signature.named("keepdims")):
        raise error_at(entry.signature.line, "an axis or `keepdims` needs a formula that reduces")
    return _share_functors(entry.name, forms.pop(), writers)


def _share_functors(op: str, form: str, writers: dict[DType, FunctorWriter]) -> Kernels:
    """Functors that differ only in their types become one template."""
    alike: dict[Functor, dict[DType, list[DType]]] = defaultdict(dict)
    for dtype, writer in writers.items():
        outline, types = writer.outline()
        alike[outline][dtype] = types

    functors: list[SharedFunctor] = []
    kernels: dict[DType, Kernel] = {}
    for number, members in enumerate(alike.values(), start=1):
        name = cpp_name(op) if len(alike) == 1 else f"{op}_Form{number}"
        # A column holds the types that the members have at one place in the text.
        columns = list(zip(*members.values(), strict=True))
        varying = list(dict.fromkeys(column for column in columns if len(set(column)) > 1))
        parameters = {column: _type_parameter(index) for index, column in enumerate(varying)}
        spellings = [parameters.get(column, column[0].cpp) for column in columns]
        body = writers[next(iter(members))].write(spellings)
        functors.append(SharedFunctor(name, tuple(parameters.values()), body, tuple(members)))
        for row, dtype in enumerate(members):
            arguments = ", ".join(column[row].cpp for column in varying)
            functor = f"{name}<{arguments}>" if varying else name
            kernels[dtype] = Kernel(dtype, writers[dtype].result_dtype, functor)
    return Kernels(form, tuple(functors), tuple(kernels[dtype] for dtype in writers))


def _type_parameter(index: int) -> str:
    return "TUVW"[index] if index < 4 else f"T{index + 1}"


def _check_parameters(entry: Entry, report: Report) -> None:
    signature = entry.signature
    for parameter in signature.parameters:
        if parameter.type in (Type.TENSOR, Type.OBJECT):
            report.add(signature.line, f"a formula cannot read '{parameter.name}'; leave it bare")
        elif parameter.optional and parameter.type in (*NUMBER_TYPES, Type.SHAPE):
            report.add(signature.line, f"a formula's '{parameter.name}' cannot default to None")
    for types in (AXIS_TYPES, (Type.SHAPE,), (Type.DEVICE,)):
        if len(signature.of_type(*types)) > 1:
            report.add(signature.line, f"a formula takes at most one {types[0]}")

    dtype = signature.first(Type.DTYPE)
    if signature.operands and signature.first(Type.SHAPE, Type.DEVICE):
        report.add(signature.line, "a formula with operands has their shape and device")
    if not signature.operands and not (signature.first(Type.SHAPE) and dtype and not dtype.default):
        report.add(signature.line, "a formula needs operands, or a Shape and a required dtype")
    if len(signature.operands) > MAX_OPERANDS or len(signature.attributes) > MAX_ATTRIBUTES:
        limits = f"{MAX_OPERANDS} operands and {MAX_ATTRIBUTES} numeric attributes"
        report.add(signature.line, f"a formula takes at most {limits}")
