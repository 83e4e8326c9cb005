"""Reads YAML into a tree of bounded size. Nothing is constructed, so nothing can be executed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, cast

import yaml

from ..limits import MAX_BYTES, MAX_NESTING, MAX_VALUES
from ..problems import LimitError, SpecError, error_at

_STANDARD_TAGS = {
    f"tag:yaml.org,2002:{name}"
    for name in ("str", "int", "float", "bool", "null", "seq", "map", "merge")
}
_HINTS = {
    "mapping values are not allowed": "check the indentation, and quote text that holds a colon",
    "sequence entries are not allowed": "put quotes around a lone -",
    "scanning an alias": "put quotes around text that starts with *",
    "character '`'": "put quotes around text that starts with `, and remove the ``` lines if any",
    "unknown escape": "put text that holds a backslash in single quotes",
    "'\\t'": "indent with spaces, not tabs",
}
# In the indentation or after a key, as text pasted from a web page has.
_NO_BREAK_SPACE = re.compile(r"^\ufeff? *(\w+:)?\xa0", re.MULTILINE)
# A tab that follows something on its line.
_INNER_TABS = re.compile(r"(?<=\S)[ \t]*\t")


class Scalar(yaml.ScalarNode):
    def __init__(self, event: yaml.ScalarEvent, document: str) -> None:
        start, end = _start(event), cast(yaml.Mark, event.end_mark)
        super().__init__(event.tag or "", event.value, start, end, event.style or None)
        self.written = _with_newlines(document[start.index : end.index])


class _Loader(yaml.SafeLoader):
    """YAML lets a tab separate things wherever it is no indentation, but PyYAML takes only spaces.

    So the scanner is shown spaces, and takes its values from the text as it was.
    """

    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        self.text: str = self.buffer
        self.buffer = _INNER_TABS.sub(lambda tabs: " " * len(tabs[0]), self.text)

    def prefix(self, length: int = 1) -> str:
        return self.text[self.pointer : self.pointer + length]

    def scan_to_next_token(self: Any) -> None:
        super().scan_to_next_token()
        while self.flow_level and self.peek() == "\t":
            self.forward()
            super().scan_to_next_token()


def parse_document(content: bytes) -> yaml.Node:
    if len(content) > MAX_BYTES:
        raise error_at(1, f"a spec has at most {MAX_BYTES >> 20} MiB")
    try:
        loader = _Loader(content)
        return _Composer(loader).run()
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise error_at(line, f"not valid UTF-8 text: {error.reason}; save it as UTF-8") from None
    except yaml.MarkedYAMLError as error:
        raise _explained(error, _with_newlines(loader.text)) from None
    except LimitError as error:
        raise SpecError(error.problem) from None


def _with_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _explained(error: yaml.MarkedYAMLError, document: str) -> SpecError:
    number = error.problem_mark.line if error.problem_mark else 0
    cause = " ".join(filter(None, [error.context, error.problem]))
    hints = [hint for sign, hint in _HINTS.items() if sign in cause]
    if error.context_mark and "quoted scalar" in cause and not hints:
        number, hints = error.context_mark.line, ["close the quotes that open here"]
    if found := _NO_BREAK_SPACE.search(document):
        suspect = document.count("\n", 0, found.end())
        # The parser stumbles on the next line. Further off, the space may be harmless text.
        if number - suspect in (0, 1):
            number, hints = suspect, ["this line has a no-break space"]
        else:
            hints.append(f"note that line {suspect + 1} has a no-break space")
    return error_at(number + 1, "; ".join([f"not valid YAML: {cause}", *hints]))


@dataclass(frozen=True)
class _Anchored:
    node: yaml.Node
    values: int
    characters: int


class _Composer:
    """In place of PyYAML's, which cannot be stopped at a depth or a size."""

    def __init__(self, loader: _Loader) -> None:
        self.document = loader.text
        self.events: Iterator[yaml.Event] = iter(loader.get_event, None)
        self.anchors: dict[str, _Anchored | None] = {}  # None until its value ends.
        self.values = self.characters = 0  # So far, with aliases expanded.

    def run(self) -> yaml.Node:
        root = None
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                if root:
                    raise error_at(_line(event), "a spec is one YAML document; remove the `---`")
                root = self._node(event, 1)
        if root is None:
            raise error_at(1, "the spec is empty; it needs `version`, `package` and `ops`")
        return root

    def _node(self, event: yaml.NodeEvent, depth: int) -> yaml.Node:
        if isinstance(event, yaml.AliasEvent):
            return self._aliased(event)
        assert isinstance(event, yaml.ScalarEvent | yaml.CollectionStartEvent)
        if event.tag and event.tag not in _STANDARD_TAGS:
            cause = f"a spec has no use for the YAML tag '{event.tag}'"
            raise error_at(_line(event), f"{cause}; put quotes around text that starts with !")
        values, characters = self.values, self.characters
        if event.anchor:
            self.anchors[event.anchor] = None
        if isinstance(event, yaml.ScalarEvent):
            self._count(event, 1, len(event.value))
            node: yaml.Node = Scalar(event, self.document)
        else:
            self._count(event, 1, 0)
            node = self._collection(event, depth)
        if event.anchor:
            sizes = self.values - values, self.characters - characters
            self.anchors[event.anchor] = _Anchored(node, *sizes)
        return node

    def _collection(self, start: yaml.CollectionStartEvent, depth: int) -> yaml.Node:
        if depth > MAX_NESTING:
            raise LimitError(_line(start), f"lists and mappings nest at most {MAX_NESTING} deep")
        items = []
        while isinstance(event := next(self.events), yaml.NodeEvent):
            items.append(self._node(event, depth + 1))
        if isinstance(start, yaml.SequenceStartEvent):
            return yaml.SequenceNode("", items, _start(start))
        pairs = list(zip(items[::2], items[1::2], strict=True))
        return yaml.MappingNode("", pairs, _start(start))

    def _aliased(self, alias: yaml.AliasEvent) -> yaml.Node:
        if alias.anchor not in self.anchors:
            raise error_at(_line(alias), f"no anchor &{alias.anchor} stands above this alias")
        if (anchored := self.anchors[alias.anchor]) is None:
            raise error_at(_line(alias), f"the value of &{alias.anchor} holds itself")
        self._count(alias, anchored.values, anchored.characters)
        return anchored.node

    def _count(self, event: yaml.Event, values: int, characters: int) -> None:
        self.values += values
        self.characters += characters
        if self.values > MAX_VALUES or self.characters > MAX_BYTES:
            limits = f"{MAX_VALUES} keys and values, and {MAX_BYTES >> 20} MiB of text"
            raise LimitError(_line(event), f"with aliases expanded, a spec has at most {limits}")


def _start(event: yaml.Event) -> yaml.Mark:
    return cast(yaml.Mark, event.start_mark)


def _line(event: yaml.Event) -> int:
    return _start(event).line + 1
