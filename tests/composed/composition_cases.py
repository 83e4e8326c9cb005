"""Calls of the ops in ops.yaml, which must go alike in a pack's Python and in opweave's own C++.

tests/codegen/test_rebuild.py runs this file where they are built in.
"""

import itertools
import re

import numpy as np
import pytest

import opweave as ow

X = np.arange(24.0).reshape(2, 3, 4)
ZERO, TOP = np.array(0), 2**63 - 1
ENDS = [None, -9, -4, -1, 0, 2, 4, TOP]

ANSWERS = [
    ("flatten", (X, -2), X.reshape(2, 12)),
    ("flatten", (X[:0], np.int8(0), 1), np.empty((0, 4))),
    ("split", (X, 3, -1), (X[..., :3], X[..., 3:])),
    ("split", (X[:0], 3), ()),
    ("rotate_half", (np.int8([1, 2, 3]),), np.int8([-2, -3, 1])),
    ("element", (X[0], -1, 2), np.array(10.0)),
    (
        "pairs",
        (X[0, 0], X[0, :, :1], X[0, 1]),
        ((X[0, 0] * X[0, :, :1]).ravel(), np.tile(X[0, 0] * X[0, 1], 3), np.tile(X[0, 0], (3, 1))),
    ),
    ("scaled", (np.float32([6, 3]), np.float32([3, 0])), (np.float32([3, 1]), np.array([3, 1.5]))),
    ("tempered", (np.ones(4, "f"),), (np.full(4, 2.125, "f"), np.full(4, 0.5))),
    ("tempered", (np.ones(0, "f"),), (np.ones(0, "f"), np.ones(0))),
    ("arithmetic", (ZERO, -2, 63, "power"), np.array([-TOP - 1])),
    ("arithmetic", (ZERO, -1, TOP, "power"), np.array([-1])),
    ("arithmetic", (ZERO, 3, -5, "product"), np.array([-15, -3, -5, 3])),
    ("arithmetic", (ZERO, 9, -4, "range"), np.array([1, 5, 3, 3])),
    ("arithmetic", (ZERO, -TOP - 1, TOP, "range"), np.array([-1, -TOP - 1, 3, 3])),
    *(
        ("arithmetic", (ZERO, a, b, "floor"), np.array(divmod(a, b)))
        for a, b in itertools.product([-7, 0, 6, 7], [-3, -1, 3])
    ),
    *(
        ("sliced", (X, *ends), X[None, ..., slice(*ends)])
        for ends in itertools.product(ENDS, ENDS, [None, -TOP, -2, -1, 3, TOP])
    ),
]
REFUSALS = [
    ("flatten", (X, 3), np.exceptions.AxisError, "axis 3 is out of range for a 3-D tensor"),
    ("flatten", (X, -1, 0), ValueError, "axis -1 comes after axis 0"),
    ("glu", (X[0, 0, :3],), ValueError, "the last length of (3,) must be even"),
    ("glu", (X[0, 0, 0, ...],), IndexError, "index -1 is out of range for 0 item(s)"),
    ("pixel_shuffle", (X[0], 1), ValueError, "expected at least 3 item(s), not 2"),
    ("pixel_shuffle", (X, 0), ValueError, "an integer is divided by zero"),
    ("sliced", (X, 0, 1, 0), ValueError, "a step cannot be zero"),
    ("element", (X, 0, -4), IndexError, "index -4 is out of range for axis 1 of length 3"),
    ("element", (X[0, 0], 0, 0), IndexError, "2 indices are too many for a 1-D tensor"),
    ("arithmetic", (ZERO, -TOP - 1, -1, "floor"), OverflowError, "an integer does not fit"),
    ("arithmetic", (ZERO, 2**32, 2**31, "product"), OverflowError, "an integer does not fit"),
    ("arithmetic", (ZERO, 2, TOP, "power"), OverflowError, "an integer does not fit"),
    ("arithmetic", (ZERO, 2, -1, "power"), ValueError, "an integer has no negative power"),
    ("arithmetic", (ZERO, TOP, -1, "range"), ValueError, "a list can have at most 16777216"),
    ("arithmetic", (ZERO, 1, 1, "other"), ValueError, "how must be 'floor' or 'power' or"),
]


def check_cases(ops, load, unload=np.asarray):
    """`load` makes the arrays that the ops are given, and `unload` NumPy's of their results."""

    def call(name, arguments):
        return getattr(ops, name)(*(load(a) if type(a) is np.ndarray else a for a in arguments))

    for name, arguments, expected in ANSWERS:
        found = call(name, arguments)
        assert (type(found) is tuple) == (type(expected) is tuple), name
        pairs = zip(found, expected, strict=True) if type(found) is tuple else [(found, expected)]
        for result, array in pairs:
            label = f"{name}{arguments[1:]}"
            np.testing.assert_array_equal(unload(result), array, label, strict=True)
    for name, arguments, error, message in REFUSALS:
        with pytest.raises(error, match="^" + re.escape(f"{name}: {message}")):
            call(name, arguments)


def check_devices(ops):
    """The second result comes from the number alone."""
    results = ops.scaled(6.0, ow.asarray([2.0], dtype="float32", device="cuda"))
    assert [(str(r.device), r.tolist()) for r in results] == [("cuda:0", [4]), ("cuda:0", 3)]


if __name__ == "__main__":
    check_cases(ow, ow.asarray)
