"""YAML as text, lists and mappings that remember their lines.

Scalars stay text, so that YAML never guesses that `on` is a bool or `1e-6` a string.
"""

import ast
import warnings
from dataclasses import dataclass

import yaml

from .problems import Report, SpecError, error_at

_MERGE_TAG = "tag:yaml.org,2002:merge"
# Deeper trees would overflow Python's stack in some later step.
_MAX_DEPTH = 100
_YAML_HINTS = {
    "mapping values are not allowed": "check the indentation, and quote text that holds a colon",
    "sequence entries are not allowed": "put quotes around a lone -",
    "scanning an alias": "put quotes around text that starts with *",
    "'\\t'": "indent with spaces, not tabs",
}


@dataclass(frozen=True)
class Text:
    value: str
    line: int
    keeps_lines: bool = False  # A `|` block, whose lines are the file's.

    def line_of(self, number: int | None) -> int:
        return self.line + (number - 1 if self.keeps_lines and number else 0)

    def error(self, node: ast.AST, cause: str) -> SpecError:
        return error_at(self.line_of(getattr(node, "lineno", None)), cause)

    def parse(self, what: str, template: str = "{}") -> list[ast.stmt]:
        """Parse as Python, after putting the text in `template`. Nothing is executed."""
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(template.format(self.value.strip(" ").rstrip()))
                if _depth(tree) > _MAX_DEPTH:
                    raise error_at(self.line, f"this {what} is nested too deeply; split it up")
                # Some mistakes, such as a repeated name, only show when compiled.
                compile(tree, what, "exec")
                return tree.body
        except SyntaxError as error:
            raise error_at(self.line_of(error.lineno), f"bad {what}: {error.msg}") from None
        except (ValueError, RecursionError, MemoryError):
            raise error_at(self.line, f"bad {what}: Python cannot parse it") from None


def _depth(tree: ast.AST) -> int:
    depth, level = 0, [tree]
    while level := [child for node in level for child in ast.iter_child_nodes(node)]:
        depth += 1
    return depth


@dataclass(frozen=True)
class Field:
    key: Text
    node: yaml.Node


def parse_document(content: bytes) -> yaml.Node:
    try:
        root: yaml.Node | None = yaml.compose(content, Loader=yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = " ".join(filter(None, [error.context, error.problem]))
        cause += "".join(f"; {hint}" for sign, hint in _YAML_HINTS.items() if sign in cause)
        raise error_at(line, f"not valid YAML: {cause}") from None
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise error_at(line, f"not valid UTF-8 text: {error.reason}") from None
    except RecursionError:
        raise error_at(1, "the YAML is nested too deeply") from None
    if root is None:
        raise error_at(1, "the spec is empty; it needs `version`, `package` and `ops`")
    return root


def line_of(node: yaml.Node) -> int:
    return node.start_mark.line + 1


def is_mapping(node: yaml.Node) -> bool:
    return isinstance(node, yaml.MappingNode)


def as_text(node: yaml.Node, what: str) -> Text:
    if not isinstance(node, yaml.ScalarNode):
        raise error_at(line_of(node), f"{what} must be text; put quotes around it")
    is_block = node.style in ("|", ">")
    return Text(node.value, line_of(node) + is_block, keeps_lines=node.style == "|")


def as_texts(node: yaml.Node, what: str) -> list[Text]:
    """A list of texts, where one text stands for a list of one."""
    items = node.value if isinstance(node, yaml.SequenceNode) else [node]
    return [as_text(item, f"each item of {what}") for item in items]


def as_fields(
    node: yaml.Node, what: str, report: Report, merging: tuple[yaml.Node, ...] = ()
) -> dict[str, Field]:
    """A mapping's fields in order, with `<<` merges applied. Repeated keys are reported."""
    if not is_mapping(node):
        raise error_at(line_of(node), f"{what} must be a mapping of `key: value` lines")
    if node in merging:
        raise error_at(line_of(node), f"{what} merges itself")

    fields: dict[str, Field] = {}
    merged: list[yaml.Node] = []
    for key_node, value in node.value:
        key = as_text(key_node, "a key")
        if key_node.tag == _MERGE_TAG:
            merged += value.value if isinstance(value, yaml.SequenceNode) else [value]
        elif first := fields.get(key.value):
            report.add(key.line, f"'{key.value}' is repeated; it is also on line {first.key.line}")
        else:
            fields[key.value] = Field(key, value)
    for source in merged:
        for name, field in as_fields(source, what, report, (*merging, node)).items():
            fields.setdefault(name, field)
    return fields
