"""Nested tuples, lists and dicts, whose leaves are anything else."""

from collections.abc import Iterable, Iterator
from typing import Any

BRANCHES = (tuple, list, dict)


def leaves_of(tree: Any) -> list[Any]:
    if not isinstance(tree, BRANCHES):
        return [tree]
    return [
        leaf
        for item in (tree.values() if isinstance(tree, dict) else tree)
        for leaf in leaves_of(item)
    ]


def rebuilt(like: Any, leaves: Iterable[Any]) -> Any:
    """The reverse of `leaves_of(like)`."""
    remaining = iter(leaves)
    if not isinstance(like, BRANCHES):
        return next(remaining)
    if isinstance(like, dict):
        copy = like.copy()
        copy.update({key: rebuilt(item, remaining) for key, item in like.items()})
        return copy
    return getattr(like, "_make", type(like))([rebuilt(item, remaining) for item in like])


def matching(like: Any, tree: Any, what: str) -> Iterator[Any]:
    """The leaves of `tree`, in the order of those of `like`. None can stand for a whole branch."""
    if not isinstance(like, BRANCHES) or tree is None:
        yield from [tree] * len(leaves_of(like))
        return
    if isinstance(like, dict):
        is_alike = isinstance(tree, dict) and like.keys() == tree.keys()
    else:
        is_alike = isinstance(tree, tuple | list) and len(like) == len(tree)
    if not is_alike:
        raise TypeError(f"{what} has {_described(tree)}, where {_described(like)} belongs")
    for key in like if isinstance(like, dict) else range(len(like)):
        yield from matching(like[key], tree[key], what)


def _described(tree: Any) -> str:
    if isinstance(tree, dict):
        return f"a dict with the keys {list(tree)}"
    return (
        f"a {type(tree).__name__}" + f" of {len(tree)}"
        if isinstance(tree, BRANCHES)
        else "one value"
    )
