"""Every special case that the Array API standard 2025.12 lists for elementwise functions.

A rule is `operands -> result`, where a complex number is its two parts. An operand is a number or a
name from `samples`, with `-` or `±` before it and `|` between alternatives. A result is a NumPy
expression over the operands `a` and `b`, with `±` before it if its sign is left open.
"""

import itertools

import ml_dtypes
import numpy as np
import pytest

import opweave as ow
from opweave._testing.targets import ISAS, TARGETS, running_on, to_array, to_tensor
from runtime_support import COMPLEX, FLOATS

NAN_SPREADS = "nan any -> nan; any nan -> nan"
KEEPS_ZEROS = "nan -> nan; ±0 -> a"
ROUNDING = f"{KEEPS_ZEROS}; ±inf|±odd|±even -> a"
LOGARITHM = "nan|-positive|-inf -> nan; ±0 -> -inf; 1 -> 0; inf -> inf"
QUOTIENT = f"""{NAN_SPREADS}; ±inf ±inf -> nan; ±0 ±0 -> nan
    0 positive|inf -> 0; -0 positive|inf -> -0.; 0 -positive|-inf -> -0.; -0 -positive|-inf -> 0
    positive|inf 0 -> inf; positive|inf -0 -> -inf; -positive|-inf 0 -> -inf
    -positive|-inf -0 -> inf; ±inf positive -> a; ±inf -positive -> -a
    positive inf -> 0; positive -inf -> -0.; -positive inf -> -0.; -positive -inf -> 0
    max tiny -> inf; -max tiny -> -inf; tiny max -> 0; -tiny -max -> 0"""

