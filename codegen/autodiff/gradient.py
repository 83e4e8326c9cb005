"""The gradient of a kernel: a program from its arguments and cotangents to theirs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..ir.builder import Builder, PrimitiveRules
from ..ir.dtypes import COMPLEX64, COMPLEX128, FLOAT64, Kind
from ..ir.graph import Action, Level, Node, walk
from ..ir.kernel import Kernel, ScalarGraph
from ..ir.marks import NoGradientError
from ..ir.program import Builtin, Intrinsic, Program, Run, Statement, Variable
from ..ir.signature import Parameter, Signature, Type
from ..ir.values import MisuseError, Typed
from .reverse import pull_back

REAL, INEXACT = (Kind.FLOAT,), (Kind.FLOAT, Kind.COMPLEX)
Kinds = tuple[Kind, ...]


def differentiate(kernel: Kernel, rules: PrimitiveRules, kinds: Kinds = INEXACT) -> Program | None:
    """None if no floating result depends on an operand of these kinds. Raises NoGradientError.

    A gradient is the derivative's transpose, with no conjugate: it is the `g` for which
    `real(g * dx)` equals `real(cotangent * dy)`.

    The program takes the kernel's parameters but `keepdims`, and then a cotangent for each output
    that can be a float. It ignores `include_initial`. A row kernel can neither scan backwards nor
    scatter, so each suffix or scatter sum adds a kernel that writes its inputs for the runtime.
    """
    try:
        return _Differentiator(kernel, rules, kinds).run()
    except MisuseError as misuse:
        raise NoGradientError(str(misuse)) from None


def has_cotangent(kernel: Kernel) -> list[bool]:
    """For each output, whether the gradient takes one."""
    served = _served(kernel, INEXACT)
    return [any(not g.results[n].is_exact for g in served) for n in range(len(kernel.per_row))]


def outputs_of(gradient: Program) -> dict[str, int]:
    """For each parameter that has a gradient, its number among the last kernel's outputs."""
    computed, numbers = gradient.statements[-1].targets, {}
    for result in gradient.results:
        match result:
            case Intrinsic(Builtin.SUMMED_LIKE, (Variable() as output, Variable(name))):
                numbers[name] = computed.index(output)
    return numbers


def _served(kernel: Kernel, kinds: Kinds) -> list[ScalarGraph]:
    return [
        graph
        for graph in kernel.graphs
        if graph.variant.dtype.kind <= max(kinds)
        and any(_kind_of(parameter, graph) in kinds for parameter in kernel.signature.inputs)
        and not all(result.is_exact for result in graph.results)
    ]


