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