REAL_RULES = {
    "abs": "nan -> nan; -0 -> 0; -inf -> inf",
    "acos": "nan|±above1|±inf -> nan; 1 -> 0",
    "acosh": "nan|below1|±0|-positive|-inf -> nan; 1 -> 0; inf -> inf",
    "add": f"""{NAN_SPREADS}; inf -inf -> nan; -inf inf -> nan; inf inf -> inf; -inf -inf -> -inf
        ±inf finite -> a; finite ±inf -> b; -0 -0 -> -0.; ±0 0 -> 0; 0 -0 -> 0
        ±0 ±positive -> b; ±positive ±0 -> a; 2 -2 -> 0; -2 2 -> 0; max max -> inf""",
    "asin": f"{KEEPS_ZEROS}; ±above1|±inf -> nan",
    "asinh": f"{KEEPS_ZEROS}; ±inf -> a",
    "atan": f"{KEEPS_ZEROS}; inf -> pi/2; -inf -> -pi/2",
    "atan2": f"""{NAN_SPREADS}; positive|inf ±0 -> pi/2; -positive|-inf ±0 -> -pi/2
        ±0 0|positive|inf -> a; 0 -0|-positive|-inf -> pi; -0 -0|-positive|-inf -> -pi
        positive inf -> 0; positive -inf -> pi; -positive inf -> -0.; -positive -inf -> -pi
        inf finite -> pi/2; -inf finite -> -pi/2
        inf inf -> pi/4; inf -inf -> 3*pi/4; -inf inf -> -pi/4; -inf -inf -> -3*pi/4""",
    "atanh": f"{KEEPS_ZEROS}; ±above1|±inf -> nan; -1 -> -inf; 1 -> inf",
    "ceil": ROUNDING,
    "copysign": "any 0|positive|inf|nan -> abs(a); any -0|-positive|-inf|-nan -> -abs(a)",
    "cos": "nan|±inf -> nan; ±0 -> 1",
    "cosh": "nan -> nan; ±0 -> 1; ±inf -> inf",
    "divide": f"{QUOTIENT}; -tiny max -> -0.",
    "equal": "nan any -> 0; any nan -> 0; inf inf -> 1; -inf -inf -> 1; ±0 ±0 -> 1; inf -inf -> 0",
    "exp": "nan -> nan; ±0 -> 1; inf -> inf; -inf -> 0",
    "expm1": f"{KEEPS_ZEROS}; inf -> inf; -inf -> -1",
    "floor": ROUNDING,
    "floor_divide": QUOTIENT,
    "hypot": """±inf any -> inf; any ±inf -> inf; ±0 any -> abs(b); any ±0 -> abs(a)
        finite|nan nan -> nan; nan finite -> nan""",
    "isfinite": "±inf|nan -> 0; finite -> 1",
    "isinf": "±inf -> 1; finite|nan -> 0",
    "isnan": "±nan -> 1; finite|±inf -> 0",
    "log": LOGARITHM,
    "log1p": f"{KEEPS_ZEROS}; -above1|-inf -> nan; -1 -> -inf; inf -> inf",
    "log2": LOGARITHM,
    "log10": LOGARITHM,
    "logaddexp": f"""{NAN_SPREADS}; inf finite|±inf -> inf; finite|-inf inf -> inf
        -inf -inf -> -inf""",
    "maximum": f"{NAN_SPREADS}; 0 -0 -> 0; -0 0 -> 0",
    "minimum": f"{NAN_SPREADS}; 0 -0 -> -0.; -0 0 -> -0.",
    "multiply": f"""{NAN_SPREADS}; ±inf ±0 -> nan; ±0 ±inf -> nan
        ±inf positive|inf -> a; ±inf -positive|-inf -> -a; positive ±inf -> b; -positive ±inf -> -b
        ±0 0|positive -> a; ±0 -0|-positive -> -a; -max max -> -inf; -tiny tiny -> -0.""",
    "nextafter": f"{NAN_SPREADS}; ±0 ±0 -> b; max inf -> inf; -tiny 1 -> -0.",
    "not_equal": "nan any -> 1; any nan -> 1; inf -inf -> 1; -inf inf -> 1; 1 2 -> 1; ±0 ±0 -> 0",
    "pow": """±0|±below1|±above1|-1|±inf nan -> nan; any ±0 -> 1; nan ±positive|±inf -> nan
        ±above1|±inf inf -> inf; ±above1|±inf -inf -> 0; ±1 ±inf -> 1; 1 finite -> 1
        ±below1|±0 inf -> 0; ±below1|±0 -inf -> inf; inf positive -> inf; inf -positive -> 0
        -inf odd -> -inf; -inf even|fraction -> inf; -inf -odd -> -0.; -inf -even|-fraction -> 0
        0 positive -> 0; 0 -positive -> inf
        -0 odd -> -0.; -0 even|fraction -> 0; -0 -odd -> -inf; -0 -even|-fraction -> inf
        -positive ±fraction -> nan""",
    "reciprocal": "nan -> nan; 0 -> inf; -0 -> -inf; inf -> 0; -inf -> -0.",
    "remainder": f"""{NAN_SPREADS}; ±inf any -> nan; any ±0 -> nan
        ±0 positive|inf -> 0; ±0 -positive|-inf -> -0.
        positive inf -> a; positive -inf -> b; -positive inf -> b; -positive -inf -> a""",
    "round": f"{ROUNDING}; 0.5 -> 0; -0.5 -> -0.; 1.5|2.5 -> 2; -1.5|-2.5 -> -2",
    "sign": "-positive|-inf -> -1; ±0 -> 0; positive|inf -> 1; nan -> nan",
    "signbit": "0|positive|inf|nan -> 0; -0|-positive|-inf|-nan -> 1",
    "sin": f"{KEEPS_ZEROS}; ±inf -> nan",
    "sinh": f"{KEEPS_ZEROS}; ±inf -> a",
    "sqrt": f"{KEEPS_ZEROS}; -positive|-inf -> nan; inf -> inf",
    "square": "nan -> nan; ±0|±tiny -> 0; ±inf|±max -> inf",
    "subtract": f"""{NAN_SPREADS}; inf inf -> nan; -inf -inf -> nan; ±inf finite -> a
        finite ±inf -> -b; -0 0 -> -0.; ±0 -0 -> 0; 0 0 -> 0; 2 2 -> 0""",
    "tan": f"{KEEPS_ZEROS}; ±inf -> nan",
    "tanh": f"{KEEPS_ZEROS}; inf -> 1; -inf -> -1",
    "trunc": ROUNDING,
    # Beyond the standard.
    "erf": f"{KEEPS_ZEROS}; inf -> 1; -inf -> -1",
    "gelu": f"{KEEPS_ZEROS}; inf|max -> a; -inf|-max -> -0.",
    "relu": "nan -> nan; ±0|-positive|-inf -> 0; positive|inf -> a",
    "rsqrt": "nan|-positive|-inf -> nan; 0 -> inf; -0 -> -inf; inf -> 0",
    "sigmoid": "nan -> nan; ±0 -> 0.5; inf|max -> 1; -inf|-max -> 0",
    "silu": f"{KEEPS_ZEROS}; inf|max -> a; -inf|-max -> -0.",
}

