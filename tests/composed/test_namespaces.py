"""A pack's namespaces are modules like any other."""

import importlib
import inspect
import pickle
import pydoc
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import opweave as ow

pytestmark = [
    pytest.mark.xdist_group("pytorch"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning:torch"),
]
X = np.array([-4.0, 1.0])


def test_ops_of_one_name_differ_and_call_each_other(composed):
    assert composed.relu(X).tolist() == [0, 2]
    assert composed.nn.relu(X).tolist() == [-1, 1]
    assert composed.nn.total(X) == 0
    assert composed.type.both(X).tolist() == [-1, 3]


def test_python_knows_where_an_op_lives(composed):
    module, relu = importlib.import_module(f"{composed.__name__}.nn"), composed.nn.relu
    assert module is composed.nn is inspect.getmodule(relu)
    assert (relu.__name__, relu.__qualname__) == ("relu", "relu")
    assert "nn" in composed.__all__ and not hasattr(composed, "total")
    assert [name for name in dir(module) if name[0] != "_"] == module.__all__ == ["relu", "total"]
    assert "A formula in a namespace." in pydoc.render_doc(module)
    assert "def total(" in Path(module.__file__).with_suffix(".pyi").read_text()


def test_another_process_unpickles_an_op(composed):
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer)(-4.0))"
    given = pickle.dumps(composed.nn.relu)
    assert subprocess.check_output([sys.executable, "-c", script], input=given) == b"-1.0\n"


def test_errors_have_the_whole_name(composed):
    with pytest.raises(TypeError, match=r"^nn\.relu: dtype int8"):
        composed.nn.relu(np.int8(X))


def test_vjp_tells_namesakes_apart(composed):
    ops = composed.relu, composed.nn.relu, composed.type.both
    slopes = [ow.vjp(op, X)[1](np.ones(2))[0].tolist() for op in ops]
    assert slopes == [[0, 2], [0.25, 1], [0.25, 3]]


def test_pytorch_registers_and_compiles_them(composed):
    x = torch.tensor(X, requires_grad=True)
    compiled = torch.compile(composed.nn.relu, fullgraph=True, backend="aot_eager")
    assert torch.autograd.grad(compiled(x).sum(), x)[0].tolist() == [0.25, 1]
    assert torch.ops.composed.nn_relu(x).tolist() == [-1, 1]
