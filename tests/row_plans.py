"""Shapes and axes that reach each way in which the CPU cuts up a row program."""

import numpy as np

PLANS = {
    "tiny": ((4, 4), 1),
    "tiny, outer axis": ((4, 4), 0),
    "many rows in a tile": ((700, 37), 1),
    "rows of a vector loop and a tail": ((40, 300), 1),
    "rows of whole vectors": ((301, 192), 1),
    "rows of several blocks": ((9, 9001), 1),
    "one long row": ((300_007,), 0),
    "three long rows": ((3, 150_001), 1),
    "rows of three": ((5003, 3), 1),
    "rows of one": ((3001, 1), 1),
    "three wide lines": ((3, 5003), 0),
    "wide lines": ((133, 2100), 0),
    "many lines": ((4101, 130), 0),
    "short lines": ((1100, 40), 0),
    "three interleaved rows": ((100_003, 3), 0),
    "groups of interleaved rows": ((5, 700, 2), 1),
    "groups that span two axes": ((1500, 3, 2), 1),
    "blocks within an axis": ((7, 5, 600), (0, 2)),
    "blocks that span two axes": ((300, 3, 20), (0, 2)),
    "lines that span two axes": ((90, 70, 2), (0, 2)),
    "five axes": ((3, 4, 5, 6, 7), (0, 2, 4)),
}
ONE_AXIS = [name for name, (_, axis) in PLANS.items() if isinstance(axis, int)]


def as_rows(x, axis):
    """The kept axes, and then the reduced ones as one."""
    axes = np.atleast_1d(axis)
    moved = np.moveaxis(x, axes, range(-len(axes), 0))
    return moved.reshape(*moved.shape[: -len(axes)], -1)
