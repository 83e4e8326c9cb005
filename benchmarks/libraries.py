"""Each library's way to hold the operands and to run a workload."""

import importlib
import os
from collections.abc import Callable
from functools import partial
from timeit import Timer
from typing import Any

import numpy as np
from workloads import Layout, Workload, constants, operands_in

import opweave


class Eager:
    """A library that runs a statement as it is written."""

    def __init__(self, name: str, xp: Any, load: Callable[[Any], Any] | None = None) -> None:
        self.name, self.package, self.xp = name, xp, xp
        self.dialect = xp.__name__
        self.load = load or partial(xp.asarray, copy=True)
        self.loaded: dict[tuple[Layout, str], Any] = {}

    def runs(self, workload: Workload) -> bool:
        return getattr(workload.code, self.dialect) is not None

    def result(self, workload: Workload, layout: Layout) -> Any:
        statement = workload.code.statement(self.dialect)
        return eval(statement, self.scope(statement, layout))

    def timer(self, workload: Workload, layout: Layout) -> Timer:
        statement = workload.code.statement(self.dialect)
        return Timer(statement, globals=self.scope(statement, layout))

    def timer_into(self, workload: Workload, layout: Layout) -> tuple[Timer, Callable[[], Any]]:
        """A timer that writes to zeros laid out like the result, and a way to read them."""
        assert workload.into
        statement = workload.into.statement(self.dialect)
        out = self.result(workload, layout)
        out[...] = False
        return Timer(statement, globals=self.scope(statement, layout) | {"out": out}), lambda: out

    def stored(self, layout: Layout, operand: str) -> Any:
        if (layout, operand) not in self.loaded:
            self.loaded = {key: kept for key, kept in self.loaded.items() if key[0] == layout}
            self.loaded[layout, operand] = self.load(layout.stored(operand))
        return self.loaded[layout, operand]

    def scope(self, statement: str, layout: Layout) -> dict[str, Any]:
        views = {x: layout.view(x, self.stored(layout, x)) for x in operands_in(statement)}
        return constants(self.xp, layout) | views


class Jitted(Eager):
    """JAX has no views, so its function takes the stored arrays and makes the views inside."""

    def __init__(self) -> None:
        self.jax = importlib.import_module("jax")
        self.jax.config.update("jax_enable_x64", True)
        self.jax.config.update("jax_platforms", "cpu")
        super().__init__("jax.jit", self.jax, self.jax.numpy.array)
        self.xp = self.jax.numpy
        self.functions: dict[tuple[Workload, Layout], Any] = {}

    def result(self, workload: Workload, layout: Layout) -> Any:
        return eval(*self._call(workload, layout))

    def timer(self, workload: Workload, layout: Layout) -> Timer:
        statement, scope = self._call(workload, layout)
        return Timer(statement, globals=scope)

    def timer_into(self, workload: Workload, layout: Layout) -> tuple[Timer, Callable[[], Any]]:
        """Each result is donated to the next call, which is JAX's `out=`."""
        scope = self._call(workload, layout)[1]
        function = scope.pop("f")
        donating = self.jax.jit(
            lambda _, *stored: function(*stored), donate_argnums=0, keep_unused=True
        )
        out = self.xp.zeros_like(self.result(workload, layout))

        def call() -> None:
            nonlocal out
            out = donating(out, *scope.values()).block_until_ready()

        return Timer(call), lambda: out

    def _call(self, workload: Workload, layout: Layout) -> tuple[str, dict[str, Any]]:
        statement = workload.code.statement(self.dialect)
        names = operands_in(statement)

        def function(*stored: Any) -> Any:
            views = {name: layout.view(name, x) for name, x in zip(names, stored, strict=True)}
            scope = constants(self.xp, layout) | views | {"softmax": self.jax.nn.softmax}
            return eval(statement, scope)

        jitted = self.functions.setdefault((workload, layout), self.jax.jit(function))
        scope = {"f": jitted} | {name: self.stored(layout, name) for name in names}
        return f"f({', '.join(names)}).block_until_ready()", scope


def ours() -> Eager:
    return Eager("opweave", opweave)


def paddle() -> Eager:
    environment = os.environ.copy()
    module = importlib.import_module("paddle")
    # Its import asks for one thread, of itself and of every process started later.
    os.environ.clear()
    os.environ.update(environment)
    module.base.core.set_num_threads(opweave._core._runtime_info()["threads"])
    return Eager("Paddle", module, module.to_tensor)


PEERS: dict[str, Callable[[], Eager]] = {
    "numpy": lambda: Eager("NumPy", np),
    "torch": lambda: Eager("PyTorch", importlib.import_module("torch")),
    "paddle": paddle,
    "jax": Jitted,
}
