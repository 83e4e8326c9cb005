"""Reads dtypes from the spec: a list of them, or a mapping from them."""

from collections.abc import Callable
from typing import TypeVar

import yaml

from ..ir import dtypes
from ..ir.dtypes import DType
from ..problems import Report, error_at, unknown
from .document import Text, as_fields, as_texts, is_mapping, line_of

Item = TypeVar("Item")


def read_dtypes(node: yaml.Node) -> tuple[DType, ...]:
    names = as_texts(node, "`dtypes`")
    if len(names) == 1 and len(words := names[0].value.replace(",", " ").split()) > 1:
        raise error_at(names[0].line, f"several dtypes are a list, as in [{', '.join(words)}]")
    listed = _expand(names)
    if not listed:
        raise error_at(line_of(node), "`dtypes` is empty")
    return listed


def read_by_dtype(node: yaml.Node, read: Callable[[yaml.Node], Item]) -> dict[DType, Item]:
    """One value for all dtypes, or a mapping from dtype sets in which the first match wins."""
    if not is_mapping(node):
        return dict.fromkeys(dtypes.ALL, read(node))
    if not node.value:
        raise error_at(line_of(node), "this mapping from dtypes is empty")
    report = Report()
    by_dtype: dict[DType, Item] = {}
    seen: set[DType] = set()
    for item in as_fields(node, "a mapping from dtypes", report).values():
        with report.collecting():
            matched = _expand([item.key])
            if seen.issuperset(matched):
                cause = f"'{item.key.value}' is never used, since the first match wins; move it up"
                report.add(item.key.line, cause)
            seen.update(matched)
        with report.collecting():
            value = read(item.node)
            for dtype in dtypes.SETS.get(item.key.value.lower(), ()):
                by_dtype.setdefault(dtype, value)
    report.raise_if_any()
    return by_dtype


def _expand(names: list[Text]) -> tuple[DType, ...]:
    report = Report()
    chosen: set[DType] = set()
    for name in names:
        if name.value.lower() not in dtypes.SETS:
            report.add(name.line, unknown("dtype", name.value, dtypes.SETS))
        chosen.update(dtypes.SETS.get(name.value.lower(), ()))
    report.raise_if_any()
    return tuple(dtype for dtype in dtypes.ALL if dtype in chosen)
