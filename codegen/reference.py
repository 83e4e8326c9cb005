"""The NumPy function that an op's generated tests compare it with.

The names that it adds start with an underscore, which no name in a spec can.
"""

import ast
from collections import defaultdict

from . import dtypes
from .entries import Entry
from .library import Library
from .operators import split_operation
from .primitives import CONSTANTS
from .program import Program
from .signature import AXIS_TYPES, Parameter, Type
from .text import listing

_INDENT = 4


def reference_body(entry: Entry, entries: Library) -> list[str]:
    """The entry's `reference`, or else its own formula or composition, spelled for NumPy."""
    if entry.reference is not None:
        return _statement("return ", entry.reference)
    if entry.compose is not None:
        return _CompositionSpeller(entry, entries).lines(entry.compose)
    return _formula_body(entry, entries)


def _statement(start: str, value: ast.expr, indent: int = _INDENT) -> list[str]:
    """Lines that fit once they are indented by `indent`, if the value is a call."""
    if not isinstance(value, ast.Call):
        return [start + ast.unparse(value)]
    arguments = map(ast.unparse, [*value.args, *value.keywords])
    opening = ast.unparse(ast.Call(value.func, [], [])).removesuffix(")")
    first, *others = listing(arguments, start + opening, ")", indent).split("\n")
    return [first, *(line[indent:] for line in others)]


def _indented(lines: list[str]) -> list[str]:
    return [" " * _INDENT + line for line in lines]


def _call(function: str, *arguments: ast.expr, **keywords: ast.expr) -> ast.expr:
    named = [ast.keyword(name, value) for name, value in keywords.items()]
    return ast.Call(ast.Name(function), list(arguments), named)


def _names(parameters: tuple[Parameter, ...]) -> list[ast.expr]:
    return [ast.Name(parameter.name) for parameter in parameters]


def _formula_body(entry: Entry, entries: Library) -> list[str]:
    signature = entry.signature
    settings = {"axis": signature.first(*AXIS_TYPES), "shape": signature.first(Type.SHAPE)}
    settings |= {name: signature.named(name) for name in ("keepdims", "dtype")}
    keywords: dict[str, ast.expr] = {key: ast.Name(p.name) for key, p in settings.items() if p}
    precise = [d.name for d in entry.dtypes or () if entry.tolerance.get(d) and not d.is_exact]
    if precise:
        keywords["precise"] = ast.Constant(" ".join(precise))
    start = _call("Evaluation", ast.List(_names(signature.operands)), **keywords)
    lines = _statement("_formula = ", start)

    pending, defined = [entry], 0
    while defined < len(pending):
        lines += ["", *_FormulaSpeller(pending[defined], entries, pending).definition()]
        defined += 1
    arguments = [_call("_formula.operand", name) for name in _names(signature.operands)]
    arguments += [_call("_formula.number", name) for name in _names(signature.attributes)]
    result = _call(f"_op_{entry.name}", *arguments)
    return [*lines, "", *_statement("_result = ", result), "return _formula.finish(_result)"]


class _Speller:
    def __init__(self, entry: Entry, entries: Library) -> None:
        self.entry = entry
        self.entries = entries
        self.locals: set[str] = set()

    def lines(self, program: Program, indent: int = _INDENT) -> list[str]:
        self.locals = set(self.entry.signature.names)
        lines = []
        for name, value in program.assignments:
            lines += _statement(f"{name} = ", self.spell(value), indent)
            self.locals.add(name)
        return lines + _statement("return ", self.spell(program.result), indent)

    def spell(self, node: ast.expr) -> ast.expr:
        raise NotImplementedError


