"""The ops that a spec can call: its own, and in a pack also opweave's."""

from collections.abc import Iterator, Mapping

from ..ir.names import namespace_of
from ..spec.entries import Entry
from ..spec.operators import Operator


class Library(Mapping[str, Entry | None]):
    """None stands for an entry too broken to read."""

    def __init__(self, own: Mapping[str, Entry | None], parent: "Library | None" = None) -> None:
        self.own = own
        self.parent = parent
        self._all = {**(parent or {}), **own}
        self._owners = {op.operator: op for op in reversed([*own.values()]) if op}

    def __getitem__(self, name: str) -> Entry | None:
        return self._all[name]

    def __contains__(self, name: object) -> bool:
        return name in self._all

    def __iter__(self) -> Iterator[str]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)

    @property
    def namespaces(self) -> set[str]:
        return set(map(namespace_of, self)) - {""}

    @property
    def properties(self) -> dict[str, Entry]:
        """The ops behind a Tensor's properties, such as `mT`."""
        own = {
            name: op
            for op in self.own.values()
            if op and len(op.signature.parameters) == 1
            for alias in op.aliases
            if alias.is_property
            for name in alias.members
        }
        return (self.parent.properties if self.parent else {}) | own

    def seen_from(self, entry: Entry) -> "Library":
        """The library in which the names in this op's definition are looked up."""
        is_inherited = self.parent is not None and self.own.get(entry.name) is not entry
        return self.parent if self.parent and is_inherited else self

    def owner_of(self, operator: Operator) -> Entry | None:
        inherited = self.parent.owner_of(operator) if self.parent else None
        return self._owners.get(operator, inherited)


def describe_circle(chain: list[str]) -> str:
    return f"ops call each other in a circle: {' -> '.join(chain[chain.index(chain[-1]) :])}"
