"""Which of the runtime's folders may know which."""

import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
CSRC = ROOT / "csrc"


def sources_in(folder: Path) -> dict[str, str]:
    paths = [path for path in sorted(folder.rglob("*")) if path.suffix in (".h", ".cpp")]
    assert paths
    return {str(path.relative_to(CSRC)): path.read_text() for path in paths}


def test_the_core_knows_no_back_end() -> None:
    outside = r'#include "(?!core/|math/).*|namespace (?:\w+::)?(?:cpu|cuda)\b|\b(?:cpu|cuda)::\w+'
    sources = sources_in(CSRC / "core").items()
    assert [(name, use) for name, text in sources for use in re.findall(outside, text)] == []


def test_a_new_op_compiles_no_hand_written_code_again() -> None:
    generated = {folder.name for folder in (ROOT / "generated").iterdir()}
    included = [
        (name, header)
        for name, text in sources_in(CSRC).items()
        for header in re.findall(r'#include "(.+)"', text)
        if header.partition("/")[0] in generated and not (CSRC / header).exists()
    ]
    assert included == [], "declare what these call in csrc/ops/called.h"


def test_the_called_ops_are_declared_as_they_are_generated() -> None:
    def declarations(header: Path) -> set[str]:
        found = re.findall(r"^(?:inline )?Tensor [^;]*;", header.read_text(), re.MULTILINE)
        return {re.sub(r"\s", "", declaration) for declaration in found}

    called = declarations(CSRC / "ops/called.h")
    assert called and called - declarations(ROOT / "generated/cpp/ops.h") == set()
