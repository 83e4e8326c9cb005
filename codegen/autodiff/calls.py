"""The calls that a program's gradient goes back through, each by its callee's own gradient."""

from collections.abc import Collection, Iterator

from ..ir.program import (
    Builtin,
    Call,
    Choice,
    Comprehension,
    Function,
    Intrinsic,
    Operation,
    Program,
    Property,
    Term,
    Test,
    Variable,
    parts_of,
    within,
)
from ..ir.signature import INPUT_TYPES, Type


def calls_on_the_way(
    program: Program, varied: Collection[str], exact: Collection[str]
) -> list[Call]:
    """Those between the `varied` parameters and the results, the last one first.

    The way ends at the `exact` ops, which give only bools and integers.
    """
    active: set[Variable] = {p for p in program.parameters if p.name in varied}
    sources: dict[Variable, Term] = {}

    def is_active(term: Term) -> bool:
        if isinstance(term, Call) and term.callee.name in exact:
            return False
        return term in active if isinstance(term, Variable) else any(map(is_active, _flow(term)))

    def bind(targets: tuple[Variable, ...], value: Term) -> None:
        for term in reversed([*within(value)]):  # Outer comprehensions first.
            if isinstance(term, Comprehension):
                bind((term.variable,), term.source)
        sources.update(dict.fromkeys(targets, value))
        active.update(targets if is_active(value) else ())

    for statement in program.statements:
        bind(statement.targets, statement.value)
    for result in program.results:
        bind((), result)

    def calls_in(term: Term) -> Iterator[Call]:
        if not is_active(term):
            return
        if isinstance(term, Call):
            yield term
        if isinstance(term, Variable) and term in sources:
            yield from calls_in(sources.pop(term))
        for part in _flow(term):
            yield from calls_in(part)

    return [call for result in program.results for call in calls_in(result)]


def _flow(term: Term) -> tuple[Term, ...]:
    """The parts whose elements the term's own can depend on smoothly."""
    match term:
        case Call(callee, arguments):
            carriers = callee.signature.of_type(*INPUT_TYPES, Type.SCALAR, Type.TENSORS)
            return tuple(arguments[p.name] for p in carriers if p.name in arguments)
        case Intrinsic(Builtin.BESIDE, (value, *_)) | Comprehension(item=value):
            return (value,)
        case Choice(_, chosen, otherwise):
            return chosen, otherwise
        case Operation(Function.LENGTH | Function.IS_NONE) | Test():
            return ()
        case Intrinsic(Builtin.RESULT_TYPE | Builtin.CHECKED) | Property():
            return ()
    return parts_of(term)
