"""An op's gradient. For a formula it is another kernel, from its inputs and cotangents."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from .derivative import differentiate
from .dtypes import FLOAT64, DType, Kind
from .entries import Entry
from .graph import Level, Node
from .kernels import Kernels, shared_kernels
from .library import Library
from .lowering import Evaluated, Lowered, Variant, evaluate
from .marks import NoGradientError
from .names import cpp_name
from .program import Program
from .signature import Parameter, Signature, Type
from .values import MisuseError, Typed


@dataclass(frozen=True)
class Stage:
    """A formula op that no user calls."""

    entry: Entry
    dtypes: tuple[DType, ...]
    kernels: Kernels

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def cpp_name(self) -> str:
        return cpp_name(self.name)

    @property
    def signature(self) -> Signature:
        return self.entry.signature

    def definitions_for(self, _: Sequence[DType]) -> list[str]:
        return [self.entry.doc]


@dataclass(frozen=True)
class Gradient:
    """With no obstacle, stage or rule, the op has no floating result or is its callees' business.

    A stage takes the op's arguments without `keepdims`, then `cotangents`, then for each earlier
    stage the suffix sum of that one's result along the axis. It ignores `include_initial`.
    """

    obstacle: str | None = None  # Why it has none.
    stages: tuple[Stage, ...] = ()
    cotangents: tuple[int, ...] = ()  # The numbers of the outputs that can be floats.
    outputs: Mapping[str, int] = field(default_factory=dict)  # Of the last stage, by parameter.
    rules: Mapping[str, Program] = field(default_factory=dict)  # Compositions, by parameter.


def build_gradient(entry: Entry, kernels: Kernels | None, library: Library) -> Gradient:
    if "gradient" in entry.lines and entry.gradient is None:
        return Gradient("it has `gradient: none`")
    if kernels is None:
        is_missing = entry.native is not None and entry.gradient is None
        obstacle = "it is a native op with no `gradient`" if is_missing else None
        return Gradient(obstacle, rules=entry.gradient or {})
    try:
        return _Deriver(entry, kernels, library).run()
    except (NoGradientError, MisuseError) as error:
        return Gradient(str(error))


class _Deriver:
    def __init__(self, entry: Entry, kernels: Kernels, library: Library) -> None:
        self.entry = entry
        self.kernels = kernels
        self.library = library
        self.served = [
            kernel
            for kernel in kernels.by_dtype
            if kernel.dtype.kind != Kind.COMPLEX
            and any(_is_float(p, kernel.dtype) for p in entry.signature.inputs)
            and not all(result.is_exact for result in kernel.results)
        ]
        self.varied = [
            parameter
            for parameter in entry.signature.inputs
            if any(_is_float(parameter, kernel.dtype) for kernel in self.served)
        ]
        self.cotangents = {
            number: self._extra(name, per_row=kernels.per_row[number])
            for number, name in enumerate(entry.signature.cotangent_names)
            if any(not kernel.results[number].is_exact for kernel in self.served)
        }

    def run(self) -> Gradient:
        if not self.served:
            return Gradient()
        by_dtype = [self._lower(kernel.lowered) for kernel in self.served]
        if len(set(map(len, by_dtype))) > 1:
            raise NoGradientError("its formulas have different numbers of running totals")
        *earlier, last = zip(*by_dtype, strict=True)

        # Parameters whose gradient is the same share an output.
        keys = [
            (parameter.type == Type.PER_ROW, *(kernel.stores[number] for kernel in last))
            for number, parameter in enumerate(self.varied)
        ]
        distinct = list(dict.fromkeys(keys))
        last = tuple(kernel.storing([keys.index(key) for key in distinct]) for kernel in last)
        stages = [self._stage(number, kernels) for number, kernels in enumerate([*earlier, last])]
        outputs = {p.name: distinct.index(key) for p, key in zip(self.varied, keys, strict=True)}
        return Gradient(None, tuple(stages), tuple(self.cotangents), outputs)

    def _lower(self, served: Lowered) -> list[Lowered]:
        """The kernel of each stage."""
        dtype = served.dtype
        variant = Variant(dtype, own=tuple(served.own_dtypes.items()))
        forward = evaluate(self.entry, variant, self.library, marked=True)
        forward = replace(forward, own_dtypes=served.own_dtypes)
        builder, graph = forward.builder, forward.builder.graph
        cotangents = {
            number: graph.operand(
                forward.outputs[number].node.dtype,
                parameter.cpp_name,
                Level.ROW if parameter.type == Type.PER_ROW else Level.ELEMENT,
            )
            for number, parameter in self.cotangents.items()
        }
        inputs = dict(zip(self.entry.signature.inputs, forward.operands, strict=True))
        derivative = differentiate(
            builder,
            [(forward.outputs[number].node, node) for number, node in cotangents.items()],
            [inputs[parameter] for parameter in self.varied if _is_float(parameter, dtype)],
        )

        loads = {node: node.label for node in (*forward.operands, *cotangents.values())}
        stages = []
        for number, (total, terms) in enumerate(derivative.suffix_sums.items(), start=1):
            stages.append(self._kernel(forward, loads, [Typed(terms, terms.dtype)], [False]))
            loads[total] = cpp_name(self._suffix_sum(number).name)
        gradients = [
            Typed(derivative.gradients[inputs[p]], p.dtype or dtype)
            if _is_float(p, dtype)
            else builder.convert(builder.literal(0), FLOAT64)
            for p in self.varied
        ]
        per_row = [parameter.type == Type.PER_ROW for parameter in self.varied]
        return [*stages, self._kernel(forward, loads, gradients, per_row)]

    def _kernel(
        self, forward: Evaluated, loads: dict[Node, str], outputs: list[Typed], per_row: list[bool]
    ) -> Lowered:
        kernel = forward.lowered(loads, outputs, uses_rows=self.kernels.form == "rows")
        return replace(kernel, per_row=tuple(per_row))

    def _stage(self, number: int, lowered: Sequence[Lowered]) -> Stage:
        entry, outputs = self.entry, len(lowered[0].stores)
        # The capital keeps it apart from ops in lower case, such as NAME_gradient.
        name = f"{entry.name}_Gradient{number + 1 if number else ''}"
        parameters = [
            # With no keepdims, a per-row cotangent has one shape.
            *(_widened(p) for p in entry.signature.parameters if p.name != "keepdims"),
            *self.cotangents.values(),
            *map(self._suffix_sum, range(1, number + 1)),
        ]
        results = tuple(f"gradient{n + 1}" for n in range(outputs))
        signature = Signature(tuple(parameters), 0, len(parameters), entry.signature.line, results)

        doc, group = f"The gradient of {entry.name}.", f"{entry.group}_gradients"
        hidden = Entry(name, entry.line, entry.lines, signature, doc, group)
        named = [
            replace(kernel, name=name + served.name.removeprefix(entry.name))
            for kernel, served in zip(lowered, self.served, strict=True)
        ]
        dtypes = tuple(dict.fromkeys(kernel.dtype for kernel in named))
        return Stage(hidden, dtypes, shared_kernels(hidden, named))

    def _suffix_sum(self, number: int) -> Parameter:
        return self._extra(f"suffix_sum{number}", per_row=False)

    def _extra(self, name: str, *, per_row: bool) -> Parameter:
        """Any real tensor casts safely to float64, and the kernel loads it as what it needs."""
        while name in self.entry.signature.names:
            name += "_"
        return Parameter(name, Type.PER_ROW if per_row else Type.FIXED, dtype=FLOAT64)


def _widened(parameter: Parameter) -> Parameter:
    """Where a PerRow adds dimensions, the runtime must spell out the axes that None stood for."""
    return replace(parameter, type=Type.AXES) if parameter.type == Type.AXIS else parameter


def _is_float(parameter: Parameter, promoted: DType) -> bool:
    return (parameter.dtype or promoted).kind == Kind.FLOAT
