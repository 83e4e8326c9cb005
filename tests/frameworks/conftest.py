from pathlib import Path

import pytest

import opweave as ow

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def fused():
    return ow.load(HERE.parents[1] / "examples" / "fused_ops" / "ops.yaml")


@pytest.fixture(scope="session")
def odd():
    return ow.load(HERE / "ops.yaml")


@pytest.fixture
def address_spy(monkeypatch):
    """Gives a list that fills with the addresses of an op's first argument and result."""

    def watch(pack, name):
        addresses, op = [], pack._ops[name]

        def spy(x, *others, run=op.run):
            result = run(x, *others)
            addresses.extend(tensor._numpy_view().ctypes.data for tensor in (x, result))
            return result

        monkeypatch.setattr(op, "run", spy)
        return addresses

    return watch
