"""Writes part of a formula's graph as C++ statements, or as a functor."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from ..ir.dtypes import BOOL, SETS, DType
from ..ir.graph import ROW_ACTIONS, Action, Body, Graph, Level, Node, walk
from ..ir.names import Namer
from ..ir.primitives import DRAWS, PRIMITIVES
from ..schedule.costs import is_costly, takes_path
from ..schedule.invariants import invariants_of
from ..schedule.lowering import Lowered
from ..schedule.row_steps import RowVariable, StepKind

Spell = Callable[[DType], str]

_CALLS_PER_LINE = 3
_NOUNS = {
    "add": "sum",
    "subtract": "difference",
    "multiply": "product",
    "divide": "quotient",
    "negative": "negated",
    "where": "chosen",
}
_SPECIAL_CONSTANTS = {
    "inf": "math::infinity()",
    "-inf": "-math::infinity()",
    "nan": "math::not_a_number()",
    "True": "true",
    "False": "false",
    str(-(2**63)): f"{1 - 2**63} - 1",
}


@dataclass(frozen=True)
class LoopBody:
    """A class whose function makes one turn. See csrc/math/paths.h."""

    name: str
    signature: str
    returns: str
    parameters: tuple[str, ...]
    statements: tuple[str, ...]
    can_break: bool
    loops: tuple["LoopBody", ...]


class LoopBodies:
    """Those of the loops in one function or class."""

    def __init__(self, graph: Graph, spell: Spell, prefix: str = "") -> None:
        self.graph = graph
        self.spell = spell
        self.prefix = prefix
        self._bodies: dict[Node, LoopBody] = {}

    @property
    def written(self) -> tuple[LoopBody, ...]:
        return tuple(self._bodies.values())

    def name_of(self, loop: Node) -> str:
        if loop not in self._bodies:
            name = f"{self.prefix}Loop{len(self._bodies) + 1}"
            self._bodies[loop] = self._write(name, self.graph.bodies[loop.label])
        return self._bodies[loop].name

    def call(self, loop: Node, inputs: Sequence[str]) -> str:
        carried = 1 + len(self.graph.bodies[loop.label].states)
        arguments = [inputs[0], f"{{{', '.join(inputs[1:carried])}}}", *inputs[carried:]]
        return f"math::repeat<{self.name_of(loop)}>(path, {', '.join(arguments)})"

    def _write(self, name: str, body: Body) -> LoopBody:
        names, namer, spell = self.graph.names, Namer(), self.spell
        given = {
            node: namer.fresh(_own_name(node) or names.get(node) or noun_for(node))
            for node in body.parameters
        }
        results = [body.stop, *body.nexts]
        inner = LoopBodies(self.graph, spell, f"Inner{self.prefix}")
        wishes = {
            new: f"next_{given[old]}" for old, new in zip(body.states, body.nexts, strict=True)
        }
        wishes = {node: wish for node, wish in wishes.items() if node in names}
        statements, values = write_statements(given, results, inner, names | wishes, namer)
        path = "path" if any(map(takes_path, body.inner)) else "/*path*/"
        return LoopBody(
            name,
            signature=_signature(results, given, spell),
            returns=_returns(results, spell),
            parameters=(f"Path& {path}", *_parameters(given, results, spell)),
            statements=(*statements, f"return {{{', '.join(values)}}};"),
            can_break=body.can_break,
            loops=inner.written,
        )


@dataclass(frozen=True)
class Invariants:
    """Values of the attributes alone, which the CPU computes before its loop."""

    members: tuple[str, ...]
    statements: tuple[str, ...]
    loops: tuple[LoopBody, ...]
    parameters: tuple[str, ...]  # Of a `map` that computes them itself,
    arguments: tuple[str, ...]  # and what it passes on.


@dataclass(frozen=True)
class Functor:
    signature: str
    attributes: tuple[str, ...]
    returns: str
    parameters: tuple[str, ...]
    statements: tuple[str, ...]
    has_rare_inputs: bool
    has_long_chain: bool  # Its speed depends on the latency of its operations.
    gains_from_constant: bool  # It is quicker where the second of its two operands is fixed.
    uniform_inputs: tuple[int, ...]  # Per-row ones that a loop along a row can hold in registers.
    optional_inputs: tuple[int, ...]  # Optional operands that such a loop could hold there too.
    loops: tuple[LoopBody, ...]
    invariants: Invariants | None


def write_kernel_functor(kernel: Lowered, spell: Spell) -> Functor:
    return write_functor(kernel, kernel.loads, kernel.stores, kernel.attributes, spell)


def write_functor(
    kernel: Lowered,
    given: Mapping[Node, str],
    results: Sequence[Node],
    attributes: Sequence[Node],
    spell: Spell,
    optional: Collection[Node] = (),
) -> Functor:
    """A function from the nodes in `given`, which have those names, to `results`."""
    namer = new_namer(kernel)
    namer.reserve(given.values())
    members = {
        node: namer.fresh(kernel.names.get(node) or noun_for(node))
        for node in invariants_of(results, given)
    }
    holder = namer.fresh("fixed") if members else ""
    known = {**given, **{node: f"{holder}.{name}" for node, name in members.items()}}
    nodes = walk(results, known.__contains__)
    computed = [node for node in nodes if node not in known]
    has_rare_inputs = any(map(takes_path, computed))
    path = ("Path& path",) * has_rare_inputs
    parameters = (*path, *_parameters(given, results, spell))
    loops = LoopBodies(kernel.graph.builder.graph, spell)
    statements, values = write_statements(known, results, loops, kernel.names, namer)
    returned = f"{{{', '.join(values)}}}" if len(results) > 1 else values[0]
    holdable = {} if has_rare_inputs else _holdable_inputs(given, computed)
    invariants = None
    if members:
        invariants = _write_invariants(kernel, members, given, has_rare_inputs, spell)
        parameters = (f"const Invariants& {holder}", *parameters)
    return Functor(
        signature=_signature(results, given, spell),
        attributes=tuple(f"{spell(node.dtype)} {node.label}" for node in attributes),
        returns=_returns(results, spell),
        parameters=parameters,
        statements=(*statements, f"return {returned};"),
        has_rare_inputs=has_rare_inputs,
        has_long_chain=any(map(is_costly, computed)),
        gains_from_constant=len(given) == 2
        and not loops.written
        and any(_gains_from_fixing(node, list(given)[1]) for node in computed),
        uniform_inputs=tuple(n for n, node in holdable.items() if node.level == Level.ROW),
        optional_inputs=tuple(n for n, node in holdable.items() if node in optional),
        loops=loops.written,
        invariants=invariants,
    )


def _write_invariants(
    kernel: Lowered,
    members: Mapping[Node, str],
    given: Mapping[Node, str],
    passes_path: bool,
    spell: Spell,
) -> Invariants:
    loops = LoopBodies(kernel.graph.builder.graph, spell, "Invariant")
    statements, values = write_statements({}, [*members], loops, kernel.names, new_namer(kernel))
    path = ["math::FullPath path;"] * any(map(takes_path, walk(members)))
    return Invariants(
        members=tuple(f"{spell(node.dtype)} {name}" for node, name in members.items()),
        statements=(*path, *statements, f"return {{{', '.join(values)}}};"),
        loops=loops.written,
        parameters=("Path& path",) * passes_path + _parameters(given, [*given], spell),
        arguments=("invariants()", *["path"] * passes_path, *given.values()),
    )


def _returns(results: Sequence[Node], spell: Spell) -> str:
    types = ", ".join(spell(node.dtype) for node in results)
    return f"Tuple<{types}>" if len(results) > 1 else types


def _signature(results: Sequence[Node], given: Mapping[Node, str], spell: Spell) -> str:
    return f"{_returns(results, spell)}({', '.join(spell(node.dtype) for node in given)})"


def _parameters(
    given: Mapping[Node, str], results: Sequence[Node], spell: Spell
) -> tuple[str, ...]:
    used = set(walk(results, given.__contains__))
    return tuple(
        f"{spell(node.dtype)} {name if node in used else f'/*{name}*/'}"
        for node, name in given.items()
    )


def write_statements(
    given: Mapping[Node, str],
    results: Sequence[Node],
    loops: LoopBodies,
    names: Mapping[Node, str],
    namer: Namer,
) -> tuple[list[str], list[str]]:
    """Statements, and after them an expression for each result.

    `given` spells every operand, fold, scan, index and gather that they need. A primitive that
    takes a path gets `path`.
    """
    computed = [node for node in walk(results, given.__contains__) if node not in given]
    uses = Counter([source for node in computed for source in node.inputs] + list(results))
    only_result = results[0] if len(results) == 1 else None
    text = dict(given)
    calls: dict[Node, int] = {}
    statements: list[str] = []
    for node in computed:
        text[node] = spell_node(node, [text[source] for source in node.inputs], loops)
        if not node.inputs or node is only_result:
            continue
        calls[node] = 1 + sum([calls.get(source, 0) for source in node.inputs])
        is_long = calls[node] >= _CALLS_PER_LINE or node.action is Action.LOOP
        if node in names or uses[node] > 1 or is_long:
            local = namer.fresh(names.get(node) or noun_for(node))
            # Not const: GCC would keep a const complex value in memory, and the loop scalar.
            statements.append(f"{type_of(node, loops.spell)} {local} = {text[node]};")
            text[node], calls[node] = local, 0
    return statements, [text[node] for node in results]


def new_namer(kernel: Lowered) -> Namer:
    namer = Namer()
    namer.reserve([*kernel.loads.values(), *(node.label for node in kernel.attributes)])
    return namer


def name_variables(kernel: Lowered, namer: Namer) -> dict[RowVariable, str]:
    """What to call the values that outlast one step along a row."""
    assert kernel.rows
    gates = {one_pass.gate for one_pass in kernel.rows.passes}
    stored = {step.inputs[0] for step in kernel.rows.steps if step.kind is StepKind.STORE}

    def wish(variable: RowVariable) -> str:
        noun = "result" if variable in stored else noun_for(variable.node)
        return "is_rare" if variable in gates else kernel.names.get(variable.node, noun)

    operands = dict(zip(kernel.rows.variables, kernel.loads.values(), strict=False))
    return {v: operands.get(v) or namer.fresh(wish(v)) for v in kernel.rows.variables}


def _own_name(node: Node) -> str:
    is_given = node.action in (Action.OPERAND, Action.ATTRIBUTE)
    return node.label.partition("#")[0].rstrip("_") if is_given else ""


def noun_for(node: Node) -> str:
    """A name for a value that its author gave none."""
    if node.action is Action.LOOP:
        return "loop"
    if node.action in ROW_ACTIONS:
        return f"row_{node.label or node.action.name.lower()}"
    if node.dtype is BOOL:
        return "test"
    if node.action is Action.APPLY:
        return _NOUNS.get(node.label, node.label)
    return "converted" if node.action is Action.CAST else "value"


def _gains_from_fixing(node: Node, operand: Node) -> bool:
    helped = PRIMITIVES[node.label].constant_helps if node.action is Action.APPLY else ()
    return node.dtype in helped and node.inputs[-1] is operand


def _holdable_inputs(given: Mapping[Node, str], computed: Sequence[Node]) -> dict[int, Node]:
    """By number, those that a loop over elements can hold in registers, and stay vectorised."""
    if all(node.level < Level.ELEMENT for node in given):
        return {}
    tested = {source for node in computed if not _takes_fixed(node) for source in node.inputs}
    return {
        number: node
        for number, node in enumerate(given)
        if node.dtype in SETS["real"] and node not in tested
    }


def _takes_fixed(node: Node) -> bool:
    """A comparison of signed with unsigned tests one operand's sign."""
    if node.action is not Action.APPLY or not PRIMITIVES[node.label].takes_fixed:
        return False
    return len({source.dtype for source in node.inputs[-2:]}) == 1


