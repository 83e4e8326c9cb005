"""Holds the CUDA code to NVIDIA's real compiler and headers, which need no GPU."""

import pickle
import re
import subprocess
import zlib
from itertools import chain
from pathlib import Path

import numpy as np
import pytest
from devices import ROOT, run_python
from launched import kernels_for_large_calls

from opweave._packs.build import cuda_sources, write_files
from opweave._packs.units import rendered
from opweave.codegen.compiler import load_spec
from opweave.codegen.ir.dtypes import ALL, BY_NAME
from opweave.codegen.ir.graph import Action
from opweave.codegen.ir.signature import Type
from runtime_support import COMPILER

pathfinder = pytest.importorskip("cuda.pathfinder")

# In a process of its own, where NVRTC is the real one. It gives each kernel's PTX.
COMPILE = """
    import pathlib, pickle
    from opweave._jit import libraries, nvrtc, source
    file = pathlib.Path({!r})
    kernels, architecture, assembles, release = pickle.loads(file.read_bytes())
    if release:
        libraries._driver_version = lambda: 1000 * release
        assert nvrtc.version()[0] == release
    assert "standin" not in nvrtc.library()._name
    options = nvrtc.options_for(architecture)
    if not assembles:
        options = [option.replace("=sm_", "=compute_") for option in options]
    output, entries = nvrtc._output, dict()
    def also_keep_ptx(program, what):
        if what == "CUBIN":
            ptx = output(program, "PTX").decode()
            entries.update((body.partition("(")[0], body) for body in ptx.split(".entry "))
        return output(program, what)
    nvrtc._output = also_keep_ptx
    bodies = []
    for name, expressions in kernels.items():
        for cubin, symbol in nvrtc.compile_kernels(source.load_source(name), expressions, options):
            assert not assembles or cubin[1:4] == b"ELF" and (".text." + symbol).encode() in cubin
            bodies.append(entries[symbol].partition("\\n}}\\n")[0])
    file.write_bytes(pickle.dumps(bodies))
"""


@pytest.fixture
def compile_to_ptx(tmp_path):
    def compile_kernels(expressions_by_source, architecture=90, assembles=True, release=None):
        file = tmp_path / "exchange"
        file.write_bytes(pickle.dumps((expressions_by_source, architecture, assembles, release)))
        run_python(COMPILE.format(str(file)), simulated=False, timeout=None)
        return pickle.loads(file.read_bytes())

    return compile_kernels


def cpp_type(dtype):
    return f"opweave::{dtype.cpp}" if dtype.cpp[0].isupper() else dtype.cpp


def instance(formula, dtypes, *, form="map", index="int32_t", width=1, aligned="true"):
    types = ", ".join(map(cpp_type, dtypes))
    access = f"opweave::cuda::Access<{index}, {width}, {aligned}, {types}>"
    if form.endswith("map"):
        return f"opweave::cuda::{form}_kernel<opweave::kernels::{formula}, {access}>"
    arguments = f"opweave::kernels::{formula}, {access}, opweave::cuda::Form::{form}"
    return f"opweave::cuda::row_kernel<{arguments}>"


def vector_width(dtypes):
    return 16 // max(np.dtype(dtype.name).itemsize for dtype in dtypes)


def moves_16_bytes(body):
    return re.search(r"(ld|st)\.global(\.nc)?\.(v4\.[bfsu]32|v2\.[bfsu]64)", body)


def usual_instance(op, kernel, form):
    """For contiguous tensors of the kernel's own dtype."""
    inputs = op.signature.inputs
    dtypes = [*kernel.results, *(parameter.dtype or kernel.dtype for parameter in inputs)]
    per_row = [*op.kernel.per_row, *(parameter.type == Type.PER_ROW for parameter in inputs)]
    width = vector_width(d for d, is_scalar in zip(dtypes, per_row, strict=True) if not is_scalar)
    positions = [BY_NAME["int64"]] * (len(kernel.lowered.loads) - len(inputs))
    return instance(kernel.name, [*dtypes, *positions], form=form, width=width)


def variants(owners):
    """Indexed kernels have tests of their own."""
    for owner in (owner for owner in owners if owner.form != "indexed"):
        forms = ["map"] if owner.form == "map" else ["along", "across"]
        yield from ((owner, kernel, form) for kernel in owner.all_instances for form in forms)


def sample(group, choices):
    """One for each of an op's functors, or for a group of gradients. Dtypes and forms vary."""
    alike = {}
    for choice in choices:
        functor = choice[1].cuda_functor.partition("<")[0]
        alike.setdefault(group if group.endswith("_gradients") else functor, []).append(choice)
    return [each[zlib.crc32(key.encode()) % len(each)] for key, each in alike.items()]


def faults(kernel, body):
    nodes = kernel.lowered.nodes
    # The compiler drops the load of an operand, or a complex part, that no result depends on.
    parts = {node.label for node in nodes if node.action is Action.APPLY} & {"real", "imag"}
    reads_all = any(node in kernel.lowered.loads for node in nodes) and len(parts) != 1
    if reads_all and not moves_16_bytes(body):
        yield "moves no 16-byte vector"
    if ".local" in body:
        yield "keeps an array outside its registers"
    if ("shfl.sync" in body) != any(node.action in (Action.FOLD, Action.SCAN) for node in nodes):
        yield "should shuffle exactly if it reduces"


