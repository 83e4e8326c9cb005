"""An indexed formula for one dtype, as a checked system of equations."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from ...ir.dtypes import BOOL, INT64, DType
from ...ir.graph import Node
from ...ir.indexed.dependence import among, dependences, steps_of, units
from ...ir.indexed.equations import Equation, Role, System, Tensor
from ...ir.indexed.extents import windows_of
from ...ir.kernel import ScalarGraph, Variant
from ...ir.signature import Type
from ...ir.values import Maybe, Seed, Typed
from ...problems import Report, SpecError, error_at
from ...spec.dimensions import fixed_names
from ...spec.entries import Entry
from ..control import run_formula
from ..inlining import Frame, Scope, Typing, definition_for
from ..library import Library
from ..parameters import parameter_values
from .builder import IndexedBuilder
from .statements import StatementTyper
from .steps import MOST_STEPS, with_steps_written_out

# What a recurrence is first taken to read: the lowest kind of number with which it makes sense.
_GUESSES = (False, 0, 0.5)
_MOST_ROUNDS = 8


def evaluate_indexed(entry: Entry, library: Library, variant: Variant) -> ScalarGraph:
    """A recurrence's dtype depends on itself, so the formula is typed until that settles."""
    for guess in _GUESSES[:-1]:
        with suppress(SpecError):
            return _settled(entry, library, variant, guess)
    return _settled(entry, library, variant, _GUESSES[-1])


def _settled(entry: Entry, library: Library, variant: Variant, guess: float) -> ScalarGraph:
    assumed: dict[str, DType] = {}
    for _ in range(_MOST_ROUNDS):
        attempt = _Attempt(entry, library, variant, assumed, guess)
        assumed = attempt.dtypes()
        if all(used == {assumed[name]} for name, used in attempt.typer.read_as.items()):
            return attempt.graph(assumed)
    raise error_at(
        entry.lines["formula"], "the dtype of a recurrence keeps changing; cast its value"
    )


