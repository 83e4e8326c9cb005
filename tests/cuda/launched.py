"""Finds which kernels some code launches on the stand-in, for NVIDIA's compiler to build too."""

import json

from devices import run_python

NOTING = """
import json, os, numpy as np
from opweave._jit import cache
os.environ["OPWEAVE_CACHE_DIR"] = str(standin.install().directory)
kernels, cached_binary = {{}}, cache.cached_binary
def noting(source, expression, architecture):
    kernels.setdefault(source, []).append(expression)
    return cached_binary(source, expression, architecture)
cache.cached_binary = noting
def ones(*shape, dtype="float32"):
    return ow.asarray(np.ones(shape, dtype), device="cuda")
ow._core._cuda_swap_large_call(0)
{}
print(json.dumps(kernels))
"""


def kernels_for_large_calls(*lines):
    """Their expressions, by source."""
    return json.loads(run_python(NOTING.format("\n".join(lines)), simulated=True))
