"""Statistical tests of `opweave.random`. They are seeded, so each has the same outcome always."""

import itertools

import numpy as np
import pytest
from scipy import special, stats

import opweave as ow
from opweave import random
from runtime_support import FLOATS, INTEGERS

COUNT = 200_000
UNLIKELY = 1e-4  # A right sampler has a smaller p-value for one seed in ten thousand.
CONTINUOUS = {
    "uniform": ({"low": -2, "high": 5}, stats.uniform(-2, 7)),
    "normal": ({"mean": 3, "std": 0.5}, stats.norm(3, 0.5)),
    "exponential": ({"scale": 4}, stats.expon(scale=4)),
}
each_continuous = pytest.mark.parametrize("name", CONTINUOUS)
each_precision = pytest.mark.parametrize("dtype", ["float32", "float64"])


def drawn(name, count, dtype, seed):
    arguments, _ = CONTINUOUS[name]
    return np.asarray(getattr(random, name)(count, **arguments, dtype=dtype, seed=seed), float)


def assert_frequencies(values, probabilities):
    counts = np.bincount(np.ravel(values), minlength=len(probabilities))
    assert stats.chisquare(counts, np.multiply(probabilities, counts.sum())).pvalue > UNLIKELY


def assert_independent(first, second):
    """Both are uniform from 0 to 1."""
    cells = np.floor(np.asarray(first) * 16) * 16 + np.floor(np.asarray(second) * 16)
    assert_frequencies(cells.astype(int), np.full(256, 1 / 256))


@each_continuous
@each_precision
def test_the_distribution_and_its_moments(name, dtype):
    values, law = drawn(name, COUNT, dtype, seed=1), CONTINUOUS[name][1]
    assert stats.kstest(values, law.cdf).pvalue > UNLIKELY
    for power in range(1, 5):
        error = np.sqrt((law.moment(2 * power) - law.moment(power) ** 2) / COUNT)
        assert abs(np.mean(values**power) - law.moment(power)) < 4 * error


@each_continuous
@each_precision
def test_both_tails(name, dtype):
    shares = np.array([0, 1e-5, 1e-4, 1e-3, 0.5])
    edges = np.concatenate([shares, 1 - shares[-2::-1]])
    values = drawn(name, 2_000_000, dtype, seed=2)
    assert_frequencies(np.digitize(values, CONTINUOUS[name][1].ppf(edges[1:-1])), np.diff(edges))


@each_continuous
def test_float32_has_the_numbers_of_float64(name):
    single, double = (drawn(name, 1000, dtype, seed=3) for dtype in ("float32", "float64"))
    np.testing.assert_allclose(single, double, rtol=1e-4, atol=1e-5)


@each_continuous
def test_neighbours_and_seeds_are_independent(name):
    def shares(seed):
        return CONTINUOUS[name][1].cdf(drawn(name, 65_536, "float32", seed))

    for lag in 1, 2, 16, 1024:
        assert_independent(*shares(4).reshape(-1, 2, lag).swapaxes(0, 1))
    for other in 1, -1, 2**32, 2**63:
        assert_independent(shares(0), shares(other))


def test_the_first_numbers_of_consecutive_seeds_are_independent():
    firsts = np.array([random.uniform(seed=seed).item() for seed in range(20_000)])
    assert_independent(firsts[::2], firsts[1::2])


@pytest.mark.xdist_group("language")
def test_mentions_and_turns_are_independent(language):
    def walked(start, steps):
        return np.asarray(language.jitter(np.full(COUNT, start, "f"), steps=steps, seed=6), float)

    # A turn gives x * (1 + u) + n, so two starts tell both of its numbers.
    first, growth = walked(0, 1), walked(1, 1) - walked(0, 1)
    second_growth = (walked(1, 2) - walked(0, 2)) / growth
    second = walked(0, 2) - first * second_growth
    shares = growth - 1, second_growth - 1, special.ndtr(first), special.ndtr(second)
    for pair in itertools.combinations(np.clip(shares, 0, 0.999), 2):
        assert_independent(*pair)


