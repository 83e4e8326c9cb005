"""The code of the written pages that build a pack. tests/docs/test_manual.py runs the others'."""

import pytest

from page_code import Reader, pages


@pytest.mark.parametrize("page", pages(building=True))
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Reader().follow(page)
