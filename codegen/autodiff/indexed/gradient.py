"""The gradient of an indexed kernel: one more, from its arguments and cotangents to theirs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...ir.builder import PrimitiveRules
from ...ir.dtypes import BOOL, FLOAT64
from ...ir.graph import Action, Level, Node, walk
from ...ir.indexed.dependence import step_counters
from ...ir.indexed.equations import Equation, Role, System, Tensor
from ...ir.indexed.simplify import simplify
from ...ir.kernel import Kernel, ScalarGraph
from ...ir.marks import NoGradientError
from ...ir.names import Namer
from ...ir.primitives import PRIMITIVES
from ...ir.program import Builtin, Intrinsic, Program, Run, Statement, Variable
from ...ir.signature import Parameter, Signature, Type
from ...ir.values import MisuseError, Typed
from ..gradient import INEXACT, Kinds, has_cotangent
from .inversion import Inverter
from .shares import Shares

_CHEAP_NODES = 24


def differentiate_indexed(
    kernel: Kernel, rules: PrimitiveRules, kinds: Kinds = INEXACT
) -> Program | None:
    """As `differentiate`."""
    signature = kernel.signature
    served = [
        graph
        for graph in kernel.graphs
        if graph.variant.dtype.kind <= max(kinds)
        and any(operand.dtype.kind in kinds for operand in graph.operands)
        and not all(result.is_exact for result in graph.results)
    ]
    if not served:
        return None
    varied = [
        parameter
        for number, parameter in enumerate(signature.inputs)
        if any(graph.operands[number].dtype.kind in kinds for graph in served)
    ]
    namer = Namer(signature.names)
    # Any real tensor casts safely to float64, and a complex one is taken if it is loaded so.
    cotangents = {
        name: Parameter(
            namer.fresh(f"{name}_cotangent"), Type.FIXED, dtype=FLOAT64, dimensions=shape
        )
        for name, shape, is_taken in zip(
            signature.outputs, signature.output_dimensions, has_cotangent(kernel), strict=True
        )
        if is_taken
    }
    try:
        graphs = tuple(_graph(graph, rules, varied, cotangents) for graph in served)
    except MisuseError as misuse:
        raise NoGradientError(str(misuse)) from None

    parameters = (*signature.parameters, *cotangents.values())
    outputs = tuple(namer.fresh(f"grad_{parameter.name}") for parameter in varied)
    shapes = tuple(parameter.dimensions for parameter in varied if parameter.dimensions)
    own = Signature(parameters, 0, len(parameters), signature.line, outputs, False, shapes)
    last = Kernel(f"{kernel.name}_Gradient", own, graphs, False, (False,) * len(outputs))
    given = {parameter.name: Variable(parameter.name) for parameter in parameters}
    computed = tuple(map(Variable, outputs))
    return Program(
        f"gradient of {kernel.name}",
        tuple(given.values()),
        (Statement(computed, Run(last, tuple(given.values()))),),
        tuple(
            Intrinsic(Builtin.SUMMED_LIKE, (output, given[parameter.name]))
            for output, parameter in zip(computed, varied, strict=True)
        ),
    )


def _graph(
    forward: ScalarGraph,
    rules: PrimitiveRules,
    varied: Sequence[Parameter],
    cotangents: Mapping[str, Parameter],
) -> ScalarGraph:
    assert forward.system
    system, space, graph = forward.system, forward.system.space, forward.builder.graph
    forward.builder.marks.are_on = False
    seeds = {
        name: replace(
            system.tensors[name],
            name=space.namer.fresh(f"{name}_cotangent"),
            role=Role.INPUT,
            is_cotangent=True,
        )
        for name in cotangents
    }
    shares = Shares(forward.builder, rules, system, seeds, [p.name for p in varied])
    shares.run()

    outputs = []
    for parameter in varied:
        operand = system.tensors[parameter.name]
        own = shares.cotangents.get(operand.name)
        name = own.name if own else space.namer.fresh(f"grad_{operand.name}")
        wanted, shared = (
            graph.attribute(BOOL, f"{verb}_{operand.name}#flag") for verb in ("wants", "shares")
        )
        gradient = Tensor(name, Role.OUTPUT, operand.dtype, operand.shape, operand=operand.name)
        outputs.append(replace(gradient, is_wanted=wanted, is_shared=shared))
    inputs, count = system.of_role(Role.INPUT), len(forward.operands)
    inputs[count:count] = seeds.values()  # The positions stay last.
    tensors = {tensor.name: tensor for tensor in (*outputs, *inputs)}
    for tensor in (*system.tensors.values(), *shares.tensors.values()):
        tensors.setdefault(tensor.name, replace(tensor, role=Role.LOCAL))
    gathered = _gathered(replace(system, tensors=tensors), shares)

    results = tuple(
        Typed(space.read(tensor.name, tensor.dtype, ()), parameter.dtype or forward.variant.dtype)
        for tensor, parameter in zip(outputs, varied, strict=True)
    )
    loads = (graph.operand(seed.dtype, seed.name, Level.ELEMENT) for seed in seeds.values())
    return replace(forward, operands=(*forward.operands, *loads), outputs=results, system=gathered)


def _gathered(system: System, shares: Shares) -> System:
    space = system.space

    def settled(equation: Equation) -> Equation:  # The op has taken the call, so no guard fails.
        return equation.mapped(
            lambda roots: space.settled(space.graph.without(Action.GUARD, roots))
        )

    forward, updates = [*map(settled, shares.forward)], [*map(settled, shares.updates)]
    axes = {
        equation.target: equation.subscripts.index(counter)
        for equation, counter in step_counters(space, forward).items()
        if counter in equation.subscripts
    }
    cotangents = {own.name: axes[name] for name, own in shares.cotangents.items() if name in axes}
    inverter = Inverter(system, frozenset(step.label for step in shares.steps), cotangents)
    targets = [
        *(update.target for update in updates),
        *(t.name for t in system.of_role(Role.OUTPUT)),
    ]
    equations = forward
    for name in dict.fromkeys(targets):
        own = [update for update in updates if update.target == name]
        equations += inverter.equations_of(system.tensors[name], own)
    system = system.with_equations(equations, *inverter.tensors).without_dead()
    for name in dict.fromkeys(update.target for update in updates):
        system = _inlined_if_cheap(system, name)
    return simplify(system)


def _inlined_if_cheap(system: System, name: str) -> System:
    """A cotangent that is little more than a copy needs no tensor."""
    space = system.space
    match [equation for equation in system.equations if equation.target == name]:
        case [only] if system.tensors[name].role is Role.LOCAL and _is_cheap(only.value):
            if name in system.needed_for(read.label for read in only.reads):
                return system
        case _:
            return system

    def inline(_: Node, node: Node) -> Node:
        if node.action is not Action.READ or node.label != name:
            return node
        return space.substitute([only.value], dict(zip(only.counters, node.inputs, strict=True)))[0]

    equations = (e.mapped(lambda roots: space.rewrite(roots, inline)) for e in system.equations)
    return system.with_equations(equations).without_dead()


def _is_cheap(value: Node) -> bool:
    working = (Action.APPLY, Action.TOTAL, Action.LOOP)
    nodes = [node for node in walk([value]) if node.action in working]
    return len(nodes) <= _CHEAP_NODES and not any(
        node.action is not Action.APPLY or PRIMITIVES[node.label].is_costly for node in nodes
    )
