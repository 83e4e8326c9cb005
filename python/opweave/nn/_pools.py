"""PyTorch's spellings of `nn.max_pool` and `nn.avg_pool`, for each number of spatial axes."""

from typing import Any, TypeAlias

from .._namespaced import nn
from ._spatial import Sizes, has_batch, per_axis

__all__ = ["avg_pool1d", "avg_pool2d", "avg_pool3d", "max_pool1d", "max_pool2d", "max_pool3d"]

# The kernel's size, the stride and the padding, each for every axis.
_Windows: TypeAlias = tuple[tuple[int, ...], tuple[int, ...], tuple[int, ...]]


def max_pool1d(
    input: Any,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """Apply `nn.max_pool` to signals of shape `(N, C, L)` or `(C, L)`."""
    return _max_pool(1, input, kernel_size, stride, padding, dilation, ceil_mode, return_indices)


def max_pool2d(
    input: Any,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """Apply `nn.max_pool` to images of shape `(N, C, H, W)` or `(C, H, W)`."""
    return _max_pool(2, input, kernel_size, stride, padding, dilation, ceil_mode, return_indices)


def max_pool3d(
    input: Any,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """Apply `nn.max_pool` to volumes of shape `(N, C, D, H, W)` or `(C, D, H, W)`."""
    return _max_pool(3, input, kernel_size, stride, padding, dilation, ceil_mode, return_indices)


def avg_pool1d(
    input: Any,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Any:
    """Apply `nn.avg_pool` to signals of shape `(N, C, L)` or `(C, L)`."""
    windows = _windows("avg_pool1d", 1, input, kernel_size, stride, padding)
    return nn.avg_pool(input, *windows, ceil_mode, count_include_pad, divisor_override)


def avg_pool2d(
    input: Any,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Any:
    """Apply `nn.avg_pool` to images of shape `(N, C, H, W)` or `(C, H, W)`."""
    windows = _windows("avg_pool2d", 2, input, kernel_size, stride, padding)
    return nn.avg_pool(input, *windows, ceil_mode, count_include_pad, divisor_override)


def avg_pool3d(
    input: Any,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Any:
    """Apply `nn.avg_pool` to volumes of shape `(N, C, D, H, W)` or `(C, D, H, W)`."""
    windows = _windows("avg_pool3d", 3, input, kernel_size, stride, padding)
    return nn.avg_pool(input, *windows, ceil_mode, count_include_pad, divisor_override)


def _max_pool(
    rank: int,
    input: Any,
    kernel_size: Sizes,
    stride: Sizes | None,
    padding: Sizes,
    dilation: Sizes,
    ceil_mode: bool,
    return_indices: bool,
) -> Any:
    name = f"max_pool{rank}d"
    windows = _windows(name, rank, input, kernel_size, stride, padding)
    found = nn.max_pool(input, *windows, per_axis(name, "dilation", dilation, rank), ceil_mode)
    return found if return_indices else found[0]


def _windows(
    function: str, rank: int, input: Any, kernel_size: Sizes, stride: Sizes | None, padding: Sizes
) -> _Windows:
    has_batch(function, input, rank)
    return (
        per_axis(function, "kernel_size", kernel_size, rank),
        per_axis(function, "stride", kernel_size if stride in (None, (), []) else stride, rank),
        per_axis(function, "padding", padding, rank),
    )
