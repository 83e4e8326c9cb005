"""Packs that an earlier or a later opweave has built."""

import importlib
import re
import shlex
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest

import opweave as ow
from opweave._packs.project import INCLUDE
from runtime_support import COMPILER

SPEC = """\
version: 1
package: {package}
ops:
  centred:
    signature: "(x, y, *, scale: int = 2) -> (shifted, top)"
    dtypes: [int32, int64]
    formula: |
      top = max(x + y)
      shifted = (x - top) * scale
    doc: An op along rows.
  halved:
    signature: (x)
    dtypes: [int32, int64]
    formula: x // 2
    doc: An elementwise op.
  extreme:
    signature: "(x, *, highest: bool = True)"
    dtypes: [int64]
    formula: max(x) if highest else min(x)
    doc: An op with a kernel for each case.
  sinking:
    signature: "(x, *, steps: int = 3)"
    dtypes: [int64]
    formula: |
      for _ in range(steps):
        x = x - max(x // 2)
      x
    doc: An op with a sequence of kernels.
"""
RECORDS = (
    *("Variable", "Step", "RowProgram", "Output", "SequenceStep", "Kernel"),
    *("Parameter", "Op", "Table"),
)

# All that a pack of version 2 does before opweave can refuse it.
VERSION_2 = {
    "__init__.py": "from opweave._abi import PLAIN_TYPES as _PLAIN\nfrom ._operations import _ops",
    "_operations.py": "from opweave import _abi\n"
    '_ops = _abi.open_pack(2, "earlier", __package__, __file__)',
}

Edit = Callable[[str], str]
Build = Callable[[str, Edit], ModuleType]


@pytest.fixture
def build_with(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Build:
    """Loads SPEC with edited copies of the ABI's headers, as another release would have them."""

    def build(package: str, edit: Edit) -> ModuleType:
        edited = {}
        for name in ("core/kernel.h", "pack/abi.h", "cuda/kernels/arguments.h"):
            original = (INCLUDE / name).read_text()
            (tmp_path / name).parent.mkdir(parents=True)
            (tmp_path / name).write_text(edit(original))
            edited[name] = edit(original) != original
        assert any(edited.values())
        (tmp_path / "ops.yaml").write_text(SPEC.format(package=package))
        monkeypatch.setenv("CXX", shlex.join([*COMPILER, f"-I{tmp_path}"]))
        monkeypatch.setenv("OPWEAVE_CACHE_DIR", str(tmp_path / "cache"))
        return ow.load(tmp_path)

    return build


def adding(field: str, *records: str) -> Edit:
    whole = re.compile(rf"^(struct (?:{'|'.join(records)}) {{.*?)^}};", re.M | re.S)
    return lambda header: whole.sub(rf"\1  {field}\n}};", header)


def assert_works(pack: ModuleType) -> None:
    x = np.arange(40 * 256).reshape(40, 256) % 7
    shifted, top = pack.centred(x, 1, scale=3)
    assert (shifted == (x - 7) * 3).all() and top.tolist() == [7] * 40
    assert (pack.halved(x) == x // 2).all()
    assert [pack.extreme(x[0], highest=each) for each in (False, True)] == [0, 6]
    assert (pack.sinking(x) == x - 5).all()


def test_a_pack_with_shorter_records_works(build_with: Build) -> None:
    last_fields = re.compile(r"^  NativeFunction\* native.*?^};", re.M | re.S)
    assert_works(build_with("shorter", lambda header: last_fields.sub("};", header)))


def test_a_pack_with_longer_records_works_if_it_sets_no_new_field(build_with: Build) -> None:
    assert_works(build_with("longer", adding("int64_t later[3] = {};", *RECORDS)))


@pytest.mark.parametrize("record", ["Step", "Slot"])
def test_a_pack_that_needs_a_new_field_is_refused(build_with: Build, record: str) -> None:
    with pytest.raises(ImportError, match=r"a later opweave.*upgrade opweave, or rebuild it"):
        build_with(f"needs_{record.lower()}", adding("int64_t later[3] = {0, 0, 1};", record))


def test_a_pack_of_version_2_says_to_rebuild_it(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    (tmp_path / "earlier").mkdir()
    for name, text in VERSION_2.items():
        (tmp_path / "earlier" / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ImportError, match=r"earlier was built for .* version 2, .* rebuild it"):
        importlib.import_module("earlier")
