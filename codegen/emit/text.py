"""The filters with which templates lay out text and keep it text."""

import re
import textwrap
from collections.abc import Iterable

from ..ir.dtypes import ALL, SETS, DType, as_sets
from ..ir.names import cpp_dtype
from .literals import quoted
from .model import Op

__all__ = [
    "break_call",
    "comment",
    "cpp_dtype",
    "docstring",
    "in_triple_quotes",
    "listing",
    "names",
    "prefixed",
    "quoted",
    "set_names",
    "string_pieces",
    "text_signature",
    "with_body",
]

WIDTH = 100


def listing(items: Iterable[str], before: str, after: str, indent: int = 0, shift: int = 0) -> str:
    """A comma-separated list on one line if it fits, else filled into indented lines.

    `shift` is how much further the whole text will be indented later.
    """
    items, width = list(items), WIDTH - shift
    if indent + len(line := f"{before}{', '.join(items)}{after}") <= width and "\n" not in line:
        return line
    head, bracket, types = before.partition("<")
    if indent + len(before) > width and ", " in types and "\n" not in before:
        before = listing(types.split(", "), head + bracket, "", indent, shift)
    margin = " " * (indent + 4)
    lines = [before, margin]
    for item in [f"{item}," for item in items[:-1]] + [f"{item}{after}" for item in items[-1:]]:
        if len(lines[-1]) + len(item) > width and lines[-1].strip():
            lines.append(margin)
        lines[-1] += f"{item} "
    return "\n".join(line.rstrip() for line in lines)


def break_call(statement: str, indent: int, shift: int = 0) -> str:
    """Continue a long statement on new lines, between the arguments of its outermost call."""
    opening = re.match(r"(\w+\([^=]*\) = )?.*?[({]", statement)
    if opening is None or indent + shift + len(statement) <= WIDTH:
        return statement
    arguments, depth = [""], 0
    for piece in statement[opening.end() :].split(", "):
        arguments[-1] += piece
        depth += len(re.findall(r"[({]", piece)) - len(re.findall(r"[)}]", piece))
        if depth > 0:
            arguments[-1] += ", "
        else:
            arguments.append("")
    broken = [break_call(argument, indent + 4, shift + 1) for argument in arguments[:-1]]
    if arguments[-1]:  # It opens the body of a lambda.
        broken.append(arguments[-1].removesuffix(", "))
    return listing(broken, opening[0], "", indent, shift)


def with_body(head: str, statement: str, shift: int = 0) -> str:
    """Close a member function of one statement, on the same line if that fits."""
    line = f"{head} {statement} }}"
    fits = len(line) + 2 + shift <= WIDTH and "\n" not in head
    return line if fits else f"{head}\n    {break_call(statement, 4, shift)}\n  }}"


def prefixed(text: str, prefix: str) -> str:
    return prefix + text


def names(dtypes: Iterable[DType]) -> str:
    return ", ".join(dtype.name for dtype in dtypes)


def set_names(dtypes: Iterable[DType]) -> str:
    """The same dtypes, by the names of as few sets as will do."""
    return ", ".join(sorted(as_sets(dtypes), key=lambda name: ALL.index(SETS[name][0])))


def string_pieces(line: str, indent: int) -> str:
    """Adjacent literals that join to `line`, in C++ or inside Python's parentheses."""
    pieces = [""]
    for word in re.split(r"(?<= )", line):
        if pieces[-1] and indent + len(quoted(pieces[-1] + word)) >= WIDTH:
            pieces.append("")
        pieces[-1] += word
    return f"\n{' ' * indent}".join(map(quoted, pieces))


def comment(text: str, indent: int = 0) -> str:
    """C++ comment lines. A final backslash is dropped, since it would join the next line."""
    lines = [part for line in text.splitlines() for part in textwrap.wrap(line, WIDTH - indent - 3)]
    return f"\n{' ' * indent}".join("// " + line.rstrip("\\ ") for line in lines)


def text_signature(op: Op) -> str:
    """What a built-in function's docstring starts with, for `inspect.signature`."""
    # Python 3.11 drops the comma of `(1,)`, unless a token follows. This one means nothing.
    parameters = ", ".join(op.python_parameters()).replace(",)", ",\r)")
    return f"{op.short_name}({parameters})\n--\n\n"


def docstring(op: Op) -> str:
    return f"{op.entry.doc}\n\n" + textwrap.fill(f"Dtypes: {names(op.dtypes)}.", WIDTH - 12)


def in_triple_quotes(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"""', r"\"\"\"")
