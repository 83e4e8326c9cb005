"""Many threads and many calls."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import opweave as ow
from runtime_support import assert_same, output_of


@pytest.fixture
def frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def test_eight_threads_share_tensors(frequent_switches):
    # Large enough that ops let the other threads run.
    values = np.random.default_rng(0).integers(0, 9, (512, 1024)).astype(np.float32)
    shared, totals = ow.asarray(values), ow.zeros((8, 1024), dtype="float32")
    latest = [shared + 0]

    def work(thread):
        for turn in range(6):
            theirs, latest[0] = latest[0], shared + 0  # Whoever is last frees it.
            totals[thread] += ow.sum(theirs, axis=0)
            assert_same(ow.sort(theirs[turn::64]), np.sort(values[turn::64]))
            assert_same(ow.from_dlpack(theirs).T[theirs[0] > 6], values.T[values[0] > 6])
            assert_same(theirs[:64] @ shared[:8].T, values[:64] @ values[:8].T)
            with pytest.raises(ValueError, match="broadcast"):
                ow.add(theirs, shared[:, :2])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    assert_same(totals, np.tile(6 * values.sum(0), (8, 1)))


@pytest.mark.counts_memory
def test_a_million_calls_leak_neither_memory_nor_references():
    code = """
        import gc, pickle, resource, sys
        import opweave as ow

        x, array, big, shape = ow.ones((2, 3)), np.ones((2, 3)), 10**30, (2, 3)
        mask, places, name = x > 0, ow.asarray([1, 0]), "int8"
        good = [
            lambda: x + array, lambda: ow.sum(x, axis=1), lambda: ow.add(x, 1, out=x),
            lambda: ow.astype(x, name), lambda: x[mask], lambda: x[places, 0], lambda: x.T,
            lambda: ow.concat([x, x]), lambda: ow.unique_all(places), lambda: x @ x.T,
            lambda: np.asarray(x), lambda: ow.from_dlpack(array), lambda: x.__dlpack__(),
            lambda: ow.zeros(shape), lambda: x.tolist(), lambda: ow.asarray([[1, 2.0]]),
        ]
        bad = [
            lambda: x + places, lambda: places + big, lambda: ow.sum(x, axis=big), lambda: x[5],
            lambda: x[places + 7], lambda: ow.reshape(array, (5,)), lambda: ow.add(x, name),
            lambda: ow.concat([x, name]), lambda: ow.add(array, 1, out=places),
        ]

        def run(rounds):
            for _ in range(rounds):
                for call in good:
                    call()
                for call in bad:
                    try:
                        call()
                    except (TypeError, ValueError, IndexError, OverflowError):
                        continue
                    raise AssertionError("it was not refused")
            gc.collect()
            watched = x, array, big, shape, mask, places, name, x.dtype, ow.Tensor, ValueError
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            return list(map(sys.getrefcount, watched)), sys.getallocatedblocks(), peak

        assert len(good + bad) * 40_000 >= 10**6
        run(100)
        references, blocks, kilobytes = run(1000)
        later = run(40_000)
        print(later[0] == references, later[1] - blocks, later[2] - kilobytes)
    """
    same, blocks, kilobytes = output_of(code).split()
    # One leaking call would cost 40,000 blocks, or over a megabyte.
    assert same == "True" and int(blocks) < 1000 and int(kilobytes) < 1000
