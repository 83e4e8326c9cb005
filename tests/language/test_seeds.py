"""What a seed may be, and where one comes from if none is given."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import opweave as ow
from opweave import random
from runtime_support import output_of

WORKERS = """
    import json, multiprocessing
    import opweave as ow

    def in_worker(method):
        with multiprocessing.get_context(method).Pool(1) as pool:
            return pool.apply(eval, ["__import__('opweave').random.uniform().item()"])

    def family():
        ow.random.seed(1)
        return [in_worker("fork"), in_worker("fork"), ow.random.uniform().item()]

    unseeded = [ow.random.uniform().item(), in_worker("fork"), ow.random.uniform().item()]
    print(json.dumps([unseeded, family(), family(), in_worker("spawn")]))
"""


@pytest.fixture(autouse=True)
def _left_unseeded():
    yield
    random.seed()


def first(seed=None):
    return random.uniform(seed=seed).item()


def test_any_integer_of_64_bits_is_a_seed():
    alike = [-1, 2**64 - 1, np.int8(-1), np.uint64(2**64 - 1), ow.asarray([-1]), np.array(-1)]
    assert len(set(map(first, alike))) == 1
    assert len(set(map(first, [0, 1, -1, 2**32, 2**63]))) == 5


@pytest.mark.parametrize("call", [first, random.seed])
@pytest.mark.parametrize(
    ("seed", "error"),
    [
        (2**64, OverflowError),
        (-(2**63) - 1, OverflowError),
        (1.0, TypeError),
        ("1", TypeError),
        (ow.asarray(1.0), TypeError),
        (ow.asarray([1, 2]), TypeError),
        (np.random.default_rng(0), TypeError),
    ],
)
def test_a_bad_seed_is_refused(call, seed, error):
    with pytest.raises(error, match="seed"):
        call(seed)


def test_the_generator_repeats_only_if_it_is_seeded():
    def run(seed):
        random.seed(seed)
        return [first(), random.permutation(9).tolist(), first(seed=3), first()]

    assert run(0) == run(0) != run(1)
    assert run(None)[0] != run(None)[0]
    assert len({run(0)[0], run(0)[3], first(seed=0)}) == 3


def test_threads_share_out_the_generators_seeds():
    random.seed(2)
    alone = [first() for _ in range(2000)]
    random.seed(2)
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(first, [None] * 2000)) == sorted(alone)


def test_no_worker_repeats_its_parent_or_a_sibling():
    unseeded, family, again, spawned = json.loads(output_of(WORKERS))
    assert family == again
    assert len({*unseeded, *family, spawned}) == 7
    random.seed(1)
    assert family[-1] == first()


@pytest.mark.xdist_group("language")
def test_a_pullback_draws_what_its_call_did(language):
    x = np.ones(100, np.float32)
    (y, pullback), (other, _) = (ow.vjp(language.dropped, x, 1, 0.5, seed=None) for _ in range(2))
    assert y.tolist() == pullback(x)[0].tolist() == pullback(x)[0].tolist() != other.tolist()


@pytest.mark.xdist_group("language")
def test_a_pack_shares_the_generator_and_may_have_a_default_seed(language):
    x = np.ones(100, np.float32)
    assert language.dropped(x, 1, 0.5).tolist() == language.dropped(x, 1, 0.5, seed=5).tolist()
    random.seed(4)
    expected = (np.asarray(random.uniform(100)) >= 0.5) * 2
    random.seed(4)
    assert language.dropped(x, 1, 0.5, seed=None).tolist() == expected.tolist()
