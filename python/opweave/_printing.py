"""A Tensor as text. Its repr follows NumPy's print options."""

import numpy as np

from ._core import Tensor
from ._dtypes import bfloat16


def represent(tensor: Tensor) -> str:
    details = [f"dtype={tensor.dtype}"]
    is_abridged = tensor.size > np.get_printoptions()["threshold"]
    if is_abridged or (tensor.size == 0 and tensor.ndim > 1):
        details.insert(0, f"shape={tensor.shape}")
    if tensor.device != "cpu":
        details.append(f"device={tensor.device!r}")
    # NumPy has no number format for bfloat16, and four digits tell any two apart.
    formatter = {"all": lambda x: f"{float(x):.4g}"} if tensor.dtype == bfloat16 else None
    elements = np.array2string(
        tensor.to_numpy(),
        separator=", ",
        prefix="Tensor(",
        suffix=",",
        formatter=formatter,  # type: ignore[arg-type]
    )
    return f"Tensor({elements}, {', '.join(details)})"


def to_text(tensor: Tensor) -> str:
    """A 0-D tensor is its bare number, with the digits that its dtype needs."""
    return represent(tensor) if tensor.ndim else str(tensor.to_numpy()[()])


def format_tensor(tensor: Tensor, specification: str) -> str:
    if specification and tensor.ndim != 0:
        raise TypeError(f"only a 0-D tensor takes a format, but the shape is {tensor.shape}")
    return format(tensor.item(), specification) if specification else to_text(tensor)
