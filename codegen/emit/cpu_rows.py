"""Writes a row kernel's steps as the tables of the CPU's RowProgram (csrc/core/kernel.h)."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from ..ir.graph import Node, walk
from ..ir.names import cpp_name
from ..ir.signature import Signature
from ..schedule.lowering import Lowered
from ..schedule.row_steps import RowPass, RowVariable, Step, StepKind
from .functor import Functor, Spell, name_variables, new_namer, write_functor

Names = Mapping[RowVariable, str]


@dataclass(frozen=True)
class RowProgram:
    functors: tuple[Functor, ...]  # Step1, Step2 and so on.
    variable_names: tuple[str, ...]
    variables: tuple[str, ...]
    passes: tuple[tuple[str, ...], ...]
    operand_count: int
    needs_one_axis: bool  # Although it has no running total itself.


def write_row_program(op: str, signature: Signature, kernel: Lowered, spell: Spell) -> RowProgram:
    assert kernel.rows
    scans = any(step.kind is StepKind.SCAN for step in kernel.rows.steps)
    namer = new_namer(kernel)
    namer.reserve([cpp_name(op)])  # No member may have the name of its class.
    names = {
        variable: namer.fresh(op) if name == cpp_name(op) else name
        for variable, name in name_variables(kernel, namer).items()
    }
    flagged = {parameter.cpp_name for parameter in signature.flagged}
    optional = {node for node, name in kernel.loads.items() if name in flagged}
    functors, summed, serves_rare_rows = [], {}, False
    for one_pass in kernel.rows.passes:
        serves_rare_rows |= one_pass.gate is not None
        for step in (s for s in one_pass.steps if s.kind is StepKind.MAP and not s.is_repeat):
            functor = _functor(kernel, step, names, spell, () if serves_rare_rows else optional)
            # Interleaved loops would be a quarter of a norm's build, for rows that seldom come.
            functors.append(replace(functor, has_long_chain=False) if serves_rare_rows else functor)
            is_cheap = not (functor.has_long_chain or functor.has_rare_inputs or functor.loops)
            if is_cheap and not serves_rare_rows and kernel.rows.is_only_summed(step):
                summed[step.number] = spell(step.outputs[0].node.dtype)
    return RowProgram(
        functors=tuple(functors),
        variable_names=tuple(names.values()),
        variables=tuple(f"cpu::per_{v.level.name.lower()}<{spell(v.node.dtype)}>" for v in names),
        passes=tuple(
            (_opening(one_pass, names), *(_step(step, names, summed) for step in one_pass.steps))
            for one_pass in kernel.rows.passes
        ),
        operand_count=len(kernel.loads),
        needs_one_axis=kernel.needs_one_axis and not scans,
    )


def _functor(
    kernel: Lowered, step: Step, names: Names, spell: Spell, optional: Collection[Node]
) -> Functor:
    given = {variable.node: names[variable] for variable in step.inputs}
    results = [variable.node for variable in step.outputs]
    # The runtime lays attributes out in order, so a step declares all up to the last it reads.
    attributes, read = list(kernel.attributes), walk(results, given.__contains__)
    while attributes and attributes[-1] not in read:
        attributes.pop()
    return write_functor(kernel, given, results, attributes, spell, optional)


def _opening(one_pass: RowPass, names: Names) -> str:
    if one_pass.gate:
        return f"cpu::over_rare_rows<{names[one_pass.gate]}>()"
    return f"cpu::over_{one_pass.level.name.lower()}s()"


def _step(step: Step, names: Names, summed: Mapping[int, str]) -> str:
    """`summed` has the type of each map that is added up in its own loop."""

    def listed(variables: Sequence[RowVariable]) -> str:
        return ", ".join(names[variable] for variable in variables)

    if step.kind is StepKind.MAP:
        lists = f"cpu::in<{listed(step.inputs)}>, cpu::out<{listed(step.outputs)}>"
        functor, total = f"Step{step.number}", summed.get(step.number)
        text = (
            f"cpu::terms<{functor}, {total}>({lists})" if total else f"cpu::map<{functor}>({lists})"
        )
    elif step.kind is StepKind.STORE:
        text = f"cpu::store<{listed(step.inputs)}, {step.number}>()"
    else:
        reduces = step.kind in (StepKind.FOLD, StepKind.SCAN)
        reduction = f"Reduction::{step.outputs[0].node.label}, " if reduces else ""
        text = f"cpu::{step.kind}<{reduction}{listed([*step.inputs, *step.outputs])}>()"
    return f"cpu::again({text})" if step.is_repeat else text