class _Differentiator:
    def __init__(self, kernel: Kernel, rules: PrimitiveRules, kinds: Kinds) -> None:
        self.kernel = kernel
        self.rules = rules
        self.signature = signature = kernel.signature
        self.kinds = kinds
        self.served = served = _served(kernel, kinds)
        self.varied = [p for p in signature.inputs if any(_kind_of(p, g) in kinds for g in served)]
        self.cotangents = {
            number: self._extra(signature.cotangent_names[number], per_row=kernel.per_row[number])
            for number, is_taken in enumerate(has_cotangent(kernel))
            if is_taken
        }
        # With no keepdims, a per-row cotangent has one shape.
        own = [_widened(p) for p in signature.parameters if p.name != "keepdims"]
        self.parameters = [*own, *self.cotangents.values()]  # Of the next kernel.

    def run(self) -> Program | None:
        if not self.served:
            return None
        sums, by_dtype = zip(*map(self._graphs, self.served), strict=True)
        if len(set(sums)) > 1:
            raise NoGradientError("its formulas differ in their running totals or their positions")
        *earlier, last = zip(*by_dtype, strict=True)

        variables = {parameter.name: Variable(parameter.name) for parameter in self.parameters}
        parameters, statements = tuple(variables.values()), []
        for number, (kind, graphs) in enumerate(zip(sums[0], earlier, strict=True), start=1):
            kernel = self._kernel(number, graphs, [False] * len(graphs[0].outputs))
            row_sum = Intrinsic(kind, (Run(kernel, tuple(variables.values())),))
            self.parameters.append(total := self._extra(f"{kind}{number}", per_row=False))
            variables[total.name] = Variable(total.name)
            statements.append(Statement((variables[total.name],), row_sum))

        # Parameters whose gradient is the same share an output.
        keys = [
            (parameter.type == Type.PER_ROW, *(graph.outputs[number] for graph in last))
            for number, parameter in enumerate(self.varied)
        ]
        outputs = {key: Variable(f"gradient{n}") for n, key in enumerate(dict.fromkeys(keys), 1)}
        firsts = [keys.index(key) for key in outputs]
        last = tuple(replace(g, outputs=tuple(g.outputs[n] for n in firsts)) for g in last)
        kernel = self._kernel(len(earlier) + 1, last, [bool(key[0]) for key in outputs])
        statements.append(Statement((*outputs.values(),), Run(kernel, (*variables.values(),))))
        results = tuple(
            Intrinsic(Builtin.SUMMED_LIKE, (outputs[key], variables[parameter.name]))
            for parameter, key in zip(self.varied, keys, strict=True)
        )
        return Program(f"gradient of {self.kernel.name}", parameters, tuple(statements), results)

    def _graphs(self, forward: ScalarGraph) -> tuple[tuple[Builtin, ...], list[ScalarGraph]]:
        """The sums between the kernels, and a graph for each kernel."""
        builder = forward.builder
        cotangents = {
            number: builder.graph.operand(
                forward.outputs[number].node.dtype,
                parameter.cpp_name,
                Level.ROW if parameter.type == Type.PER_ROW else Level.ELEMENT,
            )
            for number, parameter in self.cotangents.items()
        }
        inputs = dict(zip(self.signature.inputs, forward.operands, strict=True))
        derivative = pull_back(
            builder,
            self.rules,
            [(forward.outputs[number].node, node) for number, node in cotangents.items()],
            [inputs[p] for p in self.varied if _kind_of(p, forward) in self.kinds],
        )

        operands, graphs = (*forward.operands, *cotangents.values()), []
        for total, row_sum in derivative.row_sums.items():
            outputs = tuple(Typed(node, node.dtype) for node in row_sum.inputs)
            graphs.append(replace(forward, operands=operands, outputs=outputs))
            operands += (total,)
        found = derivative.gradients
        if len(cotangents) == 1 and not self.kernel.uses_rows:
            (cotangent,) = cotangents.values()
            found = {n: _unless_unused(builder, cotangent, each) for n, each in found.items()}
        gradients = self._gradients(forward, {p: found.get(n) for p, n in inputs.items()})
        sums = tuple(Builtin(row_sum.name) for row_sum in derivative.row_sums.values())
        return sums, [*graphs, replace(forward, operands=operands, outputs=gradients)]

    def _gradients(
        self, forward: ScalarGraph, nodes: Mapping[Parameter, Node | None]
    ) -> tuple[Typed, ...]:
        unused = forward.builder.convert(forward.builder.literal(0), FLOAT64)
        return tuple(
            Typed(node, p.dtype or forward.variant.dtype) if (node := nodes[p]) else unused
            for p in self.varied
        )

    def _kernel(self, number: int, graphs: Sequence[ScalarGraph], per_row: list[bool]) -> Kernel:
        # The capital keeps it apart from ops in lower case, such as NAME_gradient.
        name = f"{self.kernel.name}_Gradient{number if number > 1 else ''}"
        results = tuple(f"gradient{n + 1}" for n in range(len(per_row)))
        parameters = tuple(self.parameters)
        signature = Signature(parameters, 0, len(parameters), self.signature.line, results)
        return Kernel(name, signature, tuple(graphs), self.kernel.uses_rows, tuple(per_row))

    def _extra(self, name: str, *, per_row: bool) -> Parameter:
        """Any real tensor casts safely to float64, and a complex load takes a complex one."""
        while name in self.signature.names:
            name += "_"
        return Parameter(name, Type.PER_ROW if per_row else Type.FIXED, dtype=FLOAT64)


def _unless_unused(builder: Builder, cotangent: Node, gradient: Node) -> Node:
    """An element whose cotangent is 0 adds exactly 0, even if its slope is infinite or NaN."""
    graph, is_cast = builder.graph, gradient.action is Action.CAST
    if is_cast and gradient.dtype is cotangent.dtype is COMPLEX64:
        # With the casts at its edges, the kernel is that of complex128.
        wide = _unless_unused(builder, graph.cast(cotangent, COMPLEX128), gradient.inputs[0])
        return graph.cast(wide, COMPLEX64)
    passing = ("", "negative", "where", "real", "imag", "complex")
    values = walk([gradient], lambda node: node.dtype.is_exact)
    if all(node.dtype.is_exact or not node.inputs or node.label in passing for node in values):
        return gradient
    is_unused = builder.apply("equal", builder.loaded(cotangent), builder.literal(0))
    kept = builder.apply("where", is_unused, builder.literal(0), builder.loaded(gradient))
    return builder.settle(kept).node


def _widened(parameter: Parameter) -> Parameter:
    """Where a PerRow adds dimensions, the runtime must spell out the axes that None stood for."""
    return replace(parameter, type=Type.AXES) if parameter.type == Type.AXIS else parameter


def _kind_of(parameter: Parameter, graph: ScalarGraph) -> Kind:
    return (parameter.dtype or graph.variant.dtype).kind
