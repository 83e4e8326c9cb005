"""Checks a composition, and writes it as calls to the C++ API and as Python steps."""

import ast
from dataclasses import dataclass, replace

from . import dtypes
from .entries import Entry
from .library import Library
from .names import Namer, cpp_name
from .operators import split_operation
from .problems import AlreadyReportedError, Report, map_all, unknown
from .program import IGNORED, Assignment, Loop, Program
from .signature import AXIS_TYPES, INPUT_TYPES, NUMBER_TYPES, Default, Parameter, Type

_TENSOR_TYPES = (Type.OPERAND, Type.TENSOR)
_LITERAL_TYPES = {bool: Type.BOOL, int: Type.INT, float: Type.FLOAT}
_PROPERTIES = {"shape": Type.SHAPE, "dtype": Type.DTYPE, "device": Type.DEVICE, "size": Type.INT}

# What C++ converts by itself, beyond a type to the same type.
_ALSO_ACCEPTS = {
    **dict.fromkeys(INPUT_TYPES, (*_TENSOR_TYPES, *NUMBER_TYPES)),
    Type.SCALAR: NUMBER_TYPES,
    Type.FLOAT: (Type.INT,),
    Type.AXIS: (Type.INT,),
    Type.AXES: (Type.INT, Type.AXIS),
    Type.AXIS_PAIRS: (Type.INT,),
}


@dataclass(frozen=True)
class Composition:
    statements: tuple[str, ...]
    python: tuple[str, ...]  # Over `_steps`, and the ops in `_ops` and `_opweave`.
    calls: tuple[tuple[Entry, ast.expr], ...]  # Each callee, and where it is called.
    fixed_axes: tuple[int, ...]  # Those that it spells out, or leaves to a callee's default.

    @property
    def has_lists(self) -> bool:
        return any(callee.signature.has_lists for callee, _ in self.calls)


@dataclass(frozen=True)
class _Value:
    cpp: str
    python: str
    type: Type | None  # None for the literal None.
    optional: bool = False
    from_dtype: bool = False  # It is the op's `dtype` parameter, perhaps with a fallback.
    integers: tuple[int, ...] = ()  # The literals that it is made of.
    count: int = 1  # How many tensors, for a call to an op with several outputs.

    def __str__(self) -> str:
        return f"{self.type} or None" if self.optional else str(self.type)


def compose(entry: Entry, program: Program, library: Library) -> Composition:
    return _Composer(entry, program, library).run()


def compose_rule(entry: Entry, program: Program, library: Library) -> Composition:
    """A gradient of a native or composed op. Only Python runs these."""
    return _Composer(entry, program, library).run_rule()


