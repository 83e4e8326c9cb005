"""Evaluates an op on given values: by itself, or in the middle of another's formula."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..ir import dtypes
from ..ir.builder import Builder
from ..ir.dtypes import DType, Kind
from ..ir.graph import Action, Level, Node, walk
from ..ir.marks import Contribution, Inlined, NoGradientError
from ..ir.signature import ATTRIBUTE_DTYPES, Parameter, Type
from ..ir.values import (
    Maybe,
    Meaning,
    MisuseError,
    Number,
    Origin,
    Seed,
    Typed,
    Value,
    common_dtype,
)
from ..problems import AlreadyReportedError, SpecError, error_at
from ..spec.definition import Definition
from ..spec.entries import Entry, Promotion, serves_every_dtype
from .library import Library, describe_circle

Scope = dict[str, Meaning]


@dataclass
class Typing:
    """What an op and the ops inlined in it share."""

    builder: Builder
    run: Callable[["Frame", Scope], list[Value]]
    functions: Mapping[str, Callable[..., Value]] = field(default_factory=dict)
    expressions: int = 0


@dataclass(slots=True)
class Frame:
    """A formula that is being evaluated."""

    typing: Typing
    library: Library
    entry: Entry | None  # None in the rule of a primitive.
    definition: Definition
    outputs: tuple[str, ...]
    dtype: DType
    caller: "Frame | None" = None

    @property
    def chain(self) -> list["Frame"]:
        return [*self.caller.chain, self] if self.caller else [self]


def evaluate_op(
    typing: Typing,
    library: Library,
    entry: Entry,
    dtype: DType,
    scope: Scope,
    caller: Frame | None = None,
) -> list[Typed]:
    """The outputs of an op whose operands promote to `dtype`."""
    builder, dtype = typing.builder, entry.promoted(dtype)
    operands = {p.name: scope[p.name] for p in entry.signature.operands}
    if entry.promote is Promotion.EXACT and all(map(_is_exact, operands.values())):
        dtype = dtype if dtype.is_exact else dtypes.INT64
    else:
        scope = scope | {
            name: _changed(meaning, lambda value: _promoted(builder, entry, value, dtype))
            for name, meaning in operands.items()
        }

    definition = definition_for(entry, dtype, is_inlined=caller is not None)
    outputs = entry.signature.outputs
    frame = Frame(typing, library.seen_from(entry), entry, definition, outputs, dtype, caller)
    # By formula and not by op, so that a complex formula can use the real one.
    if caller and any(outer.definition is definition for outer in caller.chain):
        raise MisuseError(
            describe_circle([outer.entry.name for outer in frame.chain if outer.entry])
        )
    row_uses = builder.row_uses
    results = [builder.settle(value, dtype) for value in typing.run(frame, dict(scope))]
    if builder.marks.are_on and (entry.declines_gradient or entry.rules_in(dtype)):
        return _with_own_gradient(entry, frame, scope, results, builder.row_uses != row_uses)
    return results


def inline(frame: Frame, callee: Entry, arguments: Scope) -> Meaning:
    operands = [_present(arguments[parameter.name]) for parameter in callee.signature.operands]
    given = [value for value in operands if value is not None]
    numbers = [value for value in given if isinstance(value, Number)]
    if numbers == given and (number := _inline_on_numbers(frame, callee, arguments, numbers)):
        return number
    outputs = _inline_in(frame, callee, arguments, common_dtype(given, frame.dtype))
    return tuple(outputs) if len(outputs) > 1 else outputs[0]


def _inline_in(frame: Frame, callee: Entry, arguments: Scope, dtype: DType) -> list[Typed]:
    if callee.dtypes is not None and dtype not in callee.dtypes:
        raise MisuseError(f"{callee.name}() does not take {dtype}")
    scope = dict(arguments)
    for parameter in callee.signature.parameters:
        if value := _present(arguments.get(parameter.name)):
            passed = _as_parameter(frame.typing.builder, callee, parameter, value, dtype)
            scope[parameter.name] = _holding(arguments[parameter.name], passed)
    return evaluate_op(frame.typing, frame.library, callee, dtype, scope, frame)


def _inline_on_numbers(
    frame: Frame, callee: Entry, arguments: Scope, numbers: list[Number]
) -> Number | None:
    """So that `rsqrt(2)` is a number too."""
    builder, widest = frame.typing.builder, common_dtype(numbers)
    if widest not in (callee.dtypes or ()) or callee.signature.output_count > 1:
        return None
    if callee.signature.first(Type.SEED):
        return None
    row_uses = builder.row_uses
    (result,) = _inline_in(frame, callee, arguments, widest)
    if builder.row_uses != row_uses or result.dtype not in dtypes.DEFAULTS.values():
        return None
    number = builder.numbers.of(result.node, is_counted=any(n.is_counted for n in numbers))
    stands_alone = result.dtype.is_exact and any(n.stands_alone for n in numbers)
    return replace(number, stands_alone=number.stands_alone or stands_alone)


def _promoted(builder: Builder, entry: Entry, value: Value, dtype: DType) -> Typed:
    converted = builder.convert(value, dtype)
    if isinstance(value, Number):
        return converted
    origin = value.origin or Origin(value.dtype)
    return replace(converted, origin=replace(origin, dtype=entry.promoted(origin.dtype)))


def _as_parameter(
    builder: Builder, callee: Entry, parameter: Parameter, value: Value, dtype: DType
) -> Value:
    """The value as the callee would see it in a call of its own."""
    place = f"'{parameter.name}' of {callee.name}()"
    if parameter.type == Type.SCALAR:
        return builder.cast(value, dtype)
    if parameter.type in ATTRIBUTE_DTYPES:
        kind = ATTRIBUTE_DTYPES[parameter.type].kind
        if isinstance(value, Typed) or value.kind > kind:
            raise MisuseError(f"{place} takes a literal or attribute of type {parameter.type}")
        if kind == Kind.FLOAT and value.kind < kind and value.literal is None:
            return builder.numbers.of(value.in_dtype(dtypes.FLOAT64))
        return replace(value, kind=kind, stands_alone=False)
    if parameter.dtype:
        is_number = isinstance(value, Number)
        own = common_dtype([value], parameter.dtype)
        if value.kind > parameter.dtype.kind or not (is_number or parameter.dtype.holds(own)):
            raise MisuseError(f"{place} takes {parameter.dtype}, not {own}")
        value = builder.convert(value, parameter.dtype)
    if parameter.type == Type.PER_ROW and builder.settle(value).node.level > Level.ROW:
        raise MisuseError(f"{place} takes one value for each row")
    return value


def _with_own_gradient(
    entry: Entry, frame: Frame, scope: Scope, results: list[Typed], uses_rows: bool
) -> list[Typed]:
    """The results, marked so that their gradient comes from the op's `gradient` key."""
    builder = frame.typing.builder
    given = {
        parameter: value
        for parameter in entry.signature.inputs
        if isinstance(value := _present(scope[parameter.name]), Typed)
    }
    inputs = {parameter: value for parameter, value in given.items() if value.kind >= Kind.FLOAT}
    uses_rows = uses_rows or entry.signature.first(Type.PER_ROW) is not None
    level = max([value.node.level for value in given.values()], default=Level.UNIFORM)
    # A rule counts on the shapes that the op has by itself.
    keeps_shapes = frame.caller is None or (
        level == Level.ELEMENT if uses_rows else all(r.node.level >= level for r in results)
    )
    # The rules of opweave's own ops only restate their formulas, which can serve instead.
    is_restatement = frame.library.parent is None and entry.gradient is not None
    if not inputs or (is_restatement and not keeps_shapes):
        return results
    level = max(level, *(result.node.level for result in results))

    def rule(cotangents: Sequence[Value], number: int) -> Contribution:
        if entry.gradient is None:
            raise NoGradientError(f"it calls {entry.name}, which has `gradient: none`")
        if not keeps_shapes:
            raise NoGradientError(f"the `gradient` of {entry.name} does not fit a call's shapes")
        parameter = list(inputs)[number]
        if parameter.name not in entry.gradient:
            raise NoGradientError(f"{entry.name} has no rule for '{parameter.name}'")
        # A complex formula is not smooth part by part, so its result must keep the mark.
        own = marked if frame.dtype.kind == Kind.COMPLEX and builder.marks.are_on else results
        names = entry.signature.result_names + entry.signature.cotangent_names
        known = scope | dict(zip(names, [*own, *cotangents], strict=True))
        known[parameter.name] = inputs[parameter]
        row_uses = builder.row_uses
        value = _rule_value(frame, entry.gradient[parameter.name], known, own)
        if builder.row_uses != row_uses and not uses_rows:
            cause = "works along an axis, but its formula does not"
            raise NoGradientError(f"the `gradient` of {entry.name} {cause}")
        is_per_row = parameter.type == Type.PER_ROW
        return Contribution(value, max(Level.ROW, value.node.level) if is_per_row else level)

    others = (scope.get(p.name) for p in entry.signature.parameters if p not in inputs)
    nodes = [*(value.node for value in inputs.values()), *_varying_with_counters(others)]
    is_built_in = frame.library.parent is None
    origin = Inlined(entry.name, is_built_in, frame.caller is None, frame.dtype, scope)
    marked = builder.marks.mark(results, nodes, rule, mixes_elements=uses_rows, origin=origin)
    return marked


