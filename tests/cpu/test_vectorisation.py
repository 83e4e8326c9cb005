"""No loop over float32 or float64 stays scalar, by the report that GCC gave during the build."""

import re
import shutil
import subprocess

import pytest

import vector_report
from opweave._described import OPS
from opweave._testing.gradients import gives_complex
from opweave.codegen.ir.names import flat_name
from vector_report import ROOT, float_loops


@pytest.fixture(scope="module")
def built_loops():
    return vector_report.built_loops() or pytest.skip("needs a build for x86-64 by GCC")


def test_no_float_loop_is_scalar(built_loops):
    assert [functor for functor, is_vector in built_loops.items() if not is_vector] == []


def test_the_report_covers_every_elementwise_op_and_the_steps_of_row_ops(built_loops):
    named = {name.rstrip("_") for name in re.findall(r"\w+", " ".join(built_loops))}
    floating = (op for op in OPS.values() if op.form == "map" and "float32" in op.dtypes)
    maps = [flat_name(op.name) for op in floating if not gives_complex(op)]
    assert [name for name in maps if not any(n.startswith(name) for n in named)] == []
    assert [functor for functor in built_loops if re.search(r"softmax\w*<float>::Step", functor)]
    assert all(any(form in loop for loop in built_loops) for form in ("_lines", "_on_halves"))


@pytest.mark.usefixtures("built_loops")
def test_a_call_to_the_c_library_would_be_caught(tmp_path):
    source = tmp_path / "planted.cpp"
    source.write_text("""
        #include "cpu/kernels/loops.h"
        using namespace opweave;
        struct square {
          using Signature = float(float);
          float map(float x) const { return x * x; }
        };
        struct sine {
          using Signature = double(double);
          double map(double x) const { return __builtin_sin(x); }
        };
        extern constinit const Kernel kernels[] = {
            cpu::map_kernel<square, DType::float32>("", DType::float32),
            cpu::map_kernel<sine, DType::float64>("", DType::float64)};
    """)
    flags = ["-std=c++20", "-O3", "-mavx2", "-fdump-tree-vect-optimized-missed=stdout"]
    flags.append(f"-I{ROOT}/csrc")
    compile_it = [shutil.which("g++"), *flags, "-c", source, "-o", tmp_path / "planted.o"]
    subprocess.run(["sh", ROOT / "tests" / "keep_vector_report.sh", *compile_it], check=True)
    report = (tmp_path / "planted.o.report").read_text()
    assert float_loops(report) == {"square": True, "sine": False}
