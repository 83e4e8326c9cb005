import functools
import re
from pathlib import Path

import pytest

import opweave as ow
from opweave._testing.targets import running_on

SPECS = {
    "examples": Path(__file__).parents[2] / "examples" / "indexed_ops" / "ops.yaml",
    "nests": Path(__file__).with_name("ops.yaml"),
    "tuned": Path(__file__).with_name("tuned.yaml"),
}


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
            text = re.sub(r"(?m)^package: \w+", rf"\g<0>_{isa}", spec.read_text())
            spec = tmp_path_factory.mktemp(isa) / "ops.yaml"
            spec.write_text(text)
        with running_on(isa):
            return ow.load(spec)

    return load
