"""How torch.compile enters an op. Dynamo imports this while tracing, and does not look inside."""

from typing import Any

import torch

from .. import announced
from .. import call as call_op


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def call(package: str, name: str, digest: str, *arguments: Any) -> Any:
    return call_op(announced[package, name, digest], arguments)