class _Composer:
    def __init__(self, entry: Entry, program: Program, library: Library) -> None:
        self.entry = entry
        self.program = program
        self.library = library
        self.error = program.source.error
        self.calls: list[tuple[Entry, ast.expr]] = []
        self.fixed_axes: list[int] = []
        self.checks: dict[str, str] = {}  # From C++ to Python.
        self.statements: list[str] = []
        self.python: list[str] = []
        # None stands for a name whose assignment had a mistake.
        self.scope: dict[str, _Value | None] = {
            p.name: _Value(p.cpp_name, p.name, p.type, p.optional, p.type == Type.DTYPE)
            for p in entry.signature.parameters
        }
        self.unused: dict[str, tuple[int, str]] = {}  # Each C++ name's line and own name.

    def run(self) -> Composition:
        signature = self.entry.signature
        report = Report()
        for parameter in signature.of_type(Type.OBJECT):
            report.add(signature.line, f"only `native` takes '{parameter.name}: object'")
        if not signature.first(Type.OPERAND, Type.TENSORS, Type.DTYPE):
            cause = "a composition needs a bare parameter or a `dtype`, for its dtypes to apply to"
            report.add(signature.line, cause)

        final = self._run_steps(signature.outputs, report)
        with report.collecting():
            result = self._result(final)
        report.raise_if_any()

        for line, name in self.unused.values():
            report.add(line, f"the composition never uses '{name}'")
        report.raise_if_any()
        return self._returning(result)

    def run_rule(self) -> Composition:
        signature, report = self.entry.signature, Report()
        for name in (*signature.result_names, *signature.cotangent_names):
            self.scope[name] = _Value(cpp_name(name), name, Type.TENSOR)
        final = self._run_steps((), report)
        with report.collecting():
            result = self._convert(final, Type.OPERAND, "a gradient")
        report.raise_if_any()
        return self._returning(result)

    def _run_steps(self, outputs: tuple[str, ...], report: Report) -> ast.expr:
        """Return the expression that is left."""
        signature = self.entry.signature
        namer = Namer(self.scope)
        if len(signature.operands) > 1 and not any(p.optional for p in signature.operands):
            self._type_numbers(namer)
        self.unused = {v.cpp: (signature.line, name) for name, v in self.scope.items() if v}
        steps, final = self.program.split(outputs)
        for step in steps:
            with report.collecting():
                if isinstance(step, Loop):
                    raise self.error(step.node, "only a formula can have a loop")
                self._assign(step, namer)
        return final

    def _returning(self, result: _Value) -> Composition:
        return Composition(
            (*self.checks, *self.statements, f"return {result.cpp};"),
            (*self.checks.values(), *self.python, f"return {result.python}"),
            tuple(self.calls),
            tuple(self.fixed_axes),
        )

    def _assign(self, step: Assignment, namer: Namer) -> None:
        try:
            value = self._counted(self._evaluate(step.value), step.value, len(step.targets))
        finally:
            self.scope |= dict.fromkeys(step.targets)
        locals_ = [namer.fresh("ignored" if name == IGNORED else name) for name in step.targets]
        for name, local in zip(step.targets, locals_, strict=True):
            self.scope[name] = replace(value, cpp=local, python=name, count=1)
            if name != IGNORED:
                self.unused[local] = (self.program.source.place_of(step.value)[0], name)
        declared = f"[{', '.join(locals_)}]" if value.count > 1 else locals_[0]
        self.statements.append(f"const auto {declared} = {value.cpp};")
        self.python.append(f"{', '.join(step.targets)} = {value.python}")

    def _result(self, node: ast.expr) -> _Value:
        count = self.entry.signature.output_count
        if isinstance(node, ast.Tuple) and len(node.elts) == count > 1:
            parts = map_all(lambda n: self._convert(n, Type.TENSOR, "an output"), node.elts)
            return _Value(f"deliver<{count}>({_braced(parts)}, out)", _tuple(parts), Type.TENSOR)
        if isinstance(node, ast.Name) and self.entry.signature.outputs and count == 1:
            value = self._convert(node, Type.TENSOR, "an output")
            return replace(value, cpp=f"deliver({value.cpp}, out)")
        value = self._counted(self._evaluate(node, out=True), node, count)
        if not self.calls or self.calls[-1][1] is not node:
            raise self.error(node, "a composition ends with a call to an op")
        return value

    def _counted(self, value: _Value, node: ast.expr, count: int) -> _Value:
        if value.count != count:
            raise self.error(node, f"this gives {value.count} value(s), where {count} belong")
        return value

    def _type_numbers(self, namer: Namer) -> None:
        """Give a number the promoted dtype. In a step by itself, it would become 64 bits wide."""
        operands = self.entry.signature.operands
        dtype = namer.fresh("promoted")
        listed = ", ".join(parameter.cpp_name for parameter in operands)
        self.statements.append(f"const DType {dtype} = result_type({{{listed}}});")
        for parameter in operands:
            given, local = parameter.cpp_name, namer.fresh(f"typed_{parameter.name}")
            typed = f"{given}.tensor() ? {given} : {given}.to_tensor({dtype}).item()"
            self.statements.append(f"const Operand {local} = {typed};")
            self.scope[parameter.name] = _Value(local, parameter.name, Type.OPERAND)
        names = ", ".join(parameter.name for parameter in operands)
        self.python.append(f"{names} = _steps.typed({names})")

    def _one_value(self, node: ast.expr) -> _Value:
        return self._counted(self._evaluate(node), node, 1)

    def _evaluate(self, node: ast.expr, *, out: bool = False) -> _Value:
        match node:
            case ast.Constant(None):
                return _Value("std::nullopt", "None", None)
            case ast.Constant(int() | float() as number):
                return self._literal(number, node)
            case ast.Constant(str(word)):
                return _Value(Default(word).cpp, repr(word), Type.LITERAL)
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
                python = f"_steps.result_type({_listed(operands)})"
                return _Value(f"result_type({_braced(operands)})", python, Type.DTYPE)
            case ast.Call(ast.Name(name)):
                callee = self._callee(name, node)
                return self._call(
                    callee, callee.signature.bind(node, self.program.source), node, out
                )
        if operation := split_operation(node, elementwise=False):
            operator, given = operation
            if (op := self.library.owner_of(operator)) is None:
                raise self.error(node, f"no op has `operator: {operator.symbol}`")
            return self._call(op, dict(zip(op.signature.names, given, strict=True)), node, out)
        raise self.error(node, f"`{ast.unparse(node)}` is not supported in a composition")

    def _literal(self, number: float, node: ast.expr) -> _Value:
        if not abs(number) < (2**63 if isinstance(number, int) else float("inf")):
            raise self.error(node, "this number is too large")
        integers = (number,) if isinstance(number, int) else ()
        kind = _LITERAL_TYPES[type(number)]
        return _Value(Default(number).cpp, repr(number), kind, integers=integers)

    def _look_up(self, name: str, node: ast.expr) -> _Value:
        if name in self.scope:
            if (value := self.scope[name]) is None:
                raise AlreadyReportedError
            self.unused.pop(value.cpp, None)
            return value
        if name in dtypes.BY_NAME:
            return _Value(f"DType::{cpp_name(name)}", f'"{name}"', Type.DTYPE)
        raise self.error(node, unknown("name", name, [*self.scope, *dtypes.BY_NAME]))

    def _property(self, owner: _Value, name: str, node: ast.expr) -> _Value:
        if owner.type not in _TENSOR_TYPES or owner.optional:
            raise self.error(node, f"only a tensor has .{name}")
        if name not in _PROPERTIES:
            raise self.error(node, unknown("property", name, _PROPERTIES))
        return _Value(f"{owner.cpp}.{name}()", f"_steps.{name}({owner.python})", _PROPERTIES[name])

    def _first_given(self, first: _Value, others: list[ast.expr], node: ast.expr) -> _Value:
        if not others:
            return first
        if not first.optional or first.type not in (Type.DTYPE, Type.DEVICE):
            raise self.error(node, "`or` goes after a dtype or device that may be None")
        rest = self._first_given(self._one_value(others[0]), others[1:], node)
        if rest.type != first.type or rest.optional:
            raise self.error(node, f"`or` must end with a {first.type}, not {rest}")
        cpp, python = f"{first.cpp}.value_or({rest.cpp})", f"({_or(first.python, rest.python)})"
        return _Value(cpp, python, first.type, from_dtype=first.from_dtype)

    def _callee(self, name: str, node: ast.expr) -> Entry:
        library = self.library
        if name == self.entry.name and library.parent and name in library.parent:
            library = library.parent
        if name not in library:
            raise self.error(node, unknown("op", name, [*library, "result_type"]))
        if (callee := library[name]) is None:
            raise AlreadyReportedError
        if callee.signature.returns_list or callee.signature.is_variadic:
            raise self.error(
                node, f"a composition cannot call {name}(), whose tensors vary in number"
            )
        is_foreign = library.seen_from(callee) is not self.library
        if is_foreign and not all(p.fits_table for p in callee.signature.parameters):
            raise self.error(node, f"a pack cannot call {name}(), for the types of its parameters")
        return callee

    def _call(self, callee: Entry, given: dict[str, ast.expr], node: ast.expr, out: bool) -> _Value:
        signature = callee.signature
        values = map_all(lambda p: self._argument(callee, p, given), signature.parameters)
        self.calls.append((callee, node))
        takes_out = "native" not in callee.lines
        arguments = [value.cpp for value in values] + ["out"] * (out and takes_out)

        # Only what is given, since a later opweave may have further parameters.
        table = "_ops" if self.library.seen_from(callee) is self.library else "_opweave"
        in_python = [f'{table}["{callee.name}"]'] + [
            f"{name}=" * (index >= signature.positional_only_count) + value.python
            for index, (name, value) in enumerate(zip(signature.names, values, strict=True))
            if name in given
        ]
        call = _Value(
            f"opweave::{cpp_name(callee.name)}({', '.join(arguments)})",
            f"_steps.call({', '.join(in_python)})",
            Type.TENSOR,
            count=signature.output_count,
        )
        if not out and signature.operands and call.count == 1:
            return self._beside_tensors(call, callee, given)
        return replace(call, cpp=f"deliver({call.cpp}, out)") if out and not takes_out else call

    def _beside_tensors(self, call: _Value, callee: Entry, given: dict[str, ast.expr]) -> _Value:
        """A step on numbers alone gives a CPU tensor, which must join the op's other tensors."""
        tensors = [p for p in self.entry.signature.of_type(*_TENSOR_TYPES) if not p.optional]
        operands = [given.get(parameter.name) for parameter in callee.signature.operands]
        follows_a_step = any(node is step for node in operands for _, step in self.calls)
        names_device = any(p.name in given for p in callee.signature.of_type(Type.DEVICE))
        if not tensors or follows_a_step or names_device:
            return call
        return _Value(
            f"beside({call.cpp}, {{{', '.join(p.cpp_name for p in tensors)}}})",
            f"_steps.beside({call.python}, {', '.join(p.name for p in tensors)})",
            Type.TENSOR,
        )

    def _argument(self, callee: Entry, parameter: Parameter, given: dict[str, ast.expr]) -> _Value:
        is_axis = parameter.type in AXIS_TYPES
        if parameter.name not in given:
            assert parameter.default is not None
            if is_axis and isinstance(parameter.default.value, int):
                self.fixed_axes.append(parameter.default.value)
            return _Value(parameter.default.cpp, str(parameter.default), parameter.type)
        place = f"'{parameter.name}' of {callee.name}()"
        takes_none = parameter.optional or is_axis
        match given[parameter.name]:
            case ast.Constant(str(word)) as node if word not in (parameter.choices or (word,)):
                raise self.error(node, unknown(parameter.name, word, parameter.choices))
        value = self._convert(given[parameter.name], parameter.type, place, takes_none)
        self.fixed_axes += value.integers if is_axis else ()
        if value.from_dtype and not self.entry.signature.operands:
            return self._checked_dtype(value, given)
        return value

    def _checked_dtype(self, dtype: _Value, given: dict[str, ast.expr]) -> _Value:
        """With no operands, an op's dtypes constrain the dtype that it passes on."""
        cpp = f"definitions::{cpp_name(self.entry.name)}.checked("
        python = f'_steps.checked(_ops["{self.entry.name}"], '
        passed = [node.id for node in given.values() if isinstance(node, ast.Name)]
        tensors = [p for p in self.entry.signature.of_type(Type.TENSOR) if p.name in passed]
        if not (dtype.optional and tensors):
            return replace(dtype, cpp=f"{cpp}{dtype.cpp})", python=f"{python}{dtype.python})")
        # The callee would fall back on the tensor's dtype, and refuse it under its own name.
        check = f"{cpp}dtype.value_or({tensors[0].cpp_name}.dtype()));"
        self.checks[check] = f"{python}{_or('dtype', f'_steps.dtype({tensors[0].name})')})"
        return dtype

    def _convert(
        self, node: ast.expr, wanted: Type, place: str, takes_none: bool = False
    ) -> _Value:
        if wanted == Type.TENSORS and isinstance(node, ast.List | ast.Tuple):
            items = map_all(lambda n: self._convert(n, Type.TENSOR, place), node.elts)
            return _Value(f"Tensors{_braced(items)}", _tuple(items), wanted)
        value = self._one_value(node)
        if (value.optional or value.type is None) and not takes_none:
            raise self.error(node, f"{place} cannot be None; give a fallback with `or`")
        if value.type in (None, wanted, *_ALSO_ACCEPTS.get(wanted, ())):
            return value
        if not value.optional:
            if wanted == Type.TENSOR and value.type == Type.OPERAND:
                return _Value(
                    f"{value.cpp}.to_tensor()", f"_steps.as_array({value.python})", wanted
                )
            if wanted == Type.SHAPE and value.type == Type.INT:
                return _shape([value])
            if wanted == Type.AXES and value.type == Type.SHAPE:
                return value
            if wanted == Type.SCALAR and value.type in _TENSOR_TYPES:
                return _Value(f"Operand({value.cpp}).to_scalar()", value.python, wanted)
        raise self.error(node, f"{place} takes {wanted}, not {value}")


def _braced(values: list[_Value]) -> str:
    return f"{{{', '.join(value.cpp for value in values)}}}"


def _listed(values: list[_Value]) -> str:
    return ", ".join(value.python for value in values)


def _tuple(values: list[_Value]) -> str:
    return f"({_listed(values)}{',' * (len(values) == 1)})"


def _shape(lengths: list[_Value]) -> _Value:
    integers = tuple(number for length in lengths for number in length.integers)
    return _Value(f"Shape{_braced(lengths)}", _tuple(lengths), Type.SHAPE, integers=integers)


def _or(first: str, fallback: str) -> str:
    return f"{fallback} if {first} is None else {first}"
