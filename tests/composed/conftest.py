from pathlib import Path

import pytest

import opweave as ow


@pytest.fixture(scope="session")
def composed():
    return ow.load(Path(__file__).with_name("ops.yaml"))
