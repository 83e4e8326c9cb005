"""Formulas at the limits of a signature, or with many steps. Each must have its gradient."""

import functools
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import pytest
import torch
import yaml
from torch.testing import assert_close

import opweave as ow
from opweave._testing.targets import to_array, to_tensor
from opweave.codegen.limits import MAX_ATTRIBUTES, MAX_OPERANDS, MAX_OUTPUTS
from runtime_support import each_device, needs_cuda, on_threads, output_of, scattered

pytestmark = [
    pytest.mark.xdist_group("wide_formulas"),  # So that the pack is built once.
    pytest.mark.filterwarnings("ignore::DeprecationWarning:torch"),
]


class Case(NamedTuple):
    """Its formula is also Python, which gives the expected values when run on PyTorch."""

    operands: Sequence[str]
    outputs: Sequence[str]
    formula: str
    attributes: Sequence[str] = ()  # Their declarations.
    dtypes: Sequence[str] = ("float64",)

    @property
    def entry(self) -> dict[str, Any]:
        results = f" -> ({', '.join(self.outputs)})" if len(self.outputs) > 1 else ""
        return {
            "signature": f"({', '.join([*self.operands, *self.attributes])}){results}",
            "dtypes": list(self.dtypes),
            "formula": self.formula,
            "doc": "A wide op.",
        }

    def plain(self, *operands: torch.Tensor) -> tuple[torch.Tensor, ...]:
        scope: dict[str, Any] = {
            "softmax": functools.partial(torch.softmax, dim=-1),
            "mean": functools.partial(torch.mean, dim=-1, keepdim=True),
        }
        body = self.formula.replace("\n", "\n    ")
        head = f"def op({', '.join([*self.operands, *self.attributes])})"
        exec(f"{head}:\n    {body}\n    return {', '.join(self.outputs)},", scope)
        return tuple(scope["op"](*operands))


def numbered(pattern: str, count: int) -> list[str]:
    return [pattern.format(n=n, next=(n + 1) % count) for n in range(count)]


CASES = {
    "nine": Case(
        numbered("x{n}", 9),
        ["y"],
        "y = " + " + ".join(numbered("x{n} * x{next}", 9)),
        dtypes=["float16", "float64"],
    ),
    "seven_rounds": Case(
        ["x", "y"], ["a"], "a = x\nfor _ in range(7):\n    a = softmax(a * y + x)\na = a"
    ),
    "widest": Case(
        numbered("x{n}", MAX_OPERANDS),
        numbered("y{n}", MAX_OUTPUTS),
        "\n".join(numbered("y{n} = x{n} * x{next} * a{n}", MAX_OPERANDS)),
        numbered("a{n}: float = {n}.5", MAX_ATTRIBUTES),
    ),
    # Its last step reads a value for each row from each operand.
    "widest_rows": Case(
        numbered("x{n}", MAX_OPERANDS),
        ["y"],
        "y = " + " + ".join(numbered("x{n} * mean(x{next})", MAX_OPERANDS)),
    ),
}
each_case = pytest.mark.parametrize("name", CASES)


@pytest.fixture(scope="module")
def spec(tmp_path_factory: pytest.TempPathFactory) -> Path:
    ops = {name: case.entry for name, case in CASES.items()}
    ops["mixed"] = {
        "signature": "(x, y=None, *, axis: Axes = -1, low: float = None, on: bool = True, "
        f"shift: Scalar = 1, {', '.join(numbered('n{n}: int = {n}', 60))})",
        "dtypes": ["float64"],
        "formula": "z = x if y is None else x * y\n"
        "sum(z * n59 + shift if on else z) + (0 if low is None else low)",
        "doc": "Parameters of many types.",
    }
    path = tmp_path_factory.mktemp("wide") / "ops.yaml"
    path.write_text(yaml.safe_dump({"version": 1, "package": "wide_ops", "ops": ops}))
    return path


@pytest.fixture(scope="module")
def pack(spec: Path) -> ModuleType:
    return ow.load(spec)


def arrays(count: int, shape: tuple[int, ...], seed: int = 0) -> list[Any]:
    return list(np.random.default_rng(seed).uniform(-1, 1, (count, *shape)))


def listed(results: Any) -> list[Any]:
    return list(results) if isinstance(results, tuple) else [results]


def by_autograd(function: Callable[..., Any], operands: Any, cotangents: Any) -> list[Any]:
    """The results, and then the gradients."""
    leaves = [torch.tensor(operand.copy(), requires_grad=True) for operand in operands]
    results = listed(function(*leaves))
    gradients = torch.autograd.grad(results, leaves, list(map(torch.tensor, cotangents)))
    return [tensor.detach().numpy() for tensor in (*results, *gradients)]


def check_vjp(pack: ModuleType, name: str, operands: list[Any], device: str) -> None:
    shape = np.broadcast_shapes(*(operand.shape for operand in operands))
    cotangents = arrays(len(CASES[name].outputs), shape, seed=1)
    results, pullback = ow.vjp(getattr(pack, name), *(to_tensor(x, device) for x in operands))
    gradients = pullback(*(to_tensor(cotangent, device) for cotangent in cotangents))
    found = [to_array(tensor) for tensor in (*listed(results), *gradients)]
    assert_close(found, by_autograd(CASES[name].plain, operands, cotangents), rtol=1e-9, atol=1e-9)


@each_case
@each_device
def test_values_and_gradients(pack: ModuleType, name: str, device: str) -> None:
    check_vjp(pack, name, arrays(len(CASES[name].operands), (3, 8)), device)


