"""Times opweave on a GPU beside PyTorch and CuPy, after checking that they agree.

It rewrites the manual's figures.
"""

import argparse
import importlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import figures
import gpu_turns
import numpy as np
from workloads import DTYPES, WORKLOADS, Code, Workload, constants, plain

import opweave

LARGE = (8192, 32768)  # 1 GiB of float32, far past any GPU's cache.
TINY = (4, 4)
SAMPLE_SIZE = 1_000_003  # A prime, so that no two rows are alike.
GPU_WORKLOADS = [
    *WORKLOADS,
    Workload("ones", 4, Code("xp.ones(shape, dtype=float32, PLACE)")),
    Workload("z += y", 12, Code("z.__iadd__(y)")),
    Workload("numel", 0, Code("xp.numel(x)", "xp.array(x.size)", "xp.tensor(x.numel(), PLACE)")),
    Workload("uint8 sum of all", 1, Code("xp.sum(u)", "u.sum()", "u.sum()")),
    Workload("uint8 reduce_as a row", 1, Code("xp.reduce_as(u, row)", "u.sum(0)", "u.sum(0)")),
    Workload(
        "rms_norm",
        8,
        Code(
            "xp.rms_norm(x, row, eps=1e-6)",
            "x / xp.sqrt((x * x).mean(1, keepdims=True) + 1e-6) * row",
            "xp.nn.functional.rms_norm(x, shape[1:], row, 1e-6)",
        ),
    ),
    Workload("add with out", 12, Code("xp.add(x, y, out=z)")),
    Workload("unaligned rows", 8, Code("x[:, 1:] + 1")),
    Workload("one transposed", 12, Code("x + xp.reshape(y, shape[::-1]).T")),
    Workload(
        "softmax of odd rows",
        8,
        Code(
            "xp.softmax(odd)",
            "(e := xp.exp(odd - odd.max(1, keepdims=True))) / e.sum(1, keepdims=True)",
            "xp.softmax(odd, -1)",
        ),
    ),
    Workload("float32 product", 0, Code("x[:4096] @ y[:4096].T")),
    Workload("float16 product", 0, Code("g[:4096, :4096] @ h[:4096, :4096].T")),
    Workload(
        "sort",
        0,
        Code("xp.sort(xp.reshape(x[:512], (-1,)))", torch="x[:512].flatten().sort().values"),
    ),
]

# Multi-pass ops on 2**26 elements, in rows of each length. CuPy has no kernel for them.
ROW_LENGTHS = (3, 64, 768, 1024, 4096, 16_384, 50_257, 128_256)
ROW_WORKLOADS = [
    Workload("softmax", 0, Code("xp.softmax(x)", torch="xp.softmax(x, -1)")),
    Workload(
        "layer_norm",
        0,
        Code(
            "xp.layer_norm(x, row, row)",
            torch="xp.nn.functional.layer_norm(x, row.shape, row, row)",
        ),
    ),
]


@dataclass(frozen=True)
class Library:
    name: str
    module: Any
    dialect: str  # Which of a workload's statements it runs.
    upload: Callable[[Any], Any]
    download: Callable[[Any], Any]
    synchronize: Callable[[], None]
    placement: str


OPWEAVE = Library(
    "opweave",
    opweave,
    "opweave",
    lambda array: opweave.asarray(array, device="cuda"),
    lambda tensor: np.asarray(tensor.to_device("cpu")),
    opweave.cuda.synchronize,
    'device="cuda"',
)


def peers() -> list[Library]:
    torch, cupy = importlib.import_module("torch"), importlib.import_module("cupy")
    return [
        Library(
            "PyTorch",
            torch,
            "torch",
            lambda array: torch.asarray(array, device="cuda"),
            lambda tensor: tensor.cpu().numpy(),
            torch.cuda.synchronize,
            'device="cuda"',
        ),
        Library(
            "CuPy",
            cupy,
            "numpy",
            cupy.asarray,
            cupy.asnumpy,
            cupy.cuda.runtime.deviceSynchronize,
            "",
        ),
    ]


