"""The examples in the README, the manual and the tour run as written."""

import doctest
import re
import runpy
from pathlib import Path

import pytest

import opweave as ow

ROOT = Path(__file__).parents[1]
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```pycon" in page.read_text()
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page):
    session = "\n".join(re.findall(r"```pycon\n(.*?)```", page.read_text(), re.DOTALL))
    if 'device="cuda"' in session and ow.cuda.device_count() == 0:
        pytest.skip("no CUDA device or stand-in")
    examples = doctest.DocTestParser().get_doctest(session, {}, page.name, None, 0)
    outcome = doctest.DocTestRunner().run(examples)
    assert outcome.attempted > 0
    assert outcome.failed == 0


def test_the_tour_reaches_its_end(capsys):
    runpy.run_path(str(ROOT / "examples" / "tour.py"))
    assert "300 is out of range for uint8" in capsys.readouterr().out
