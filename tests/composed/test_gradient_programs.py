"""A composition's gradient program, run as Python, gives what the tape of `vjp` does."""

import functools
from pathlib import Path

import numpy as np
import pytest

import opweave as ow
from opweave._calls import Calls
from opweave._operation import builtins
from opweave.codegen.compiler import load_spec
from opweave.codegen.emit.python_compositions import _Python
from opweave.codegen.ir.program import (
    Apply,
    Builtin,
    Call,
    Intrinsic,
    Pullback,
    Slice,
    View,
    inner_programs,
    parts_of,
)

pytestmark = pytest.mark.xdist_group("pytorch")  # Where the pack `composed` is loaded anyway.
SPECS = [Path(__file__).with_name(name) for name in ("ops.yaml", "gradient_ops.yaml")]
RNG = np.random.default_rng(0)


def tensor(*shape, dtype="float64"):
    return ow.asarray(RNG.standard_normal(shape), dtype=dtype)


ARRAYS = [tensor(2, 3), tensor(3), tensor(4, 3), tensor(3), tensor(1, 3)]
CALLS = [
    ("flatten", tensor(2, 3, 4), 0, 1),
    ("split", tensor(2, 7), 3, -1),
    ("pixel_shuffle", tensor(8, 2, 3), 2),
    ("glu", tensor(2, 6)),
    ("rotate_half", tensor(5, dtype="float32")),
    ("mirrored", tensor(2, 3)),
    ("sliced", tensor(2, 7), -2, None, -2),
    ("pairs", [tensor(3), tensor(2, 1), tensor(3), tensor()], (-1,)),
    ("pairs", [tensor(0), tensor(1), tensor(0)], (-1,)),
    ("scaled", tensor(3, dtype="float32"), None, 2, 0),
    ("scaled", tensor(3, dtype="float32"), tensor(2, 1, dtype="float32"), 1, None),
    ("renamed", tensor(3), tensor(2, 1)),
    ("passed_on", tensor(3), tensor(2, 1)),
    ("half_used", tensor(3), tensor(3)),
    ("picked", ARRAYS, tensor(3), False),
    ("picked", ARRAYS, tensor(3), True),
]


class Writer(_Python):
    """Adds what only gradients have."""

    def function(self, program):
        yield f"def {program.name.split()[0]}({self.listed(program.parameters)}):"
        for statement in program.statements:
            for inner in inner_programs(statement.value):
                yield from (f"    {line}" for line in self.function(inner))
            yield f"    {self.listed(statement.targets)} = {self.term(statement.value)}"
        yield f"    return {self.listed(program.results)}"

    def term(self, term):
        match term:
            case Apply(program, arguments):
                return f"{program.name}({self.listed(arguments)})"
            case Pullback(Call() as call, cotangents, wanted):
                given = self.term(call).removeprefix("_calls.call(")
                return f"_pull_call({wanted}, {self.as_tuple(cotangents)}, {given}"
            case Pullback(View(viewed, key), (cotangent,)):
                return f"_pull_view({self.listed([cotangent, viewed])}, _key[{self.listed(key)}])"
            case Intrinsic(Builtin.TOTAL | Builtin.PART | Builtin.PLACED as kind):
                written = (
                    f"_key[{self.term(part)}]" if isinstance(part, Slice) else self.term(part)
                    for part in parts_of(term)
                )
                return f"_{kind}({', '.join(written)})"
        return super().term(term)


def total(*shares):
    given = [share for share in shares if share is not None]
    if given and isinstance(given[0], list | tuple):
        return [total(*items) for items in zip(*given, strict=True)]
    return functools.reduce(ow.add, given) if given else None


def part(cotangents, index):
    return None if cotangents is None else cotangents[index]


def placed(cotangent, index, length):
    cotangents = [None] * length
    if cotangent is not None:
        cotangents[index] = cotangent
    assert len(cotangents) == length
    return cotangents


def gradients_by_tape(op, arguments, cotangents):
    def run(*given):
        pairs = zip(op.parameters, given, arguments, strict=True)
        call = op.call_with_lists if op.list_numbers else op.call
        return call(*(traced if p.can_vary else plain for p, traced, plain in pairs), None)

    found = ow.vjp(run, *arguments)[1](*cotangents)
    return dict(zip((parameter.name for parameter in op.parameters), found, strict=True))


def pull_call(wanted, cotangents, op, /, *positional, **keywords):
    cotangents = (cotangents[0] or ()) if op.returns_list else cotangents
    found = dict.fromkeys(wanted)
    if any(cotangent is not None for cotangent in cotangents):
        found = gradients_by_tape(op, op.bind(positional, keywords), cotangents)
    return found[wanted[0]] if len(wanted) == 1 else [found[name] for name in wanted]


def pull_view(cotangent, viewed, key):
    gradient = ow.zeros_like(viewed)
    gradient[key] = 0 if cotangent is None else cotangent
    return gradient


@pytest.fixture(scope="module")
def ops(composed):
    """For each name, the op in the generator, and the ops of its pack at run time."""
    packs = zip(SPECS, (composed, ow.load(SPECS[1])), strict=True)
    return {
        op.name: (op, pack._ops) for spec, pack in packs for op in load_spec(spec.read_bytes()).ops
    }


def assert_same(found, expected):
    if isinstance(expected, list):
        for pair in zip(found or [None] * len(expected), expected, strict=True):
            assert_same(*pair)
    elif found is None:
        assert expected is None or not np.any(expected)
    else:
        bound = 100 * np.finfo(expected.dtype).eps
        np.testing.assert_allclose(np.asarray(found), expected, bound, bound, strict=True)


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call[0])
def test_the_program_agrees_with_the_tape(ops, call):
    name, arguments = call[0], call[1:]
    op, pack = ops[name]
    scope = {"_calls": Calls(), "_checked": Calls().checks_of(name), "_key": np.s_}
    scope |= {"_ops": pack, "_opweave": builtins()}
    scope |= {f"_{f.__name__}": f for f in (total, part, placed, pull_call, pull_view)}
    exec("\n".join(Writer(op.program).function(op.gradient.program)), scope)

    results = pack[name].run(*arguments)
    results = results if pack[name].returns_tuple else [results]
    cotangents = [tensor(*result.shape, dtype=result.dtype) for result in results]
    found = scope["gradient"](
        *arguments, *([cotangents] if pack[name].returns_list else cotangents)
    )
    expected = gradients_by_tape(pack[name], arguments, cotangents)
    varied = [expected[parameter.name] for parameter in op.signature.varied]
    assert_same(found if len(varied) > 1 else [found], varied)
