"""An indexed kernel's loops and memory as text, for `opweave explain`."""

from collections.abc import Iterator, Sequence

from ...ir.graph import Node
from ...ir.indexed.printing import print_expression
from ...ir.indexed.space import kind_of, name_of, totals_in
from ...schedule.nests.fusion import Item, Loop
from ...schedule.nests.lanes import IN_LANES
from ...schedule.nests.plan import Nest, Plan
from ...schedule.nests.stages import PartKind


def describe_nest(nest: Nest) -> Iterator[str]:
    for fault in nest.faults:
        is_position = fault.failure == "index"
        yield (
            f"checks positions in {fault.message}"
            if is_position
            else f"may refuse: {fault.message}"
        )
    for title, plan in ("on the CPU", nest.cpu), ("on CUDA", nest.cuda):
        yield f"{title}:"
        yield from (f"    {line}" for line in _plan(plan))


def _plan(plan: Plan) -> Iterator[str]:
    for name, storage in plan.storage.items():
        owner = "thread" if storage.is_per_thread else "element of the batch"
        yield f"keeps {name}[{', '.join(map(print_expression, storage.shape))}] for each {owner}"
    for number, stage in enumerate(plan.stages, 1):
        if stage.lists:
            yield f"stage {number} lists the updates of {stage.targets[0]}, to be sorted"
            continue
        ways = {
            "whose target threads share": any(p.kind is PartKind.TARGET for p in stage.parts),
            "whose long totals teams of threads share": stage.team.lengths,
        }
        yield f"stage {number}{''.join(f', {way}' for way, holds in ways.items() if holds)}:"
        yield from _items(plan, stage.tree, {}, "    ")


def _items(plan: Plan, items: Sequence[Item], names: dict[Node, str], margin: str) -> Iterator[str]:
    for item in items:
        if isinstance(item, Loop):
            inner = names | {item.counter: name_of(item.counter)}
            low, high = (print_expression(end, names) for end in item.counter.inputs)
            ways = {
                "backwards": item.is_reversed,
                "shared by threads": item.is_parallel,
                "in vectors": item.width,
                f"{item.tile} at a time": item.tile > 1,
            }
            how = "".join(f", {way}" for way, holds in ways.items() if holds)
            yield f"{margin}for {inner[item.counter]} from {low} to {high}{how}:"
            yield from _items(plan, item.body, inner, margin + "    ")
        else:
            totals = dict.fromkeys(_total(plan, total) for total in totals_in(item.roots))
            yield ", ".join(
                [f"{margin}{'update' if item.update else 'compute'} {item.target}", *totals]
            )


def _total(plan: Plan, total: Node) -> str:
    counter = plan.system.space.graph.names[total.inputs[1]]
    return f"{kind_of(total)} over {counter}{' in vectors' * total.label.endswith(IN_LANES)}"