def operands(library: Library, shape: tuple[int, int]) -> dict[str, Any]:
    """The same values for each library. The device repeats a small sample to make them."""
    xp, (rows, columns) = library.module, shape
    scope = constants(xp, plain(*shape))
    for name in DTYPES:
        own_shape = (columns,) if name == "row" else shape
        size = math.prod(own_shape)
        sample = library.upload(plain(1, min(size, SAMPLE_SIZE)).stored(name).ravel())
        scope[name] = xp.reshape(xp.tile(sample, (-(-size // SAMPLE_SIZE),))[:size], own_shape)
    scope["odd"] = xp.reshape(xp.reshape(scope["x"], (-1,))[rows:], (rows, columns - 1)) + 0
    return scope


def check(workload: Workload, libraries: list[Library], scopes: list[dict[str, Any]]) -> None:
    def sampled(library: Library, scope: dict[str, Any]) -> tuple[tuple[int, ...], Any]:
        result = eval(workload.code.statement(library.dialect, library.placement), scope)
        step = 1 + math.prod(result.shape) // SAMPLE_SIZE
        return tuple(result.shape), library.download(library.module.reshape(result, (-1,))[::step])

    (shape, ours), *others = map(sampled, libraries, scopes)
    for other_shape, other in others:
        assert (shape, ours.itemsize) == (other_shape, other.itemsize), workload.name
        tolerance = 4e-3 if ours.dtype == np.float16 else 1e-4
        np.testing.assert_allclose(ours, other, rtol=tolerance, err_msg=workload.name)


def timed(
    workload: Workload, libraries: list[Library], scopes: list[dict[str, Any]]
) -> dict[str, float]:
    calls = {}
    for library, scope in zip(libraries, scopes, strict=True):
        statement = workload.code.statement(library.dialect, library.placement)
        calls[library.name] = eval(f"lambda: {statement}", scope)
    # Each library's wait is for the whole device.
    return gpu_turns.take_turns(calls, libraries[0].synchronize)


def rows_of(libraries: list[Library], shape: tuple[int, int]) -> list[figures.Row]:
    scopes = [operands(library, shape) for library in libraries]
    for workload in GPU_WORKLOADS:
        check(workload, libraries, scopes)
    rows = [figures.Row(each.name, timed(each, libraries, scopes)) for each in GPU_WORKLOADS]
    copy = min(timed(Workload("", 8, Code("z.__setitem__(..., x)")), libraries, scopes).values())
    print(f"Fastest copy of {shape}: {8 * math.prod(shape) / copy / 1e9:.0f} GB/s")
    for workload, row in zip(GPU_WORKLOADS, rows, strict=True):
        share = workload.bytes_per_element / row.times["opweave"] / (8 / copy)
        print(row, f"({share:.0%} of that)" * (shape == LARGE and share > 0), flush=True)
    return rows


def rows_of_each_length(libraries: list[Library], dtype: str) -> Iterator[figures.Row]:
    torch = libraries[1].module
    for length in ROW_LENGTHS:
        x = torch.randn(2**26 // length, length, device="cuda", dtype=getattr(torch, dtype))
        ours = {"xp": opweave, "x": opweave.asarray(x), "row": opweave.asarray(x[0])}
        scopes = [ours, {"xp": torch, "x": x, "row": x[0]}]
        for workload in ROW_WORKLOADS:
            found = torch.from_dlpack(eval(workload.code.opweave, ours))
            tolerance = 1e-3 if dtype == "float32" else 2e-2
            expected = eval(workload.code.torch, scopes[1])
            torch.testing.assert_close(found, expected, rtol=tolerance, atol=tolerance)
            name = f"{workload.name}, {dtype}, rows of {length:,}"
            print(row := figures.Row(name, timed(workload, libraries[:2], scopes)), flush=True)
            yield row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rehearse", action="store_true", help="opweave alone, briefly")
    if parser.parse_args().rehearse:
        rows_of([OPWEAVE], TINY)
        return
    libraries = [OPWEAVE, *peers()]
    groups = {plain(*shape).name: rows_of(libraries, shape) for shape in (TINY, LARGE)}
    for dtype in "float32", "bfloat16":
        groups[f"Rows of each length, {dtype}"] = [*rows_of_each_length(libraries, dtype)]
    print(figures.summary(groups))
    gpu_turns.publish("gpu-operators", groups)


if __name__ == "__main__":
    main()