def type_of(node: Node, spell: Spell) -> str:
    return "auto" if node.action is Action.LOOP else spell(node.dtype)


def spell_node(node: Node, inputs: list[str], loops: LoopBodies) -> str:
    spell = loops.spell
    match node.action:
        case Action.APPLY:
            gives = (
                f"<{spell(node.dtype)}>" if node.label in DRAWS and not node.dtype.is_exact else ""
            )
            return f"math::{node.label}{gives}({', '.join(['path'] * takes_path(node) + inputs)})"
        case Action.LOOP:
            return loops.call(node, inputs)
        case Action.RESULT:
            return f"{inputs[0]}.template get<{node.label}>()"
        case Action.CONSTANT:
            return f"math::cast<{spell(node.dtype)}>({_literal(node.label)})"
        case Action.CAST:
            return f"math::cast<{spell(node.dtype)}>({inputs[0]})"
    assert node.action is Action.ATTRIBUTE, node
    return node.label


def _literal(spelling: str) -> str:
    if spelling.endswith("j"):
        return f"Complex128{{0, {_literal(repr(float(spelling[:-1])))}}}"
    if spelling.isdigit() and int(spelling) >= 2**63:
        return f"{spelling}u"
    return _SPECIAL_CONSTANTS.get(spelling, spelling)
