"""Times sorting, indexing and copying a million elements, after checking them against NumPy."""

import argparse
from timeit import Timer
from typing import Any

import numpy as np

import opweave
from opweave._bench.timing import duration, take_turns

SIZE = 1_000_000
DTYPES = ["float32", "float64", "uint8"]
SHARES = {"sparse": 0.01, "half": 0.5, "dense": 0.99}
SECONDS_PER_TURN = 0.01
# OpenMP's workers spin for a while after a job, and would take a core from NumPy.
SECONDS_TO_SETTLE = 0.01

# The same code runs in both libraries. `rows` is `x` as 10,000 rows, and `square` as 1,000.
STATEMENTS = [
    "xp.sort(x, stable=True)",
    "xp.argsort(x, stable=True)",
    "xp.take(x, indices)",
    "xp.take(rows, row_indices, axis=0)",
    "xp.take(rows, column_indices, axis=1)",
    "x[indices]",
    "xp.concat(halves)",
    "xp.concat((rows[:, 50:], rows[:, :50]), axis=1)",
    *(f"x[{name}]" for name in SHARES),
    *(f"rows[{name}[:10_000]]" for name in SHARES),
    "xp.reshape(square.T, (-1,))",
]


def namespace(xp: Any, dtype: str) -> dict[str, Any]:
    """The same values for each library, in memory that the library allocates."""
    random = np.random.default_rng(0)
    arrays = {
        "x": random.uniform(0, 256, SIZE).astype(dtype),
        "indices": random.permutation(SIZE),
        "row_indices": random.permutation(SIZE // 100),
        "column_indices": random.permutation(100),
        **{name: random.random(SIZE) < share for name, share in SHARES.items()},
    }
    names = {name: xp.asarray(array, copy=True) for name, array in arrays.items()}
    x = names["x"]
    return names | {
        "xp": xp,
        "halves": (x[SIZE // 2 :], x[: SIZE // 2]),
        "rows": xp.reshape(x, (-1, 100)),
        "square": xp.reshape(x, (-1, 1000)),
    }


def compare(statement: str, scopes: list[dict[str, Any]]) -> str:
    ours, theirs = (np.asarray(eval(statement, scope)) for scope in scopes)
    np.testing.assert_array_equal(ours, theirs, err_msg=statement, strict=True)
    timers = [Timer(statement, globals=scope) for scope in scopes]
    our_time, their_time = take_turns(timers, SECONDS_PER_TURN, SECONDS_TO_SETTLE)
    return f"{duration(our_time)} ({their_time / our_time:.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="time only the statements that hold one of these")
    words = parser.parse_args().words or [""]
    info = opweave._core._runtime_info()
    print(
        f"opweave's time ({info['isa']}, {info['threads']} threads), "
        f"and how many times as fast as NumPy {np.__version__} that is\n"
    )
    print(f"| Statement | {' | '.join(DTYPES)} |\n|---|{'--:|' * len(DTYPES)}")
    scopes = [[namespace(xp, dtype) for xp in (opweave, np)] for dtype in DTYPES]
    for statement in STATEMENTS:
        if any(word in statement for word in words):
            cells = " | ".join(compare(statement, pair) for pair in scopes)
            print(f"| `{statement}` | {cells} |", flush=True)


if __name__ == "__main__":
    main()
