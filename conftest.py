"""Puts the stand-in in place of CUDA for every test, unless `--gpu` asks for real hardware."""

import os
import platform
from zlib import crc32

import pytest

HAS_STANDIN = (platform.system(), platform.machine()) == ("Linux", "x86_64")


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="run CUDA tests on a real GPU")
    parser.addoption("--all-kernels", action="store_true", help="compile every CUDA kernel")


def pytest_configure(config):
    if HAS_STANDIN and not config.getoption("--gpu"):
        import standin

        os.environ["OPWEAVE_CACHE_DIR"] = str(standin.install().directory)


def pytest_sessionstart(session):
    import opweave

    # Otherwise every CUDA test would be skipped, and the run would pass.
    if session.config.getoption("--gpu") and opweave.cuda.device_count() == 0:
        raise pytest.UsageError("--gpu was given, but opweave finds no CUDA device")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--gpu") and not config.getoption("--all-kernels"):
        spared = set(filter(_is_spared, items))
        config.hook.pytest_deselected(items=list(spared))
        items[:] = [item for item in items if item not in spared]


def _is_spared(item):
    """On the stand-in an op tries one signed and one unsigned width, which vary from op to op.

    Each costs a compilation, of scalar code that the CPU's tests run in every width.
    """
    name = item.originalname.removeprefix("test_").removesuffix("_matches_reference")
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    if item.originalname != f"test_{name}_matches_reference" or parameters.get("target") != "cuda":
        return False
    from opweave._testing.checks import thorough_dtype

    op, dtype = item.module.OPS[name], parameters["dtype"]
    family = dtype.rstrip("0123456789")
    if family not in ("int", "uint"):
        return False
    widths = [other for other in op.dtypes if other.startswith(family)]
    chosen = thorough_dtype(op)
    return dtype != (chosen if chosen in widths else widths[crc32(name.encode()) % len(widths)])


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