class _Attempt:
    def __init__(
        self,
        entry: Entry,
        library: Library,
        variant: Variant,
        assumed: Mapping[str, DType],
        guess: float,
    ) -> None:
        self.signature = signature = entry.signature
        self.builder = builder = IndexedBuilder()
        self.space = builder.space
        self.unfinished, scope = parameter_values(builder, signature, variant)
        self.lengths = self._name_lengths(scope)
        self.tensors = {
            name: Tensor(name, Role.OUTPUT, BOOL, tuple(map(builder.length_node, shape.lengths)))
            for name, shape in zip(signature.outputs, signature.output_dimensions, strict=True)
        }
        definition = definition_for(entry, variant.dtype, is_inlined=False)
        self.space.namer.reserve([*signature.names, *signature.outputs, *definition.names])
        self.positions: dict[str, Tensor] = {}  # The last input, if there is a seed.
        self._add_operands(scope)
        typing, own = Typing(builder, run_formula), library.seen_from(entry)
        frame = Frame(typing, own, entry, definition, signature.outputs, variant.dtype)
        self.typer = StatementTyper(frame, scope, self.tensors, assumed, builder.literal(guess))
        self.typer.type_lines(definition.indexed_lines)

    def _name_lengths(self, scope: Scope) -> tuple[Node, ...]:
        builder, names = self.builder, fixed_names(self.signature.parameters)
        for name in names:
            builder.lengths[name] = builder.graph.attribute(INT64, f"{name}#length")
            scope[name] = builder.counted(builder.lengths[name])
        for parameter in self.signature.of_type(Type.INT):
            if not parameter.optional:
                builder.lengths[parameter.name] = builder.graph.attribute(INT64, parameter.cpp_name)
        return tuple(builder.lengths[name] for name in names)

    def _add_operands(self, scope: Scope) -> None:
        for parameter, node in zip(self.signature.inputs, self.unfinished.operands, strict=True):
            assert parameter.dimensions
            name, meaning = parameter.name, scope[parameter.name]
            shape = tuple(map(self.builder.length_node, parameter.dimensions.lengths))
            self.tensors[name] = Tensor(name, Role.INPUT, node.dtype, shape)
            operand = meaning.value if isinstance(meaning, Maybe) else meaning
            assert isinstance(operand, Typed)
            read = replace(operand, node=self.space.read(name, node.dtype, ()))
            scope[name] = replace(meaning, value=read) if isinstance(meaning, Maybe) else read
        if positions := self.unfinished.positions:
            name = self.space.namer.fresh(positions.label)
            self.positions[name] = Tensor(name, Role.INPUT, INT64, ())
            for key, seed in scope.items():
                if isinstance(seed, Seed):
                    scope[key] = replace(seed, position=self.space.read(name, INT64, ()))

    def dtypes(self) -> dict[str, DType]:
        """Of the outputs and the declared tensors."""
        typer, report, found = self.typer, Report(), {}
        for name in (t.name for t in self.tensors.values() if t.role is not Role.INPUT):
            own = (each.line for each in typer.written if each.equation.target == name)
            line = next(own, typer.declarations.get(name, typer.definition.last))
            with report.collecting():
                if missing := typer.missing_element(name):
                    raise typer.error(line, f"'{name}' is not covered; add `{missing} = ...`")
            found[name] = typer.dtype_of(name) or BOOL
        report.raise_if_any()
        return found

    def graph(self, dtypes: Mapping[str, DType]) -> ScalarGraph:
        space, typer = self.space, self.typer
        tensors = self.tensors | {
            name: replace(self.tensors[name], dtype=typer.kept_as(name, dtype))
            for name, dtype in dtypes.items()
        }
        tensors |= self.positions
        lines = {typer.equation_of(w, dtypes[w.equation.target]): w.line for w in typer.written}
        for recurrence, line in typer.recurrences:
            tensors |= recurrence.tensors
            lines |= dict.fromkeys(recurrence.equations, line)
        rewritten = {
            equation: with_steps_written_out(self.builder, equation, cycle)
            for cycle in self._unordered(lines)
            for equation in cycle
        }
        if rewritten:
            lines = {rewritten.get(equation, equation): line for equation, line in lines.items()}
            for cycle in self._unordered(lines):
                raise typer.error(lines[cycle[0]], _describe_cycle(cycle))

        defined = {equation.target for equation in lines if not equation.update}
        starts = [self._zeros(tensors[name]) for name in dtypes if name not in defined]
        system = System(space, tensors, (*starts, *lines), self.lengths).without_dead()
        outputs = tuple(
            Typed(space.read(name, tensors[name].dtype, ()), dtypes[name])
            for name in self.signature.outputs
        )
        system = replace(system, windows=windows_of(system), defaults=self._defaults())
        return replace(self.unfinished, outputs=outputs, system=system)

    def _unordered(self, equations: Collection[Equation]) -> Iterator[list[Equation]]:
        """The cycles that are no recurrences."""
        links = dependences([*equations])
        for cycle in (unit for unit in units([*equations], links) if among(unit, links)):
            if any(each.update for each in cycle) or not steps_of(self.space, cycle, links):
                yield cycle

    def _defaults(self) -> dict[Node, int]:
        given = ((p.name, p.default.value) for p in self.signature.of_type(Type.INT) if p.default)
        lengths = self.builder.lengths
        return {
            lengths[name]: value
            for name, value in given
            if name in lengths and isinstance(value, int) and value > 0
        }

    def _zeros(self, tensor: Tensor) -> Equation:
        space, counters = self.space, self.space.counters_over(tensor.shape)
        return Equation(
            tensor.name, counters, space.constant(0, tensor.dtype), counters, space.true
        )


def _describe_cycle(cycle: list[Equation]) -> str:
    names = list(dict.fromkeys(f"'{equation.target}'" for equation in cycle))
    who = f"{' and '.join(names)} read each other" if len(names) > 1 else f"{names[0]} reads itself"
    return (
        f"{who} in an order that is not supported; a recurrence reads a literal number of steps "
        "back along one axis, as in `h[t - 1]`, or always ahead, also in a total over a literal "
        f"range of up to {MOST_STEPS}. To reach further, keep what is needed in a second axis of "
        "`h`; for two axes, step along their anti-diagonals"
    )
