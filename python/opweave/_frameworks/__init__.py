"""Lets packs take other libraries' arrays. An adapter is imported when its arrays are first met."""

from .entry import announce, call
from .owners import adapts, framework_of, holds_foreign, is_for_adapter, owner_of

__all__ = [
    "adapts",
    "announce",
    "call",
    "framework_of",
    "holds_foreign",
    "is_for_adapter",
    "owner_of",
]
