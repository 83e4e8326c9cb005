"""An indexed kernel as a C++ class, with a function for each stage."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass

from ...ir.graph import Action, Node, walk
from ...ir.indexed.equations import Role
from ...ir.indexed.space import name_of
from ...ir.names import Namer
from ...ir.signature import Signature
from ...schedule.costs import takes_path
from ...schedule.lowering import Lowered
from ...schedule.nests.access import packed_length
from ...schedule.nests.instructions import STRIP, Block, Let, Store, everything_in, operands_of
from ...schedule.nests.plan import Plan
from ..functor import LoopBodies, LoopBody, Spell
from .cpu_statements import CpuStatements
from .cuda_statements import CudaStatements
from .expressions import Expressions
from .statements import Line, Statements
from .tables import Table, write_tables

# What the generated code calls, besides the names that any kernel avoids.
_HELPERS = """
    across attribute check_each check_ends dtype_of extreme_across greatest in_groups in_strips
    in_whole_vectors is_outside keep_first_across keep_first_extreme least lengths literal modulo
    named prefetch prefetch_ahead quotient repays_edges tensor where_not_negative whole_if_short
    with_loop with_rare_inputs work
"""


@dataclass(frozen=True)
class Function:
    comment: str
    parameters: str
    lines: tuple[Line, ...]


@dataclass(frozen=True)
class Loops:
    constants: tuple[tuple[str, int], ...]
    attributes: tuple[str, ...]
    functions: tuple[Function, ...]
    loops: tuple[LoopBody, ...]
    tables: tuple[Table, ...] = ()


def write_cpu_loops(signature: Signature, kernel: Lowered, spell: Spell) -> Loops:
    assert kernel.nest
    writer = _Writer(kernel, kernel.nest.cpu, spell)
    lines = writer.lines_of(kernel.nest.admission, {})
    functions = Function("What the host checks first.", "Admit", lines), *writer.stages()
    tables = write_tables(kernel.nest, signature, kernel.attributes, spell)
    return Loops((("kStrip", STRIP),), writer.attributes, functions, writer.loops.written, tables)


def write_cuda_loops(kernel: Lowered, spell: Spell) -> Loops:
    assert kernel.nest
    plan = kernel.nest.cuda
    writer = _CudaWriter(kernel, plan, spell)
    constants = (("kPartCount", sum(len(stage.parts) for stage in plan.stages)),)
    return Loops(constants, writer.attributes, tuple(writer.stages()), writer.loops.written)


class _Writer:
    WORK = "const Work work"
    STATEMENTS: type[Statements] = CpuStatements

    def __init__(self, kernel: Lowered, plan: Plan, spell: Spell) -> None:
        self.plan = plan
        self.spell = spell
        self.loops = LoopBodies(plan.system.space.graph, spell)
        self.namer = Namer(_HELPERS.split())
        system = plan.system
        flags = [f for t in system.of_role(Role.OUTPUT) for f in (t.is_wanted, t.is_shared) if f]
        nodes = [*kernel.attributes, *system.lengths, *flags]
        self.given = {node: self.namer.fresh(name_of(node).rstrip("_")) for node in nodes}
        self.attributes = tuple(f"{spell(node.dtype)} {name}" for node, name in self.given.items())
        self.tensors = {name: self.namer.fresh(name) for name in system.tensors}

    def stages(self) -> Iterator[Function]:
        first_part = 0
        for number, stage in enumerate(self.plan.stages):
            ends: dict[Node, str] = {}
            for place, part in enumerate(stage.parts, first_part):
                ends |= {
                    part.begin: f"work.parts[{place}].begin",
                    part.end: f"work.parts[{place}].end",
                }
            first_part += len(stage.parts)
            verb = "Lists the updates of" if stage.lists else "Computes"
            comment = f"{verb} {', '.join(stage.targets)}."
            yield Function(
                comment, f"Stage<{number}>, {self.WORK}", self.lines_of(stage.body, ends)
            )

    def declaration(self, name: str, number: int, arguments: str) -> str:
        return f"const Elements<{arguments}> {name} = work.tensors[{number}];"

    def lines_of(self, body: Block, ends: dict[Node, str]) -> tuple[Line, ...]:
        instructions = [*everything_in(body)]
        nodes = walk(node for each in instructions for node in operands_of(each))
        written = {each.tensor for each in instructions if isinstance(each, Store)}
        used = written | {node.label for node in nodes if node.action is Action.READ}
        expressions, lines = Expressions(self.plan, self.loops, self.tensors), []
        for number, tensor in enumerate(self.plan.system.tensors.values()):
            if tensor.name in used:
                element = expressions.stored_type(tensor.name)
                storage = self.plan.storage.get(tensor.name)
                packed = packed_length(storage.shape if storage else tensor.shape)
                types = [f"{'const ' * (tensor.name not in written)}{element}", len(tensor.shape)]
                arguments = ", ".join(map(str, types + [packed] * bool(packed)))
                lines.append(self.declaration(self.tensors[tensor.name], number, arguments))
        if any(isinstance(each, Let) and takes_path(each.node) for each in instructions):
            lines.append("[[maybe_unused]] math::FullPath path;")
        expressions.names.update(self.given | ends)
        statements = self.STATEMENTS(expressions, deepcopy(self.namer), body).lines
        return (*((0, line) for line in lines), *statements, (0, "return {};"))


class _CudaWriter(_Writer):
    WORK = "auto& work"
    STATEMENTS = CudaStatements

    def declaration(self, name: str, number: int, arguments: str) -> str:
        return f"const auto {name} = tensor<{number}, {arguments}>(work);"
