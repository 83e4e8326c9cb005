"""Times competitors that share one GPU."""

import importlib
import statistics
import time
from collections.abc import Callable, Mapping
from typing import Any

import figures

ROUNDS = 7
SECONDS_PER_TURN = 0.01

Call = Callable[[], Any]


def seconds_per_call(call: Call, count: int, synchronize: Callable[[], None]) -> float:
    """Wall time from an idle device to an idle device."""
    synchronize()
    start = time.perf_counter()
    for _ in range(count):
        call()
    synchronize()
    return (time.perf_counter() - start) / count


def take_turns(calls: Mapping[str, Call], synchronize: Callable[[], None]) -> dict[str, float]:
    """Each one's median. They must have run before, so that nothing is left to compile."""
    counts = {
        name: 1 + int(SECONDS_PER_TURN / seconds_per_call(call, 1, synchronize))
        for name, call in calls.items()
    }
    rounds = [
        {name: seconds_per_call(call, counts[name], synchronize) for name, call in calls.items()}
        for _ in range(ROUNDS)
    ]
    return {name: statistics.median(times[name] for times in rounds) for name in calls}


def publish(suite: str, groups: figures.Groups) -> None:
    torch = importlib.import_module("torch")
    machine = f"{torch.cuda.get_device_name()}, CUDA {torch.version.cuda}"
    figures.publish(suite, groups, machine=machine)