def test_generated_kernels_compile_and_move_vectors(compile_to_ptx, request):
    everything = request.config.getoption("--all-kernels")
    chosen = {
        f"cuda/{group}.cu": list(variants(owners))
        if everything
        else sample(group, variants(owners))
        for group, owners in load_spec((ROOT / "ops.yaml").read_bytes()).kernel_groups.items()
    }
    expressions = {name: [usual_instance(*each) for each in chosen[name]] for name in chosen}
    bodies = compile_to_ptx(expressions, assembles=everything)
    found = [
        f"{kernel.name} ({form}) {fault}"
        for (_, kernel, form), body in zip(chain(*chosen.values()), bodies, strict=True)
        for fault in faults(kernel, body)
    ]
    assert not found, "\n".join(found)


def stages_of(kernel):
    """As for a small call. Tensors and attributes may be fewer than these counts."""
    plan, first = kernel.lowered.nest.cuda, 0
    for number, stage in enumerate(plan.stages):
        kinds = [part.kind.name for part in stage.parts]
        targets = sum((kind == "TARGET") << place for place, kind in enumerate(kinds))
        form = f"{number}, {first}, {len(kinds)}, {kinds.count('LISTED')}, {targets}, "
        form += f"{int(bool(stage.lists))}, 16, 16, 4, 448, 1, 1, 1, 0, float"
        arguments = f"opweave::kernels::{kernel.name}, opweave::cuda::NestForm<{form}>"
        yield f"opweave::cuda::nest_kernel<{arguments}>"
        first += len(kinds)


def test_loops_cases_and_draws_compile(compile_to_ptx, tmp_path):
    spec = load_spec((ROOT / "tests" / "language" / "ops.yaml").read_bytes())
    write_files(tmp_path, cuda_sources(rendered(spec)))
    expressions, chosen = {}, ("pendulum", "dropped", "row_noise", "sparsemax_float", "scattered")
    for group, owners in spec.kernel_groups.items():
        listed = expressions[str(tmp_path / "cuda" / f"{group}.cu")] = []
        for owner, kernel, form in variants(owners):
            if form == "across" or not kernel.name.startswith(chosen):
                continue
            if owner.form == "indexed":
                listed += stages_of(kernel)
            else:
                dtypes = [*kernel.results, *(load.dtype for load in kernel.lowered.loads)]
                listed.append(instance(kernel.name, dtypes, form=form, width=2))
    bodies = compile_to_ptx(expressions, assembles=False)
    assert len(bodies) > 10
    assert all(re.search(r"\bst(\.global)?(\.v\d)?\.[bfsu]\d", body) for body in bodies)


def test_every_stage_of_the_indexed_examples_compiles(compile_to_ptx, tmp_path):
    spec = load_spec((ROOT / "examples" / "indexed_ops" / "ops.yaml").read_bytes())
    write_files(tmp_path, cuda_sources(rendered(spec)))
    expressions = {}
    for group, owners in spec.kernel_groups.items():
        listed = expressions[str(tmp_path / "cuda" / f"{group}.cu")] = []
        for kernel in (kernel for owner in owners for kernel in owner.all_instances):
            listed += stages_of(kernel) if kernel.dtype.name == "float32" else []
    bodies = compile_to_ptx(expressions)
    assert len(bodies) > 27
    assert all(re.search(r"\bst(\.global)?\.[bfsu]\d", body) for body in bodies)


@pytest.mark.parametrize(("architecture", "release"), [(90, None), (75, 12)])
def test_the_kernels_of_large_calls_compile(compile_to_ptx, simulated, architecture, release):
    kernels = kernels_for_large_calls(
        f"ops = ow.load({str(ROOT / 'examples' / 'indexed_ops' / 'ops.yaml')!r})",
        "ops.causal_conv1d(*(ones(*s, dtype='bfloat16') for s in [(2, 3, 64), (3, 4), (3,)]))",
        "ops.nearest(ones(2, 3), ones(512, 3))",
        "ops.propagate(ones(2, 4), ones(3), *[ones(3, dtype='int64')] * 2)",
        "ow.softmax(ones(2, 768, dtype='bfloat16')), ow.softmax(ones(1, 40_001))",
        "ow.argmax(ones(2, 131), axis=1)",
    )
    bodies = compile_to_ptx(kernels, architecture, assembles=False, release=release)
    assert len(bodies) > 9 and not any(".local" in body for body in bodies)


def test_sort_and_matmul_kernels_compile(compile_to_ptx):
    def instances(name, *types):
        return [f"opweave::cuda::{name}_kernel<{each}>" for each in types]

    sorts = instances("rank", "uint8_t", "uint64_t") + instances("merge", "uint16_t", "uint32_t")
    products = instances("matmul", "int8_t", "uint64_t")
    radix = instances("count_digits", "uint8_t") + instances(
        "move_by_digit", "uint32_t", "uint64_t"
    )
    kernels = {"sort": sorts, "radix_sort": radix, "matmul": products}
    bodies = compile_to_ptx({f"cuda/kernels/{file}.cu": kernels[file] for file in kernels})
    assert not any(".local" in body for body in bodies)
    assert "ld.shared" in bodies[-1]


