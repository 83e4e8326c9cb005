from pathlib import Path

import pytest

import opweave as ow


@pytest.fixture(scope="session")
def examples():
    return ow.load(Path(__file__).parents[2] / "examples" / "indexed_ops" / "ops.yaml")


@pytest.fixture(scope="session")
def nests():
    return ow.load(Path(__file__).with_name("ops.yaml"))
