"""The filters that write a program of calls as C++, and as Python over `_calls`."""

from collections.abc import Iterable, Iterator

from ..ir.dtypes import DType
from ..ir.names import Namer, cpp_dtype, cpp_name
from ..ir.program import (
    Builtin,
    Call,
    Constant,
    Fallback,
    Intrinsic,
    Items,
    Program,
    Property,
    Statement,
    Term,
    Variable,
)
from ..ir.signature import Default, Parameter
from ..spec.definition import IGNORED

__all__ = ["cpp_statements", "python_statements"]


def cpp_statements(program: Program) -> list[str]:
    """The body of the op's function, whose last call gets `out`."""
    return list(_Cpp(program).statements())


def python_statements(program: Program) -> list[str]:
    """The ops are in `_ops`, and those that a pack inherits in `_opweave`."""
    writer, lines = _Python(program), []
    for statement in program.statements:
        targets = f"{writer.listed(statement.targets)} = " if statement.targets else ""
        lines.append(targets + writer.term(statement.value))
    first, *others = program.results
    return [*lines, f"return {writer.as_tuple(program.results) if others else writer.term(first)}"]


class _Cpp:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.names = {parameter: cpp_name(parameter.name) for parameter in program.parameters}
        self.namer = Namer(parameter.name for parameter in program.parameters)

    def statements(self) -> Iterator[str]:
        for statement in self.program.statements:
            match statement:
                case Statement(targets, Intrinsic(Builtin.PROMOTED, operands)):
                    yield from self._promoted(targets, operands)
                case Statement((), check):
                    yield f"{self.term(check)};"
                case Statement(targets, value):
                    written = self.term(value)
                    wishes = {t: "ignored" if t.name == IGNORED else t.name for t in targets}
                    self.names |= {t: self.namer.fresh(wish) for t, wish in wishes.items()}
                    declared = self.listed(targets)
                    yield f"const auto {f'[{declared}]' if targets[1:] else declared} = {written};"
        match self.program.results:
            case (Call() as call,) if call.callee.has_out:
                yield f"return {self._call(call, 'out')};"
            case (result,):
                yield f"return deliver({self.term(result)}, out);"
            case results:
                yield f"return deliver<{len(results)}>({{{self.listed(results)}}}, out);"

    def _promoted(self, targets: Iterable[Variable], operands: tuple[Term, ...]) -> Iterator[str]:
        dtype = self.namer.fresh("promoted")
        yield f"const DType {dtype} = result_type({{{self.listed(operands)}}});"
        for target, given in zip(targets, map(self.term, operands), strict=True):
            local = self.names[target] = self.namer.fresh(f"typed_{target.name}")
            typed = f"{given}.tensor() ? {given} : {given}.to_tensor({dtype}).item()"
            yield f"const Operand {local} = {typed};"

    def listed(self, terms: Iterable[Term]) -> str:
        return ", ".join(map(self.term, terms))

    def term(self, term: Term) -> str:
        match term:
            case Variable():
                return self.names[term]
            case Constant(value):
                return cpp_dtype(value) if isinstance(value, DType) else Default(value).cpp
            case Items(kind, items):
                return f"{kind.cpp}{{{self.listed(items)}}}"
            case Property(tensor, name):
                return f"{self.term(tensor)}.{name}()"
            case Fallback(first, otherwise):
                return f"{self.term(first)}.value_or({self.term(otherwise)})"
            case Intrinsic(Builtin.RESULT_TYPE, operands):
                return f"result_type({{{self.listed(operands)}}})"
            case Intrinsic(Builtin.CHECKED, (dtype,)):
                return f"definitions::{cpp_name(self.program.name)}.checked({self.term(dtype)})"
            case Intrinsic(Builtin.AS_TENSOR, (operand,)):
                return f"{self.term(operand)}.to_tensor()"
            case Intrinsic(Builtin.AS_SCALAR, (operand,)):
                return f"Operand({self.term(operand)}).to_scalar()"
            case Intrinsic(Builtin.BESIDE, (result, *others)):
                return f"beside({self.term(result)}, {{{self.listed(others)}}})"
        assert isinstance(term, Call), term
        return self._call(term)

    def _call(self, call: Call, *more: str) -> str:
        def argument(parameter: Parameter) -> str:
            if parameter.name in call.arguments:
                return self.term(call.arguments[parameter.name])
            assert parameter.default
            return parameter.default.cpp

        arguments = [*map(argument, call.callee.signature.parameters), *more]
        return f"opweave::{cpp_name(call.callee.name)}({', '.join(arguments)})"


class _Python:
    def __init__(self, program: Program) -> None:
        self.program = program

    def listed(self, terms: Iterable[Term]) -> str:
        return ", ".join(map(self.term, terms))

    def as_tuple(self, terms: tuple[Term, ...]) -> str:
        return f"({self.listed(terms)}{',' * (len(terms) == 1)})"

    def term(self, term: Term) -> str:
        match term:
            case Variable(name):
                return name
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
                method = {Builtin.PROMOTED: "typed", Builtin.AS_TENSOR: "as_array"}.get(kind, kind)
                return f"_calls.{method}({self.listed(operands)})"
        assert isinstance(term, Call), term
        # Only what is given, since a later opweave may have further parameters.
        callee = term.callee
        by_position = callee.signature.names[: callee.signature.positional_only_count]
        arguments = [
            f"{name}=" * (name not in by_position) + self.term(value)
            for name, value in term.arguments.items()
        ]
        op = f'{"_opweave" if callee.is_inherited else "_ops"}["{callee.name}"]'
        return f"_calls.call({', '.join([op, *arguments])})"
