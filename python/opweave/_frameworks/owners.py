"""Finds the library that a call's arrays belong to, and hands the call to its adapter."""

import importlib
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._core import Tensor
from .._operation import Operation
from .framework import NUMPY, OPWEAVE, Framework

# A library, the base class of its arrays, and its adapter. JAX's tracers are caught to be refused.
_ADAPTERS = (
    ("torch", "Tensor", ".pytorch.calls"),
    ("jax", "Array", ".jax"),
    ("jax.core", "Tracer", ".jax"),
    ("cupy", "ndarray", ".cupy"),
)
_owners: dict[type, Framework | None] = {Tensor: OPWEAVE, np.ndarray: NUMPY}


def call_on_owner(op: Operation, arguments: tuple[Any, ...]) -> Any:
    """`arguments` has every parameter, and then `out`."""
    given, out = arguments[:-1], arguments[-1]
    likely = _owners.get(type(arguments[0]))
    if likely is not None and out is None and (results := likely.shortcut(op, given)) is not None:
        return results
    flat = op.flattened(arguments)
    framework = framework_of(op, (*flat, *out) if type(out) is tuple else flat)
    if framework is OPWEAVE or framework is NUMPY:
        return op.run(*arguments)
    return framework.call(op, given, out)


def framework_of(op: Operation, values: Iterable[Any]) -> Framework:
    """Whose arrays a call returns. Only NumPy's and opweave's may be mixed."""
    found = None
    for value in values:
        owner = owner_of(value)
        if owner is None or owner is found:
            continue
        if found is not None and {found, owner} != {NUMPY, OPWEAVE}:
            mix = f"cannot mix {found.name} and {owner.name} arrays"
            raise TypeError(f"{op.name}: {mix}; convert them to one kind, as with from_dlpack")
        found = owner if found is None else OPWEAVE
    return found or OPWEAVE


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
