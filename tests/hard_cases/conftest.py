from pathlib import Path

import numpy as np
import pytest

import opweave as ow
from opweave._testing.targets import TARGETS


@pytest.fixture(scope="session")
def pack():
    return ow.load(Path(__file__).with_name("ops.yaml"))


@pytest.fixture(params=TARGETS)
def put(request):
    """Makes a tensor on each device in turn, of float32 unless told."""
    return lambda values, dtype="float32": ow.asarray(
        np.asarray(values, dtype), device=request.param
    )
