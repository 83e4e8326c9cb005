"""Seeded damage to pickles and exchange structures gives the right tensor or an exception."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest

import opweave as ow
from dlpack_producer import Legacy, Producer, Versioned, int64s
from runtime_support import assert_same

JUNK = [None, -1, 0, 1, 2**62, 2**64, 1.5, "", "O", "V8", "cuda:x", b"", b"\1" * 7, (), (-1,), [[]]]
REFUSALS = (pickle.UnpicklingError, TypeError, ValueError, BufferError, OverflowError)


def pick(rng, values):
    return values[rng.integers(len(values))]


def test_a_pickle_with_damaged_fields():
    rng = np.random.default_rng(0)
    restore, fields = ow.arange(6, dtype="int32").reshape(2, 3).__reduce_ex__(4)
    plausible = ["float32", "int8", "bool", (6,), (3, 2), (24,), (2**62, 2**62, 0), (1,) * 70]
    opened = 0
    for _ in range(3000):
        damaged = list(fields)
        for place in rng.integers(0, len(fields), rng.integers(1, 3)):
            damaged[place] = pick(rng, JUNK + plausible)
        try:
            tensor = restore(*damaged[: rng.choice([5, 5, 5, 4])])
        except REFUSALS:
            continue
        opened += 1
        assert np.asarray(tensor).tobytes() == bytes(damaged[4])
    assert 20 < opened < 1000


@pytest.mark.parametrize("protocol", [2, 5])
def test_a_pickle_that_is_cut_short(protocol):
    whole = pickle.dumps(ow.arange(6.0), protocol)
    for length in range(len(whole)):
        with pytest.raises((pickle.UnpicklingError, EOFError)):
            pickle.loads(whole[:length])


# No consumer can know how much memory lies behind a pointer, so lengths and strides either stay
# within the producer's six elements or cannot be addresses at all.
FIELDS = {
    "device_type": [0, 1, 4, 99, -1],
    "ndim": [-(2**31), -1, 0, 1, 2, 65, 2**31 - 1],
    "code": [0, 1, 2, 3, 4, 5, 6, 255],
    "bits": [0, 1, 8, 16, 24, 32, 255],
    "lanes": [0, 1, 2, 65535],
    "shape": [None, *(int64s(*s) for s in [(0, 2**62), (-1, 3), (2**62, 4), (1, 2), (2, 0)])],
    "strides": [None, *(int64s(*s) for s in [(0, 0), (1, 2), (-(2**63), 1), (2**63 - 1,) * 2])],
    "data": [None],
}


def test_a_dlpack_capsule_with_damaged_fields():
    rng = np.random.default_rng(0)
    opened = 0
    for _ in range(2000):
        names = rng.choice(list(FIELDS), rng.integers(1, 4))
        fields = {name: pick(rng, FIELDS[name]) for name in names}
        if fields.get("ndim") == 1 and "shape" in fields:
            continue
        producer = Producer(pick(rng, [Legacy, Versioned]), **fields)
        try:
            tensor = ow.from_dlpack(producer)
        except REFUSALS:
            pass
        else:
            opened += 1
            array = np.asarray(tensor)
            if array.size:
                same = np.ndarray(array.shape, array.dtype, producer.memory, 0, array.strides)
                assert array.tobytes() == same.tobytes()
            del tensor, array
        assert producer.deletions == 1
    assert 100 < opened < 1900


def test_a_cuda_array_interface_with_damaged_fields(simulated):
    rng = np.random.default_rng(0)
    source = ow.asarray(np.arange(6, dtype=np.int32).reshape(2, 3), device="cuda")
    whole = source.__cuda_array_interface__
    junk = [-1, 2**64, 1.5, "|O8", "<x4", "\ud800", (-1,), (2**62, 2**62), [[]], (None, None)]
    refused = 0
    for _ in range(500):
        damaged, name = dict(whole), pick(rng, [*whole, "mask"])
        damaged[name] = pick(rng, junk)
        if rng.random() < 0.1:
            del damaged[name]
        try:
            tensor = ow.asarray(SimpleNamespace(__cuda_array_interface__=damaged))
        except REFUSALS:
            refused += 1
        else:
            assert_same(tensor.to_device("cpu"), np.arange(6).reshape(2, 3), np.int32)
    assert refused > 300
