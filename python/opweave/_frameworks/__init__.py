"""Lets packs take other libraries' arrays. An adapter is imported when its arrays are first met."""

import importlib
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core import Tensor
from .framework import NUMPY, OPWEAVE, Framework

if TYPE_CHECKING:
    from .._operation import Operation

# A library, the base class of its arrays, and its adapter. JAX's tracers are caught to be refused.
_ADAPTERS = (
    ("torch", "Tensor", ".pytorch.calls"),
    ("jax", "Array", ".jax"),
    ("jax.core", "Tracer", ".jax"),
    ("cupy", "ndarray", ".cupy"),
)
_owners: dict[type, Framework | None] = {Tensor: OPWEAVE, np.ndarray: NUMPY}

# Every pack's ops by package, name and digest, with the latest to be loaded last.
announced: dict[tuple[str, str, str], "Operation"] = {}


def announce(ops: Iterable["Operation"]) -> None:
    """Make a pack's ops those that `torch.ops` has under their names, now or once it is in use."""
    for op in ops:
        announced.pop((op.package, op.name, op.digest), None)
        announced[op.package, op.name, op.digest] = op
        if sys.modules.get("torch"):
            from .pytorch import library

            library.publish(op)


def call(op: "Operation", arguments: tuple[Any, ...]) -> Any:
    """`arguments` has every parameter, and then `out`."""
    torch = sys.modules.get("torch")
    if torch is not None and torch.compiler.is_dynamo_compiling():
        from .pytorch import dynamo

        return dynamo.call(op.package, op.name, op.digest, *arguments)
    given, out = arguments[:-1], arguments[-1]
    likely = _owners.get(type(arguments[0]))
    if likely is not None and out is None and (results := likely.shortcut(op, given)) is not None:
        return results
    framework = framework_of(op, (*arguments, *out) if type(out) is tuple else arguments)
    if framework is OPWEAVE or framework is NUMPY:
        return op.run(*arguments)
    return framework.call(op, given, out)


def framework_of(op: "Operation", values: Iterable[Any]) -> Framework:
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
            framework: Framework = importlib.import_module(adapter, __name__).FRAMEWORK
            return framework
    return None
