"""Walks a composition's statements and expressions, and says where its mistakes are."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from ...ir.program import (
    Builtin,
    Constant,
    Fallback,
    Function,
    Intrinsic,
    Operation,
    Program,
    Property,
    Statement,
    Variable,
    within,
)
from ...ir.signature import Parameter, Type
from ...problems import Report, map_all, unknown
from ...spec.definition import IGNORED, Assertion, Assignment, Branch, Definition
from ...spec.entries import Entry
from ...spec.operators import Operator, split_operation
from ..library import Library
from . import calls, conditions, floats, lists, operators, subscripts
from .evaluator import Evaluator, Given
from .values import LIST_TYPES, Source, Value, terms

_LITERAL_TYPES = {bool: Type.BOOL, int: Type.INT, float: Type.FLOAT}
_PROPERTIES = {"shape": Type.SHAPE, "dtype": Type.DTYPE, "device": Type.DEVICE, "size": Type.INT}
_UNPACKED, _AS_NUMBER = "_items", "_number_"  # No name in a spec starts with _.


@dataclass(frozen=True)
class Composition:
    program: Program
    calls: tuple[tuple[Entry, ast.expr], ...]  # Each callee, and where it is called.
    limiting_callees: tuple[Entry, ...]  # Those that the op's dtype can reach.
    # The next two count only for tensors whose ranks follow from those of the arguments.
    ranked_callees: tuple[Entry, ...]
    fixed_axes: tuple[int, ...]  # Those that it spells out, or leaves to a callee's default.


def compose(entry: Entry, definition: Definition, library: Library) -> Composition:
    return Composer(entry, definition, library).run()


def compose_batched(entry: Entry, library: Library) -> Program:
    assert entry.batched
    return Composer(entry, entry.batched, library).run_batched()


def compose_rule(entry: Entry, parameter: str, library: Library) -> Program:
    """It takes the op's parameters, then its results, and then their cotangents."""
    is_for_list = any(p.name == parameter for p in entry.signature.of_type(Type.TENSORS))
    composer = Composer(entry, entry.rules_in()[parameter], library)
    return composer.run_rule(Type.TENSORS if is_for_list else Type.OPERAND)


