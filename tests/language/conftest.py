from pathlib import Path

import pytest

import opweave as ow

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="session")
def specs(tmp_path_factory):
    """The examples have only float64 here, since each further dtype takes seconds."""
    found = {"language": Path(__file__).with_name("ops.yaml")}
    for name in "loop_ops", "training_ops":
        text = (EXAMPLES / name / "ops.yaml").read_text()
        found[name] = tmp_path_factory.mktemp(name) / "ops.yaml"
        found[name].write_text(text.replace("dtypes: [floats]", "dtypes: [float64]"))
    return found


@pytest.fixture(scope="session")
def language(specs):
    return ow.load(specs["language"])


@pytest.fixture(scope="session")
def loop_ops(specs):
    return ow.load(specs["loop_ops"])


@pytest.fixture(scope="session")
def training_ops(specs):
    return ow.load(specs["training_ops"])
