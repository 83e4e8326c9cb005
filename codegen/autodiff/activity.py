"""Which of a composition's values are active: those that depend smoothly on its varied ones."""

from collections.abc import Collection, Iterable

from ..ir.program import (
    Builtin,
    Call,
    Choice,
    Comprehension,
    Function,
    Intrinsic,
    Operation,
    Property,
    Term,
    Test,
    Variable,
    parts_of,
)
from ..ir.signature import INPUT_TYPES, Type


class Activity:
    def __init__(self, varied: Iterable[Variable], exact: Collection[str]) -> None:
        """The `exact` ops give only bools and integers."""
        self._variables = set(varied)
        self._exact = exact

    def __contains__(self, term: Term) -> bool:
        match term:
            case Variable():
                return term in self._variables
            case Call(callee) if callee.name in self._exact:
                return False
            case Comprehension(_, variable, source):
                self.assign((variable,), source)
        return any(part in self for part in _flow(term))

    def assign(self, targets: Iterable[Variable], value: Term) -> None:
        if value in self:
            self._variables.update(targets)


def carriers(call: Call) -> dict[str, Term]:
    """The arguments whose elements it reads."""
    parameters = call.callee.signature.of_type(*INPUT_TYPES, Type.SCALAR, Type.TENSORS)
    return {p.name: call.arguments[p.name] for p in parameters if p.name in call.arguments}


def _flow(term: Term) -> Iterable[Term]:
    """The parts whose elements the term's own can depend on smoothly."""
    match term:
        case Call():
            return carriers(term).values()
        case Intrinsic(Builtin.BESIDE, (value, *_)) | Comprehension(item=value):
            return (value,)
        case Choice(_, chosen, otherwise):
            return chosen, otherwise
        case Operation(Function.LENGTH | Function.IS_NONE) | Test():
            return ()
        case Intrinsic(Builtin.RESULT_TYPE | Builtin.CHECKED) | Property():
            return ()
    return parts_of(term)