@each_case
@pytest.mark.parametrize("shape", [(70, 192), (300, 3), (1, 20_001)])
@pytest.mark.parametrize("layout", ["dense", "transposed", "scattered"])
def test_every_plan_of_the_cpu(
    pack: ModuleType, name: str, shape: tuple[int, ...], layout: str
) -> None:
    operands = arrays(len(CASES[name].operands), shape)
    if layout == "transposed":
        operands[1:] = map(np.asfortranarray, operands[1:])
    if layout == "scattered":
        rng = np.random.default_rng(2)
        operands = [scattered(rng, operand) for operand in operands]
        operands[-1] = operands[-1][0]
    with on_threads(3):
        check_vjp(pack, name, operands, "cpu")


@needs_cuda
def test_split_rows_share_one_copy_of_their_slots(pack: ModuleType, simulated: Any) -> None:
    operands = arrays(MAX_OPERANDS, (1, 20_000))
    tensors = [to_tensor(operand, "cuda") for operand in operands]
    launches, allocations = simulated.launches, simulated.live_allocations
    result = pack.widest_rows(*tensors)
    assert simulated.launches > launches + 1
    assert simulated.live_allocations <= allocations + 1
    assert_close(to_array(result), pack.widest_rows(*operands))


def test_numpy_arrays_numbers_and_outs(pack: ModuleType) -> None:
    operands = [*arrays(MAX_OPERANDS - 1, (5, 7)), 0.25]
    expected = CASES["widest"].plain(*(torch.tensor(x, dtype=torch.float64) for x in operands))
    # These are written in place, through a copy, and to new arrays.
    outs = [*operands[:20], *(x[::-1] for x in operands[20:40]), *[None] * (MAX_OUTPUTS - 40)]
    results = pack.widest(*operands, out=tuple(outs))
    assert all(result is out for result, out in zip(results[:40], outs, strict=False))
    assert_close([result.copy() for result in results], [tensor.numpy() for tensor in expected])


def test_halves(pack: ModuleType) -> None:
    operands = [np.round(4 * x).astype(np.float16) for x in arrays(9, (3000,))]
    (expected,) = CASES["nine"].plain(*map(torch.tensor, operands))
    assert_close(pack.nine(*operands), expected.numpy(), rtol=0, atol=0)


@each_case
@pytest.mark.parametrize("is_compiled", [False, True], ids=["eager", "compiled"])
def test_pytorch(pack: ModuleType, name: str, is_compiled: bool) -> None:
    case, op = CASES[name], getattr(pack, name)
    if is_compiled:
        torch.compiler.reset()
        op = torch.compile(op, fullgraph=True, backend="aot_eager")
    given = arrays(len(case.operands), (3, 8)), arrays(len(case.outputs), (3, 8), seed=1)
    assert_close(by_autograd(op, *given), by_autograd(case.plain, *given))


@pytest.mark.parametrize("low", [None, 0.5])
def test_the_dispatcher_takes_many_parameters_of_each_type(
    pack: ModuleType, low: float | None
) -> None:
    def ours(x: torch.Tensor, y: torch.Tensor) -> Any:
        return pack.mixed(x, y, axis=(0,), low=low, n59=3) + pack.mixed(x, axis=0, on=False)

    def plain(x: torch.Tensor, y: torch.Tensor) -> Any:
        return (x * y * 3 + 1).sum(0) + (low or 0) + x.sum(0)

    torch.compiler.reset()
    compiled = torch.compile(ours, fullgraph=True, backend="aot_eager")
    given = arrays(2, (3, 8)), arrays(1, (8,))
    assert_close(by_autograd(compiled, *given), by_autograd(plain, *given))


@pytest.mark.counts_memory
@pytest.mark.usefixtures("pack")
@pytest.mark.parametrize("name", ["widest", "widest_rows"])
def test_scratch_memory_stays_small(spec: Path, name: str) -> None:
    code = f"""
        import opweave as ow
        def resident():
            return int(open("/proc/self/statm").read().split()[1]) * {os.sysconf("SC_PAGE_SIZE")}
        kernel, = ow.load({str(spec)!r})._ops[{name!r}].gradient.kernels
        x = np.ones((256, 256))
        given = [x.T if p.is_array else p.default for p in kernel.parameters]
        outs = tuple(x.copy() for _ in range(kernel.output_count))
        before = resident()
        kernel.run(x, *given[1:], outs)
        print(resident() - before)
    """
    cache = os.environ.get("OPWEAVE_CACHE_DIR", "")
    assert int(output_of(code, OMP_NUM_THREADS="1", OPWEAVE_CACHE_DIR=cache)) < 8 << 20


def test_nvrtc_compiles_the_widest_gradient(pack: ModuleType) -> None:
    """The stand-in's compiler allows deeper templates than NVIDIA's does."""
    pytest.importorskip("cuda.pathfinder")
    types = ", double" * (2 * MAX_OPERANDS + MAX_OUTPUTS)
    access = f"opweave::cuda::Access<int32_t, 1, true{types}>"
    kernel = f"opweave::cuda::map_kernel<opweave::kernels::widest_Gradient_float64, {access}>"
    (file,) = Path(pack.__path__[0]).rglob("*_gradients.cu")
    code = f"""
        from opweave._jit import nvrtc, source
        assert "standin" not in nvrtc.library()._name
        source = source.load_source({str(file)!r})
        print(nvrtc.compile_kernels(source, [{kernel!r}], nvrtc.options_for(90))[0].cubin[1:4])
    """
    assert output_of(code) == "b'ELF'"
