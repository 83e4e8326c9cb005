"""`opweave explain` on loops, cases, assertions and draws."""

import sys
from pathlib import Path

import pytest

from opweave._cli import main

SPEC = Path(__file__).with_name("ops.yaml")
EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def explain(monkeypatch, capsys):
    def run(name, spec=SPEC):
        monkeypatch.setattr(sys, "argv", ["opweave", "explain", name, "--spec", str(spec)])
        assert main() == 0
        parts = f"\n{capsys.readouterr().out}".split("\n# ")[1:]
        return dict(part.split("\n", 1) for part in parts)

    return run


def test_a_long_loop_is_written_once(explain):
    found = explain("kepler", EXAMPLES / "loop_ops" / "ops.yaml")
    for part in found["Program"], found["Gradient"]:
        assert part.count("for turn in range(200):") == part.count("= sin(") == 1


def test_nested_loops_show_their_ranges_and_the_break(explain):
    program = explain("pendulum")["Program"]
    assert "\n    for turn in range(frames):" in program
    assert "\n        for turn2 in range(steps):" in program
    assert program.count(": break") == 1


def test_an_assertion_and_a_draw_are_shown(explain):
    found = explain("dropped")
    assert "may refuse: p must be below 1" in found["Kernels"]
    assert "= uniform(" in found["Program"] and "= uniform(" in found["Gradient"]


def test_only_one_case_of_a_norm_has_a_power(explain):
    kernels = explain("norm", EXAMPLES / "training_ops" / "ops.yaml")["Kernels"].split("\n\n")
    forward = [kernel for kernel in kernels if "Gradient" not in kernel]
    assert [kernel.count(" = fold ") for kernel in forward] == [1, 1, 1, 1]
    assert sum("pow = " in kernel for kernel in forward) == 1
