"""A short tour of opweave."""

import pickle

import numpy as np

import opweave as ow


def show(label: str, value: object) -> None:
    print(f"\n# {label}\n{value!r}")


pixels = ow.fill_constant([2, 3], ow.uint8, 200)
show("a fill, in any of fifteen dtypes", pixels)
show("sums widen, so they do not overflow", ow.sum(pixels, axis=1))

x = ow.reshape(ow.asarray(range(1, 7), dtype=ow.float32), (2, 3))
row = ow.asarray([10, 20, 30], dtype=ow.int8)
show("a number on either side", 2 - 3 / x)
show("broadcasting and promotion", x + row)
show("reduce_as undoes a broadcast", ow.reduce_as(x, row))
show("numel", ow.numel(x))

array = np.zeros((2, 3), np.float32)
view = ow.asarray(array)[:, ::-1]
view += x
show("NumPy sees what a view of its memory was given", array)
show("pickled and back, in bfloat16", pickle.loads(pickle.dumps(ow.astype(x / 7, ow.bfloat16))))

try:
    ow.full(1, 300, dtype=ow.uint8)
except OverflowError as error:
    show("a value that does not fit is an error", error)
