"""Edits the spec in a copy of the checkout, and uses the package that is built from it."""

from pathlib import Path

import pytest
import yaml
from checkout_copy import Checkout, contents

pytestmark = pytest.mark.xdist_group("rebuild")

NEW_OPS = Path(__file__).with_name("new_ops.yaml")
FOLLOWERS = {
    "fill_constant": "fill_constant([2], 'uint8', 1)",
    "full": "full(2, 1, dtype=uint8)",
    "zeros": "zeros(2, dtype=uint8)",
    "ones": "ones(2, dtype=uint8)",
    "zeros_like": "zeros_like(asarray([1], dtype=uint8))",
}
TAKEN = (
    "bool, int8, int16, int32, int64, uint16, uint32, uint64, "
    "float16, bfloat16, float32, float64, complex64, complex128"
)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    checkout = Checkout(tmp_path_factory.mktemp("checkout").resolve())
    checkout.configure()
    checkout.build()
    return checkout


@pytest.fixture
def checkout(built):
    original = built.spec.read_bytes()
    yield built
    built.spec.write_bytes(original)
    built.generate()


def take_uint8_off_fill_constant(checkout):
    before, name, after = checkout.spec.read_text("utf-8").partition("\n  fill_constant:\n")
    assert " uint8," in after.partition("formula:")[0]
    checkout.spec.write_text(before + name + after.replace(" uint8,", "", 1), "utf-8")


def evaluate(checkout, expression):
    script = f"import opweave\nfrom opweave import *\nprint({expression})"
    return checkout.python("-c", script, check=False).stdout.strip()


def passed_tests(checkout, file):
    options = ("-q", "-rpf", "-p", "no:cacheprovider")
    output = checkout.python("-m", "pytest", *options, f"generated/tests/{file}").stdout
    return {line.partition("::")[2] for line in output.splitlines() if line.startswith("PASSED")}


def stub_of(stubs, op):
    return stubs.decode().partition(f"\ndef {op}(")[2].partition("\ndef ")[0]


def test_a_build_refuses_stale_generated_code(checkout):
    take_uint8_off_fill_constant(checkout)
    for refused in (checkout.build(check=False), checkout.configure(check=False)):
        assert refused.returncode != 0
        assert "stale: generated/cpu/creation.cpp" in refused.stdout
    checkout.generate()
    checkout.configure()


def test_taking_a_dtype_off_one_line_changes_everything_that_follows_from_it(checkout):
    assert evaluate(checkout, "opweave._core.__file__").startswith(str(checkout.root))
    assert evaluate(checkout, FOLLOWERS["ones"]) == "Tensor([1, 1], dtype=uint8)"
    spec, before = checkout.spec.read_bytes(), contents(checkout.generated)

    take_uint8_off_fill_constant(checkout)
    checkout.generate()
    after = contents(checkout.generated)
    pages = [f"docs/{op}.md" for op in FOLLOWERS]
    for path in ["cpu/creation.cpp", "cuda/creation.cu", "bindings/creation_ops.h", *pages]:
        assert b"uint8" in before[path] and b"uint8" not in after[path], path
    for op in FOLLOWERS:
        assert "uint8" in stub_of(before["python/_core.pyi"], op)
        assert "uint8" not in stub_of(after["python/_core.pyi"], op)
    changed = {path for path in before if before[path] != after[path]}
    assert not {path for path in changed if "arithmetic" in path or path == "cpp/ops.h"}

    checkout.build()
    for op, call in FOLLOWERS.items():
        refusal = f"TypeError: {op}: dtype uint8 is not supported; it takes {TAKEN}"
        assert evaluate(checkout, call).endswith(refusal)
        assert " ".join(evaluate(checkout, f"{op}.__doc__").split()).endswith(f"Dtypes: {TAKEN}.")
    passed = passed_tests(checkout, "test_creation_ops.py")
    assert {f"test_{op}_refuses[uint8]" for op in FOLLOWERS} <= passed
    assert not [test for test in passed if "matches_reference[uint8" in test]

    checkout.spec.write_bytes(spec)
    checkout.generate()
    assert contents(checkout.generated) == before


def test_a_new_op_needs_only_its_entry(checkout):
    new_ops = NEW_OPS.read_text("utf-8")
    with checkout.spec.open("a", encoding="utf-8") as spec:
        spec.write(new_ops.partition("\nops:")[2])
    checkout.generate()
    checkout.build()

    passed = {test.partition("[")[0] for test in passed_tests(checkout, "test_trial_ops.py")}
    assert {f"test_{op}_matches_reference" for op in yaml.safe_load(new_ops)["ops"]} <= passed
    checkout.python("-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/device/trial_rows.py")