class _FormulaSpeller(_Speller):
    """Writes a formula as a local function, and adds the ops that it inlines to `needed`."""

    def __init__(self, entry: Entry, entries: Library, needed: list[Entry]) -> None:
        super().__init__(entry, entries)
        self.needed = needed

    def definition(self) -> list[str]:
        signature = self.entry.signature
        operands = [parameter.name for parameter in signature.operands]
        body = _statement("_dtype = ", _call("_formula.common_dtype", *_names(signature.operands)))
        body += [f"{name} = _formula.promote({name}, _dtype)" for name in operands]
        for parameter in signature.attributes:
            name = parameter.name
            if parameter.type == Type.SCALAR:
                body.append(f"{name} = _formula.astype({name}, _dtype)")
            else:
                body.append(f"{name} = _formula.attribute({name}, {parameter.type.written!r})")

        assert self.entry.formula is not None
        by_program: dict[Program, list[str]] = defaultdict(list)
        for dtype in self.entry.dtypes or ():
            by_program[self.entry.formula[dtype]].append(repr(dtype.name))
        *special, (last, _) = by_program.items()
        for program, names in special:
            first, *others = listing(names, "if _dtype.name in [", "]:", 2 * _INDENT).split("\n")
            body += [first, *(line[_INDENT:] for line in others)]
            body += _indented(self.lines(program, 3 * _INDENT))
        body += self.lines(last, 2 * _INDENT)
        parameters = ", ".join(p.name for p in signature.operands + signature.attributes)
        return [f"def _op_{self.entry.name}({parameters}):", *_indented(body)]

    def spell(self, node: ast.expr) -> ast.expr:
        match node:
            case ast.Constant() | ast.UnaryOp(ast.USub(), ast.Constant()):
                return _call("_formula.number", node)
            case ast.Name(name) if name in CONSTANTS and name not in self.locals:
                return _call("_formula.number", ast.Name(f"_formula.{name}"))
            case ast.BinOp(left, op, right):
                return ast.BinOp(self.spell(left), op, self.spell(right))
            case ast.UnaryOp(op, operand):
                return ast.UnaryOp(op, self.spell(operand))
            case ast.Call(ast.Name(name), [value]) if name in dtypes.BY_NAME:
                return _call("_formula.astype", self.spell(value), ast.Constant(name))
            case ast.Call(ast.Name("astype"), [value, dtype]):
                return _call("_formula.astype", self.spell(value), self._dtype(dtype))
            case ast.Call(ast.Name(name), arguments):
                if name != self.entry.name and (callee := self.entries.get(name)):
                    return self._inline(callee, node)
                return _call(f"_formula.{name}", *map(self.spell, arguments))
        assert isinstance(node, ast.Name)
        return ast.Name(node.id)

    def _dtype(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.Attribute):
            return ast.Attribute(self.spell(node.value), "dtype")
        name = ast.unparse(node)
        return ast.Name("_dtype") if name == "dtype" else ast.Constant(name)

    def _inline(self, callee: Entry, call: ast.Call) -> ast.expr:
        if callee not in self.needed:
            self.needed.append(callee)
        signature = callee.signature
        assert self.entry.formula is not None
        given = signature.bind(call, next(iter(self.entry.formula.values())).source)
        arguments = [
            given.get(p.name) or ast.Constant(p.default.value if p.default else None)
            for p in signature.operands + signature.attributes
        ]
        return _call(f"_op_{callee.name}", *map(self.spell, arguments))


class _CompositionSpeller(_Speller):
    def spell(self, node: ast.expr) -> ast.expr:
        match node:
            case ast.Constant() | ast.UnaryOp(ast.USub(), ast.Constant()):
                return node
            case ast.Name(name):
                return (
                    node if name in self.locals else _call("Evaluation.named", ast.Constant(name))
                )
            case ast.Tuple(items) | ast.List(items):
                return ast.Tuple([self.spell(item) for item in items])
            case ast.Attribute(_, "device"):
                return ast.Constant("cpu")
            case ast.Attribute(owner, name):
                return ast.Attribute(self.spell(owner), name)
            case ast.BoolOp(_, choices):
                return _call("Evaluation.first_given", *map(self.spell, choices))
            case ast.Call(ast.Name("result_type"), arguments):
                return _call("Evaluation.result_type", *map(self.spell, arguments))
            case ast.Call(ast.Name(name)):
                callee = self.entries[name]
                assert callee is not None and self.entry.compose is not None
                return self._step(callee, callee.signature.bind(node, self.entry.compose.source))
        operation = split_operation(node)
        assert operation is not None
        operator, operands = operation
        callee = self.entries.owner_of(operator)
        assert callee is not None
        return self._step(callee, dict(zip(callee.signature.names, operands, strict=True)))

    def _step(self, callee: Entry, given: dict[str, ast.expr]) -> ast.expr:
        function = "Evaluation.step" if callee.reference else "Evaluation.derived_step"
        operands = " ".join(parameter.name for parameter in callee.signature.operands)
        arguments = {name: self.spell(value) for name, value in given.items()}
        reference = ast.Name(f"{callee.name}_reference")
        return _call(function, reference, ast.Constant(operands), **arguments)
