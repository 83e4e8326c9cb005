"""YAML as text, lists and mappings that remember their lines.

Scalars stay text, so that YAML never guesses that `on` is a bool or `1e-6` a string.
"""

import ast
import math
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import yaml

from ..limits import MAX_CODE_DEPTH, MAX_CODE_LENGTH
from ..problems import LimitError, Problem, Report, SpecError, error_at
from .yaml_tree import Scalar

# One visible character of a scalar as the file spells it, by the scalar's quotes. Escapes that
# stand for white space match too, but outside the group.
_VISIBLE = {
    '"': re.compile(r"\\[nrt\s]|(\\x\w{2}|\\u\w{4}|\\U\w{8}|\\.|\S)"),
    "'": re.compile(r"(''|\S)"),
}
_VISIBLE_UNQUOTED = re.compile(r"(\S)")


@dataclass(frozen=True)
class Text:
    value: str
    line: int
    scalar: Scalar = field(compare=False, repr=False)

    def error(self, node: ast.AST, cause: str) -> SpecError:
        return SpecError(Problem(*self.place_of(node), cause))

    def place_of(self, node: ast.AST) -> tuple[int, int]:
        """The line and column in the file of a node that `parse` made."""
        assert isinstance(node, ast.expr | ast.stmt | ast.arg | ast.keyword)
        line = self._code.split("\n")[node.lineno - 1]
        return self._place(node.lineno, len(line.encode()[: node.col_offset].decode()))

    def code_from(self, node: ast.expr) -> str:
        """The text from a node that `parse` made to the end."""
        return (
            "\n".join(self._code.split("\n")[node.lineno - 1 :])
            .encode()[node.col_offset :]
            .decode()
        )

    def parse(
        self, what: str, template: str = "{}", slips: Mapping[str, str] | None = None
    ) -> list[ast.stmt]:
        """Parse as Python, after putting the text in `template`. Nothing is executed.

        `slips` has patterns of mistakes, each with a better message than Python's own.
        """
        if len(self.value) > MAX_CODE_LENGTH:
            raise LimitError(self.line, f"a {what} has at most {MAX_CODE_LENGTH} characters")
        margin = template.index("{}")
        try:
            with warnings.catch_warnings(action="ignore"):
                # A long signature is often broken before its arrow.
                tree = ast.parse(template.format(re.sub(r"\n(?= *->)", r" \\\n", self._code)))
                if _depth(tree) > MAX_CODE_DEPTH:
                    raise error_at(self.line, f"this {what} is nested too deeply; split it up")
                if tree.body and isinstance(tree.body[-1], ast.Return):
                    raise self.error(tree.body[-1], "write the result without `return`")
                # Some mistakes, such as a repeated name, only show when compiled.
                compile(tree, what, "exec")
        except SyntaxError as error:
            for slip, remedy in (slips or {}).items():
                if found := re.search(slip, self.value):
                    raise error_at(self.line, f"bad {what}: {found.expand(remedy)}") from None
            line = error.lineno or 1
            offset = max((error.offset or 1) - 1 - margin * (line == 1), 0)
            example = ", as in `max((x[i] for i in range(N)), initial=0)`"
            cause = error.msg + example * error.msg.startswith("Generator expression")
            raise SpecError(Problem(*self._place(line, offset), f"bad {what}: {cause}")) from None
        except (ValueError, RecursionError, MemoryError):
            raise error_at(self.line, f"bad {what}: Python cannot parse it") from None
        for node in ast.walk(tree) if margin else ():
            if isinstance(node, ast.expr | ast.arg | ast.keyword) and node.lineno == 1:
                node.col_offset -= margin
        return tree.body

    @property
    def _code(self) -> str:
        return self.value.strip(" ").rstrip()

    def _place(self, line: int, offset: int) -> tuple[int, int]:
        """YAML folds white space but keeps all else, so count visible characters from the end."""
        rest = "\n".join(self._code.split("\n")[line - 1 :])[offset:]
        following = max(len("".join(rest.split())), 1)

        if following > len(self._visible):
            return self.line, 0
        start = self.scalar.start_mark
        *above, before = self.scalar.written[: self._visible[-following]].split("\n")
        return start.line + len(above) + 1, len(before) + (0 if above else start.column) + 1

    @cached_property
    def _visible(self) -> list[int]:
        """Where each visible character starts in the scalar as written."""
        written, style = self.scalar.written, self.scalar.style or ""
        quote = int(style in _VISIBLE)
        found = _VISIBLE.get(style, _VISIBLE_UNQUOTED).finditer(
            written, quote, len(written) - quote
        )
        return [match.start() for match in found if match.group(1)]


def _depth(tree: ast.AST) -> int:
    depth, level = 0, [tree]
    while level := [child for node in level for child in ast.iter_child_nodes(node)]:
        depth += 1
    return depth


@dataclass(frozen=True)
class Field:
    key: Text
    node: yaml.Node


def line_of(node: yaml.Node) -> int:
    return node.start_mark.line + 1


def is_mapping(node: yaml.Node) -> bool:
    return isinstance(node, yaml.MappingNode)


def as_plain(node: yaml.Node) -> object:
    """Text, a list, or for a mapping a tuple of pairs. Aliases are expanded."""
    if is_mapping(node):
        return tuple((as_plain(key), as_plain(value)) for key, value in node.value)
    return node.value if isinstance(node, Scalar) else [*map(as_plain, node.value)]


def as_text(node: yaml.Node, what: str) -> Text:
    if not isinstance(node, Scalar):
        raise error_at(line_of(node), f"{what} must be text; put quotes around it")
    is_block = node.style in ("|", ">")
    return Text(node.value, line_of(node) + is_block, node)


def as_number(text: Text) -> float:
    try:
        number = float(text.value)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise error_at(text.line, f"expected a number, not '{text.value}'")
    return number


def as_texts(node: yaml.Node, what: str) -> list[Text]:
    """A list of texts, where one text stands for a list of one."""
    items = node.value if isinstance(node, yaml.SequenceNode) else [node]
    return [as_text(item, f"each item of {what}") for item in items]


def as_fields(node: yaml.Node, what: str, report: Report) -> dict[str, Field]:
    """A mapping's fields in order, with `<<` merges applied. Repeated keys are reported."""
    if not is_mapping(node):
        raise error_at(line_of(node), f"{what} must be a mapping of `key: value` lines")

    fields: dict[str, Field] = {}
    merged: list[yaml.Node] = []
    for key_node, value in node.value:
        key = as_text(key_node, "a key")
        if key.value == "<<":
            merged += value.value if isinstance(value, yaml.SequenceNode) else [value]
        elif first := fields.get(key.value):
            report.add(key.line, f"'{key.value}' is repeated; it is also on line {first.key.line}")
        else:
            fields[key.value] = Field(key, value)
    for source in merged:
        for name, inherited in as_fields(source, what, report).items():
            fields.setdefault(name, inherited)
    return fields