FAR_LOGARITHM = """finite inf -> inf pi/2; finite nan -> nan nan
    -inf positive -> inf pi; inf positive -> inf 0; -inf inf -> inf 3*pi/4; inf inf -> inf pi/4
    ±inf nan -> inf nan; nan finite|nan -> nan nan; nan inf -> inf nan"""
FAR_EXPONENTIAL = """finite inf|nan -> nan nan; inf 0 -> inf 0
    inf positive -> inf*cos(b) inf*sin(b)
    inf inf|nan -> ±inf nan; nan 0 -> nan 0; nan positive|inf|nan -> nan nan"""

# For the upper half plane. The lower one follows, since f(conj(z)) is conj(f(z)).
COMPLEX_RULES = {
    "acos": """±0 0 -> pi/2 -0.; ±0 nan -> pi/2 nan; finite inf -> pi/2 -inf
        ±positive nan -> nan nan; -inf positive -> pi -inf; inf positive -> 0 -inf
        -inf inf -> 3*pi/4 -inf; inf inf -> pi/4 -inf; ±inf nan -> nan ±inf
        nan finite|nan -> nan nan; nan inf -> nan -inf""",
    "acosh": "±0 0 -> 0 pi/2; 0 nan -> nan ±pi/2; "
    + FAR_LOGARITHM.replace("finite nan", "±positive nan"),
    "asinh": """0 0 -> 0 0; positive inf -> inf pi/2; finite nan -> nan nan; inf positive -> inf 0
        inf inf -> inf pi/4; inf nan -> inf nan; nan 0 -> nan 0; nan positive|nan -> nan nan
        nan inf -> ±inf nan""",
    "atanh": """0 0 -> 0 0; 0 nan -> 0 nan; 1 0 -> inf 0; positive|inf inf -> 0 pi/2
        positive nan -> nan nan; inf positive -> 0 pi/2; inf nan -> 0 nan
        nan finite|nan -> nan nan; nan inf -> ±0 pi/2""",
    "cosh": """0 0 -> 1 0; 0 inf|nan -> nan ±0; positive inf|nan -> nan nan; inf 0 -> inf 0
        inf positive -> inf*cos(b) inf*sin(b); inf inf -> ±inf nan; inf nan -> inf nan
        nan 0 -> nan ±0; nan positive|nan -> nan nan""",
    "exp": f"""{FAR_EXPONENTIAL}; ±0 0 -> 1 0; -inf 0|positive -> 0*cos(b) 0*sin(b)
        -inf inf|nan -> ±0 ±0""",
    "expm1": f"""{FAR_EXPONENTIAL}; ±0 0 -> 0 0; -inf 0|positive -> -1 0*sin(b)
        -inf inf|nan -> -1 ±0""",
    "log": f"-0 0 -> -inf pi; 0 0 -> -inf 0; {FAR_LOGARITHM}",
    "log1p": f"-1 0 -> -inf 0; {FAR_LOGARITHM}",
    "log2": f"-0 0 -> -inf pi; 0 0 -> -inf 0; {FAR_LOGARITHM}".replace("pi", "pi/log(2)"),
    "log10": f"-0 0 -> -inf pi; 0 0 -> -inf 0; {FAR_LOGARITHM}".replace("pi", "pi/log(10)"),
    "round": "-0.5 0.5 -> -0. 0; 2.5 nan -> 2 nan; -inf 1.5 -> -inf 2",
    "sinh": """0 0 -> 0 0; 0 inf|nan -> ±0 nan; positive inf|nan -> nan nan; inf 0 -> inf 0
        inf positive -> inf*cos(b) inf*sin(b); inf inf|nan -> ±inf nan
        nan 0 -> nan 0; nan positive|nan -> nan nan""",
    "sqrt": """±0 0 -> 0 0; any inf -> inf inf; finite nan -> nan nan; -inf positive -> 0 inf
        inf positive -> inf 0; -inf nan -> nan ±inf; inf nan -> inf nan
        nan finite|nan -> nan nan""",
    "tanh": """0 0 -> 0 0; positive inf|nan -> nan nan; 0 inf|nan -> 0 nan; inf positive -> 1 0
        inf inf|nan -> 1 ±0; nan 0 -> nan 0; nan positive|inf|nan -> nan nan""",
}
PARITY = {"asinh": -1, "atanh": -1, "sinh": -1, "tanh": -1, "cosh": 1}
# cos(z) is cosh(iz), and each of the others -i times its twin of iz.
TWINS = {"asin": "asinh", "atan": "atanh", "sin": "sinh", "tan": "tanh", "cos": "cosh"}

