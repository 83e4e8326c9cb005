"""Writes the steps of a kernel that is a sequence of others as rows of its table."""

from collections.abc import Iterator, Mapping, Sequence

from ..ir.graph import Node
from ..schedule.lowering import Lowered
from ..schedule.sequences import Repeat, Run


def write_sequence(kernel: Lowered, parts: str, counts: Mapping[Node, str]) -> tuple[str, ...]:
    """`parts` names the table of its kernels, and `counts` the function for each loop's count."""
    numbers = {run: number for number, run in enumerate(kernel.parts)}

    def rows(steps: Sequence[Run | Repeat]) -> Iterator[str]:
        for step in steps:
            if isinstance(step, Run):
                slots = f"{_slots('in', kernel.parts[step].slots)}, {_slots('out', step.targets)}"
                yield f"cpu::run({parts}[{numbers[step]}], {slots})"
                continue
            body = [*rows(step.steps)]
            fields = [f".turn = {step.turn}"]
            fields += [f".has_left = {step.has_left}"] * (step.has_left is not None)
            fields += [f".length = {len(body)}"]
            moves = [
                _slots("in", [s for s, _ in step.moves]),
                _slots("out", [s for _, s in step.moves]),
            ]
            arguments = ", ".join([f"{{{', '.join(fields)}}}", *moves])
            reverses = ", /*is_reversed=*/true" * step.is_reversed
            yield f"cpu::repeat<checks::{counts[step.count]}{reverses}>({arguments})"
            yield from body

    return *rows(kernel.steps), f"cpu::finish({_slots('in', kernel.slots)})"


def _slots(side: str, slots: Sequence[int]) -> str:
    return f"cpu::{side}<{', '.join(map(str, slots))}>"
