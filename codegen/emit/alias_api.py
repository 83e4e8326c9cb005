"""The filters that spell aliases in Python."""

import ast
import copy
from collections.abc import Mapping

from ..ir.signature import AXIS_TYPES
from ..spec.aliases import Alias, free_names
from ..spec.signatures import parameters_of
from .model import Op, Spec
from .text import WIDTH, break_call, listing, string_pieces

__all__ = [
    "alias_function",
    "alias_imports",
    "alias_member",
    "alias_namespaces",
    "alias_stub",
    "alias_targets",
]

_REFUSAL = "raise TypeError("
_OPPOSITES = {ast.Is: ast.IsNot, ast.IsNot: ast.Is, ast.Eq: ast.NotEq, ast.In: ast.NotIn}


def alias_imports(spec: Spec) -> list[str]:
    return sorted(_names_read(spec) & {op.name for op in spec.top_level_ops})


def alias_namespaces(spec: Spec) -> list[str]:
    return sorted(_names_read(spec) & spec.namespaces.keys())


def alias_targets(spec: Spec) -> dict[str, str]:
    """For each NumPy function, the name of the function that answers for it."""
    return {
        name: _function_name(alias) if alias.definition else op.name
        for op in spec.ops
        for alias in op.entry.aliases
        for name in alias.functions
    }


def alias_function(alias: Alias, targets: Mapping[str, str]) -> str:
    assert alias.definition
    body = _body(alias.definition, alias.functions[0], targets)
    return _function(_function_name(alias), alias.definition, body, 0)


def alias_member(alias: Alias, name: str, op: Op, targets: Mapping[str, str]) -> str:
    definition = _as_member(alias)
    doc = f'"""Like `numpy.ndarray.{name}`. See `opweave.{op.name}`."""'
    return _function(name, definition, [doc, *_body(definition, f"Tensor.{name}", targets)], 4)


def alias_stub(alias: Alias, name: str, op: Op) -> str:
    """A parameter has the type of the op's parameter of that name."""
    definition = _as_member(alias)
    for parameter, default in parameters_of(definition.args)[1:]:
        parameter.annotation = ast.Name(_stub_type(parameter.arg, default, op))
    if definition.args.vararg:
        definition.args.vararg.annotation = ast.Name("Any")
    result = ast.unparse(definition.returns) if definition.returns else "Tensor"
    parameters = [
        " = ".join(parameter.split("=")) for parameter in ast.unparse(definition.args).split(", ")
    ]
    return listing(parameters, f"def {name}(", f") -> {result}: ...", shift=4)


def _names_read(spec: Spec) -> set[str]:
    read = {name for op in spec.ops for alias in op.entry.aliases for name in free_names(alias)}
    return read | {op.namespace or op.name for op in spec.ops if _has_same(op)}


def _has_same(op: Op) -> bool:
    return any(alias.definition is None for alias in op.entry.aliases)


def _stub_type(name: str, default: ast.expr | None, op: Op) -> str:
    if name == "out":
        return "Tensor | None"
    if (parameter := op.signature.named(name)) is None:
        return "Any"
    takes_none = isinstance(default, ast.Constant) and default.value is None
    return parameter.type.stub + " | None" * (takes_none and parameter.type not in AXIS_TYPES)


def _as_member(alias: Alias) -> ast.FunctionDef:
    assert alias.definition
    definition = copy.deepcopy(alias.definition)
    first = parameters_of(definition.args)[0][0]
    for node in ast.walk(definition):
        if isinstance(node, ast.Name) and node.id == first.arg:
            node.id = "self"
    first.arg = "self"
    return definition


def _function_name(alias: Alias) -> str:
    return "_" + alias.functions[0].replace(".", "_")


def _function(name: str, definition: ast.FunctionDef, body: list[str], shift: int) -> str:
    head = listing(ast.unparse(definition.args).split(", "), f"def {name}(", "):", shift=shift)
    return "\n".join([head, *(_indented(line, shift) for line in body)])


def _indented(line: str, shift: int) -> str:
    """A long line is broken where that keeps its meaning."""
    statement = line.lstrip()
    indent = 4 + len(line) - len(statement)
    if indent + shift + len(statement) > WIDTH:
        if statement.startswith(_REFUSAL):
            message = ast.literal_eval(statement.removeprefix(_REFUSAL)[:-1])
            pieces = string_pieces(message, indent + 4 + shift).splitlines()
            margin = "\n" + " " * (indent + 4)
            statement = margin.join([_REFUSAL, *map(str.lstrip, pieces)]) + ")"
        elif _means_the_same(broken := break_call(statement, indent, shift), statement):
            statement = broken
    return " " * indent + statement


def _means_the_same(first: str, second: str) -> bool:
    try:
        return ast.dump(ast.parse(first)) == ast.dump(ast.parse(second))
    except SyntaxError:
        return False


def _body(definition: ast.FunctionDef, title: str, targets: Mapping[str, str]) -> list[str]:
    statements = copy.deepcopy(definition.body)
    if isinstance(last := statements[-1], ast.Expr):
        statements[-1] = ast.Return(last.value)
    speller = _Speller(title, targets)
    return "\n".join(ast.unparse(speller.visit(line)) for line in statements).splitlines()


class _Speller(ast.NodeTransformer):
    def __init__(self, title: str, targets: Mapping[str, str]) -> None:
        self.title = title
        self.targets = targets

    def visit_Assert(self, node: ast.Assert) -> ast.If:
        message = f"{self.title} needs {ast.unparse(node.test)}"
        return ast.If(_negated(node.test), ast.parse(f"{_REFUSAL}{message!r})").body, [])

    def visit_Call(self, node: ast.Call) -> ast.AST:
        """Another alias is called directly, so that NumPy cannot answer in its place."""
        if target := self.targets.get(ast.unparse(node.func)):
            node.func = ast.Name(target)
        return self.generic_visit(node)


def _negated(test: ast.expr) -> ast.expr:
    match test:
        case ast.Compare(left, [relation], right) if type(relation) in _OPPOSITES:
            return ast.Compare(left, [_OPPOSITES[type(relation)]()], right)
        case ast.UnaryOp(ast.Not(), operand):
            return operand
    return ast.UnaryOp(ast.Not(), test)
