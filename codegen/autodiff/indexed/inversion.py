"""Turns a `+=` back into a gather, along each axis whose subscript can be solved for a counter."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce

from ...ir.dtypes import FLOAT32, FLOAT64
from ...ir.graph import Action, Node
from ...ir.indexed.equations import Equation, Role, System, Tensor
from ...ir.indexed.extents import likely_extent
from ...ir.indexed.facts import Facts
from ...ir.indexed.positions import is_tame
from ...ir.indexed.simplify import literal_range, simplify_equation
from ...ir.indexed.space import Space, name_of


class Inverter:
    def __init__(self, system: System, steps: frozenset[str], recurrent: Mapping[str, int]) -> None:
        """`recurrent` has the axis that some cotangents step along, and `steps` its counters."""
        self.system = system
        self.space = system.space
        self.facts = Facts(system)
        self.steps = steps
        self.recurrent = recurrent
        self.tensors: list[Tensor] = []  # Those that it adds.

    def equations_of(self, tensor: Tensor, updates: Sequence[Equation]) -> list[Equation]:
        """One equation for all that can be gathered, and then the updates that are left."""
        space = self.space
        axes = self._counters_for(tensor, updates)
        gathered, before, after, at_any_step = [], list[Equation](), [], []
        step_axis = self.recurrent.get(tensor.name)
        for update in updates:
            solved = simplify_equation(self._solved(update, axes), self.facts)
            if solved.condition is space.false:
                continue
            if step_axis is not None and solved.subscripts[step_axis] is not axes[step_axis]:
                at_any_step.append(self._scattered(solved))
            elif solved.subscripts != axes:
                after.append(self._scattered(solved))
            elif step := self._step_of(solved):
                gathered.append(self._step_by_step(tensor, solved, step, before))
            else:
                summed = self._summed(solved, axes)
                gathered.append(space.filtered("sum", summed.condition, summed.value))
        if at_any_step:
            gathered.append(self._collected(tensor, axes, at_any_step, before))
        value = _added(space, gathered) if gathered else space.identity("sum", tensor.dtype)
        return [*before, Equation(tensor.name, axes, value, axes, space.true), *after]

    def _collected(
        self,
        tensor: Tensor,
        axes: tuple[Node, ...],
        updates: Sequence[Equation],
        equations: list[Equation],
    ) -> Node:
        """A read of what the updates add, which must be whole before a recurrence takes a step."""
        space, name = self.space, self.space.namer.fresh(f"{tensor.name}_given")
        self.tensors.append(Tensor(name, Role.LOCAL, tensor.dtype, tensor.shape))
        zeros = Equation(name, axes, space.identity("sum", tensor.dtype), axes, space.true)
        equations += [zeros, *(replace(update, target=name) for update in updates)]
        return space.read(name, tensor.dtype, axes)

    def _counters_for(self, tensor: Tensor, updates: Sequence[Equation]) -> tuple[Node, ...]:
        """With the author's names, where a read has a plain one."""
        counters = list(self.space.counters_over(tensor.shape))
        for update in reversed(updates):
            for axis, subscript in enumerate(update.subscripts):
                if subscript.action is Action.COUNTER:
                    counters[axis] = self.space.counter(name_of(subscript), *counters[axis].inputs)
        return tuple(counters)

    def _solved(self, update: Equation, axes: tuple[Node, ...]) -> Equation:
        """In terms of `axes`, as far as it can be. They come before its other counters."""
        space = self.space
        solved: list[Node] = []
        for number, axis in enumerate(axes):
            subscript = update.subscripts[number]
            unknown = [c for c in update.counters if c in space.free(subscript) and c not in solved]
            if not is_tame(subscript):
                continue
            if not unknown:
                tests = [space.compare("equal", axis, subscript)]
            elif solution := self._solution(subscript, axis, unknown, update):
                counter, value = solution
                low, high = counter.inputs
                tests = [
                    space.compare("less_equal", low, value),
                    space.compare("less", value, high),
                ]
                others = tuple(c for c in update.counters if c is not counter)
                fixed = partial(space.substitute, values={counter: value})
                update = replace(update, counters=others).mapped(fixed)
            else:
                continue
            solved.append(axis)
            update = replace(
                update,
                subscripts=(*update.subscripts[:number], axis, *update.subscripts[number + 1 :]),
                counters=(axis, *update.counters),
                condition=space.all_of([*tests, *space.conjuncts(update.condition)]),
            )
        others = tuple(c for c in update.counters if c not in solved)
        last = solved[-1:] if solved[-1:] == [*axes[-1:]] and len(solved) < len(axes) else []
        if any(not space.free(c).isdisjoint(last) for c in others):
            last = []
        return replace(update, counters=(*(c for c in solved if c not in last), *others, *last))

    def _solution(
        self, subscript: Node, axis: Node, unknown: Sequence[Node], update: Equation
    ) -> tuple[Node, Node] | None:
        """A counter, and its value where the subscript is `axis`."""
        positions, length = self.space.positions, axis.inputs[1]
        wraps = subscript.label == "remainder" and subscript.inputs[1] is length
        unwrapped = subscript.inputs[0] if wraps else subscript
        counter = self._solvable(unwrapped, unknown, update)
        if counter is None or (wraps and counter.inputs != axis.inputs):
            return None
        form = positions.linear(unwrapped)
        value = positions.node_of(
            (positions.linear(axis) - form.without(counter)) * form.terms[counter]
        )
        return counter, positions.apply("remainder", value, length) if wraps else value

    def _solvable(self, subscript: Node, unknown: Sequence[Node], update: Equation) -> Node | None:
        """The longest, since solving for another would leave a long loop that mostly misses."""
        space, form = self.space, self.space.positions.linear(subscript)
        ranged = [end for counter in update.counters for end in counter.inputs]
        longest = max(likely_extent(self.system, counter) for counter in unknown)
        for counter in reversed(unknown):
            others = [*form.without(counter).terms]
            is_alone = not any(counter in space.free(atom) for atom in others)
            is_longest = likely_extent(self.system, counter) == longest
            # Otherwise a range would come to depend on a counter that follows it.
            is_last = counter is unknown[-1] or not any(counter in space.free(c) for c in ranged)
            if abs(form.terms.get(counter, 0)) == 1 and is_alone and is_longest and is_last:
                return counter
        return None

    def _scattered(self, update: Equation) -> Equation:
        summed = self._summed(update, update.subscripts)
        if len(summed.counters) == len(update.counters):
            return update
        # Its subscripts are known to be in range only if the sum has terms.
        nothing = self.space.identity("sum", summed.value.dtype)
        has_terms = self.space.compare("not_equal", summed.value, nothing)
        return replace(summed, condition=self.space.all_of([summed.condition, has_terms]))

    def _summed(self, update: Equation, kept: Sequence[Node]) -> Equation:
        """With a total for each counter that `kept` does not vary with."""
        space = self.space
        outer = frozenset[Node]().union(*map(space.free, kept))
        counters = tuple(counter for counter in update.counters if counter in outer)
        summed = self._contiguous_last(update, [c for c in update.counters if c not in outer])
        levels: list[list[Node]] = [[] for _ in range(len(summed) + 1)]
        for test in space.conjuncts(update.condition):
            level = max((n for n, c in enumerate(summed, 1) if c in space.free(test)), default=0)
            earlier = space.all_of(each for own in levels[: level + 1] for each in own)
            if not self.facts.within(*counters, *summed[:level]).assuming(earlier).is_safe(test):
                level = len(summed)
            levels[level].append(test)
        value = update.value
        for counter, tests in zip(summed[::-1], levels[:0:-1], strict=True):
            value = space.closed("sum", space.filtered("sum", space.all_of(tests), value), counter)
        return replace(update, value=value, counters=counters, condition=space.all_of(levels[0]))

    def _contiguous_last(self, update: Equation, summed: list[Node]) -> list[Node]:
        """The innermost loop should go along some tensor's last axis."""
        along = {read.inputs[-1] for read in update.reads if read.inputs}
        for counter in reversed(summed):
            is_free = not any(counter in self.space.free(c) for c in summed if c is not counter)
            if counter in along and is_free and literal_range(counter) is None:
                return [c for c in summed if c is not counter] + [counter]
        return summed

    def _step_of(self, update: Equation) -> Node | None:
        """The counter of a recurrence, if a total over it would need all of the steps at once."""
        if self.recurrent.keys().isdisjoint(read.label for read in update.reads):
            return None
        steps = [c for c in update.counters if c.label in self.steps]
        return steps[0] if steps and update.target not in self.recurrent else None

    def _step_by_step(
        self, tensor: Tensor, update: Equation, step: Node, equations: list[Equation]
    ) -> Node:
        """A read of a running sum, which is wide because its terms come one at a time."""
        space, axes = self.space, update.subscripts
        dtype = FLOAT64 if tensor.dtype is FLOAT32 else tensor.dtype
        running = Tensor(
            space.namer.fresh(f"{tensor.name}_so_far"), Role.LOCAL, dtype, tensor.shape
        )
        self.tensors.append(running)
        each = self._summed(update, (step, *axes))
        value = space.graph.cast(each.value, dtype)
        equations.append(
            Equation(running.name, axes, space.identity("sum", dtype), axes, space.true)
        )
        equations.append(replace(each, target=running.name, value=value, counters=(step, *axes)))
        return space.graph.cast(space.read(running.name, dtype, axes), tensor.dtype)


def _added(space: Space, parts: Sequence[Node]) -> Node:
    """Sums over one range become one."""
    groups: dict[object, list[Node]] = {}
    for number, part in enumerate(parts):
        is_sum = part.action is Action.TOTAL and part.label == "sum"
        groups.setdefault(part.inputs[1].inputs if is_sum else number, []).append(part)
    totals = []
    for first, *others in groups.values():
        if others:
            term, counter = space.opened(first)
            terms = [term, *(space.opened(other, counter)[0] for other in others)]
            first = space.closed("sum", _added(space, terms), counter)
        totals.append(first)
    return reduce(partial(space.apply, "add"), totals)
