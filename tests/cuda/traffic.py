"""Counts the sectors that ops move on the stand-in, beside the bytes that they must move.

Run it to print the table in the manual: PYTHONPATH=tests python tests/cuda/traffic.py
It needs a process of its own, since a kernel is loaded only once.
"""

import json
import os
import sys
from pathlib import Path

import numpy as np

import opweave as ow
import standin
from opweave._jit import cache, nvrtc

SECTOR_BYTES = 32
ROPE = Path(__file__).parents[2] / "examples" / "indexed_ops" / "ops.yaml"

# A statement, and the dtype and shape of `x`. `y` is like `x`, and `row` like one of its rows.
HELD = [
    ("x + y", "float32", (4, 4096)),
    ("x + row", "float32", (4, 4099)),
    ("x + row", "bfloat16", (4, 4099)),
    ("ow.reshape(x.T, -1)", "float32", (96, 128)),
    ("ow.reshape(x.T, -1)", "float32", (197, 383)),
    ("x + y.T", "bfloat16", (96, 96)),
    ("x + y.T", "bfloat16", (383, 383)),
    ("ow.sum(x)", "float32", (3, 50_257)),
    ("ow.sum(x, axis=1)", "float32", (2, 50_257)),
    ("ow.sum(x, axis=0)", "float32", (256, 128)),
    ("ow.sum(x, axis=0)", "float32", (256, 1031)),
    ("ow.sum(x, axis=0)", "float32", (1024, 1031)),
    ("ow.sum(x, axis=0)", "bfloat16", (256, 4099)),
    ("ow.softmax(x)", "float32", (64, 128)),
    ("ow.softmax(x)", "float32", (4, 4099)),
    ("ow.softmax(x)", "float32", (2, 50_257)),
    ("ow.softmax(x)", "bfloat16", (2, 50_257)),
    ("ow.layer_norm(x, row, row)", "float32", (4, 4099)),
    ("ow.rms_norm(x, row)", "bfloat16", (4, 4096)),
    ("ow.rms_norm(x, row)", "bfloat16", (4, 4099)),
    ("rope(x, angles, angles)", "float32", (2, 33, 80)),
    ("rope(x, angles, angles)", "float32", (2, 32, 128)),
    ("rope(x, angles, angles)", "bfloat16", (2, 33, 128)),
]
# These move more.
OTHERS = [
    ("ow.reshape(x.T, -1)", "float32", (97, 131)),
    ("x + y.T", "bfloat16", (97, 97)),
    ("ow.reshape(x.T, -1)", "uint8", (197, 383)),
    ("ow.sum(x, axis=0)", "float32", (256, 131)),
    ("ow.sum(x, axis=0)", "bfloat16", (256, 1031)),
    ("ow.sum(x, axis=1)", "float32", (256, 67)),
    ("ow.softmax(x)", "float32", (512, 3)),
    ("ow.softmax(x)", "float32", (64, 67)),
    ("ow.softmax(x)", "float32", (64, 131)),
    ("ow.softmax(x)", "bfloat16", (64, 131)),
    ("ow.layer_norm(x, row, row)", "float32", (64, 67)),
    ("ow.softmax(x, axis=0)", "float32", (256, 128)),
    ("ow.softmax(x)", "float32", (2, 128_256)),
    ("ow.cumulative_sum(x, axis=1)", "float32", (4, 4096)),
    ("rope(x, angles, angles)", "float32", (2, 32, 66)),
]


def address_of(tensor):
    return tensor.__cuda_array_interface__["data"][0]


def excess(simulated, statement, dtype, shape):
    """Bytes moved for each that must be. Operands that many rows share are left to the cache."""
    shapes = {"x": shape, "y": shape, "row": shape[-1:], "angles": (shape[-2], shape[-1] // 2)}
    names = compile(statement, "", "eval").co_names
    random = np.random.default_rng(0)
    arrays = {name: random.random(shapes[name]).astype(dtype) for name in shapes if name in names}

    def run(device):
        tensors = {name: ow.asarray(array, device=device) for name, array in arrays.items()}
        packs = {"rope": ow.load(ROPE).rope} if "rope" in names else {}
        return tensors, np.asarray(eval(statement, {"ow": ow, **packs, **tensors}).to_device("cpu"))

    before = simulated.sectors()
    tensors, result = run("cuda")
    moved = simulated.sectors() - before
    moved -= sum(simulated.sectors(address_of(t)) for t in tensors.values() if t.shape != shape)
    tolerance = 2e-2 if dtype == "bfloat16" else 1e-5
    np.testing.assert_allclose(*(r.astype(float) for r in (result, run("cpu")[1])), tolerance, 1e-5)
    needed = result.nbytes + sum(array.nbytes for array in arrays.values() if array.shape == shape)
    return moved * SECTOR_BYTES / needed


def measure(cases):
    """The excess of each case, and the kernels that ran, by their source."""
    simulated, kernels = standin.install(), {}
    os.environ["OPWEAVE_CACHE_DIR"] = str(simulated.directory)
    options_for, cached_binary = nvrtc.options_for, cache.cached_binary
    nvrtc.options_for = lambda architecture: [*options_for(architecture), "--count-sectors"]

    def noting_binary(source, expression, architecture):
        kernels.setdefault(source, []).append(expression)
        return cached_binary(source, expression, architecture)

    cache.cached_binary = noting_binary
    return [excess(simulated, *case) for case in cases], kernels


if __name__ == "__main__":
    if sys.argv[1:] == ["--json"]:
        print(json.dumps(measure(HELD)))
    else:
        cases = HELD + OTHERS
        for (statement, dtype, shape), ratio in zip(cases, measure(cases)[0], strict=True):
            sides = "\N{MULTIPLICATION SIGN}".join(f"{side:,}" for side in shape)
            print(f"| `{statement}` | {dtype} | {sides} | {ratio:.2f} |")