def _varying_with_counters(arguments: Iterable[Meaning]) -> Iterator[Node]:
    """In an indexed formula a call varies with these, even if only its rule reads them."""
    for argument in arguments:
        match _present(argument) or argument:
            case Typed(node) | Seed(_, node):
                pass
            case Number(kind, in_dtype, literal=None):
                node = in_dtype(dtypes.DEFAULTS[kind])
            case _:
                continue
        if any(each.action is Action.COUNTER for each in walk([node])):
            yield node


def _rule_value(
    frame: Frame, rule: Mapping[DType, Definition], known: Scope, results: Sequence[Typed]
) -> Typed:
    assert frame.entry
    builder = frame.typing.builder
    of_rule = replace(frame, definition=rule[frame.dtype], outputs=(), caller=None)
    # A rule is as precise as its formula. Both complex dtypes then also share one kernel's code.
    draws = frame.entry.signature.first(Type.SEED)  # Those would change with the precision.
    if frame.dtype is dtypes.COMPLEX64 and all(map(_is_narrowed, results)) and not draws:
        of_rule.dtype = dtypes.COMPLEX128
        known = {name: _widened(builder, meaning) for name, meaning in known.items()}
    try:
        return builder.settle(frame.typing.run(of_rule, known)[0], of_rule.dtype)
    except SpecError as error:
        # Such a rule may have been written with only real values in mind.
        if frame.dtype.kind != Kind.COMPLEX or not serves_every_dtype(rule) or not error.problems:
            raise
        cause = f"the `gradient` of {frame.entry.name} needs a rule under `complex`"
        raise NoGradientError(f"{cause}, since {error.problems[0].cause}") from None


