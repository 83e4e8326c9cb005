"""The ops of ops.yaml, which have no reference, agree with their literal reading."""

from pathlib import Path

import pytest
import yaml

from testing.test_checkers import check_everything, described

SPEC = Path(__file__).with_name("ops.yaml")


@pytest.fixture(scope="module")
def pack():
    return described(SPEC)


@pytest.mark.parametrize("name", yaml.safe_load(SPEC.read_text())["ops"])
def test_values_and_gradient(pack, name):
    check_everything(pack[name])
