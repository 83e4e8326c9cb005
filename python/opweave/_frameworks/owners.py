"""Finds the library that a call's arrays belong to, and hands the call to its adapter."""

import importlib
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._core import Tensor
from .._operation import Operation
from . import traced
from .containers import call_on_containers, holds_container, library_of, without_lists
from .framework import NUMPY, OPWEAVE, Framework

# A library, the base class of its arrays, and its adapter.
_ADAPTERS = (
    ("torch", "Tensor", ".pytorch.calls"),
    ("jax", "Array", ".jax"),
    ("jax.core", "Tracer", ".jax"),
    ("cupy", "ndarray", ".cupy"),
)
_MIXABLE = (NUMPY, OPWEAVE, traced.FRAMEWORK)  # A later one decides.
_owners: dict[type, Framework | None] = {
    Tensor: OPWEAVE,
    np.ndarray: NUMPY,
    traced.TracedTensor: traced.FRAMEWORK,
}


def call_on_owner(op: Operation, arguments: tuple[Any, ...]) -> Any:
    """`arguments` has every parameter, and then `out`."""
    given, out = arguments[:-1], arguments[-1]
    likely = _owners.get(type(arguments[0]))
    if likely is not None and out is None and (results := likely.shortcut(op, given)) is not None:
        return results
    framework = _framework_for(op, arguments)
    if framework not in _MIXABLE:
        return framework.call(op, given, out)
    arguments = without_lists(op, arguments)
    if framework is traced.FRAMEWORK:
        return framework.call(op, arguments[:-1], out)
    if holds_container(op, arguments):
        return call_on_containers(op, arguments)
    return op.run(*arguments)


def is_for_adapter(op: Operation, arguments: tuple[Any, ...]) -> bool:
    return _framework_for(op, arguments) not in (NUMPY, OPWEAVE) or holds_container(op, arguments)


def _framework_for(op: Operation, arguments: tuple[Any, ...]) -> Framework:
    if op.parameters[0].kind == "object":  # It makes a tensor of any array.
        return traced.FRAMEWORK if traced.calls.holds_traced(arguments) else OPWEAVE
    flat, out = op.flattened(arguments), arguments[-1]
    return framework_of(op.name, (*flat, *out) if type(out) is tuple else flat)


def framework_of(name: str, values: Iterable[Any]) -> Framework:
    """Whose arrays a call returns. Only NumPy's and opweave's own kinds may be mixed."""
    found = None
    for value in values:
        owner = owner_of(value)
        if owner is None or owner is found:
            continue
        if found is not None and not {found, owner} <= {*_MIXABLE}:
            mix = f"cannot mix {found.name} and {owner.name} arrays"
            raise TypeError(f"{name}: {mix}; convert them to one kind, as with from_dlpack")
        found = owner if found is None else max(found, owner, key=_MIXABLE.index)
    return found or OPWEAVE


def holds_foreign(values: Iterable[Any]) -> bool:
    """Whether one of them needs an adapter, or something in a list among them does."""
    return any(
        holds_foreign(value)
        if isinstance(value, list | tuple)
        else adapts(value) or library_of(value)
        for value in values
    )


def adapts(value: object) -> bool:
    return owner_of(value) not in (None, NUMPY, OPWEAVE)


def owner_of(value: object) -> Framework | None:
    """None if it is no array."""
    try:
        return _owners[type(value)]
    except KeyError:
        return _owners.setdefault(type(value), _find_owner(value))


def _find_owner(value: object) -> Framework | None:
    for library, base, adapter in _ADAPTERS:
        if isinstance(value, getattr(sys.modules.get(library), base, ())):
            framework: Framework = importlib.import_module(adapter, __package__).FRAMEWORK
            return framework
    return None
