"""Times competitors that share one process and its cores."""

import ctypes
import os
import statistics
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from timeit import Timer
from typing import Any

import numpy as np

import opweave

ROUNDS = 5
SECONDS_PER_TURN = 0.015

Turn = Callable[[], float]  # Returns the seconds of one call.


def wait_for_idle_threads() -> None:
    """Workers spin for a while after a job, and would take a core from the next library."""
    pause = 0.005  # Longer than a scheduler tick, at which other threads' time is counted.
    for _ in range(100):
        before = time.process_time()
        time.sleep(pause)
        if time.process_time() - before < pause / 10:
            return


def repeated(timer: Timer) -> Turn:
    """A turn of many calls, after one that wakes the threads and fills the cache, or one long."""

    def turn() -> float:
        first = timer.timeit(1)
        if first > 2 * SECONDS_PER_TURN:
            return first
        seconds, calls = timer.timeit(1), 1
        while seconds < SECONDS_PER_TURN:
            seconds += timer.timeit(calls)
            calls *= 2
        return seconds / calls

    return turn


def take_turns(turns: Mapping[str, Turn]) -> dict[str, float]:
    """Each one's median. They alternate, so that drift affects all alike."""
    times: dict[str, list[float]] = {name: [] for name in turns}
    for _ in range(ROUNDS):
        for name, turn in turns.items():
            wait_for_idle_threads()
            times[name].append(turn())
    return {name: statistics.median(seen) for name, seen in times.items()}


def first_call(timer: Timer) -> Turn:
    def turn() -> float:
        # Twice, so that it gets pages that were just freed, as peers do. A virtual machine may
        # have handed older ones back to its host.
        for _ in range(2):
            opweave._core._free_cached_memory()
            seconds = timer.timeit(1)
        return seconds

    return turn


class PlainMemory:
    """The C library's `memmove` and `memchr`, with a part of one array for each thread."""

    PASSES = 4  # For each waking of the threads, which is slow.

    def __init__(self, size: int, threads: int) -> None:
        self.bytes_read = self.PASSES * size
        self._sources = np.array_split(np.ones(size, np.uint8), threads)
        self._targets = np.array_split(np.ones(size, np.uint8), threads)
        self._pool = ThreadPoolExecutor(threads)
        self._memchr = ctypes.CDLL(None).memchr
        self._memchr.argtypes = ctypes.c_void_p, ctypes.c_int, ctypes.c_size_t

    def copy(self) -> None:
        self._each(lambda source, target, size: ctypes.memmove(target, source, size))

    def read(self) -> None:
        self._each(lambda source, _, size: self._memchr(source, 0, size))

    def _each(self, job: Callable[[int, int, int], Any]) -> None:
        def part(source: Any, target: Any, core: int) -> None:
            os.sched_setaffinity(0, [core])  # Or two threads that have just woken may share one.
            for _ in range(self.PASSES):
                job(source.ctypes.data, target.ctypes.data, source.size)

        list(self._pool.map(part, self._sources, self._targets, cycle(os.sched_getaffinity(0))))
