"""Holds the CUDA code to NVIDIA's real compiler and headers, which need no GPU."""

import os
import pickle
import re
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
from devices import ROOT, run_python

from opweave.codegen.dtypes import ALL, BY_NAME
from opweave.codegen.signature import Type
from opweave.codegen.spec import load_spec

pathfinder = pytest.importorskip("cuda.pathfinder")

GROUPS = sorted(path.stem for path in (ROOT / "generated" / "cuda").glob("*.cu"))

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


@pytest.fixture(scope="module")
def spec():
    return load_spec((ROOT / "ops.yaml").read_bytes())


def cpp_type(dtype):
    return f"opweave::{dtype.cpp}" if dtype.cpp[0].isupper() else dtype.cpp


def instance(formula, dtypes, *, form="map", index="int32_t", width=1, aligned="true"):
    types = ", ".join(map(cpp_type, dtypes))
    access = f"opweave::cuda::Access<{index}, {width}, {aligned}, {types}>"
    if form == "map":
        return f"opweave::cuda::map_kernel<opweave::kernels::{formula}, {access}>"
    along = str(form == "along").lower()
    return f"opweave::cuda::row_kernel<opweave::kernels::{formula}, {access}, {along}>"


def vector_width(dtypes):
    return 16 // max(np.dtype(dtype.name).itemsize for dtype in dtypes)


def moves_16_bytes(body):
    return re.search(r"(ld|st)\.global(\.nc)?\.(v4\.[bfsu]32|v2\.[bfsu]64)", body)


def usual_instance(op, kernel, form):
    """For contiguous tensors of the kernel's own dtype."""
    inputs = op.signature.inputs
    dtypes = [*kernel.results, *(parameter.dtype or kernel.dtype for parameter in inputs)]
    per_row = [*op.kernels.per_row, *(parameter.type == Type.PER_ROW for parameter in inputs)]
    width = vector_width(d for d, is_scalar in zip(dtypes, per_row, strict=True) if not is_scalar)
    return instance(kernel.name, dtypes, form=form, width=width)


def variants(op, everything):
    """A kernel and form for each of the op's functors. Dtypes and forms take turns."""
    forms = ["map"] if op.kernels.form == "map" else ["along", "across"]
    by_functor = {}
    for kernel in op.kernels.by_dtype:
        choices = by_functor.setdefault(kernel.cuda_functor.partition("<")[0], [])
        choices += [(kernel, form) for form in forms]
    for functor, choices in by_functor.items():
        yield from choices if everything else [choices[zlib.crc32(functor.encode()) % len(choices)]]


@pytest.mark.xdist_group("nvrtc")
@pytest.mark.parametrize("group", GROUPS)
def test_generated_kernels_compile_and_move_vectors(group, spec, compile_to_ptx, request):
    chosen = [
        (op, kernel, form)
        for op in spec.kernel_groups[group]
        for kernel, form in variants(op, request.config.getoption("--all-kernels"))
    ]
    bodies = compile_to_ptx(f"cuda/{group}.cu", [usual_instance(*choice) for choice in chosen])
    for (_, kernel, form), body in zip(chosen, bodies, strict=True):
        # The compiler drops the load of an operand that the result does not depend on.
        if any(node in kernel.lowered.loads for node in kernel.lowered.nodes):
            assert moves_16_bytes(body), (kernel.name, form)
        assert ".local" not in body, f"{kernel.name} keeps an array outside its registers"
        assert ("shfl.sync" in body) == (form != "map"), (kernel.name, form)


@pytest.mark.parametrize(
    ("group", "formula", "operands", "form"),
    [
        ("arithmetic", "add_complex64", 2, "map"),
        ("reductions", "sum_complex64", 1, "across"),
        ("scans", "cumulative_sum_complex64", 1, "along"),
    ],
)
def test_wide_and_unaligned_forms_compile(group, formula, operands, form, compile_to_ptx):
    dtypes = [BY_NAME["complex64"]] * (1 + operands)
    kernel = instance(formula, dtypes, form=form, index="int64_t", aligned="false")
    (body,) = compile_to_ptx(f"cuda/{group}.cu", [kernel])
    assert re.search(r"ld\.global(\.nc)?\.[bu]8", body)


@pytest.mark.parametrize("architecture", [75, 120])
def test_conversions_compile_for_old_and_new_devices(architecture, compile_to_ptx):
    pairs = [(ALL[(i + architecture + 1) % len(ALL)], source) for i, source in enumerate(ALL[:-2])]
    pairs += [(target, BY_NAME["float64"]) for target in ALL] + [(ALL[-2], ALL[-1])]
    kernels = list(
        dict.fromkeys(
            instance(f"Identity<{cpp_type(pair[0])}>", pair, width=vector_width(pair))
            for pair in pairs
        )
    )
    for body in compile_to_ptx("cuda/kernels/convert.cu", kernels, architecture):
        assert moves_16_bytes(body)


def test_driver_declarations_match_cuda_h():
    headers = pathfinder.find_nvidia_header_directory("cudart")
    command = [os.environ.get("CXX", "c++"), "-std=c++20", "-fsyntax-only", f"-I{ROOT}/csrc"]
    source = Path(__file__).with_name("driver_matches_cuda_h.cpp")
    result = subprocess.run(
        [*command, f"-isystem{headers}", source], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
