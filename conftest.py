"""Puts the stand-in in place of CUDA for every test, unless `--gpu` asks for real hardware."""

import ctypes
import os
import platform

import pytest

HAS_STANDIN = (platform.system(), platform.machine()) == ("Linux", "x86_64")


def pytest_addoption(parser, pluginmanager):
    parser.addoption("--gpu", action="store_true", help="run CUDA tests on a real GPU")
    parser.addoption("--all-kernels", action="store_true", help="give NVRTC every generated kernel")
    parser.addoption("--failures-at-once", action="store_true", help="for a run that may be cut")
    parser.addoption("--as-large", action="store_true", help="use CUDA's kernels for large calls")

    # Before options are parsed, since a folder's conftest.py that looks for devices may load first.
    arguments = pluginmanager.get_plugin("pytestconfig").invocation_params.args
    if HAS_STANDIN and "--gpu" not in (*arguments, *os.environ.get("PYTEST_ADDOPTS", "").split()):
        import standin

        os.environ["OPWEAVE_CACHE_DIR"] = str(standin.install().directory)


class FailuresAtOnce:
    """pytest keeps the causes of failures until the end of a run."""

    def __init__(self, config):
        self.plugins = config.pluginmanager

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report):
        if report.failed:
            terminal = self.plugins.get_plugin("terminalreporter")
            terminal.write_line(f"\n{report.longreprtext}")
            terminal.flush()


def pytest_configure(config):
    if config.getoption("--failures-at-once") and not hasattr(config, "workerinput"):
        config.pluginmanager.register(FailuresAtOnce(config))


def pytest_sessionstart(session):
    import opweave

    # Otherwise every CUDA test would be skipped, and the run would pass.
    if session.config.getoption("--gpu") and opweave.cuda.device_count() == 0:
        raise pytest.UsageError("--gpu was given, but opweave finds no CUDA device")
    if session.config.getoption("--as-large"):
        opweave._core._cuda_swap_large_call(0)


def pytest_report_header(config):
    return f"CUDA: {'a real GPU' if config.getoption('--gpu') else 'simulated'}"


@pytest.fixture
def real_gpu(request):
    if not request.config.getoption("--gpu"):
        pytest.skip("needs a real GPU: see `make gpu-check`")


@pytest.fixture
def simulated(request):
    """The stand-in, for tests that count what it saw or need it to be strict."""
    if not HAS_STANDIN or request.config.getoption("--gpu"):
        pytest.skip("needs the stand-in driver")
    import standin

    return standin.install()


@pytest.fixture
def sparse_memory(simulated):
    """The address of 16 GiB on the device, of which only the touched pages exist."""
    import opweave

    opweave.zeros(1, device="cuda")  # Leaves the device's context current.
    address = ctypes.c_uint64()
    assert simulated.driver.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(2**34)) == 0
    yield address.value
    opweave.cuda.synchronize()
    assert simulated.driver.cuMemFree_v2(address) == 0


@pytest.fixture(params=[True, False], ids=["fetching", "not fetching"])
def either_fetching(request):
    """Large inputs are fetched ahead on some processors, and not on others."""
    import opweave

    usual = opweave._core._swap_fetches_ahead(request.param)
    yield
    opweave._core._swap_fetches_ahead(usual)


@pytest.fixture
def as_large():
    """CUDA calls get the kernels that are meant for large ones, which tests could not afford."""
    import opweave

    usual = opweave._core._cuda_swap_large_call(0)
    yield
    opweave._core._cuda_swap_large_call(usual)
