"""An op's kernels: one per dtype, over code shared by the dtypes that compute alike."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial, reduce
from itertools import product

from .cpu_rows import RowProgram, write_row_program
from .cuda_rows import RowFunctor, write_row_functor
from .dtypes import FLOAT64, INT64, UINT64, DType, promote
from .entries import Entry, Promotion
from .functor import Check, Functor, write_check, write_kernel_functor
from .graph import Action
from .library import Library
from .limits import MAX_ATTRIBUTES, MAX_MIXES, MAX_OPERANDS, MAX_OUTPUTS
from .lowering import Lowered, Variant, lower
from .names import cpp_dtype
from .problems import Report, SpecError, error_at
from .sharing import Shared, share
from .signature import AXIS_TYPES, Type


@dataclass(frozen=True)
class Kernel:
    name: str
    dtype: DType
    results: tuple[DType, ...]
    functor: str  # With its template arguments.
    cuda_functor: str  # The same, for a map.
    lowered: Lowered
    extras: tuple[str, ...]  # The fields of the runtime's cpu::Extras that it sets.


@dataclass(frozen=True)
class Kernels:
    form: str  # "map" or "rows"
    functors: tuple[Shared[Functor], ...]  # Of a map.
    programs: tuple[Shared[RowProgram], ...]  # For rows on the CPU.
    row_functors: tuple[Shared[RowFunctor], ...]  # For rows on CUDA.
    by_dtype: tuple[Kernel, ...]
    per_row: tuple[bool, ...]  # For each output, whether it drops the axis.
    checks: Mapping[str, Check]  # By name.
    scans: bool
    takes_initial: bool


def build_kernels(entry: Entry, dtypes: Sequence[DType], library: Library) -> Kernels:
    report = Report()
    _check_parameters(entry, dtypes, report)
    lowered: list[Lowered] = []
    failed: set[int] = set()
    variants = [Variant(dtype) for dtype in dtypes]
    if entry.promote is Promotion.EXACT and not report.has_failed:
        variants += [Variant(INT64, (INT64, UINT64)), Variant(INT64, (UINT64, INT64))]
    lower_once = cache(partial(lower, entry, library=library))

    def lower_named(variant: Variant) -> Lowered:
        # The runtime converts the operands to what a kernel loads.
        kernel = lower_once(replace(variant, dtype=entry.promoted(variant.dtype)))
        own = dict.fromkeys(kernel.own_dtypes, variant.dtype) | dict(variant.own)
        parts = [*(variant.unpromoted or [variant.dtype]), *dict(variant.own).values()]
        name = "_".join(map(str, [entry.name, *parts]))
        return replace(kernel, name=name, dtype=variant.dtype, own_dtypes=own)

    for variant in variants:
        # One message for a formula is enough: the next dtype would mostly repeat it.
        program = id((entry.formula or {}).get(entry.promoted(variant.dtype)))
        if program not in failed:
            failed.add(program)
            with report.collecting():
                lowered.append(lower_named(variant))
                failed.remove(program)
    report.raise_if_any()
    for variant in _mixes(entry, dtypes, lowered[: len(dtypes)]):
        # A mix on which the formula makes no sense has no kernel, and a call with it is refused.
        with suppress(SpecError):
            lowered.append(lower_named(variant))
    _check_shapes(entry, lowered)
    return shared_kernels(entry, lowered)


def _mixes(entry: Entry, dtypes: Sequence[DType], unmixed: Sequence[Lowered]) -> Iterable[Variant]:
    """A variant for each other choice of dtypes for the operands whose `.dtype` is read."""
    if sum(len(dtypes) ** len(k.own_dtypes) for k in unmixed if k.own_dtypes) > MAX_MIXES:
        return
    for kernel in unmixed:
        narrower = [dtype for dtype in dtypes if promote(dtype, kernel.dtype) is kernel.dtype]
        for own in product(narrower, repeat=len(kernel.own_dtypes)):
            has_others = len(own) < len(entry.signature.operands)
            if {*own} - {kernel.dtype} and (has_others or reduce(promote, own) is kernel.dtype):
                yield Variant(kernel.dtype, own=tuple(zip(kernel.own_dtypes, own, strict=True)))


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
    checks = {kernel: write_check(kernel) for kernel in lowered if kernel.refusals}
    distinct = list(dict.fromkeys(checks.values()))
    names = {
        check: f"{entry.name}_Check{number if len(distinct) > 1 else ''}"
        for number, check in enumerate(distinct, start=1)
    }

    def kernel_for(k: Lowered) -> Kernel:
        extras = tuple(_extras(entry, k, names[checks[k]] if k in checks else None))
        return Kernel(k.name, k.dtype, k.results, instances[k], on_cuda[k], k, extras)

    return Kernels(
        form="rows" if programs else "map",
        functors=functors,
        programs=programs,
        row_functors=row_functors,
        by_dtype=tuple(map(kernel_for, lowered)),
        per_row=lowered[0].per_row,
        checks={name: check for check, name in names.items()},
        scans=any(node.action is Action.SCAN for kernel in lowered for node in kernel.nodes),
        takes_initial=entry.initial_parameter is not None and all(map(_is_one_scan, lowered)),
    )


def _extras(entry: Entry, kernel: Lowered, check: str | None) -> Iterable[str]:
    if check:
        yield f".refusal = cpu::refusal<checks::{check}>"
    if kernel.own_dtypes:
        own = (f"OwnDType{{{n}, {cpp_dtype(dtype)}}}" for n, dtype in kernel.own_dtypes.items())
        yield f".own_dtypes = cpu::own<{', '.join(own)}>"
    if entry.signature.first(Type.SCALAR) and entry.promoted(kernel.dtype) is not kernel.dtype:
        yield f".scalar_dtype = {cpp_dtype(entry.promoted(kernel.dtype))}"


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
