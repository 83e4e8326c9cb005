"""A kernel's code: an instance for each dtype, over templates that dtypes share."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from ..ir.dtypes import DType
from ..ir.graph import Action
from ..ir.kernel import Kernel, ScalarGraph
from ..ir.names import cpp_dtype, cpp_name, flat_name
from ..ir.signature import Signature, Type
from ..schedule.lowering import Lowered, lower
from ..schedule.sequences import Repeat, steps_in
from .checks import Check, write_check, write_choice, write_count
from .cpu_rows import RowProgram, write_row_program
from .cuda_rows import RowFunctor, write_row_functor
from .functor import Functor, write_kernel_functor
from .nests.loops import Loops, write_cpu_loops, write_cuda_loops
from .sequences import write_sequence
from .sharing import Shared, share

Key = TypeVar("Key")


@dataclass(frozen=True)
class Instance:
    name: str  # As in add_float32.
    dtype: DType
    results: tuple[DType, ...]
    functor: str  # With its template arguments.
    cuda_functor: str  # The same, for a map.
    lowered: Lowered
    extras: tuple[str, ...]  # The fields of the runtime's cpu::Extras that it sets.
    cases: tuple["Instance", ...] = ()  # For some values of the attributes, one runs in its place.
    parts: tuple["Instance", ...] = ()  # If it is a sequence of kernels, those before its own.
    steps: tuple[str, ...] = ()

    @property
    def all(self) -> list["Instance"]:
        """Each after those that it needs."""
        return [*(each for other in self.parts + self.cases for each in other.all), self]


@dataclass(frozen=True)
class KernelCode:
    kernel: Kernel
    group: str  # It names the files that hold the code.
    comments: Mapping[DType, str]  # What each dtype computes.
    functors: tuple[Shared[Functor], ...]  # Of a map.
    programs: tuple[Shared[RowProgram], ...]  # For rows on the CPU.
    row_functors: tuple[Shared[RowFunctor], ...]  # For rows on CUDA.
    cpu_loops: tuple[Shared[Loops], ...]  # Of an indexed kernel.
    cuda_loops: tuple[Shared[Loops], ...]
    checks: Mapping[str, Check]  # By name.
    instances: tuple[Instance, ...]
    scans: list[str]  # The reductions that it keeps a running total of.
    first_store: str  # The label of the node that it stores first.

    @property
    def name(self) -> str:
        return self.kernel.name

    @property
    def flat_name(self) -> str:
        return flat_name(self.name)

    @property
    def cpp_name(self) -> str:
        return cpp_name(self.name)

    @property
    def signature(self) -> Signature:
        return self.kernel.signature

    @property
    def dtypes(self) -> tuple[DType, ...]:
        return tuple(dict.fromkeys(instance.dtype for instance in self.instances))

    @property
    def form(self) -> str:
        if self.signature.is_indexed:
            return "indexed"
        return "rows" if self.kernel.uses_rows else "map"

    @property
    def all_instances(self) -> list[Instance]:
        return [each for instance in self.instances for each in instance.all]

    def comments_for(self, dtypes: Sequence[DType]) -> list[str]:
        return list(dict.fromkeys(self.comments[dtype] for dtype in dtypes))


def write_kernel(kernel: Kernel, group: str, comments: Mapping[DType, str]) -> KernelCode:
    name, by_graph = flat_name(kernel.name), lower(kernel)
    lowered = [variant for each in by_graph for variant in each.variants]
    functors: tuple[Shared[Functor], ...] = ()
    programs: tuple[Shared[RowProgram], ...] = ()
    row_functors: tuple[Shared[RowFunctor], ...] = ()
    cpu_loops: tuple[Shared[Loops], ...] = ()
    cuda_loops: tuple[Shared[Loops], ...] = ()
    if kernel.signature.is_indexed:
        cpu_loops, on_cpu = share(
            f"{name}_Loops", lowered, partial(write_cpu_loops, kernel.signature)
        )
        cuda_loops, on_cuda = share(f"{name}_Loops", lowered, write_cuda_loops)
    elif kernel.uses_rows:
        programs, on_cpu = share(name, lowered, partial(write_row_program, name, kernel.signature))
        row_functors, on_cuda = share(name, lowered, write_row_functor)
    else:
        functors, on_cpu = share(name, lowered, write_kernel_functor)
        on_cuda = on_cpu
    checks, check_names = _named(
        {e: write_check(e) for e in lowered if e.refusals}, f"{name}_Check"
    )
    choices, choice_names = _named(
        {e: write_choice(e) for e in lowered if e.cases}, f"{name}_Choice"
    )

    loops = ((e, step) for e in lowered for step in steps_in(e.steps) if isinstance(step, Repeat))
    counts, count_names = _named(
        {s.count: write_count(e, s.count) for e, s in loops}, f"{name}_Turns"
    )

    def instance(each: Lowered, own: str) -> Instance:
        graph = each.graph
        extras = [*_extras(kernel, graph, check_names.get(each))]
        if any(node.action is Action.LOOP for node in each.nodes):
            extras.append(".has_loop = true")
        if each.cases:
            extras += [
                f".choose = cpu::choice<checks::{choice_names[each]}>",
                f".cases = {own}_Cases",
            ]
        if each.steps:
            extras.append(f".sequence = {own}_Steps")
        return Instance(
            name=own,
            dtype=each.dtype,
            results=graph.results,
            functor=on_cpu[each],
            cuda_functor=on_cuda[each],
            lowered=each,
            extras=tuple(extras),
            cases=tuple(instance(c, f"{own}_Case{n}") for n, (_, c) in enumerate(each.cases, 1)),
            parts=tuple(
                instance(p, f"{own}_Part{n}") for n, p in enumerate(each.parts.values(), 1)
            ),
            steps=write_sequence(each, f"{own}_Parts", count_names) if each.steps else (),
        )

    named = checks | choices | counts
    instances = tuple(instance(each, f"{name}_{each.graph.variant.name}") for each in by_graph)
    templates = functors, programs, row_functors, cpu_loops, cuda_loops
    nodes = (node for own in instances for each in own.all for node in each.lowered.nodes)
    scans = sorted({node.label for node in nodes if node.action is Action.SCAN})
    first_store = next((node.label for node in by_graph[0].stores), "")
    return KernelCode(kernel, group, comments, *templates, named, instances, scans, first_store)


def _named(checks: Mapping[Key, Check], stem: str) -> tuple[dict[str, Check], dict[Key, str]]:
    """The distinct ones by name, and the name of each kernel's."""
    distinct = list(dict.fromkeys(checks.values()))
    names = {c: f"{stem}{n if len(distinct) > 1 else ''}" for n, c in enumerate(distinct, start=1)}
    return {name: c for c, name in names.items()}, {each: names[c] for each, c in checks.items()}


def _extras(kernel: Kernel, graph: ScalarGraph, check: str | None) -> Iterable[str]:
    if check:
        yield f".refusal = cpu::refusal<checks::{check}>"
    if graph.own_dtypes:
        own = (f"OwnDType{{{n}, {cpp_dtype(dtype)}}}" for n, dtype in graph.own_dtypes.items())
        yield f".own_dtypes = cpu::own<{', '.join(own)}>"
    if kernel.signature.first(Type.SCALAR) and graph.working is not graph.variant.dtype:
        yield f".scalar_dtype = {cpp_dtype(graph.working)}"
    if graph.positions:
        yield ".takes_positions = true"
