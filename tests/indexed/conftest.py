import functools
from pathlib import Path

import pytest
import yaml

import opweave as ow
from opweave._testing.targets import running_on

SPECS = {
    "examples": Path(__file__).parents[2] / "examples" / "indexed_ops" / "ops.yaml",
    "nests": Path(__file__).with_name("ops.yaml"),
    "tuned": Path(__file__).with_name("tuned.yaml"),
}
# A twin is slow to build, so it has only the ops that are compared, and of `floats` only float32.
TWINNED = {"nests": ["norm", "lookup"], "tuned": ["filtered", "framed", "smoothed"]}


@pytest.fixture(scope="session")
def examples():
    return ow.load(SPECS["examples"])


@pytest.fixture(scope="session")
def nests():
    return ow.load(SPECS["nests"])


@pytest.fixture(scope="session")
def tuned():
    return ow.load(SPECS["tuned"])


@pytest.fixture
def tuned_spec():
    return SPECS["tuned"].read_bytes()


@pytest.fixture(scope="session")
def built_for(tmp_path_factory):
    """A loaded pack has the kernels of one instruction set, so each other one needs a twin."""
    usual = ow._core._runtime_info()["isa"]

    @functools.cache
    def load(pack, isa):
        spec = SPECS[pack]
        if isa != usual:
            twin = yaml.safe_load(spec.read_text().replace("dtypes: [floats]", "dtypes: [float32]"))
            twin["package"] += f"_{isa}"
            twin["ops"] = {name: twin["ops"][name] for name in TWINNED.get(pack, twin["ops"])}
            spec = tmp_path_factory.mktemp(isa) / "ops.yaml"
            spec.write_text(yaml.safe_dump(twin, sort_keys=False))
        with running_on(isa):
            return ow.load(spec)

    return load
