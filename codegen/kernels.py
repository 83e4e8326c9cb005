"""An op's kernels: one per dtype, over code shared by the dtypes that compute alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from .cpu_rows import RowProgram, write_row_program
from .cuda_rows import RowFunctor, write_row_functor
from .dtypes import FLOAT64, INT64, UINT64, DType
from .entries import Entry, Promotion
from .functor import Functor, write_kernel_functor
from .graph import Action
from .library import Library
from .limits import MAX_ATTRIBUTES, MAX_OPERANDS, MAX_OUTPUTS
from .lowering import Lowered, lower
from .problems import Report, error_at
from .sharing import Shared, share
from .signature import AXIS_TYPES, Type
from .values import MisuseError


@dataclass(frozen=True)
class Kernel:
    name: str
    dtype: DType
    results: tuple[DType, ...]
    functor: str  # With its template arguments.
    cuda_functor: str  # The same, for a map.
    lowered: Lowered


@dataclass(frozen=True)
class Kernels:
    form: str  # "map" or "rows"
    functors: tuple[Shared[Functor], ...]  # Of a map.
    programs: tuple[Shared[RowProgram], ...]  # For rows on the CPU.
    row_functors: tuple[Shared[RowFunctor], ...]  # For rows on CUDA.
    by_dtype: tuple[Kernel, ...]
    per_row: tuple[bool, ...]  # For each output, whether it drops the axis.
    needs_elements: bool
    scans: bool
    takes_initial: bool


def build_kernels(entry: Entry, dtypes: Sequence[DType], library: Library) -> Kernels:
    report = Report()
    _check_parameters(entry, dtypes, report)
    lowered: list[Lowered] = []
    failed: set[int] = set()
    variants: list[tuple[DType, tuple[DType, ...]]] = [(dtype, ()) for dtype in dtypes]
    if entry.promote is Promotion.EXACT and not report.has_failed:
        variants += [(INT64, (INT64, UINT64)), (INT64, (UINT64, INT64))]
    lower_once = cache(partial(lower, entry, library=library))
    for dtype, operand_dtypes in variants:
        # One message for a formula is enough: the next dtype would mostly repeat it.
        program = id((entry.formula or {}).get(entry.promoted(dtype)))
        if program not in failed:
            failed.add(program)
            with report.collecting():
                # The runtime converts operands to what a kernel loads, but not a Scalar.
                served = dtype if entry.signature.first(Type.SCALAR) else entry.promoted(dtype)
                kernel = lower_once(served, operand_dtypes=operand_dtypes)
                name = "_".join(map(str, [entry.name, *(operand_dtypes or [dtype])]))
                lowered.append(replace(kernel, name=name, dtype=dtype))
                failed.remove(program)
    report.raise_if_any()
    _check_shapes(entry, lowered)
    try:
        return shared_kernels(entry, lowered)
    except MisuseError as misuse:
        raise error_at(entry.lines["formula"], str(misuse)) from None


def shared_kernels(entry: Entry, lowered: Sequence[Lowered]) -> Kernels:
    functors: tuple[Shared[Functor], ...] = ()
    programs: tuple[Shared[RowProgram], ...] = ()
    row_functors: tuple[Shared[RowFunctor], ...] = ()
    if lowered[0].uses_rows:
        programs, instances = share(entry.name, lowered, partial(write_row_program, entry.name))
        row_functors, on_cuda = share(entry.name, lowered, write_row_functor)
    else:
        functors, instances = share(entry.name, lowered, write_kernel_functor)
        on_cuda = instances
    return Kernels(
        form="rows" if programs else "map",
        functors=functors,
        programs=programs,
        row_functors=row_functors,
        by_dtype=tuple(
            Kernel(k.name, k.dtype, k.results, instances[k], on_cuda[k], k) for k in lowered
        ),
        per_row=lowered[0].per_row,
        needs_elements=any(kernel.needs_elements for kernel in lowered),
        scans=any(node.action is Action.SCAN for kernel in lowered for node in kernel.nodes),
        takes_initial=entry.initial_parameter is not None and all(map(_is_one_scan, lowered)),
    )


def _is_one_scan(kernel: Lowered) -> bool:
    return [node.action for node in kernel.stores] == [Action.SCAN]


def _check_shapes(entry: Entry, lowered: list[Lowered]) -> None:
    signature, line = entry.signature, entry.lines["formula"]
    if len({kernel.uses_rows for kernel in lowered}) > 1:
        raise error_at(line, "the formulas must all reduce, or none of them")
    if len({kernel.per_row for kernel in lowered}) > 1:
        raise error_at(line, "an output must drop the axis in all the formulas, or in none")
    if not lowered[0].uses_rows and (signature.first(*AXIS_TYPES) or signature.named("keepdims")):
        raise error_at(signature.line, "an axis or `keepdims` needs a formula that reduces")
    if entry.initial_parameter and lowered[0].uses_rows and not all(map(_is_one_scan, lowered)):
        cause = "`include_initial` needs a formula whose result is a running sum or product"
        raise error_at(signature.line, cause)


def _check_parameters(entry: Entry, dtypes: Sequence[DType], report: Report) -> None:
    signature = entry.signature
    for parameter in signature.parameters:
        if parameter.type in (Type.TENSOR, Type.OBJECT):
            report.add(signature.line, f"a formula cannot read '{parameter.name}'; leave it bare")
        elif parameter.optional and parameter.type == Type.SHAPE:
            report.add(signature.line, f"a formula's '{parameter.name}' cannot default to None")
    for types in (AXIS_TYPES, (Type.SHAPE,), (Type.DEVICE,)):
        if len(signature.of_type(*types)) > 1:
            report.add(signature.line, f"a formula takes at most one {types[0]}")

    required = [parameter for parameter in signature.parameters if not parameter.optional]
    has_shape = any(p.type in (Type.OPERAND, Type.FIXED, Type.SHAPE) for p in required)
    has_dtype = any(p in signature.operands or p.type == Type.DTYPE for p in required)
    if signature.inputs and signature.first(Type.SHAPE, Type.DEVICE):
        report.add(signature.line, "a formula with operands has their shape and device")
    if not has_shape or not has_dtype:
        cause = "a formula needs operands (one bare and required), or a Shape and a required dtype"
        report.add(signature.line, cause)

    for what, count, limit in [
        ("operands", len(signature.inputs), MAX_OPERANDS),
        ("outputs", signature.output_count, MAX_OUTPUTS),
        ("numeric parameters", len(signature.attributes), MAX_ATTRIBUTES),
    ]:
        if count > limit:
            report.add(signature.line, f"a formula has at most {limit} {what}")

    if entry.promote is Promotion.EXACT:
        is_binary = len(signature.operands) == len(signature.inputs) == 2 and not signature.flagged
        if not is_binary or not {INT64, UINT64, FLOAT64} <= set(dtypes):
            cause = "`promote: exact` needs two bare operands, and int64, uint64 and float64"
            report.add(entry.lines["promote"], cause)
