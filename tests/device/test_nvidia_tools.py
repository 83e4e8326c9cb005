"""Holds the CUDA code to NVIDIA's real compiler and headers, which need no GPU."""

import os
import pickle
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from devices import ROOT, run_python

from opweave.codegen.dtypes import ALL, BY_NAME
from opweave.codegen.spec import load_spec

pathfinder = pytest.importorskip("cuda.pathfinder")

FORMULA_OPS = [op for op in load_spec((ROOT / "ops.yaml").read_bytes()).ops if op.kernels]

# In a process of its own, where NVRTC is the real one. It writes the PTX beside the cubin.
COMPILE = """
    import pathlib, pickle
    from opweave._jit import nvrtc, source
    assert "standin" not in nvrtc.library()._name
    output, ptx = nvrtc._output, []
    def also_keep_ptx(program, what):
        ptx.append(output(program, "PTX"))
        return output(program, what)
    nvrtc._output = also_keep_ptx
    binaries = nvrtc.compile_kernels(source.load_source({!r}), {!r}, nvrtc.options_for({}))
    pathlib.Path({!r}).write_bytes(pickle.dumps((binaries, ptx[0].decode())))
"""


@pytest.fixture
def compile_to_ptx(tmp_path):
    def compile_kernels(source, expressions, architecture=90):
        result = tmp_path / "result"
        run_python(COMPILE.format(source, expressions, architecture, str(result)), simulated=False)
        binaries, ptx = pickle.loads(result.read_bytes())
        bodies = {body.partition("(")[0]: body for body in ptx.split(".entry ")}
        for cubin, symbol in binaries:
            assert cubin.startswith(b"\x7fELF")
            assert f".text.{symbol}".encode() in cubin
        return [bodies[binary.symbol] for binary in binaries]

    return compile_kernels


def instance(name, dtypes, *, form="", index="int32_t", width=1, aligned="true"):
    types = [f"opweave::{d.cpp}" if d.cpp[0].isupper() else d.cpp for d in dtypes]
    plan = f"opweave::cuda::Access<{index}, {width}, {aligned}, {', '.join(types)}>"
    return f"opweave::kernels::{name}<{f'opweave::cuda::{form}<{plan}>' if form else plan}>"


def vector_width(dtypes):
    return 16 // max(np.dtype(dtype.name).itemsize for dtype in dtypes)


def moves_16_bytes(body, instruction):
    return re.search(rf"{instruction}\.global(\.nc)?\.(v4\.[bfsu]32|v2\.[bfsu]64)", body)


@pytest.mark.parametrize("op", FORMULA_OPS, ids=lambda op: op.name)
def test_every_generated_kernel_compiles_and_moves_vectors(op, compile_to_ptx):
    reduces = op.kernels.form == "reduce"
    vectorised, others = [], []
    for kernel in op.kernels.by_dtype:
        name = f"{op.name}_{kernel.dtype}"
        dtypes = [kernel.result] + [kernel.dtype] * len(op.signature.operands)
        width = vector_width(dtypes[reduces:])
        vectorised += [
            instance(name, dtypes, form=form, width=width)
            for form in (["Along", "Across"] if reduces else [""])
        ]
        if reduces:
            others.append(instance(name, [kernel.result, kernel.result.computed_as], form="Merge"))
    others.append(instance(name, dtypes, form="Along" * reduces, index="int64_t", aligned="false"))

    bodies = compile_to_ptx(f"cuda/{op.entry.group}.cu", vectorised + others)
    for expression, body in zip(vectorised, bodies, strict=False):
        assert moves_16_bytes(body, "ld" if reduces else "(ld|st)"), expression
        assert ".local" not in body, f"{expression} keeps an array outside its registers"
        assert ("shfl.sync" in body) == reduces, expression


@pytest.mark.parametrize("architecture", [75, 120])
def test_conversions_compile_for_old_and_new_devices(architecture, compile_to_ptx):
    pairs = [(ALL[(i + architecture + 1) % len(ALL)], source) for i, source in enumerate(ALL[:-2])]
    pairs += [(target, BY_NAME["float64"]) for target in ALL] + [(ALL[-2], ALL[-1])]
    kernels = list(
        dict.fromkeys(instance("convert", pair, width=vector_width(pair)) for pair in pairs)
    )
    for body in compile_to_ptx("cuda/kernels/convert.cu", kernels, architecture):
        assert moves_16_bytes(body, "(ld|st)")


def test_driver_declarations_match_cuda_h():
    headers = pathfinder.find_nvidia_header_directory("cudart")
    command = [os.environ.get("CXX", "c++"), "-std=c++20", "-fsyntax-only", f"-I{ROOT}/csrc"]
    source = Path(__file__).with_name("driver_matches_cuda_h.cpp")
    result = subprocess.run(
        [*command, f"-isystem{headers}", source], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
