"""The filter that writes a program of calls as C++."""

from collections.abc import Iterable, Iterator
from types import EllipsisType

from ..ir.dtypes import DType
from ..ir.names import Namer, cpp_dtype, cpp_name
from ..ir.program import (
    Assertion,
    Builtin,
    Call,
    Choice,
    Comprehension,
    Constant,
    Fallback,
    Intrinsic,
    Items,
    Lookup,
    Operation,
    Program,
    Property,
    Shaping,
    Slice,
    Spread,
    Statement,
    Term,
    Test,
    Variable,
    View,
    parts_of,
    within,
)
from ..ir.signature import Default, Parameter
from ..spec.definition import IGNORED
from .wrapping import message_pieces

__all__ = ["cpp_shape_rule", "cpp_statements"]

_CONNECTIVES = {"and": "&&", "or": "||"}


def cpp_statements(program: Program, has_out: bool) -> list[str]:
    """The body of the op's function, whose last call gets `out`."""
    writer = _Cpp(program)
    return [*writer.statements(), writer.delivery(has_out)]


def cpp_shape_rule(program: Program) -> list[str]:
    writer = _Cpp(program)
    statements, shapes = list(writer.statements()), writer.listed(program.results)
    match program.results:
        case (Property(Variable() as owner),) if owner in program.parameters:
            return [*statements, f"return std::cref({shapes});"]
    return [*statements, f"return {f'std::array{{{shapes}}}' if program.results[1:] else shapes};"]


class _Cpp:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.names = {parameter: cpp_name(parameter.name) for parameter in program.parameters}
        self.namer = Namer(parameter.name for parameter in program.parameters)

    def statements(self) -> Iterator[str]:
        read = {term for term in self.program.terms if isinstance(term, Variable)}
        for parameter in (each for each in self.program.parameters if each not in read):
            yield f"static_cast<void>({self.names[parameter]});  // Only the gradient reads it."
        for statement in self.program.statements:
            match statement:
                case Statement(targets, Intrinsic(Builtin.PROMOTED, operands)):
                    yield from self._promoted(targets, operands)
                case Statement((), Assertion(test, message)):
                    yield f"if ({self.term(Test('not', (test,)))}) {{"
                    yield f"  checked::refuse({', '.join(message_pieces(message, self.term))});"
                    yield "}"
                case Statement((), check):
                    yield f"{self.term(check)};"
                case Statement(targets, value):
                    written = self._tight(value)
                    self.names |= {target: self._fresh(target) for target in targets}
                    declared = self.listed(targets)
                    yield f"const auto {f'[{declared}]' if targets[1:] else declared} = {written};"

    def delivery(self, has_out: bool) -> str:
        match results := self.program.results:
            case (result,) if not has_out:
                return f"return {self.term(result)};"
            case (Call() as call,) if call.callee.has_out:
                return f"return {self._call(call, 'out')};"
            case (result,):
                return f"return deliver({self.term(result)}, out);"
        return f"return deliver<{len(results)}>({{{self.listed(results)}}}, out);"

    def _fresh(self, variable: Variable) -> str:
        return self.namer.fresh(
            "ignored" if variable.name == IGNORED else variable.name.lstrip("_")
        )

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
            case Constant(value) if not isinstance(value, EllipsisType):
                return cpp_dtype(value) if isinstance(value, DType) else Default(value).cpp
            case Items(kind, items) if any(isinstance(item, Spread) for item in items):
                return f"checked::joined<{kind.cpp}>({self.listed(items)})"
            case Items(kind, items):
                return f"{kind.cpp}{{{self.listed(items)}}}"
            case Property(tensor, name):
                return f"{self._tight(tensor)}.{name}()"
            case Fallback(first, otherwise):
                return f"{self.term(first)}.value_or({self.term(otherwise)})"
            case Intrinsic(Builtin.RESULT_TYPE, operands):
                return f"result_type({{{self.listed(operands)}}})"
            case Intrinsic(Builtin.CHECKED, (dtype,)):
                return f"definitions::{cpp_name(self.program.name)}.checked({self.term(dtype)})"
            case Intrinsic(Builtin.AS_TENSOR, (operand,)):
                return f"{self._tight(operand)}.to_tensor()"
            case Intrinsic(Builtin.NUMBER_AS_TENSOR, (number,)):
                return f"Operand({self.term(number)}).to_tensor()"
            case Intrinsic(Builtin.AS_SCALAR, (operand,)):
                return f"Operand({self.term(operand)}).to_scalar()"
            case Intrinsic(Builtin.BROADCAST, shapes):
                return f"checked::broadcast({self.listed(shapes)})"
            case Intrinsic(Builtin.BESIDE, (result, *others)):
                return f"beside({self.term(result)}, {{{self.listed(others)}}})"
            case Call():
                return self._call(term)
        assert isinstance(term, Shaping), term
        return self._shaping(term)

    def _shaping(self, term: Shaping) -> str:
        match term:
            case Spread(items):
                return self.term(items)
            case Comprehension(kind, variable, source, test, item):
                self.names[variable] = self._fresh(variable)
                bodies = (self._lambda(variable, body) for body in (test, item) if body)
                return f"checked::each<{kind.cpp}>({', '.join([self.term(source), *bodies])})"
            case Slice(start, stop, step):
                parts = {"start": start, "stop": stop, "step": step}.items()
                fields = (f".{name} = {self.term(p)}" for name, p in parts if p != Constant(None))
                return f"checked::Slice{{{', '.join(fields)}}}"
            case Lookup(items, index):
                function = "part" if isinstance(index, Slice) else "item"
                return f"checked::{function}({self.listed([items, index])})"
            case View(tensor, key):
                return f"checked::view({self.term(tensor)}, {{{', '.join(map(self._index, key))}}})"
            case Operation(function, operands):
                return f"checked::{function}({self.listed(operands)})"
            case Test("not", (operand,)):
                return f"!{self._tight(operand)}"
            case Test(operator, operands):
                return f" {_CONNECTIVES.get(operator, operator)} ".join(map(self._tight, operands))
        assert isinstance(term, Choice), term
        return "{} ? {} : {}".format(*map(self._tight, parts_of(term)))

    def _tight(self, term: Term) -> str:
        return f"({self.term(term)})" if isinstance(term, Test | Choice) else self.term(term)

    def _index(self, index: Term) -> str:
        match index:
            case Constant(None):
                return "checked::NewAxis()"
            case Constant(EllipsisType()):
                return "checked::Ellipsis()"
        return self.term(index)

    def _lambda(self, variable: Variable, body: Term) -> str:
        name = f" {self.names[variable]}" if variable in within(body) else ""
        return f"[&](const auto&{name}) {{ return {self.term(body)}; }}"

    def _call(self, call: Call, *more: str) -> str:
        def argument(parameter: Parameter) -> str:
            if parameter.name in call.arguments:
                return self.term(call.arguments[parameter.name])
            assert parameter.default
            return parameter.default.cpp

        arguments = [*map(argument, call.callee.signature.parameters), *more]
        return f"opweave::{cpp_name(call.callee.name)}({', '.join(arguments)})"
