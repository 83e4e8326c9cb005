import numpy as np
import pytest
from client_support import assert_matches
from einops import array_api as einops

import opweave as ow

IMAGES = np.random.default_rng(0).standard_normal((2, 4, 6, 3))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: einops.rearrange(x, "b (h p) (w q) c -> b (h w) (p q c)", p=2, q=3),
        lambda x: einops.rearrange([x, x], "n b h w c -> (n b) c h w"),
        lambda x: einops.repeat(x, "b h w c -> b (h 2) w c n", n=3),
        lambda x: einops.reduce(x, "b (h 2) (w 2) c -> b h w c", "max"),
        lambda x: einops.reduce(x, "b h w c -> c", "mean"),
        lambda x: einops.reduce(x, "b ... -> b ()", "sum"),
        lambda x: einops.unpack(*einops.pack([x, x[:, 0, 0]], "b * c"), "b * c")[0],
    ],
    ids=["patches", "stack", "repeat", "max", "mean", "sum", "pack"],
)
def test_results_are_tensors_with_numpys_values(call):
    assert_matches(call(ow.asarray(IMAGES)), call(IMAGES))
