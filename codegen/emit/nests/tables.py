"""Spells the records of core/nest.h: an indexed kernel's lengths, tensors and stages."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import starmap

from ...ir.dimensions import ONE_PER_ELEMENT, Dimensions
from ...ir.graph import Action, Node
from ...ir.indexed.equations import Role, System, Tensor
from ...ir.indexed.positions import literal_of
from ...ir.indexed.printing import print_expression
from ...ir.signature import Signature, Type
from ...schedule.nests.access import packed_length
from ...schedule.nests.plan import Nest, Plan
from ...schedule.nests.stages import PartKind, Stage
from ..functor import Spell
from ..literals import quoted


@dataclass(frozen=True)
class Table:
    record: str
    name: str
    rows: tuple[tuple[str, ...], ...]  # The fields of each.


def write_tables(
    nest: Nest, signature: Signature, attributes: Sequence[Node], spell: Spell
) -> tuple[Table, ...]:
    system = nest.cuda.system
    writer = _Tables(system, attributes, spell)
    describe = partial(writer.argument, nest.cuda)
    shapes = [parameter.dimensions for parameter in signature.inputs]
    shapes += [ONE_PER_ELEMENT] * bool(signature.first(Type.SEED))  # The positions.
    inputs = zip(system.of_role(Role.INPUT), shapes, strict=True)
    outputs = zip(system.of_role(Role.OUTPUT), signature.output_dimensions, strict=True)
    faults = ((f"Failure::{fault.failure}", quoted(fault.message)) for fault in nest.faults)
    tables = [
        Table("NestTensor", "kInputs", tuple(starmap(describe, inputs))),
        Table("NestTensor", "kOutputs", tuple(starmap(describe, outputs))),
        *writer.of_plan(nest.cpu, "kCpu"),
        *writer.of_plan(nest.cuda, "kCuda"),
        Table("Refusal", "kFaults", tuple(faults)),
    ]
    return Table("NestLength", "kLengths", tuple(writer.rows)), *tables


class _Tables:
    def __init__(self, system: System, attributes: Sequence[Node], spell: Spell) -> None:
        self.system = system
        self.attributes = attributes
        self.spell = spell
        self.numbers: dict[Node, int] = {}
        self.rows: list[tuple[str, ...]] = []
        for length in system.lengths:
            self._number_of(length)

    def _number_of(self, node: Node) -> int:
        if node not in self.numbers:
            kind, fields = self._length(node)
            self.numbers[node] = len(self.rows)
            self.rows.append(
                (f".kind = {kind}", f".text = {quoted(print_expression(node))}", *fields)
            )
        return self.numbers[node]

    def _length(self, node: Node) -> tuple[str, list[str]]:
        if node in self.system.lengths:
            return "named", []
        if node.action is Action.ATTRIBUTE:
            return "attribute", [f".value = {self.attributes.index(node)}"]
        if node.action is Action.CONSTANT:
            return "literal", [f".value = {literal_of(node)}"]
        is_negation = node.label == "negative"
        left, right = map(
            self._number_of, (self.system.space.integer(0),) * is_negation + node.inputs
        )
        kind = "subtract" if is_negation else node.label
        return f"NestLength::Kind::{kind}", [f".left = {left}", f".right = {right}"]

    def _lengths(self, nodes: Iterable[Node]) -> str:
        return f"lengths<{', '.join(str(self._number_of(node)) for node in nodes)}>"

    def _tensor(self, tensor: Tensor, shape: Sequence[Node], **flags: bool) -> tuple[str, ...]:
        return (
            f".dtype = dtype_of<{self.spell(tensor.dtype)}>()",
            *(f".{name} = true" for name, is_set in flags.items() if is_set),
            f".name = {quoted(tensor.name)}",
            f".lengths = {self._lengths(shape)}",
        )

    def argument(
        self, cuda: Plan, tensor: Tensor, dimensions: Dimensions | None
    ) -> tuple[str, ...]:
        assert dimensions
        flags = {"has_batch": dimensions.has_batch, "is_cotangent": tensor.is_cotangent}
        flags["is_packed"] = packed_length(tensor.shape) > 0
        flags["takes_halves"] = tensor.name in cuda.one_way_floats
        fields = self._tensor(tensor, tensor.shape, **flags)
        continues = [number > 0 for axis in dimensions.axes for number in range(len(axis))]
        if mask := sum(bit << number for number, bit in enumerate(continues)):
            fields += (f".continued = {mask:#b}",)
        if tensor.operand:
            operands = [each.name for each in self.system.of_role(Role.INPUT)]
            fields += (f".operand = {operands.index(tensor.operand)}",)
        return fields

    def _stage(self, plan: Plan, stage: Stage) -> Iterator[str]:
        tensors = plan.system.tensors
        yield f".part_count = {len(stage.parts)}"
        if any(tensors[target].operand for target in stage.targets):
            yield ".writes_gradient = true"
        yield f".turns = {self._lengths(stage.effort.turns)}"
        yield f".cost = {stage.effort.cost}"
        if stage.team.lengths:
            yield f".shared_totals = {self._lengths(stage.team.lengths)}"
        if stage.team.reads_along_rows:
            yield ".reads_along_rows = true"
        if stage.lists:
            yield f".lists = NestStage::{stage.lists.name.lower()}"
            yield f".target = {[*tensors].index(stage.targets[0])}"

    def of_plan(self, plan: Plan, prefix: str) -> Iterator[Table]:
        tensors = plan.system.tensors
        locals_ = (
            self._tensor(tensors[name], storage.shape, is_per_thread=storage.is_per_thread)
            for name, storage in plan.storage.items()
        )
        yield Table("NestTensor", f"{prefix}Locals", tuple(locals_))
        parts: list[tuple[str, ...]] = []
        stages = []
        for stage in plan.stages:
            stages.append((f".first_part = {len(parts)}", *self._stage(plan, stage)))
            for part in stage.parts:
                step = [f".step = {part.step}"] * (part.step > 1)
                kind = [f".kind = NestPart::{part.kind.name.lower()}"] * (
                    part.kind != PartKind.LOOP
                )
                parts.append((f".length = {self._number_of(part.length)}", *step, *kind))
        yield Table("NestPart", f"{prefix}Parts", tuple(parts))
        yield Table("NestStage", f"{prefix}Stages", tuple(stages))