# These are not symmetric in that way, or have real results.
OTHER_COMPLEX_RULES = {
    "abs": REAL_RULES["hypot"],
    "isfinite": "±inf|nan any -> 0; any ±inf|nan -> 0; finite finite -> 1",
    "isinf": "±inf any -> 1; any ±inf -> 1; finite|nan finite|nan -> 0",
    "isnan": "nan any -> 1; any nan -> 1; finite|±inf finite|±inf -> 0",
    "reciprocal": "nan nan -> nan nan",
    "sign": "±0 ±0 -> 0 0; nan any -> nan nan; any nan -> nan nan; ±inf 1 -> sign(a) 0",
    "square": "nan nan -> nan nan",
}


def samples(dtype):
    limits = ml_dtypes.finfo(dtype)
    tiny, largest, eps = map(float, (limits.smallest_subnormal, limits.max, limits.eps))
    below1, above1 = [tiny, 0.375, 1 - eps / 2], [1 + eps, 2, 4, 5.5, 1000, largest]
    positive = [*below1, 1, *above1]
    finite = [0.0, -0.0, *positive, *np.negative(positive)]
    return {
        "tiny": [tiny],
        "max": [largest],
        "below1": below1,
        "above1": above1,
        "positive": positive,
        "finite": finite,
        "any": [*finite, np.inf, -np.inf, np.nan],
        "odd": [1, 3, 2 / eps - 1],
        "even": [2, 2 / eps, largest],
        "fraction": [tiny, 0.5, 1.5, 1 / eps - 0.5],
    }


def values_of(operand, named):
    for choice in operand.split("|"):
        name = choice.lstrip("-±")
        for value in map(float, named.get(name, [name])):
            yield from {"-": [-value], "±": [value, -value]}.get(choice[0], [value])


def expand(rules, dtype):
    """Three tables with a row for each case: operands, results, and which signs are open."""
    operands, results, open_signs = [], [], []
    for rule in rules.replace("\n", ";").split(";"):
        left, right = (side.split() for side in rule.split("->"))
        for case in itertools.product(*(values_of(text, samples(dtype)) for text in left)):
            names = dict(zip("ab", case, strict=False))
            operands.append(case)
            results.append([eval(text.lstrip("±"), vars(np).copy(), names) for text in right])
            open_signs.append([text.startswith("±") for text in right])
    return np.array(operands), np.array(results, float), np.array(open_signs)


def complex_cases(name, dtype):
    if name in OTHER_COMPLEX_RULES:
        return expand(OTHER_COMPLEX_RULES[name], dtype)
    twin = TWINS.get(name, name)
    cases = expand(COMPLEX_RULES[twin], dtype)
    cases = with_mirror(*cases, [1, -1], [1, -1])
    if twin in PARITY:
        cases = with_mirror(*cases, -1, PARITY[twin])
    operands, results, open_signs = cases
    if name in TWINS:
        operands = operands[:, ::-1] * [1, -1]
    if name in TWINS and name != "cos":
        results, open_signs = results[:, ::-1] * [1, -1], open_signs[:, ::-1]
    return operands, results, open_signs


def with_mirror(operands, results, open_signs, operand_signs, result_signs):
    return (
        np.concatenate([operands, operands * operand_signs]),
        np.concatenate([results, results * result_signs]),
        np.concatenate([open_signs, open_signs]),
    )


