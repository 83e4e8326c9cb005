"""Random indexed formulas agree with their literal reading, in values and in gradients."""

import pytest
import yaml
from random_indexed import random_ops

from opweave._testing import (
    TARGETS,
    gradient_is_right,
    higher_derivatives_are_right,
    matches_reference,
)
from opweave.codegen.compiler import load_spec
from opweave.codegen.emit.render import render
from testing.test_checkers import described

OPS = random_ops(seed=0, count=14)
# Each op on the simulated device costs compilations of its own.
RUNS = [(name, "cpu") for name in OPS] + [(n, t) for n in list(OPS)[::5] for t in TARGETS[1:]]
# One worker runs these, so that the pack is built once.
builds_pack = pytest.mark.xdist_group("random_indexed")


def spec_of(ops):
    return yaml.safe_dump({"version": 1, "package": "random_pack", "ops": ops}, sort_keys=False)


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    spec = tmp_path_factory.mktemp("random_indexed") / "ops.yaml"
    spec.write_text(spec_of(OPS))
    return described(spec)


@builds_pack
@pytest.mark.parametrize(("name", "target"), RUNS)
def test_values(pack, name, target):
    print(OPS[name]["signature"], OPS[name]["formula"], sep="\n")
    matches_reference(pack[name], "float64", target)


@builds_pack
@pytest.mark.parametrize(("name", "target"), RUNS)
def test_gradients(pack, name, target):
    print(OPS[name]["signature"], OPS[name]["formula"], sep="\n")
    gradient_is_right(pack[name], target)
    if target == "cpu":
        higher_derivatives_are_right(pack[name], target)


@pytest.mark.parametrize("seed", range(1, 3))
def test_the_generator_takes_further_ones_with_their_gradients(seed):
    ops = random_ops(seed, 28)
    spec = load_spec(spec_of(ops).encode())
    assert [op.name for op in spec.ops if op.is_differentiable] == list(ops)
    assert {f"{name}.md" for name in ops} <= {path.name for path in render(spec)}
