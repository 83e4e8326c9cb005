"""Machines that lack the driver or NVRTC, and programs that want neither."""

import os
import sys

import pytest
from devices import run_python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def test_cpu_work_opens_no_cuda_library(simulated):
    code = """
        def opened():
            maps = open("/proc/self/maps").read()
            return "libcuda" in maps, "libnvrtc" in maps, "cuda" in sys.modules
        import pickle
        repr(pickle.loads(pickle.dumps(ow.sum(ow.ones(1 << 20) * 2).to_device("cpu"))))
        print(opened())
        ow.asarray([1], device="cuda")
        print(opened())
    """
    findable = {**os.environ, "LD_LIBRARY_PATH": str(simulated.directory)}
    before, after = run_python(code, simulated=False, env=findable).splitlines()
    assert (before, after) == ("(False, False, False)", "(True, False, False)")


def test_no_driver_says_what_to_do():
    code = """
        print(ow.cuda.device_count())
        try:
            ow.zeros(1, device="cuda")
        except RuntimeError as error:
            print(error)
    """
    hidden = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    count, message = run_python(code, simulated=False, env=hidden).splitlines()
    assert count == "0"
    assert "driver" in message
    assert "use device='cpu'" in message


def test_no_nvrtc_says_what_to_do(simulated):
    code = """
        sys.modules["cuda.pathfinder"] = None
        try:
            ow.zeros(1, device="cuda")
        except RuntimeError as error:
            print(error)
    """
    assert 'pip install ".[cuda]"' in run_python(code, simulated=True)


def test_a_forked_child_is_told_to_spawn(simulated):
    code = """
        import os
        inherited = ow.asarray([1], device="cuda")
        if os.fork() == 0:
            try:
                inherited + 1
            except RuntimeError as error:
                print(error)
        else:
            assert os.wait()[1] == 0
    """
    assert "'spawn'" in run_python(code, simulated=True)