class Composer(Evaluator):
    def __init__(self, entry: Entry, definition: Definition, library: Library) -> None:
        super().__init__(entry, definition, library)
        self.statements: list[Statement] = []
        self.last: ast.expr | None = None  # The expression that gives the result.
        for parameter in entry.signature.parameters:
            self._declare(parameter)

    def run(self) -> Composition:
        signature = self.entry.signature
        report = Report()
        for parameter in signature.of_type(Type.OBJECT):
            report.add(signature.line, f"only `native` takes '{parameter.name}: object'")
        if not signature.first(Type.OPERAND, Type.TENSORS, Type.DTYPE):
            cause = "a composition needs a bare parameter or a `dtype`, for its dtypes to apply to"
            report.add(signature.line, cause)

        final = self._run_lines(signature.outputs, report)
        with report.collecting():
            results = self._results(final)
        report.raise_if_any()

        for variable, line in self.unused.items():
            if variable in self.parameters.values() and self._is_read_by_a_rule(variable.name):
                continue
            report.add(line, f"the composition never uses '{variable.name}'")
        report.raise_if_any()
        callees = tuple(self.calls), tuple(self.limiting_callees), tuple(self.ranked_callees)
        return Composition(self._returning(results), *callees, tuple(self.fixed_axes))

    def _is_read_by_a_rule(self, name: str) -> bool:
        return any(name in rule.names for rule in self.entry.rules_in().values())

    def run_batched(self) -> Program:
        report = Report()
        final = self._run_lines(self.entry.signature.outputs, report)
        with report.collecting():
            results = self._results(final)
        report.raise_if_any()
        return self._returning(results)

    def run_rule(self, gives: Type) -> Program:
        signature, report = self.entry.signature, Report()
        for name in (*signature.result_names, *signature.cotangent_names):
            self._declare(Parameter(name, Type.TENSORS if signature.returns_list else Type.TENSOR))
        final = self._run_lines((), report)
        with report.collecting():
            value = self.one(final)
            # Like one for a tensor, a rule for a list can be a plain 0.
            is_zero = value.term == Constant(0)
            result = value if is_zero else self.convert(value, gives, "a gradient")
        report.raise_if_any()
        return self._returning([result])

    # Statements

    def _declare(self, parameter: Parameter) -> None:
        variable = self.parameters[parameter.name] = Variable(parameter.name)
        self.scope[parameter.name] = Value(
            variable,
            parameter.type,
            ast.Name(parameter.name),
            optional=parameter.optional,
            from_dtype=parameter.type == Type.DTYPE,
            words=parameter.choices,
            seed=parameter.name if parameter.type == Type.SEED else None,
            source=Source.ATTRIBUTE,
            has_given_rank=parameter.type in (Type.OPERAND, Type.TENSOR, Type.TENSORS),
        )

    def _run_lines(self, outputs: tuple[str, ...], report: Report) -> ast.expr:
        """Return the expression that is left."""
        signature = self.entry.signature
        if len(signature.operands) > 1 and not any(p.optional for p in signature.operands):
            self._promote_numbers()
        self.unused = {
            value.term: signature.line
            for value in self.scope.values()
            if value and isinstance(value.term, Variable)
        }
        lines, final = self.definition.split(outputs)
        for line in lines:
            with report.collecting():
                if isinstance(line, Branch):
                    raise self.error(line.node, "a composition chooses with `a if test else b`")
                if not isinstance(line, Assignment | Assertion):
                    remedy = "for a list, write a comprehension"
                    raise self.error(line.node, f"only a formula can have a loop; {remedy}")
                self._run_line(line)
        return final

    def _returning(self, results: list[Value]) -> Program:
        statements = (*self.checks, *_without_idle_numbers(self.statements, results))
        return Program(self.entry.name, (*self.parameters.values(),), statements, terms(results))

    def _run_line(self, line: Assignment | Assertion) -> None:
        if isinstance(line, Assertion):
            assertion = conditions.assertion(self, line.test, line.message)
            self.statements.append(Statement((), assertion))
            return
        names = tuple(target.removeprefix("*") for target in line.targets)
        try:
            value = self.evaluate(line.value)
        finally:
            self.scope |= dict.fromkeys(names)
        if line.unpacks and value.type in (*LIST_TYPES, Type.AXES):
            listed, held = lists.as_list(self, value, "unpacking"), Variable(_UNPACKED)
            items = subscripts.counted_items(self, listed, line.targets)
            self.statements.append(Statement((held,), items))
            parts = subscripts.unpacked(listed, held, line.targets)
            for name, part in zip(names, parts, strict=True):
                if name != IGNORED:
                    self._assign((name,), part)
        elif names != line.targets or (line.unpacks and value.count == 1 == len(names)):
            raise self.error(line.value, "this is no tuple or list; write a name for each value")
        else:
            self._assign(names, self.counted(value, len(names)))

    def _assign(self, names: tuple[str, ...], value: Value) -> None:
        targets = tuple(map(Variable, names))
        if value.number:
            number = Variable(_AS_NUMBER + names[0])
            self.statements.append(Statement((number,), value.number))
            value = replace(value, number=number)
        for target in targets:
            self.scope[target.name] = replace(value, term=target, count=1)
            if target.name != IGNORED:
                self.unused[target] = self.definition.source.place_of(value.node)[0]
        self.statements.append(Statement(targets, value.term))

    def _results(self, node: ast.expr) -> list[Value]:
        signature, self.last = self.entry.signature, node
        count = signature.output_count
        if signature.returns_list:
            return [self.convert(node, Type.TENSORS, "the result")]
        if isinstance(node, ast.Tuple) and len(node.elts) == count > 1:
            return map_all(lambda n: self.convert(n, Type.TENSOR, "an output"), node.elts)
        value = self.evaluate(node)
        if value.type == Type.TENSORS:
            remedy = "end the signature with `-> tuple[Tensor, ...]`, or unpack it"
            raise self.error(node, f"this gives a list of tensors; {remedy}")
        self.counted(value, count)
        return [value if count > 1 else self.convert(value, Type.TENSOR, "the result")]

    def _promote_numbers(self) -> None:
        """Give a number the promoted dtype. In a call by itself, it would become 64 bits wide."""
        names = [parameter.name for parameter in self.entry.signature.operands]
        targets, given = tuple(map(Variable, names)), tuple(self.parameters[n] for n in names)
        self.statements.append(Statement(targets, Intrinsic(Builtin.PROMOTED, given)))
        for target in targets:
            declared = self.scope[target.name]
            self.scope[target.name] = declared and replace(declared, term=target)

    # Expressions

    def evaluate(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(None):
                return Value(Constant(None), None, node)
            case ast.Constant(int() | float() as number):
                return self._literal(number, node)
            case ast.Constant(str(word)):
                return Value(Constant(word), Type.LITERAL, node, words=(word,))
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
                return self._literal(-number, node)
            case ast.Name("inf") if "inf" not in self.scope:
                return floats.infinity(1.0, node)
            case ast.UnaryOp(ast.USub(), ast.Name("inf")) if "inf" not in self.scope:
                return floats.infinity(-1.0, node)
            case ast.Name(name):
                return self.look_up(name, node)
            case ast.Tuple(items) | ast.List(items):
                return lists.display(self, items, node)
            case ast.ListComp(element, clauses) | ast.GeneratorExp(element, clauses):
                return lists.comprehension(self, element, clauses, node)
            case ast.Subscript():
                return subscripts.subscript(self, node)
            case ast.Attribute(owner, name):
                return self._property(self.one(owner), name, node)
            case ast.Call(ast.Name(name)):
                return self._call(name, node)
        if value := self._logic(node):
            return value
        if operation := split_operation(node, elementwise=False):
            return self._operate(*operation, node)
        raise self.error(node, f"`{ast.unparse(node)}` is not supported in a composition")

    def _logic(self, node: ast.expr) -> Value | None:
        match node:
            case ast.IfExp():
                return conditions.choice(self, node)
            case ast.UnaryOp(ast.Not(), operand):
                return conditions.negated(conditions.truth(self, operand), node)
            case ast.Compare(subject, [ast.Is() | ast.IsNot() as how], [ast.Constant(None)]):
                test = conditions.is_none(self, subject, node)
                return test if isinstance(how, ast.Is) else conditions.negated(test, node)
            case ast.Compare(first, [_, _, *_] as tests, others):
                triples = zip([first, *others], tests, others, strict=False)
                links = (ast.Compare(left, [test], [right]) for left, test, right in triples)
                located: list[Given] = [ast.copy_location(link, node) for link in links]
                return conditions.connected(self, ast.And(), located, node)
            case ast.BoolOp(connective, [head, *others]):
                value = self.one(head)
                if isinstance(connective, ast.Or) and value.type != Type.BOOL:
                    return self._first_given(value, others, node)
                return conditions.connected(self, connective, [value, *others], node)
        return None

    def _literal(self, number: float, node: ast.expr) -> Value:
        if not abs(number) < (2**63 if isinstance(number, int) else float("inf")):
            raise self.error(node, "this number is too large")
        integers = (number,) if isinstance(number, int) else ()
        kind = _LITERAL_TYPES[type(number)]
        return Value(Constant(number), kind, node, integers=integers, source=Source.ATTRIBUTE)

    def _property(self, owner: Value, name: str, node: ast.expr) -> Value:
        if not owner.is_tensor:
            raise self.error(node, f"only a tensor has .{name}")
        owner = self.convert(owner, Type.OPERAND, f"the owner of .{name}")
        if name == "ndim":
            length = Operation(Function.LENGTH, (Property(owner.term, "shape"),))
            return Value(length, Type.INT, node)
        if name in _PROPERTIES:
            value = Value(
                Property(owner.term, name), _PROPERTIES[name], node, source=Source.ATTRIBUTE
            )
            return replace(value, has_given_rank=name == "shape" and owner.has_given_rank)
        ops = self.library.properties
        if name not in ops:
            raise self.error(node, unknown("property", name, [*_PROPERTIES, "ndim", *ops]))
        given = {ops[name].signature.names[0]: owner}
        return self._call_op(ops[name], given, node)

    def _first_given(self, first: Value, others: list[ast.expr], node: ast.expr) -> Value:
        if not others:
            return first
        if not first.optional or first.type not in (Type.DTYPE, Type.DEVICE):
            raise self.error(node, "`or` goes after a test, or a dtype or device that may be None")
        rest = self._first_given(self.one(others[0]), others[1:], node)
        if rest.type != first.type or rest.optional:
            raise self.error(node, f"`or` must end with a {first.type}, not {rest}")
        return Value(Fallback(first.term, rest.term), first.type, node, from_dtype=first.from_dtype)

    def _call(self, name: str, node: ast.Call) -> Value:
        if name == "result_type" and node.args and not node.keywords:
            operands = map_all(lambda n: self.convert(n, Type.OPERAND, "result_type()"), node.args)
            return Value(Intrinsic(Builtin.RESULT_TYPE, terms(operands)), Type.DTYPE, node)
        # The first argument tells `sum(x)` from `sum(x.shape)`.
        first = self.one(node.args[0]) if name in lists.FUNCTIONS and node.args else None
        if name in lists.FUNCTIONS and lists.means_function(self, name, first, node):
            return lists.function(self, name, [first, *node.args[1:]] if first else [], node)
        callee = calls.callee_named(self, name, node)
        given = calls.arguments_of(self, callee, node)
        if floats.means_root(self, name, node):
            value = given[callee.signature.names[0]] = self.one(node.args[0])
            return floats.computed(name, [value], node, lambda: self._call_op(callee, given, node))
        if first and not callee.signature.is_variadic:
            given[callee.signature.names[0]] = first
        return self._call_op(callee, given, node)

    def _call_op(self, op: Entry, given: Mapping[str, Given], node: ast.expr) -> Value:
        return calls.call(self, op, given, node, node is self.last)

    def _operate(self, operator: Operator, operands: list[ast.expr], node: ast.expr) -> Value:
        values = map_all(self.one, operands)
        if value := operators.operate(self, operator, values, node):
            return value
        call = partial(self._call_owner, operator, values, node)
        return floats.computed(operator.symbol, values, node, call)

    def _call_owner(self, operator: Operator, values: list[Value], node: ast.expr) -> Value:
        if (op := self.library.owner_of(operator)) is None:
            raise self.error(node, f"no op has `operator: {operator.symbol}`")
        return self._call_op(op, dict(zip(op.signature.names, values, strict=True)), node)


def _without_idle_numbers(statements: list[Statement], results: list[Value]) -> list[Statement]:
    """A local's number is needed only if it meets a length."""
    kept: list[Statement] = []
    read = {v for result in results for v in within(result.term) if isinstance(v, Variable)}
    for statement in reversed(statements):
        if not any(t.name.startswith(_AS_NUMBER) and t not in read for t in statement.targets):
            read.update(v for v in within(statement.value) if isinstance(v, Variable))
            kept.append(statement)
    return kept[::-1]