@pytest.mark.parametrize("dtype", FLOATS)
def test_uniform_never_reaches_high(dtype):
    largest = float(ow.finfo(dtype).max)
    above_one = 1 + float(ow.finfo(dtype).eps)
    for low, high in (0, 1), (-1, 0), (1, above_one), (100, 101), (-largest, largest), (0.1, 0.3):
        values = np.asarray(random.uniform(50_000, low=low, high=high, dtype=dtype, seed=5))
        assert values.dtype.type(low) <= values.min() and values.max() < values.dtype.type(high)
    assert random.uniform(2, low=3, high=3, dtype=dtype).tolist() == [3, 3]


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_at_the_ends_of_a_dtype(dtype):
    least, most = int(np.iinfo(dtype).min), min(int(np.iinfo(dtype).max), 2**63 - 2)
    for low in least, most - 4:
        values = np.asarray(random.integers(low, low + 5, 5000, dtype=dtype, seed=6))
        assert values.dtype == dtype
        assert_frequencies((values - values.dtype.type(low)).astype(int), [0.2] * 5)
    whole = np.asarray(random.integers(least, most + 1, 5000, dtype=dtype, seed=7)).astype(object)
    assert_frequencies(((whole - least) * 8 // (most + 1 - least)).astype(int), [1 / 8] * 8)


@pytest.mark.parametrize(
    ("low", "high", "dtype"), [(-129, 5, "int8"), (0, 129, "int8"), (-1, 5, "uint64")]
)
def test_a_range_that_the_dtype_cannot_hold_is_refused(low, high, dtype):
    with pytest.raises(OverflowError):
        random.integers(low, high, 3, dtype=dtype)


def test_integers_of_a_wide_range_have_no_bias():
    # A remainder would favour the first third, and a product of 64 bits every third value.
    values = np.asarray(random.integers(-(2**63), 2**62, COUNT, seed=8))
    assert_frequencies(values // 2**62 + 2, [1 / 3] * 3)
    assert_frequencies(values % 3, [1 / 3] * 3)


@pytest.mark.parametrize("dtype", FLOATS)
def test_bernoulli(dtype):
    p = np.array([2**-12, 0.25, 0.5, 0.875, 0, 1, -1, 2, np.nan]).astype(dtype)
    counts = np.asarray(random.bernoulli(p, (COUNT, 1), seed=9)).sum(0)
    assert counts[4:].tolist() == [0, COUNT, 0, COUNT, 0]
    for count, chance in zip(counts[:4], p[:4].astype(float), strict=True):
        assert stats.binomtest(count, COUNT, chance).pvalue > UNLIKELY


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("dtype", FLOATS)
def test_categorical(dtype, axis):
    logits = np.array([100, 101, 94, 99.5, -np.inf])
    rows = np.tile(logits.astype(dtype), (COUNT, 1))
    values = np.asarray(random.categorical(rows if axis else rows.T, axis=axis, seed=10))
    assert values.max() == 3
    assert_frequencies(values, special.softmax(logits[:4]))


def test_every_permutation_is_as_likely():
    numbers = {order: n for n, order in enumerate(itertools.permutations(range(4)))}
    orders = (tuple(random.permutation(4, seed=seed).tolist()) for seed in range(4000))
    assert_frequencies([numbers[order] for order in orders], [1 / 24] * 24)


def test_a_long_permutation_has_each_integer_anywhere():
    order = np.asarray(random.permutation(COUNT, seed=11))
    assert np.array_equal(np.sort(order), np.arange(COUNT))
    assert_independent(order / COUNT, np.arange(COUNT) / COUNT)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("uniform", {"low": 2, "high": 1}, "low at most high"),
        ("uniform", {"high": np.inf}, "must be finite"),
        ("uniform", {"low": np.nan}, "must be finite"),
        ("normal", {"std": -1}, "std must be at least 0"),
        ("exponential", {"scale": np.nan}, "scale must be at least 0"),
        ("integers", {"low": 0}, "no integer"),
        ("integers", {"low": 5, "high": 5}, "no integer"),
    ],
)
def test_a_distribution_that_does_not_exist_is_refused(name, arguments, message):
    with pytest.raises(ValueError, match=f"random.{name}: .*{message}"):
        getattr(random, name)(shape=3, **arguments)


def test_there_is_no_draw_from_no_categories():
    with pytest.raises(ValueError, match=r"random\.categorical: .*empty"):
        random.categorical(np.zeros((2, 0)))


def test_numpys_order_of_arguments_is_not_taken_for_a_shape():
    with pytest.raises(TypeError, match="at most 1 positional"):
        random.uniform(0, 1, 3)


def test_a_permutation_must_fit_its_dtype():
    assert sorted(random.permutation(256, dtype="uint8").tolist()) == list(range(256))
    with pytest.raises(OverflowError):
        random.permutation(257, dtype="uint8")
