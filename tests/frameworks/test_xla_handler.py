"""The handler for XLA, called without JAX, so that its CUDA side can run on the stand-in."""

import ctypes
import importlib.util
import subprocess
from pathlib import Path

import numpy as np
import pytest

import opweave as ow
from opweave import _core
from opweave._operation import builtins
from runtime_support import COMPILER

HERE = Path(__file__).parent
JAXLIB = importlib.util.find_spec("jaxlib")
pytestmark = [
    pytest.mark.skipif(not JAXLIB, reason="needs jaxlib's headers"),
    pytest.mark.xdist_group("xla"),
]
needs_cuda = pytest.mark.skipif(not ow.cuda.device_count(), reason="needs a CUDA device")


@pytest.fixture(scope="module")
def caller(tmp_path_factory):
    library = tmp_path_factory.mktemp("xla") / "caller.so"
    folders = HERE.parents[1] / "csrc", Path(JAXLIB.submodule_search_locations[0], "include")
    flags = ["-std=c++20", "-shared", "-fPIC", "-fpermissive", *(f"-I{each}" for each in folders)]
    command = [*COMPILER, *flags, HERE / "xla_caller.cpp", "-o", library]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    function = ctypes.CDLL(str(library)).call
    function.restype = ctypes.c_char_p
    return function


def handle(caller, target, arguments, tensors, stream=None, wanted=""):
    """The last of the tensors is the result. Returns the message of any error."""
    unwrap = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    capsule = _core._xla_handlers()["CUDA" if stream else "cpu"]
    interface = "__cuda_array_interface__" if stream else "__array_interface__"
    addresses = [getattr(each, interface)["data"][0] for each in tensors]
    return caller(
        ctypes.c_void_p(unwrap(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, None)),
        ctypes.c_void_p(stream and stream.handle),
        tensors[0].__dlpack_device__()[1],
        (ctypes.c_char_p * 3)(arguments.encode(), target.encode(), wanted.encode()),
        (ctypes.c_void_p * len(tensors))(*addresses),
        (ctypes.c_int64 * len(tensors))(*(each.size for each in tensors)),
        len(tensors),
    )


def target_for(name):
    _core._xla_add_target(f"opweave.{name}", name, (builtins()[name].run,))
    return f"opweave.{name}"


def test_a_stale_program_is_refused(caller):
    arrays = [np.ones(2, np.float32), np.zeros(2, np.float32)]
    assert b"has not traced gone.op" in handle(caller, "gone.op", "buffer ", arrays)
    for arguments in "", "buffer buffer ", "number real 0 0 ":
        message = handle(caller, target_for("negative"), arguments, arrays)
        assert message.startswith(b"negative: the program was not compiled for this op")
    assert handle(caller, target_for("negative"), "buffer ", arrays) is None
    assert arrays[1].tolist() == [-1, -1]


@needs_cuda
def test_on_cuda_the_work_goes_to_xlas_stream_and_device(caller):
    device = f"cuda:{ow.cuda.device_count() - 1}"
    stream, before = ow.cuda.Stream(device), ow.cuda.current_stream(device)
    with stream:  # This work is still pending, so any other stream would read too early.
        x = ow.asarray(np.float32([1, 2, 3, 4]), device=device)
        x += x
        squares, turned, ramp, gradient = (ow.empty_like(x) for _ in range(4))
    kernels = tuple(kernel.run for kernel in builtins()["square"].gradient.kernels)
    _core._xla_add_target("opweave.square gradient", "square", kernels)
    ramp_arguments = _core._xla_arguments(
        builtins()["arange"].run, (4, None, 1, "float32", None), [False] * 5
    )
    messages = [
        handle(caller, target_for("square"), "buffer ", [x, squares], stream),
        handle(caller, target_for("flip"), "buffer all ", [squares, turned], stream),
        handle(caller, target_for("arange"), ramp_arguments, [ramp], stream),
        handle(caller, "opweave.square gradient", "buffer " * 2, [x, ramp, gradient], stream, "0"),
    ]
    assert messages == [None] * 4
    assert ow.cuda.current_stream(device) == before
    with stream:
        assert (turned.tolist(), gradient.tolist()) == ([64, 36, 16, 4], [0, 8, 24, 48])
