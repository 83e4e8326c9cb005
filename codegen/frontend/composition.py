"""A composition, or the gradient rule of a composed or native op, as a program of calls."""

import ast
from dataclasses import dataclass, replace

from ..ir import dtypes
from ..ir.program import (
    Builtin,
    Call,
    Callee,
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
from ..ir.signature import AXIS_TYPES, INPUT_TYPES, NUMBER_TYPES, Parameter, Type
from ..problems import AlreadyReportedError, Report, map_all, unknown
from ..spec.definition import IGNORED, Assignment, Definition
from ..spec.entries import Entry
from ..spec.operators import split_operation
from ..spec.signatures import bind
from . import hints
from .library import Library

_TENSOR_TYPES = (Type.OPERAND, Type.TENSOR)
_LITERAL_TYPES = {bool: Type.BOOL, int: Type.INT, float: Type.FLOAT}
_PROPERTIES = {"shape": Type.SHAPE, "dtype": Type.DTYPE, "device": Type.DEVICE, "size": Type.INT}

# What C++ converts by itself, beyond a type to the same type.
_ALSO_ACCEPTS = {
    **dict.fromkeys(INPUT_TYPES, (*_TENSOR_TYPES, *NUMBER_TYPES)),
    Type.SCALAR: NUMBER_TYPES,
    Type.FLOAT: (Type.INT,),
    Type.SEED: (Type.INT,),
    Type.AXIS: (Type.INT,),
    Type.AXES: (Type.INT, Type.AXIS),
    Type.AXIS_PAIRS: (Type.INT,),
}


@dataclass(frozen=True)
class Composition:
    program: Program
    calls: tuple[tuple[Entry, ast.expr], ...]  # Each callee, and where it is called.
    fixed_axes: tuple[int, ...]  # Those that it spells out, or leaves to a callee's default.


@dataclass(frozen=True)
class _Value:
    term: Term
    type: Type | None  # None for the literal None.
    optional: bool = False
    from_dtype: bool = False  # It is the op's `dtype` parameter, perhaps with a fallback.
    integers: tuple[int, ...] = ()  # The literals that it is made of.
    count: int = 1  # How many tensors, for a call to an op with several outputs.

    def __str__(self) -> str:
        return f"{self.type} or None" if self.optional else str(self.type)


def compose(entry: Entry, definition: Definition, library: Library) -> Composition:
    return _Composer(entry, definition, library).run()


def compose_rule(entry: Entry, definition: Definition, library: Library) -> Program:
    """It takes the op's parameters, then its results, and then their cotangents."""
    return _Composer(entry, definition, library).run_rule()


class _Composer:
    def __init__(self, entry: Entry, definition: Definition, library: Library) -> None:
        self.entry = entry
        self.definition = definition
        self.library = library
        self.error = definition.source.error
        self.calls: list[tuple[Entry, ast.expr]] = []
        self.fixed_axes: list[int] = []
        self.checks: list[Statement] = []  # They come before all else.
        self.statements: list[Statement] = []
        self.parameters = {name: Variable(name) for name in entry.signature.names}
        # None stands for a name whose assignment had a mistake.
        self.scope: dict[str, _Value | None] = {
            p.name: _Value(self.parameters[p.name], p.type, p.optional, p.type == Type.DTYPE)
            for p in entry.signature.parameters
        }
        self.unused: dict[Variable, int] = {}  # The line of each.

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
            report.add(line, f"the composition never uses '{variable.name}'")
        report.raise_if_any()
        return Composition(self._returning(results), tuple(self.calls), tuple(self.fixed_axes))

    def run_rule(self) -> Program:
        signature, report = self.entry.signature, Report()
        for name in (*signature.result_names, *signature.cotangent_names):
            self.parameters[name] = Variable(name)
            self.scope[name] = _Value(self.parameters[name], Type.TENSOR)
        final = self._run_lines((), report)
        with report.collecting():
            result = self._convert(final, Type.OPERAND, "a gradient")
        report.raise_if_any()
        return self._returning([result])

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
                if not isinstance(line, Assignment):
                    raise self.error(line.node, "only a formula can have a loop, `if` or `assert`")
                self._assign(line)
        return final

    def _returning(self, results: list[_Value]) -> Program:
        statements = (*self.checks, *self.statements)
        return Program(self.entry.name, (*self.parameters.values(),), statements, _terms(results))

    def _assign(self, line: Assignment) -> None:
        try:
            value = self._counted(self._evaluate(line.value), line.value, len(line.targets))
        finally:
            self.scope |= dict.fromkeys(line.targets)
        targets = tuple(map(Variable, line.targets))
        for target in targets:
            self.scope[target.name] = replace(value, term=target, count=1)
            if target.name != IGNORED:
                self.unused[target] = self.definition.source.place_of(line.value)[0]
        self.statements.append(Statement(targets, value.term))

    def _results(self, node: ast.expr) -> list[_Value]:
        count = self.entry.signature.output_count
        if isinstance(node, ast.Tuple) and len(node.elts) == count > 1:
            return map_all(lambda n: self._convert(n, Type.TENSOR, "an output"), node.elts)
        if isinstance(node, ast.Name) and self.entry.signature.outputs and count == 1:
            return [self._convert(node, Type.TENSOR, "an output")]
        value = self._counted(self._evaluate(node, is_last=True), node, count)
        if not self.calls or self.calls[-1][1] is not node:
            raise self.error(node, "a composition ends with a call to an op")
        return [value]

    def _counted(self, value: _Value, node: ast.expr, count: int) -> _Value:
        if value.count != count:
            raise self.error(node, f"this gives {value.count} value(s), where {count} belong")
        return value

    def _promote_numbers(self) -> None:
        """Give a number the promoted dtype. In a call by itself, it would become 64 bits wide."""
        names = [parameter.name for parameter in self.entry.signature.operands]
        targets, given = tuple(map(Variable, names)), tuple(self.parameters[n] for n in names)
        self.statements.append(Statement(targets, Intrinsic(Builtin.PROMOTED, given)))
        self.scope |= {target.name: _Value(target, Type.OPERAND) for target in targets}

    def _one_value(self, node: ast.expr) -> _Value:
        return self._counted(self._evaluate(node), node, 1)

    def _evaluate(self, node: ast.expr, *, is_last: bool = False) -> _Value:
        match node:
            case ast.Constant(None):
                return _Value(Constant(None), None)
            case ast.Constant(int() | float() as number):
                return self._literal(number, node)
            case ast.Constant(str(word)):
                return _Value(Constant(word), Type.LITERAL)
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
                return self._literal(-number, node)
            case ast.Name(name):
                return self._look_up(name, node)
            case ast.Tuple(items) | ast.List(items):
                lengths = map_all(lambda n: self._convert(n, Type.INT, "a length or axis"), items)
                return _shape(lengths)
            case ast.Attribute(owner, name):
                return self._property(self._one_value(owner), name, node)
            case ast.BoolOp(ast.Or(), [first, *others]):
                return self._first_given(self._one_value(first), others, node)
            case ast.Call(ast.Name("result_type"), [_, *_] as arguments, []):
                operands = map_all(
                    lambda n: self._convert(n, Type.OPERAND, "result_type()"), arguments
                )
                return _Value(Intrinsic(Builtin.RESULT_TYPE, _terms(operands)), Type.DTYPE)
            case ast.Call(ast.Name(name)):
                callee = self._callee(name, node)
                bound = bind(callee.signature, node, self.definition.source)
                return self._call(callee, bound, node, is_last)
        if operation := split_operation(node, elementwise=False):
            operator, given = operation
            if (op := self.library.owner_of(operator)) is None:
                raise self.error(node, f"no op has `operator: {operator.symbol}`")
            return self._call(op, dict(zip(op.signature.names, given, strict=True)), node, is_last)
        raise self.error(node, f"`{ast.unparse(node)}` is not supported in a composition")

    def _literal(self, number: float, node: ast.expr) -> _Value:
        if not abs(number) < (2**63 if isinstance(number, int) else float("inf")):
            raise self.error(node, "this number is too large")
        integers = (number,) if isinstance(number, int) else ()
        kind = _LITERAL_TYPES[type(number)]
        return _Value(Constant(number), kind, integers=integers)

    def _look_up(self, name: str, node: ast.expr) -> _Value:
        if name in self.scope:
            if (value := self.scope[name]) is None:
                raise AlreadyReportedError
            if isinstance(value.term, Variable):
                self.unused.pop(value.term, None)
            return value
        if name in dtypes.BY_NAME:
            return _Value(Constant(dtypes.BY_NAME[name]), Type.DTYPE)
        raise self.error(node, unknown("name", name, [*self.scope, *dtypes.BY_NAME]))

    def _property(self, owner: _Value, name: str, node: ast.expr) -> _Value:
        if owner.type not in _TENSOR_TYPES or owner.optional:
            raise self.error(node, f"only a tensor has .{name}")
        if name not in _PROPERTIES:
            raise self.error(node, unknown("property", name, _PROPERTIES))
        return _Value(Property(owner.term, name), _PROPERTIES[name])

    def _first_given(self, first: _Value, others: list[ast.expr], node: ast.expr) -> _Value:
        if not others:
            return first
        if not first.optional or first.type not in (Type.DTYPE, Type.DEVICE):
            raise self.error(node, "`or` goes after a dtype or device that may be None")
        rest = self._first_given(self._one_value(others[0]), others[1:], node)
        if rest.type != first.type or rest.optional:
            raise self.error(node, f"`or` must end with a {first.type}, not {rest}")
        return _Value(Fallback(first.term, rest.term), first.type, from_dtype=first.from_dtype)

    def _callee(self, name: str, node: ast.expr) -> Entry:
        library = self.library
        if name == self.entry.name and library.parent and name in library.parent:
            library = library.parent
        if name not in library:
            if hint := hints.dotted_call(name, library.namespaces, self.scope):
                raise self.error(node, f"unknown op '{name}'; {hint}")
            raise self.error(node, unknown("op", name, [*library, "result_type"]))
        if (callee := library[name]) is None:
            raise AlreadyReportedError
        if callee.signature.returns_list or callee.signature.is_variadic:
            raise self.error(
                node, f"a composition cannot call {name}(), whose tensors vary in number"
            )
        return callee

    def _call(self, op: Entry, given: dict[str, ast.expr], node: ast.expr, is_last: bool) -> _Value:
        signature = op.signature
        passed = [parameter for parameter in signature.parameters if parameter.name in given]
        values = map_all(lambda parameter: self._argument(op, parameter, given), passed)
        for axis in signature.of_type(*AXIS_TYPES):
            if axis not in passed and axis.default and isinstance(axis.default.value, int):
                self.fixed_axes.append(axis.default.value)
        self.calls.append((op, node))

        is_inherited = self.library.seen_from(op) is not self.library
        callee = Callee(op.name, signature, is_inherited, has_out="native" not in op.lines)
        term: Term = Call(callee, {p.name: v.term for p, v in zip(passed, values, strict=True)})
        if not is_last and signature.operands and signature.output_count == 1:
            term = self._beside_tensors(term, op, given)
        return _Value(term, Type.TENSOR, count=signature.output_count)

    def _beside_tensors(self, call: Term, callee: Entry, given: dict[str, ast.expr]) -> Term:
        """A call on numbers alone gives a CPU tensor, which must join the op's other tensors."""
        tensors = [p for p in self.entry.signature.of_type(*_TENSOR_TYPES) if not p.optional]
        operands = [given.get(parameter.name) for parameter in callee.signature.operands]
        follows_a_call = any(node is earlier for node in operands for _, earlier in self.calls)
        names_device = any(p.name in given for p in callee.signature.of_type(Type.DEVICE))
        if not tensors or follows_a_call or names_device:
            return call
        return Intrinsic(Builtin.BESIDE, (call, *(self.parameters[p.name] for p in tensors)))

    def _argument(self, callee: Entry, parameter: Parameter, given: dict[str, ast.expr]) -> _Value:
        is_axis = parameter.type in AXIS_TYPES
        place = f"'{parameter.name}' of {callee.name}()"
        takes_none = parameter.optional or is_axis
        match given[parameter.name]:
            case ast.Constant(str(word)) as node if word not in (parameter.choices or (word,)):
                raise self.error(node, unknown(parameter.name, word, parameter.choices))
            case ast.Name(name) as node if parameter.choices and name in self.parameters:
                [own] = (p for p in self.entry.signature.parameters if p.name == name)
                if refused := [word for word in own.choices if word not in parameter.choices]:
                    raise self.error(node, f"'{name}' can be '{refused[0]}', which {place} cannot")
        value = self._convert(given[parameter.name], parameter.type, place, takes_none)
        self.fixed_axes += value.integers if is_axis else ()
        if value.from_dtype and not self.entry.signature.operands:
            return self._checked_dtype(value, given)
        return value

    def _checked_dtype(self, dtype: _Value, given: dict[str, ast.expr]) -> _Value:
        """With no operands, an op's dtypes constrain the dtype that it passes on."""
        passed = [node.id for node in given.values() if isinstance(node, ast.Name)]
        tensors = [p for p in self.entry.signature.of_type(Type.TENSOR) if p.name in passed]
        if not (dtype.optional and tensors):
            return replace(dtype, term=Intrinsic(Builtin.CHECKED, (dtype.term,)))
        # The callee would fall back on the tensor's dtype, and refuse it under its own name.
        own = Property(self.parameters[tensors[0].name], "dtype")
        chosen = Fallback(self.parameters["dtype"], own)
        if (check := Statement((), Intrinsic(Builtin.CHECKED, (chosen,)))) not in self.checks:
            self.checks.append(check)
        return dtype

    def _convert(
        self, node: ast.expr, wanted: Type, place: str, takes_none: bool = False
    ) -> _Value:
        if wanted == Type.TENSORS and isinstance(node, ast.List | ast.Tuple):
            items = map_all(lambda n: self._convert(n, Type.TENSOR, place), node.elts)
            return _Value(Items(wanted, _terms(items)), wanted)
        value = self._one_value(node)
        if (value.optional or value.type is None) and not takes_none:
            raise self.error(node, f"{place} cannot be None; give a fallback with `or`")
        if value.type in (None, wanted, *_ALSO_ACCEPTS.get(wanted, ())):
            return value
        if not value.optional:
            if wanted == Type.TENSOR and value.type == Type.OPERAND:
                return _Value(Intrinsic(Builtin.AS_TENSOR, (value.term,)), wanted)
            if wanted == Type.SHAPE and value.type == Type.INT:
                return _shape([value])
            if wanted == Type.AXES and value.type == Type.SHAPE:
                return value
            if wanted == Type.SCALAR and value.type in _TENSOR_TYPES:
                return _Value(Intrinsic(Builtin.AS_SCALAR, (value.term,)), wanted)
        raise self.error(node, f"{place} takes {wanted}, not {value}")


def _terms(values: list[_Value]) -> tuple[Term, ...]:
    return tuple(value.term for value in values)


def _shape(lengths: list[_Value]) -> _Value:
    integers = tuple(number for length in lengths for number in length.integers)
    return _Value(Items(Type.SHAPE, _terms(lengths)), Type.SHAPE, integers=integers)
