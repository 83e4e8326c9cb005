"""Breaks the product on purpose, to show that the stand-in would notice."""

import os
import subprocess

import pytest
from devices import ROOT, run_python

from runtime_support import COMPILER

BUILD = ROOT / os.environ.get("OPWEAVE_TEST_BUILD", "build/cmake")

REPORT = """
from opweave._jit import cache, source
{sabotage}
try:
    x = ow.asarray(range(2000), dtype="float32", device="cuda")
    print(ow.negative(x[1:]).tolist()[-1])
except RuntimeError as error:
    print(error)
"""

FORGET_THE_BOUNDS = """
read, check = source.read_file, b"static_cast<Index>(results.count);"
assert check in read("cuda/kernels/map.cuh")
source.read_file = lambda name: read(name).replace(check, b"1 << 20;")
"""

VECTORISE_ANY_ADDRESS = """
read, scalar = source.read_file, b"is_whole ? read<Stored, width, aligned>(address)"
assert scalar in read("cuda/kernels/access.cuh")
wide = b"is_whole ? Vector<Stored, width>{read<Stored, 4, true>(address).at[0]}"
source.read_file = lambda name: read(name).replace(scalar, wide)
"""


@pytest.mark.parametrize(
    ("sabotage", "error"),
    [(FORGET_THE_BOUNDS, "ILLEGAL_ADDRESS"), (VECTORISE_ANY_ADDRESS, "MISALIGNED_ADDRESS")],
    ids=["overrun", "misaligned load"],
)
def test_a_broken_kernel_faults(simulated, sabotage, error):
    assert run_python(REPORT.format(sabotage=""), simulated=True) == "-1999.0"
    assert error in run_python(REPORT.format(sabotage=sabotage), simulated=True)


ACROSS_STREAMS = """
#include <cstdio>
#include "core/copy.h"
#include "cuda/backend.h"
#include "cuda/retention.h"
#include "cpp/ops.h"
using namespace opweave;
int main() {
  const Device gpu = Device::cuda();
  const Tensor x = to_device(full({}, 1), gpu);
  cuda::synchronize(gpu);
  cuda::transfer(x, full({}, 2));
  cuda::set_current_stream(cuda::create_stream(gpu));
  std::printf("%d", x.item().as<int>());
}
"""


def test_a_missing_wait_gives_a_wrong_answer(simulated, tmp_path):
    compiler = [*COMPILER, "-std=c++20", f"-I{ROOT}/csrc", f"-I{ROOT}/generated"]
    subprocess.run(
        [*compiler, "-c", "-xc++", "-", "-o", "main.o"],
        input=ACROSS_STREAMS,
        text=True,
        cwd=tmp_path,
        check=True,
    )

    def run(*replacements):
        # An object that is named first takes the place of the library's own.
        inputs = ["main.o", *replacements, BUILD / "libopweave.a"]
        subprocess.run([*compiler, *inputs, "-fopenmp", "-ldl"], cwd=tmp_path, check=True)
        environment = {**os.environ, "LD_LIBRARY_PATH": str(simulated.directory)}
        return subprocess.check_output([tmp_path / "a.out"], env=environment, text=True)

    original = (ROOT / "csrc/cuda/storage.cpp").read_text()
    wait = "if (last_use != stream_) order(surviving(last_use), stream_);"
    assert original.count(wait) == 1
    (tmp_path / "broken.cpp").write_text(original.replace(wait, ""))
    assert (run(), run("broken.cpp")) == ("2", "1")
