"""What the CPU and GPU benchmarks time. `x`, `y`, `z` and `row` are float32."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Workload:
    name: str
    bytes_per_element: int  # Read and written.
    opweave: str
    numpy: str = ""  # By default, the same code.
    torch: str = ""

    def statement(self, dialect: str, placement: str = "") -> str:
        """The code for a library, with `placement` as the argument that says where to allocate."""
        code = {"numpy": self.numpy, "torch": self.torch}.get(dialect) or self.opweave
        return code.replace("PLACE", placement)


WORKLOADS = [
    Workload(
        "fill uint8",
        1,
        "xp.fill_constant(shape, uint8, 7, PLACE)",
        "xp.full(shape, 7, uint8)",
        "xp.full(shape, 7, dtype=uint8, PLACE)",
    ),
    Workload("ones", 4, "xp.ones(shape, dtype=float32, PLACE)"),
    Workload("x + y", 12, "x + y"),
    Workload("x + row", 8, "x + row"),
    Workload("x * y", 12, "x * y"),
    Workload("2 - x", 8, "2 - x"),
    Workload("3 / x", 8, "3 / x"),
    Workload("-x", 8, "-x"),
    Workload("z += y", 12, "z.__iadd__(y)"),
    Workload("uint8 to float32", 5, "xp.astype(u, float32)", "u.astype(float32)", "u.to(float32)"),
    Workload("sum of all", 4, "xp.sum(x)", "x.sum()", "x.sum()"),
    Workload("sum of rows", 4, "xp.sum(x, axis=1)", "x.sum(1)", "x.sum(1)"),
    Workload("reduce_as a row", 4, "xp.reduce_as(x, row)", "x.sum(0)", "x.sum_to_size(row_shape)"),
    Workload("numel", 0, "xp.numel(x)", "xp.array(x.size)", "xp.tensor(x.numel(), PLACE)"),
]

OTHER_DTYPES = [
    Workload("float16 add", 4, "h + h"),
    Workload("int64 multiply", 16, "n * n"),
    Workload("uint8 sum of all", 1, "xp.sum(u)", "u.sum()", "u.sum()"),
    Workload("uint8 reduce_as a row", 1, "xp.reduce_as(u, row)", "u.sum(0)", "u.sum(0)"),
]


def namespace(xp: Any, shape: tuple[int, int], load: Callable[[Any], Any]) -> dict[str, Any]:
    """The same values for each library, put by `load` in memory that the library allocates."""
    random = np.random.default_rng(0)
    arrays: dict[str, Any] = {name: 1 + random.random(shape, np.float32) for name in "xyz"}
    arrays["row"] = random.random(shape[1], np.float32)
    arrays["u"] = random.integers(0, 256, shape, np.uint8)
    arrays["h"] = arrays["x"].astype(np.float16)
    arrays["n"] = arrays["u"].astype(np.int64)
    names = {
        "xp": xp,
        "shape": shape,
        "row_shape": shape[1:],
        "uint8": xp.uint8,
        "float32": xp.float32,
    }
    return names | {name: load(array) for name, array in arrays.items()}