def _is_narrowed(value: Typed) -> bool:
    node = value.node
    is_cast = node.action is Action.CAST and node.dtype is dtypes.COMPLEX64
    return is_cast and node.inputs[0].dtype is dtypes.COMPLEX128


def _widened(builder: Builder, meaning: Meaning) -> Meaning:
    value = _present(meaning)
    if not isinstance(value, Typed) or value.dtype is not dtypes.COMPLEX64:
        return meaning
    node = value.node.inputs[0] if _is_narrowed(value) else value.node
    return _holding(meaning, builder.convert(Typed(node, node.dtype), dtypes.COMPLEX128))


def definition_for(entry: Entry, dtype: DType, *, is_inlined: bool) -> Definition:
    if entry.formula is None or (is_inlined and not entry.dtypes):
        raise AlreadyReportedError
    if dtype not in entry.formula:
        needed = dict.fromkeys([*map(entry.promoted, entry.dtypes or ()), dtype])
        missing = ", ".join(dtype.name for dtype in needed if dtype not in entry.formula)
        raise error_at(entry.lines["formula"], f"no formula for {missing}")
    return entry.formula[dtype]


def _is_exact(meaning: Meaning) -> bool:
    return isinstance(meaning, Typed | Number) and meaning.kind <= Kind.INTEGER


def _present(meaning: Meaning) -> Value | None:
    value = meaning.value if isinstance(meaning, Maybe) else meaning
    return value if isinstance(value, Typed | Number) else None


def _holding(meaning: Meaning, value: Value) -> Meaning:
    return replace(meaning, value=value) if isinstance(meaning, Maybe) else value


def _changed(meaning: Meaning, change: Callable[[Value], Value]) -> Meaning:
    value = _present(meaning)
    return _holding(meaning, change(value)) if value else None
