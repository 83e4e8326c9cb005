"""How torch.compile enters an op. Dynamo imports this while tracing, and does not look inside."""

from typing import Any

import torch

from .builds import announced
from .owners import call_on_owner

# After a graph break Dynamo does enter `call`, and would go on into the adapter.
_call_untraced = torch.compiler.disable(call_on_owner)


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def call(package: str, name: str, digest: str, *arguments: Any) -> Any:
    return _call_untraced(announced[package, name, digest], arguments)
