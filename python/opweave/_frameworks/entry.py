"""Where a pack's ops come in, when they are loaded and when they are called."""

import importlib
import sys
import warnings
from collections.abc import Iterable
from typing import Any

from .._operation import Operation
from .builds import announced
from .imports import after_import
from .owners import call_on_owner


def announce(ops: Iterable[Operation]) -> None:
    """Make a pack's ops those that `torch.ops` has under their names, now or once it is in use."""
    for op in ops:
        announced.pop((op.package, op.name, op.digest), None)
        announced[op.package, op.name, op.digest] = op
        if sys.modules.get("torch"):
            from .pytorch.routes import LIBRARY

            LIBRARY.publish(op)


def await_pytorch_compiler() -> None:
    """It must know the ops before it traces a function or loads a program that calls one."""
    after_import("torch._dynamo", _meet_pytorch_compiler)


def _meet_pytorch_compiler() -> None:
    try:
        importlib.import_module(".dynamo", __package__)
    except Exception as error:  # Or a PyTorch that opweave does not fit could not be imported.
        warnings.warn(f"opweave's ops will not work in torch.compile: {error!r}", stacklevel=1)


def call(op: Operation, arguments: tuple[Any, ...]) -> Any:
    """`arguments` has every parameter, and then `out`."""
    torch = sys.modules.get("torch")
    if torch is not None and torch.compiler.is_dynamo_compiling():
        from . import dynamo

        return dynamo.call(op.package, op.name, op.digest, *arguments)
    return call_on_owner(op, arguments)
