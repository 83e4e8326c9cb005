"""The `aliases` key: how NumPy's functions and a Tensor's members reach an op."""

import ast
import builtins
import copy
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

import yaml

from ..ir.signature import Signature
from ..problems import Report, error_at, map_all, unknown
from .document import Field, Text, as_fields, as_text
from .signatures import parameters_of

_NAME = re.compile(r"np(\.[a-z]\w*){1,2}|Tensor\.[a-z]\w*", re.ASCII)
_MEMBER = "Tensor."


@dataclass(frozen=True)
class Alias:
    names: tuple[str, ...]  # As in np.sum, np.add.reduce and Tensor.sum.
    source: Text
    definition: ast.FunctionDef | None  # None if it takes just what the op takes.
    is_property: bool = False

    @property
    def functions(self) -> list[str]:
        return [name for name in self.names if not name.startswith(_MEMBER)]

    @property
    def members(self) -> list[str]:
        return [name.removeprefix(_MEMBER) for name in self.names if name.startswith(_MEMBER)]


def read_aliases(node: yaml.Node) -> tuple[Alias, ...]:
    report = Report()
    fields = as_fields(node, "`aliases`", report)
    report.raise_if_any()
    return tuple(map_all(_read_alias, fields.values()))


def complete(alias: Alias, op: str, signature: Signature, has_out: bool) -> Alias:
    """Give a call of the op to an alias that has no body, and guard what the body ignores."""
    if alias.definition is None:
        return alias
    definition = copy.copy(alias.definition)
    body = definition.body or [ast.Expr(_call(op, signature, has_out, definition.args))]
    used = {name.id for name in _names(body)}
    guards = [
        ast.Assert(_has_default(parameter, default, alias.source))
        for parameter, default in parameters_of(definition.args)
        if parameter.arg not in used
    ]
    definition.body = [*guards, *body]
    return replace(alias, definition=definition)


def check_aliases(aliases: Iterable[Alias], ops: Collection[str], report: Report) -> None:
    taken: set[str] = set()
    for alias in aliases:
        for name in taken.intersection(alias.names):
            report.add(alias.source.line, f"the alias {name} is repeated")
        taken.update(alias.names)
        for name in sorted(free_names(alias) - {*ops, "np", *vars(builtins)}):
            report.add(alias.source.line, unknown("name", name, ops))


def free_names(alias: Alias) -> set[str]:
    """What its body reads that is neither a parameter nor a local."""
    if alias.definition is None:
        return set()
    names = list(_names(alias.definition.body))
    bound = {name.id for name in names if isinstance(getattr(name, "ctx", None), ast.Store)}
    bound |= {node.arg for node in ast.walk(alias.definition.args) if isinstance(node, ast.arg)}
    return {name.id.partition(".")[0] for name in names} - bound


def _read_alias(field: Field) -> Alias:
    names, source = tuple(field.key.value.split()), as_text(field.node, "an alias")
    if not names or not all(map(_NAME.fullmatch, names)):
        raise error_at(field.key.line, "aliases are named as in `np.sum np.add.reduce Tensor.sum`")
    head = source.value.strip().partition("\n")[0]
    if head == "same" == source.value.strip():
        alias = Alias(names, source, None)
        if alias.members:
            raise error_at(source.line, "a member needs its parameters, or `property`")
        return alias

    # The parameters may fill several lines, and end at the first `)` that ends a line.
    is_property = head == "property"
    written = source.value.strip().replace("property", "(a)", is_property)
    parts = re.fullmatch(r"(\(.*?\)(?: -> [^\n]+)?)(\n.*)?", written, re.DOTALL)
    if parts is None:
        raise error_at(source.line, "an alias starts with `same`, `property` or its parameters")
    body = (parts[2] or "").replace("\n", "\n ")
    [definition] = replace(source, value=f"{parts[1]}:{body or ' pass'}").parse(
        "alias", "def alias{}"
    )
    assert isinstance(definition, ast.FunctionDef)
    if not definition.args.posonlyargs + definition.args.args:
        raise error_at(source.line, "an alias needs a positional parameter")
    definition.body = definition.body if body else []
    return Alias(names, source, definition, is_property)


def _call(op: str, signature: Signature, has_out: bool, arguments: ast.arguments) -> ast.Call:
    """The op's required parameters go by position, since NumPy has other names for them."""
    names = [parameter.arg for parameter, _ in parameters_of(arguments)]
    positional = signature.parameters[: signature.positional_count]
    count = sum(parameter.default is None for parameter in positional)
    keywords = [name for name in names[count:] if name in signature.names + ["out"] * has_out]
    return ast.Call(
        ast.Name(op),
        [ast.Name(name) for name in names[:count]],
        [ast.keyword(name, ast.Name(name)) for name in keywords],
    )


def _has_default(parameter: ast.arg, default: ast.expr | None, source: Text) -> ast.expr:
    if default is None:
        raise error_at(source.line, f"the alias never uses '{parameter.arg}'")
    is_singleton = isinstance(default, ast.Constant) and isinstance(default.value, bool | None)
    return ast.Compare(ast.Name(parameter.arg), [ast.Is() if is_singleton else ast.Eq()], [default])


def _names(statements: Iterable[ast.stmt]) -> Iterator[ast.Name]:
    for statement in statements:
        yield from (node for node in ast.walk(statement) if isinstance(node, ast.Name))