def test_wide_and_unaligned_forms_compile(compile_to_ptx):
    def unusual(formula, tensors, form):
        dtypes = [BY_NAME["complex64"]] * tensors
        return [instance(formula, dtypes, form=form, index="int64_t", aligned="false")]

    kernels = {
        "cuda/arithmetic.cu": unusual("add_complex64", 3, "map")
        + unusual("add_complex64", 3, "tiled_map"),
        "cuda/reductions.cu": unusual("prod_complex64", 2, "across"),
        "cuda/scans.cu": unusual("cumulative_sum_complex64", 2, "along"),
    }
    for body in compile_to_ptx(kernels):
        assert re.search(r"ld\.global(\.nc)?\.[bu]8", body)


def test_squares_of_many_dtypes_fit_shared_memory(compile_to_ptx, tmp_path):
    names = ["complex128", "complex64", "float64", "int64", "uint64", "float32", "int16", "int8"]
    others = ", ".join(f"x{i}: Tensor[{name}]" for i, name in enumerate(names))
    total = " + ".join(f"complex128(x{i})" for i in range(len(names)))
    entry = f'signature: "(x, {others})", dtypes: [complex128], formula: x + {total}, doc: Add.'
    spec = load_spec(f"version: 1\npackage: mixed\nops:\n  total: {{{entry}}}\n".encode())
    write_files(tmp_path, cuda_sources(rendered(spec)))
    dtypes = [BY_NAME[name] for name in ["complex128"] * 2 + names]
    kernel = instance("total_complex128", dtypes, form="tiled_map")
    (group, *_) = spec.kernel_groups
    (body,) = compile_to_ptx({str(tmp_path / "cuda" / f"{group}.cu"): [kernel]})
    assert "st.shared" in body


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
    for body in compile_to_ptx({"cuda/kernels/convert.cu": kernels}, architecture):
        assert moves_16_bytes(body)


def test_each_kind_of_kernel_compiles_under_cuda_12(compile_to_ptx):
    pair = [BY_NAME["float32"]] * 2
    kernels = {
        "kernels/convert": [
            instance("Identity<float>", pair, form=f) for f in ("map", "tiled_map")
        ],
        "normalization": [instance("softmax_float32", pair, form="along", width=4)],
        "scans": [instance("cumulative_sum_float32", pair, form="across")],
    }
    for file, kernel in {
        "sort": "merge_kernel<uint32_t>",
        "radix_sort": "move_by_digit_kernel<uint32_t>",
        "matmul": "matmul_kernel<int32_t>",
        "selection": "selection_kernel<true, uint64_t, 2, int32_t>",
        "scatter_sum": "scatter_sum_kernel<float>",
    }.items():
        kernels[f"kernels/{file}"] = [f"opweave::cuda::{kernel}"]
    by_source = {f"cuda/{file}.cu": kernels[file] for file in kernels}
    bodies = compile_to_ptx(by_source, assembles=False, release=12)
    assert len(bodies) == 9 and all(re.search(r"\bst\.global", body) for body in bodies)


def test_selection_kernels_compile(compile_to_ptx):
    kernels = [
        "selection_kernel<true, uint64_t, 2, int32_t>",
        "selection_kernel<false, uint8_t, 1, int64_t>",
        *(f"{name}_kernel" for name in ("note_last", "keep_last", "pack", "positions")),
    ]
    names = [f"opweave::cuda::{kernel}" for kernel in kernels]
    bodies = compile_to_ptx({"cuda/kernels/selection.cu": names})
    assert moves_16_bytes(bodies[0])
    assert not any(".local" in body for body in bodies)


def test_the_scatter_sum_compiles(compile_to_ptx):
    names = [f"opweave::cuda::scatter_sum_kernel<{each}>" for each in ("float", "double")]
    bodies = compile_to_ptx({"cuda/kernels/scatter_sum.cu": names})
    assert not any(".local" in body for body in bodies)


def test_declarations_match_the_headers():
    headers = pathfinder.find_nvidia_header_directory("cudart")
    command = [*COMPILER, "-std=c++20", "-fsyntax-only", f"-I{ROOT}/csrc"]
    source = Path(__file__).with_name("declarations_match_headers.cpp")
    result = subprocess.run(
        [*command, f"-isystem{headers}", source], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr


def test_the_wheel_of_cublas_has_our_functions():
    symbols = re.findall(r"F\(\w+, (cublas\w+)", (ROOT / "csrc/cuda/cublas.h").read_text())
    code = f"""
        from opweave._jit import libraries
        cublas = libraries.cublas()
        print("standin" in cublas._name, [name for name in {symbols} if not hasattr(cublas, name)])
    """
    assert "cublasGemmStridedBatchedEx_64" in symbols
    assert run_python(code, simulated=False) == "False []"
