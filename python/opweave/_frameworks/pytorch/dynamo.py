"""How torch.compile enters an op. Dynamo imports this while tracing, and does not look inside."""

from typing import Any

import torch

from .. import announced
from .. import call as call_op

# After a graph break Dynamo does enter `call`, and from the op it would come back here for ever.
_call_untraced = torch.compiler.disable(call_op)


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def call(package: str, name: str, digest: str, *arguments: Any) -> Any:
    return _call_untraced(announced[package, name, digest], arguments)
