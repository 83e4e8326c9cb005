"""A native op's `shape` and `result_dtype`: compositions that call no op, and give no tensor."""

import ast
from collections.abc import Mapping
from dataclasses import replace

from ...ir.program import (
    Builtin,
    Choice,
    Constant,
    Function,
    Intrinsic,
    Items,
    Operation,
    Program,
    Spread,
    Term,
    Variable,
)
from ...ir.signature import Parameter, Type
from ...problems import Report, map_all, unknown
from ...spec.definition import Definition
from ...spec.entries import Entry
from ..library import Library
from . import conditions, lists
from .composer import Composer
from .evaluator import Given
from .values import Value, terms

_LIST_OF = {Type.SHAPE: Type.SHAPES, Type.DTYPE: Type.DTYPES}
# By name: how it is written, what it takes and what it gives.
_FUNCTIONS = {
    Function.BROADCASTS_TO: ("shape, wider", (Type.SHAPE, Type.SHAPE), Type.BOOL),
    Function.AXIS_INDICES: ("axes, ndim", (Type.AXES, Type.INT), Type.SHAPE),
    Function.WITHOUT: ("shape, axes", (Type.SHAPE, Type.SHAPE), Type.SHAPE),
    Function.INSERTED: ("shape, axes, lengths", (Type.SHAPE,) * 3, Type.SHAPE),
    Function.REPLACED: ("shape, axis, lengths", (Type.SHAPE, Type.INT, Type.SHAPE), Type.SHAPE),
    Function.STEPS: ("start, stop, step", (Type.SCALAR,) * 3, Type.INT),
    Function.WINDOW_COUNTS: ("lengths, kernel, stride, dilation", (Type.SHAPE,) * 4, Type.SHAPE),
}
_NAMES = (*_FUNCTIONS, *lists.FUNCTIONS, "all", "broadcast", "result_type")


def compose_shape_rule(entry: Entry, rule: Definition, gives: Type, library: Library) -> Program:
    """It has only those parameters that it reads. `gives` is what it says of each output."""
    return _RuleComposer(entry, rule, library).run_for(gives)


class _RuleComposer(Composer):
    def run_for(self, gives: Type) -> Program:
        report = Report()
        final = self._run_lines((), report)
        with report.collecting():
            results = self._outputs(final, gives)
        report.raise_if_any()
        program = self._returning(results)
        read = {term for term in program.terms if isinstance(term, Variable)}
        return replace(program, parameters=tuple(p for p in program.parameters if p in read))

    def _declare(self, parameter: Parameter) -> None:
        super()._declare(parameter)
        if parameter.type == Type.COUNTS:
            count = Operation(Function.KNOWN_COUNT, (self.parameters[parameter.name],))
            self.scope[parameter.name] = Value(count, Type.INT, ast.Name(parameter.name), True)

    def _promote_numbers(self) -> None:
        """A number has no axes, whatever its dtype."""

    def _outputs(self, node: ast.expr, gives: Type) -> list[Value]:
        signature = self.entry.signature
        count = signature.output_count
        match node:
            case ast.ListComp() | ast.BinOp(ast.List(), ast.Mult()) if signature.returns_list:
                return [self._list_of(gives, node)]
            case _ if signature.returns_list and gives == Type.SHAPE:
                raise self.error(node, "for a list of results, write a comprehension of shapes")
            case ast.Tuple(items) if len(items) == count > 1:
                return map_all(lambda item: self._output(item, gives), items)
            case _ if count > 1 and gives == Type.SHAPE:
                raise self.error(node, f"give {count} shapes, with commas between them")
            case ast.IfExp(test, ast.Constant(None), shape) if gives == Type.SHAPE:
                is_unknown = conditions.truth(self, test)
                with self.also_knowing(conditions.given_by(self, test, False)):
                    known = Operation(Function.OPTIONAL, (self._output(shape, gives).term,))
                return [Value(Choice(is_unknown.term, Constant(None), known), gives, node, True)]
        return [self._output(node, gives)]

    def _output(self, node: ast.expr, gives: Type) -> Value:
        value = self.one(node)
        if value.type == Type.INT and gives == Type.SHAPE:
            raise self.error(node, f"a shape is a tuple, such as `({value.text},)`, not a number")
        return self.convert(value, gives, "the rule's result")

    def _list_of(self, item: Type, node: ast.expr) -> Value:
        kind = _LIST_OF[item]

        def listed(element: ast.expr) -> Value:
            return Value(Items(kind, (self._output(element, item).term,)), kind, element)

        match node:
            case ast.ListComp(element, clauses) | ast.GeneratorExp(element, clauses):
                return lists.comprehension(self, element, clauses, node, listed)
            case ast.BinOp(ast.List([element]), ast.Mult(), count):
                operands = listed(element), self.convert(count, Type.INT, "`*` beside a list")
                return Value(Operation(Function.REPEATED, terms(operands)), kind, node)
        raise self.error(node, "expected a comprehension, or `[item] * count`")

    def _call(self, name: str, node: ast.Call) -> Value:
        if name not in _NAMES:
            raise self.error(node, unknown("function", name, _NAMES))
        if name in lists.FUNCTIONS:
            return lists.function(self, name, [*node.args], node)
        match name, node.args if not node.keywords else None:
            case "all", [ast.GeneratorExp(test, clauses)]:
                tests = lists.comprehension(self, test, clauses, node, self._listed_test)
                return Value(Operation(Function.ALL, (tests.term,)), Type.BOOL, node)
            case "all", _:
                raise self.error(node, "expected all(test for item in items)")
            case "broadcast", [ast.Starred(shapes)]:
                return _broadcast((Spread(self._list_of(Type.SHAPE, shapes).term),), node)
            case "broadcast", [_, _] as shapes:
                return _broadcast(self._converted(name, shapes, (Type.SHAPE,) * 2), node)
            case "broadcast", _:
                raise self.error(node, "expected broadcast(a, b), or broadcast(*[... for ...])")
            case "result_type", [_, *_]:
                return super()._call(name, node)
            case "result_type", _:
                raise self.error(node, "expected result_type(a, ...)")
        written, takes, gives = _FUNCTIONS[Function(name)]
        if node.keywords or len(node.args) != len(takes):
            raise self.error(node, f"expected {name}({written})")
        operands = self._converted(name, node.args, takes)
        return Value(Operation(Function(name), operands), gives, node)

    def _converted(
        self, function: str, nodes: list[ast.expr], types: tuple[Type, ...]
    ) -> tuple[Term, ...]:
        def convert(pair: tuple[ast.expr, Type]) -> Value:
            return self.convert(*pair, f"{function}()", takes_none=pair[1] == Type.AXES)

        return terms(map_all(convert, zip(nodes, types, strict=True)))

    def _listed_test(self, test: ast.expr) -> Value:
        return Value(Items(Type.SHAPE, (conditions.truth(self, test).term,)), Type.SHAPE, test)

    def _call_op(self, op: Entry, given: Mapping[str, Given], node: ast.expr) -> Value:
        raise self.error(node, f"this would call {op.name}, but a rule computes only with integers")


def _broadcast(shapes: tuple[Term, ...], node: ast.expr) -> Value:
    return Value(Intrinsic(Builtin.BROADCAST, shapes), Type.SHAPE, node)
