"""The shapes of a spec's values, in JSON Schema. Editors guess YAML's types, and we do not."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import yaml

from ..limits import MAX_NAME_LENGTH

Shape = dict[str, object]


@dataclass(frozen=True)
class Key:
    """A key of an op's entry."""

    read: Callable[[yaml.Node], object]
    shape: Shape
    meaning: str


TEXT: Shape = {"type": ["string", "number", "boolean"]}
NUMBER: Shape = {"type": ["number", "string"], "pattern": r"^[-+]?\.?[0-9]"}
NAME: Shape = {
    "type": ["string", "boolean"],
    "pattern": "^[A-Za-z][A-Za-z0-9_]*$",
    "maxLength": MAX_NAME_LENGTH,
}
OP_NAME: Shape = NAME | {"pattern": r"^([A-Za-z][A-Za-z0-9_]*\.)?[A-Za-z][A-Za-z0-9_]*$"}
# These two are spelled out once, in the schema's definitions.
DTYPE: Shape = {"$ref": "#/definitions/dtype"}
OP: Shape = {"$ref": "#/definitions/op"}


def one_of(values: Iterable[object]) -> Shape:
    return {"enum": list(dict.fromkeys(values))}


def either(*shapes: Shape) -> Shape:
    return {"anyOf": list(shapes)}


def in_any_case(words: Iterable[str]) -> Shape:
    """The list is for completion, and the pattern takes capitals."""
    words = list(words)
    blind = ("".join(f"[{c}{c.upper()}]" if c.isalpha() else c for c in word) for word in words)
    return either(one_of(words), {"type": "string", "pattern": f"^({'|'.join(blind)})$"})


def pair(item: Shape) -> Shape:
    return {"type": "array", "items": item, "minItems": 2, "maxItems": 2}


def one_or_list(item: Shape) -> Shape:
    return either(item, {"type": "array", "items": item})


def record(fields: Mapping[str, Shape]) -> Shape:
    return {"type": "object", "properties": dict(fields), "additionalProperties": False}


def mapping(keys: Shape, values: Shape) -> Shape:
    return {"type": "object", "propertyNames": keys, "additionalProperties": values}


def by_dtype(value: Shape) -> Shape:
    return either(value, mapping(DTYPE, value))
