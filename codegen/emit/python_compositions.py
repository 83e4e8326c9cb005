"""The filter that writes a program of calls as Python over `_calls`."""

from collections.abc import Iterable, Iterator
from types import EllipsisType

from ..ir.dtypes import DType
from ..ir.program import (
    Assertion,
    Builtin,
    Call,
    Choice,
    Comprehension,
    Constant,
    Fallback,
    Function,
    Intrinsic,
    Items,
    Lookup,
    Operation,
    Program,
    Property,
    Shaping,
    Slice,
    Spread,
    Term,
    Test,
    Variable,
    View,
)
from ..ir.signature import AXIS_TYPES, Signature, Type
from .literals import quoted
from .wrapping import message_pieces

__all__ = ["python_statements"]

_METHODS = {
    Builtin.PROMOTED: "typed",
    Builtin.AS_TENSOR: "as_array",
    Builtin.NUMBER_AS_TENSOR: "as_array",
}
_READERS = {
    **dict.fromkeys((Type.INT, Type.AXIS), "integer"),
    **dict.fromkeys((Type.SHAPE, Type.AXES), "integers"),
}


def python_statements(program: Program, signature: Signature) -> list[str]:
    """The ops are in `_ops`, and those that a pack inherits in `_opweave`.

    A parameter may have the name of a built-in function, so the code calls none.
    """
    return list(_Python(program).statements(signature))


class _Python:
    def __init__(self, program: Program) -> None:
        self.program = program

    def statements(self, signature: Signature) -> Iterator[str]:
        has_words = any(parameter.choices for parameter in signature.parameters)
        if has_words or any(isinstance(term, Shaping) for term in self.program.terms):
            yield f'_checked = _calls.checks_of("{self.program.name}")'
            yield from self._readings(signature)
        for statement in self.program.statements:
            if isinstance(assertion := statement.value, Assertion):
                yield f"if not {self.term(assertion.test)}:"
                pieces = message_pieces(assertion.message, self.term)
                yield f"    _checked.refuse({', '.join(pieces)})"
                continue
            targets = f"{self.listed(statement.targets)} = " if statement.targets else ""
            yield targets + self.term(statement.value)
        first, *others = self.program.results
        yield f"return {self.as_tuple(self.program.results) if others else self.term(first)}"

    def _readings(self, signature: Signature) -> Iterator[str]:
        """Arguments arrive as the caller gave them, which is enough only for passing them on."""
        used = {term.name for term in self.program.terms if isinstance(term, Variable)}
        for parameter in (p for p in signature.parameters if p.name in used):
            name = parameter.name
            if parameter.type in _READERS:
                read = f'_checked.{_READERS[parameter.type]}("{name}", {name})'
                takes_none = parameter.optional or parameter.type in AXIS_TYPES
                yield (
                    f"{name} = (None if {name} is None else {read})"
                    if takes_none
                    else f"{name} = {read}"
                )
            elif parameter.choices:
                choices = ", ".join(map(quoted, parameter.choices))
                yield f'_checked.word("{name}", {name}, {choices})'

    def listed(self, terms: Iterable[Term]) -> str:
        return ", ".join(map(self.term, terms))

    def as_tuple(self, terms: tuple[Term, ...]) -> str:
        return f"({self.listed(terms)}{',' * (len(terms) == 1)})"

    def term(self, term: Term) -> str:
        match term:
            case Variable(name):
                return name
            case Constant(EllipsisType()):
                return "..."
            case Constant(value):
                return f'"{value}"' if isinstance(value, DType) else repr(value)
            case Items(_, items):
                return self.as_tuple(items)
            case Property(tensor, name):
                return f"_calls.{name}({self.term(tensor)})"
            case Fallback(first, otherwise):
                given = self.term(first)
                return f"({self.term(otherwise)} if {given} is None else {given})"
            case Intrinsic(Builtin.CHECKED, (dtype,)):
                return f'_calls.checked(_ops["{self.program.name}"], {self.term(dtype)})'
            case Intrinsic(Builtin.AS_SCALAR, (operand,)):
                return self.term(operand)
            case Intrinsic(kind, operands):
                return f"_calls.{_METHODS.get(kind, kind)}({self.listed(operands)})"
            case Call():
                return self._call(term)
        assert isinstance(term, Shaping), term
        return self._shaping(term)

    def _call(self, call: Call) -> str:
        # Only what is given, since a later opweave may have further parameters.
        callee = call.callee
        by_position = callee.signature.names[: callee.signature.positional_only_count]
        arguments = [
            f"{name}=" * (name not in by_position) + self.term(value)
            for name, value in call.arguments.items()
        ]
        op = f'{"_opweave" if callee.is_inherited else "_ops"}["{callee.name}"]'
        return f"_calls.call({', '.join([op, *arguments])})"

    def _shaping(self, term: Shaping) -> str:
        match term:
            case Spread(items):
                return f"*{self.term(items)}"
            case Comprehension():
                return f"_checked.each({' '.join(self._clauses(term))})"
            case Slice(start, stop, step):
                parts = ("" if p == Constant(None) else self.term(p) for p in (start, stop, step))
                return ":".join(parts).removesuffix(":")
            case Lookup(items, index):
                return f"_checked.items({self.term(items)})[{self.term(index)}]"
            case View(tensor, key):
                return f"_checked.view({self.term(tensor)})[{self.listed(key) or '()'}]"
            case Operation(Function.GIVEN | Function.OPTIONAL, (operand,)):
                return self.term(operand)
            case Operation(Function.IS_NONE, (operand,)):
                return f"({self.term(operand)} is None)"
            case Operation(function, operands):
                return f"_checked.{function}({self.listed(operands)})"
            case Test("not", (operand,)):
                return f"(not {self.term(operand)})"
            case Test(operator, operands):
                return f"({f' {operator} '.join(map(self.term, operands))})"
        assert isinstance(term, Choice), term
        test, chosen, otherwise = map(self.term, (term.test, term.chosen, term.otherwise))
        return f"({chosen} if {test} else {otherwise})"

    def _clauses(self, term: Comprehension) -> list[str]:
        """The item, and then each `for`."""
        clause = f"for {term.variable.name} in {self.term(term.source)}"
        clause += f" if {self.term(term.test)}" if term.test else ""
        match term.item:
            case Spread(Comprehension() as inner):
                item, *clauses = self._clauses(inner)
                return [item, clause, *clauses]
        return [self.term(term.item), clause]
