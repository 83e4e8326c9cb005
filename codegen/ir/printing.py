"""Programs and scalar graphs as text, for people."""

from collections.abc import Iterator, Mapping, Sequence
from types import EllipsisType

from .graph import LOOPS, Action, Graph, Level, Node, walk
from .indexed.printing import print_system
from .kernel import Kernel, ScalarGraph
from .loops import opened, results_of
from .names import Namer
from .program import (
    Apply,
    Assertion,
    Call,
    Choice,
    Comprehension,
    Constant,
    Fallback,
    Intrinsic,
    Items,
    Lookup,
    Operation,
    Program,
    Property,
    Pullback,
    Run,
    Slice,
    Spread,
    Term,
    Test,
    Variable,
    View,
    inner_programs,
)


def print_program(program: Program) -> Iterator[str]:
    yield f"program {program.name}({_listed(program.parameters)}):"
    for statement in program.statements:
        for inner in inner_programs(statement.value):
            yield from (f"    {line}" for line in print_program(inner))
        targets = f"{_listed(statement.targets)} = " if statement.targets else ""
        yield f"    {targets}{_term(statement.value)}"
    yield f"    return {_listed(program.results)}"


def print_graph(kernel: Kernel, graph: ScalarGraph) -> Iterator[str]:
    """Each value is assigned once, and is for an element unless its type says otherwise."""
    if graph.system:
        yield f"kernel {kernel.name}:"
        yield from (f"    {line}" for line in print_system(graph.system))
        return
    whole = graph.builder.graph
    outputs = whole.without(Action.OUTPUT, [output.node for output in graph.outputs])
    given = (*graph.operands, *graph.attributes)
    yield f"kernel {kernel.name}({', '.join(f'{node.label}: {_type(node)}' for node in given)}):"
    text = {node: node.label for node in given} | {whole.count: "count()"}
    if graph.positions:
        text[graph.positions] = "position()"
    yield from _assignments(whole, outputs, text, Namer(text.values()))
    results = zip(outputs, graph.results, strict=True)
    returned = (text[n] if n.dtype is dtype else f"{dtype}({text[n]})" for n, dtype in results)
    yield f"    return {', '.join(returned)}"


def _assignments(
    graph: Graph, roots: Sequence[Node], text: dict[Node, str], namer: Namer
) -> Iterator[str]:
    for node in walk(roots, text.__contains__):
        if node in text:
            continue
        if node.action is Action.CONSTANT:
            text[node] = node.label
        elif node.action in LOOPS:
            yield from _loop(graph, node, text, namer)
            text[node] = ""
        elif node.action is Action.HISTORY:
            state = graph.bodies[node.inputs[0].label].states[int(node.label)]
            text[node] = f"history({graph.names[state]})"
        else:
            text[node] = namer.fresh(graph.names.get(node, "v"))
            yield f"    {text[node]}: {_type(node)} = {print_node(node, text)}"


def _loop(graph: Graph, node: Node, text: dict[Node, str], namer: Namer) -> Iterator[str]:
    loop = opened(graph, node)
    body, inner = loop.body, dict(text)
    inner |= {each: namer.fresh(graph.names.get(each, "v")) for each in (body.turn, *body.states)}
    for state, start in zip(body.states, loop.starts, strict=True):
        yield f"    {inner[state]}: {state.dtype} = {text[start]}"
    turns = f"range({text[loop.count]})"
    yield f"    for {inner[body.turn]} in {f'reversed({turns})' if body.is_reversed else turns}:"
    roots = graph.without(Action.OUTPUT, body.roots)
    yield from (f"    {line}" for line in _assignments(graph, roots, inner, namer))
    states, nexts = (", ".join(map(inner.__getitem__, n)) for n in (body.states, roots[:-1]))
    yield f"        {states} = {nexts}"
    if inner[roots[-1]] != "False":
        yield f"        if {inner[roots[-1]]}: break"
    text |= zip(results_of(graph, node), map(inner.__getitem__, body.states), strict=False)


def print_node(node: Node, text: Mapping[Node, str]) -> str:
    inputs = [text[source] for source in node.inputs]
    match node.action:
        case Action.CAST:
            return f"{node.dtype}({inputs[0]})"
        case Action.GATHER:
            return f"{inputs[0]}[{inputs[1]}]"
        case Action.GUARD:
            return f"{inputs[0]}, but if {inputs[1]} then fail: {node.label.partition(':')[2]}"
        case Action.SCAN:
            return f"cumulative_{node.label}({inputs[0]})"
    return f"{node.label or node.action.name.lower()}({', '.join(inputs)})"


def _type(node: Node) -> str:
    each = {Level.UNIFORM: " for the call", Level.ROW: " for the row", Level.ELEMENT: ""}
    return f"{node.dtype}{each[node.level]}"


def _listed(terms: Sequence[Term]) -> str:
    return ", ".join(map(_term, terms))


def _term(term: Term) -> str:
    match term:
        case Variable(name):
            return name
        case Constant(EllipsisType()):
            return "..."
        case Constant(value):
            return repr(value) if isinstance(value, str) else str(value)
        case Items(_, items):
            return f"[{_listed(items)}]"
        case Property(tensor, name):
            return f"{_term(tensor)}.{name}"
        case Fallback(first, otherwise):
            return f"{_term(first)} or {_term(otherwise)}"
        case Spread(items):
            return f"*{_term(items)}"
        case Comprehension(_, variable, source, test, item):
            condition = f" if {_term(test)}" if test else ""
            return f"[{_term(item)} for {variable.name} in {_term(source)}{condition}]"
        case Slice(start, stop, step):
            parts = ("" if part == Constant(None) else _term(part) for part in (start, stop, step))
            return ":".join(parts).removesuffix(":")
        case Lookup(items, index):
            return f"{_term(items)}[{_term(index)}]"
        case View(tensor, key):
            return f"{_term(tensor)}[{_listed(key)}]"
        case Test(operator, (operand,)):
            return f"{operator} {_term(operand)}"
        case Test(operator, operands):
            return f"({f' {operator} '.join(map(_term, operands))})"
        case Choice(test, chosen, otherwise):
            return f"({_term(chosen)} if {_term(test)} else {_term(otherwise)})"
        case Assertion(test, message):
            return f"assert {_term(test)}, {_listed(message)}"
        case Intrinsic(kind, operands) | Operation(kind, operands):
            return f"{kind}({_listed(operands)})"
        case Run(kernel, arguments):
            return f"kernel {kernel.name}({_listed(arguments)})"
        case Pullback(step, cotangents, wanted):
            which = f" for {', '.join(wanted)}" if wanted else ""
            return f"pullback({_term(step)}{which})({_listed(cotangents)})"
        case Apply(program, arguments):
            return f"{program.name}({_listed(arguments)})"
        case Call(callee, named):
            return f"{callee.name}({', '.join(f'{n}={_term(v)}' for n, v in named.items())})"
