"""An op's program, its shapes, its gradient and its kernels, as text."""

from collections.abc import Iterator
from dataclasses import replace
from textwrap import indent

from ..ir.dtypes import DType, Kind
from ..ir.printing import print_graph, print_program
from ..ir.program import Program
from ..schedule.row_steps import RowSchedule, Step, StepKind
from .cpu_rows import Names
from .functor import name_variables, new_namer
from .kernels import Instance, KernelCode
from .model import Op
from .nests.outline import describe_nest
from .text import names


def explain(op: Op, dtype: DType) -> str:
    sections = {
        "Program": _program(op, dtype),
        "Shapes": _shapes(op),
        "Gradient": _gradient(op, dtype),
        "Kernels": (line for code in op.all_kernels for line in _schedule(code, dtype)),
    }
    parts = (
        f"# {title}\n\n{text}" for title, lines in sections.items() if (text := _joined(lines))
    )
    return "\n\n".join(parts)


def _joined(lines: Iterator[str]) -> str:
    return "\n".join(lines).strip()


def _program(op: Op, dtype: DType) -> Iterator[str]:
    if op.program:
        yield from _with_graphs(op.program, dtype)
    else:
        yield f"{op.name} is the hand-written C++ function `{op.entry.native}`."


def _shapes(op: Op) -> Iterator[str]:
    if op.signature.is_indexed:
        yield op.signature.text
    elif op.kernel:
        rows = ", and a result for each row drops the reduced axes" * (op.kernel.form == "rows")
        yield f"The operands broadcast{rows}."
    elif op.composition:
        yield "They follow from its calls."
    elif not op.entry.shape:
        yield "They depend on the data."
    for key, rule in {"shape": op.entry.shape, "result_dtype": op.entry.result_dtype}.items():
        if rule:
            yield f"{key}:\n{indent(rule.text, '    ')}"


def _gradient(op: Op, dtype: DType) -> Iterator[str]:
    gradient = op.gradient
    if gradient.obstacle:
        yield f"None: {gradient.obstacle}."
    elif gradient.program and gradient.kernels and dtype in gradient.kernels[-1].dtypes:
        yield from _with_graphs(gradient.program, dtype)
    elif gradient.complex_obstacle and dtype.kind == Kind.COMPLEX:
        yield f"None: {gradient.complex_obstacle}."
    elif gradient.rules:
        for parameter, rule in gradient.rules.items():
            yield from print_program(replace(rule, name=f"gradient of {op.name} for {parameter}"))
    elif gradient.program and op.composition and not dtype.is_exact:
        yield from print_program(gradient.program)
        if gradient.gap:
            yield ""
            yield f"But {gradient.gap} has none."
    else:
        yield f"None: in {dtype}, no floating result depends on a floating operand."


def _with_graphs(program: Program, dtype: DType) -> Iterator[str]:
    yield from print_program(program)
    for kernel in program.kernels:
        yield ""
        yield from print_graph(kernel, next(g for g in kernel.graphs if g.variant.dtype is dtype))


def _schedule(code: KernelCode, dtype: DType) -> Iterator[str]:
    instance = next((instance for instance in code.instances if instance.dtype is dtype), None)
    for each in instance.all if instance else ():
        yield from _instance(code, each)


def _instance(code: KernelCode, instance: Instance) -> Iterator[str]:
    lowered = instance.lowered
    yield f"{instance.name}, in cpu/{code.group}.cpp and cuda/{code.group}.cu:"
    loads = [f"{name} as {node.dtype}" for node, name in lowered.loads.items()]
    yield f"    loads {', '.join(loads) or 'nothing'}"
    for refusal in lowered.refusals:
        yield f"    may refuse: {refusal.message}"
    if lowered.nest:
        yield from (f"    {line}" for line in describe_nest(lowered.nest))
    elif lowered.rows is None:
        yield f"    one loop over the elements stores {names(n.dtype for n in lowered.stores)}"
    else:
        yield from _passes(lowered.rows, name_variables(lowered, new_namer(lowered)))
    yield ""


def _passes(rows: RowSchedule, named: Names) -> Iterator[str]:
    for one_pass in rows.passes:
        if one_pass.gate:
            yield f"    the rest only if {named[one_pass.gate]} holds for some row"
        if one_pass.steps:
            yield f"    over {one_pass.level.name.lower()}s:"
        yield from (f"        {_step(step, named)}" for step in one_pass.steps)


def _step(step: Step, named: Names) -> str:
    inputs, outputs = (", ".join(named[v] for v in side) for side in (step.inputs, step.outputs))
    if step.kind is StepKind.STORE:
        return f"store {inputs} as output {step.number}"
    reduces = step.kind in (StepKind.FOLD, StepKind.SCAN)
    action = f"{step.kind} {step.outputs[0].node.label}" if reduces else step.kind
    return f"{outputs} = {action}({inputs})" + ", unless it was kept" * step.is_repeat