def call(name, target, *arrays):
    with running_on(target) as device:
        return to_array(getattr(ow, name)(*(to_tensor(array, device) for array in arrays)))


def assert_follows_rules(actual, operands, results, open_signs):
    parts = actual.view(actual.real.dtype).reshape(results.shape)
    expected = results.astype(parts.dtype).astype(float)
    got = parts.astype(float)
    # Only the multiples of pi are approximations.
    is_approximate = np.isfinite(results) & (np.abs(results) > 0.1) & (results % 2.0**-30 != 0)
    is_approximate &= ~(np.abs(results[:, :, None]) == np.abs(operands[:, None, :])).any(axis=2)
    slack = 0 if parts.dtype == bool else float(ml_dtypes.finfo(parts.dtype).eps) * np.abs(results)
    distance = np.abs(np.abs(got) - np.abs(expected))
    same_size = (np.abs(got) == np.abs(expected)) | (is_approximate & (distance <= slack))
    same_sign = (np.signbit(got) == np.signbit(expected)) | open_signs
    wrong = ~np.where(np.isnan(expected), np.isnan(got), same_size & same_sign).all(axis=1)
    assert not wrong.any(), "\n".join(
        f"{operands[i]} gave {got[i]}, not {expected[i]}" for i in np.flatnonzero(wrong)[:10]
    )


@pytest.fixture(autouse=True)
def quiet_numpy():
    with np.errstate(all="ignore"):
        yield


# The generated tests hold CUDA to the CPU's bits for real special values, but not complex ones.
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", REAL_RULES)
def test_real_special_cases(name, dtype):
    cases = expand(REAL_RULES[name], np.dtype(dtype))
    for isa in ISAS:
        assert_follows_rules(call(name, isa, *cases[0].T.astype(dtype, order="C")), *cases)


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize("name", [*COMPLEX_RULES, *TWINS, *OTHER_COMPLEX_RULES])
def test_complex_special_cases(name, dtype):
    part = np.finfo(dtype).dtype
    cases = complex_cases(name, part)
    z = cases[0].astype(part, order="C").view(dtype)[:, 0]
    for target in ISAS + ["cuda"] * ("cuda" in TARGETS and dtype == "complex128"):
        assert_follows_rules(call(name, target, z), *cases)


@pytest.mark.parametrize("dtype", FLOATS)
def test_copysign_sets_the_sign_of_a_nan(dtype):
    signs = np.array([-1, -0.0, 0.0, 1, -np.nan, np.nan], dtype)
    for nan in (np.nan, -np.nan):
        result = call("copysign", ISAS[-1], np.full(6, nan, dtype), signs)
        assert np.isnan(result).all()
        assert np.signbit(result).tolist() == [True, True, False, False, True, False]


@pytest.mark.parametrize("dtype", FLOATS)
def test_nan_anywhere_in_clip_gives_nan(dtype):
    x, low, high = np.where(np.eye(3), np.nan, [[1], [0], [2]]).astype(dtype)
    assert np.isnan(call("clip", ISAS[-1], x, low, high)).all()


@pytest.mark.parametrize("dtype", COMPLEX)
def test_complex_operands_in_pairs(dtype):
    parts = [0.0, -0.0, 1.0, np.inf, -np.inf, np.nan]
    a, b, c, d = np.array(list(itertools.product(parts, repeat=4))).T
    x1, x2 = (np.stack(pair, 1).view(complex)[:, 0].astype(dtype) for pair in [(a, b), (c, d)])

    def result(name):
        return call(name, ISAS[-1], x1, x2)

    assert np.array_equal(result("equal"), (a == c) & (b == d))
    assert np.array_equal(result("not_equal"), (a != c) | (b != d))
    operands = np.stack([a, b, c, d], 1)
    for name, by_parts in [("add", (a + c, b + d)), ("subtract", (a - c, b - d))]:
        assert_follows_rules(result(name), operands, np.stack(by_parts, 1), False)
    for name in ("multiply", "divide", "pow"):
        of_four_nans = result(name)[-1]
        assert np.isnan(of_four_nans.real) and np.isnan(of_four_nans.imag)
