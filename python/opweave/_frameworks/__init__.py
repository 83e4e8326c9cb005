"""Lets packs take other libraries' arrays. An adapter is imported when its arrays are first met."""

from .entry import announce, call
from .owners import framework_of, holds_foreign, is_for_adapter, owner_of

__all__ = ["announce", "call", "framework_of", "holds_foreign", "is_for_adapter", "owner_of"]
