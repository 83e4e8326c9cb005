"""The site that `make docs` built, and a pack's. `make docs-test` runs these."""

import re
import shutil
import subprocess
import sys
from operator import attrgetter
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from browsing import chromium, served, set_width
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

import opweave as ow

ROOT = Path(__file__).parents[2]
SITE = ROOT / "build" / "docs"
DESKTOP, PHONE = 1400, 375


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        browser.implicitly_wait(60)
        set_width(browser, DESKTOP)
        yield browser


@pytest.fixture(scope="module")
def site():
    assert (SITE / "index.html").exists(), "run `make docs` first"
    with served(SITE) as address:
        yield address


def text_of(browser, selector):
    return browser.find_element(By.CSS_SELECTOR, selector).text


def test_search_finds_reduce_as_and_its_page_has_uint8(browser, site):
    browser.get(site)
    browser.find_element(By.NAME, "q").send_keys("reduce_as", Keys.ENTER)
    first = browser.find_element(By.CSS_SELECTOR, "ul.search li a")
    assert first.text == "reduce_as"
    first.click()
    assert "uint8" in re.findall(r"\w+", text_of(browser, "section#reduce-as section#dtypes"))


def test_the_table_of_dtypes_agrees_with_the_ops(browser, site):
    browser.get(f"{site}/ops/dtype-support.html")
    (_, *dtypes), *rows = browser.execute_script(
        "return [...document.querySelector('#dtype-support table').rows]"
        ".map(row => [...row.cells].map(cell => cell.textContent.trim()))"
    )
    assert len(dtypes) == 15 and len(rows) > 100
    for label, *marks in rows:
        name = label.removesuffix(" (CPU only)")
        stated = re.findall(r"\w+", attrgetter(name)(ow).__doc__.rpartition("Dtypes:")[2])
        assert [dtype for dtype, mark in zip(dtypes, marks, strict=True) if mark] == stated


@pytest.mark.parametrize("page", ["index", "spec", "ops/dtype-support", "ops/reduce_as"])
def test_a_page_fits_a_phone(browser, site, page):
    set_width(browser, PHONE)
    browser.get(f"{site}/{page}.html")
    width = browser.execute_script("return document.documentElement.scrollWidth")
    set_width(browser, DESKTOP)
    assert width <= PHONE


def test_every_link_arrives_and_nothing_is_loaded_from_another_host():
    targets = {
        (page.parent, tag, address)
        for page in SITE.rglob("*.html")
        for tag, address in re.findall(
            r'<(\w+)[^>]* (?:href|src)="([^"#]+)', page.read_text("utf-8")
        )
    }
    assert len(targets) > 100
    for folder, tag, address in targets:
        parts = urlsplit(address)
        assert tag == "a" if parts.netloc else (folder / parts.path).is_file(), address


def test_the_schema_is_published():
    schemas = [folder / "ops.schema.json" for folder in (SITE, ROOT / "generated")]
    assert schemas[0].read_bytes() == schemas[1].read_bytes()


def test_a_broken_link_fails_the_build(tmp_path):
    (tmp_path / "index.md").write_text("# Title\n\n[Page](gone.md) and [part](index.md#lost)\n")
    flags = re.search(r"sphinx-build (.*) docs build/docs", (ROOT / "Makefile").read_text())[1]
    command = [sys.executable, "-m", "sphinx", *flags.split(), "-c", ROOT / "docs"]
    done = subprocess.run([*command, tmp_path, tmp_path / "out"], capture_output=True, text=True)
    assert done.returncode != 0 and "gone.md" in done.stderr and "lost" in done.stderr


def test_a_packs_doc_stays_text(browser, tmp_path):
    spec = shutil.copy(ROOT / "tests/packs/awkward/ops.yaml", tmp_path)
    subprocess.run([sys.executable, "-m", "opweave", "docs", spec], check=True)
    with served(tmp_path / "build" / "docs") as address:
        browser.get(f"{address}/on.html")
        shown = text_of(browser, "article")
        for line in [
            r'''Say "hi", 'bye' and """ to C:\new\u1234\*, /* then */ {{ 7 * 7 }} {% raw %} &lt;''',
            '<script>document.title = "ran"</script> and <img src=x onerror=',
            "% 100 -- {sub}2",
            'print("```\\\\")\n```\\',
            "It ends with a backslash \\",
        ]:
            assert line in shown
        assert "html_theme" not in shown and browser.title == "on - awkward"

        browser.get(f"{address}/template.html")
        assert '<b>"sums" \\ round</b>' in text_of(browser, "section#accuracy")
        browser.get(address)
        browser.find_element(By.CSS_SELECTOR, "article").find_element(
            By.LINK_TEXT, "search"
        ).click()
        assert "awkward.search(unix, main" in text_of(browser, "article pre")
