"""How torch.compile enters an op. Dynamo puts these calls in its graph, and does not look in."""

from collections.abc import Callable
from typing import Any

import torch

from .. import _core
from .._operation import Operation, builtins
from .builds import announced
from .owners import call_on_owner
from .pytorch.routes import LIBRARY

# After a graph break Dynamo does enter `call`, and would go on into the adapter.
_call_untraced = torch.compiler.disable(call_on_owner)


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def call(package: str, name: str, digest: str, *arguments: Any) -> Any:
    return _call_untraced(announced[package, name, digest], arguments)


@torch.compiler.disable  # type: ignore[untyped-decorator]
def _run_builtin(name: str, /, *positional: Any, **keywords: Any) -> Any:
    return getattr(_core, name)(*positional, **keywords)


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def call_builtin(name: str, /, *positional: Any, **keywords: Any) -> Any:
    return _run_builtin(name, *positional, **keywords)


def _holds_tensor(values: Any) -> bool:
    for value in values:
        if isinstance(value, torch.Tensor):
            return True
        if isinstance(value, (list, tuple)) and _holds_tensor(value):
            return True
    return False


def _traceable(name: str) -> Callable[..., Any]:
    def traceable(*positional: Any, **keywords: Any) -> Any:
        # A call on other arrays gives no PyTorch tensor, and so breaks the graph.
        if _holds_tensor((*positional, *keywords.values())):
            return call_builtin(name, *positional, **keywords)
        return _run_builtin(name, *positional, **keywords)

    return traceable


def _admit(op: Operation) -> None:
    """A built-in op is a C function, which Dynamo knows only through one written in Python."""
    announced[op.package, op.name, op.digest] = op
    LIBRARY.publish(op)
    if binding := getattr(_core, op.name, None):
        torch.compiler.substitute_in_graph(binding, skip_signature_check=True)(_traceable(op.name))


for _op in builtins().values():
    if _op.parameters[0].kind != "object":  # It makes an opweave tensor of any array.
        _admit(_op)
