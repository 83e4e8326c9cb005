"""Specs as people type and save them, and specs past the limits."""

import cProfile
import pstats
import re
from argparse import Namespace
from pathlib import Path

import pytest
from checkout_copy import ROOT, contents
from spec_problems import problems_of

from opweave.codegen import command, limits, linker
from opweave.codegen.compiler import load_spec
from opweave.codegen.emit.render import render
from opweave.codegen.spec.yaml_tree import parse_document

HEADER = "version: 1\npackage: opweave\nops:\n"
CLEAN = f"""\
{HEADER}\
  scale:
    signature: "(x, *, by: float = 0.000001)"
    dtypes: [float32]
    doc: "Scale na\\u00efvely: \\u2211 \\U0001F600"
    tolerance: {{floats: {{absolute: 0.000001}}}}
    formula: |
      y = x * by
      y + 1
  shift:
    signature: "(x, *, by: float = 0.000001)"
    dtypes: [float32]
    doc: Shift.
    domain: {{floats: [0, 1]}}
    formula: x + by
"""
SHARED = 'signature: "(x, *, by: float = 0.000001)"\n    dtypes: [float32]'


def changed(*pairs):
    text = CLEAN
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new, 1)
    return text


def op(name, formula):
    return f'  {name}: {{signature: (x), dtypes: float32, doc: Text., formula: "{formula}"}}\n'


def refusal(text):
    (problem,) = problems_of(text)
    return problem


def generate(path):
    return command.run(Namespace(spec=path, check=False))


SAME = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + CLEAN,
    "no last newline": CLEAN.rstrip(),
    "document marks": f"---\n{CLEAN}...\n",
    "comments": "# Mine\n"
    + changed(("x + by", "x + by  # é"), ("  shift:", "# No.\n  shift: # :")),
    "alias": changed(("dtypes: [float32]", "dtypes: &d [float32]"), (": [float32]", ": *d")),
    "merge": changed(("scale:", "scale: &s"), (f"shift:\n    {SHARED}", "shift:\n    <<: *s"))
    + "    tolerance: 0\n",
    "merges": changed((SHARED, '<<: [{dtypes: float32}, {signature: "(x, *, by: float = 1e-6)"}]')),
    "exponent": CLEAN.replace("0.000001", "1e-6"),
    "upper case": CLEAN.replace("float32", "FLOAT32").replace("floats", "Floats"),
    "no brackets": CLEAN.replace("[float32]", "float32"),
    "block list": changed(("[float32]", "\n    - float32")),
    "no space": changed(("floats: [0, 1]", "floats:[0,1]")),
    "tab after a key": changed(("doc: Shift.", "doc:\tShift.\t")),
    "tabs and no space": changed(
        ("floats: [0, 1]", "floats:[0,\t1,\n\t\t]"),
        ("formula: |", "formula:\t|\t# Two lines."),
        ("dtypes: [float32]", "dtypes: &d\t[float32] \t"),
    ),
    "not ascii": changed(("na\\u00efvely: \\u2211 \\U0001F600", "naïvely: ∑ 😀")),
    "quoted version": changed(("version: 1", 'version: "1"')),
}


@pytest.mark.parametrize("name", SAME)
def test_it_gives_the_files_of_a_clean_spec(name):
    assert render(load_spec(SAME[name].encode())) == render(load_spec(CLEAN.encode()))


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("    doc: Shift.", "\tdoc: Shift.", 15, "spaces, not tabs"),
        ("      y + 1", "\ty + 1", 11, "spaces, not tabs"),
        ('"(x, *, by: float = 0.000001)"', "(x, by: float)", 5, "quote text that holds a colon"),
        ("shift:", "scale:", 12, "'scale' is repeated; it is also on line 4"),
        ("doc: Shift.", "doc: A.\n    doc: B.", 16, "'doc' is repeated; it is also on line 15"),
        ("doc: Shift.", 'doc: "Shift.', 15, "close the quotes"),
        ("doc: Shift.", 'doc: "C:\\dir"', 15, "single quotes"),
        ("doc: Shift.", "doc: `x` shifted.", 15, "put quotes around"),
        ("doc: Shift.", "doc: !important text", 15, "starts with !"),
        ("doc: Shift.", "doc: *gone", 15, "no anchor &gone"),
        ("version: 1", "version:\xa01", 1, "no-break space"),
        ("version: 1", "```yaml\nversion: 1", 1, "remove the ``` lines"),
        ("x + by\n", "x + by\n---\nops: {}", 19, "one YAML document"),
    ],
)
def test_a_slip_gets_its_line_and_cause(old, new, line, cause):
    problem = refusal(changed((old, new)))
    assert problem.line == line and cause in problem.cause


def test_a_distant_no_break_space_is_not_blamed_for_a_slip():
    problem = refusal(changed(("      y + 1", "      \xa0y + 1"), ("doc: Shift.", "doc: `x`")))
    assert problem.line == 15 and "put quotes around" in problem.cause
    assert "line 11 has a no-break space" in problem.cause


def test_a_tab_inside_a_value_is_kept():
    document = parse_document(b"[a\tb, 'a\t b', \"a \tb\"]")
    assert [item.value for item in document.value] == ["a\tb", "a\t b", "a \tb"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_a_mistake_has_the_same_place_however_the_file_was_saved(encoding, end):
    text = changed(("y + 1", "y + wrong"))
    assert problems_of(text.replace("\n", end).encode(encoding)) == problems_of(text)


def test_a_column_counts_characters():
    line = "  f: {doc: é😀, signature: (x), dtypes: float32, formula: x + wrong}"
    assert refusal(f"\ufeff{HEADER}{line}").column == line.index("wrong") + 1


def test_words_that_yaml_knows_are_names():
    names = ["on", "off", "yes", "no", "y", "null", "true"]
    model = load_spec((HEADER + "".join(op(name, "-x") for name in names)).encode())
    assert [each.name for each in model.ops] == names


def aliases(first, each):
    levels = (f"a{n + 1}: &a{n + 1} {each % ', '.join([f'*a{n}'] * 9)}\n" for n in range(30))
    return f"a0: &a0 {first}\n" + "".join(levels)


DOUBLING = op("f0", "x") + "".join(op(f"f{n + 1}", f"f{n}(f{n}(x))") for n in range(60))
UNROLLED = "".join(rf"{' ' * n}for _ in range(8):\n" for n in range(5)) + r"     x = -x\nx"
PAST_A_LIMIT = {
    "size": (lambda: CLEAN + "#" * limits.MAX_BYTES, "at most 4 MiB"),
    "nesting": (lambda: "ops: " + "[" * 10**6, "nest at most"),
    "aliases": (lambda: aliases("x", "[%s]"), "with aliases expanded"),
    "merges": (lambda: aliases("{k: v}", "{<<: [%s]}"), "with aliases expanded"),
    "aliased text": (lambda: f"a: &a {'x' * 10**5}\nb: [{'*a, ' * 50}]", "with aliases expanded"),
    "formula length": (lambda: HEADER + op("f", "x + " * 10**5 + "x"), "characters"),
    "formula depth": (lambda: HEADER + op("f", "-" * 200 + "x"), "nested too deeply"),
    "loop": (lambda: HEADER + op("f", UNROLLED), "expressions"),
    "inlining": (lambda: HEADER + DOUBLING, "expressions"),
    "name": (lambda: HEADER + op("f" * 300, "x"), "200 characters"),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_spec_past_a_limit_is_refused_before_any_kernel_is_built(name, monkeypatch):
    make, cause = PAST_A_LIMIT[name]
    if name != "name":
        monkeypatch.delattr(linker, "formula_program")
    assert cause in refusal(make()).cause


def test_growth_that_only_typing_finds_ends_the_run():
    doubled = r"for _ in range(32): x = x[2 * index()] * x[2 * index() + 1]\nx"
    problem = refusal(HEADER + op("first", doubled) + op("second", doubled))
    assert problem.line == 4 and f"{limits.MAX_NODES} operations" in problem.cause


def test_the_manual_states_the_limits():
    stated = re.findall(
        r"\d[\d,]*", (ROOT / "docs/spec-files.md").read_text().split("## Limits")[1]
    )
    names = (
        "VALUES",
        "NESTING",
        "CODE_LENGTH",
        "CODE_DEPTH",
        "EXPRESSIONS",
        "NODES",
        "NAME_LENGTH",
    )
    values = [limits.MAX_BYTES >> 20, *(getattr(limits, f"MAX_{name}") for name in names)]
    assert {f"{value:,}" for value in values} <= {number.rstrip(",") for number in stated}


def test_the_work_is_linear_in_the_number_of_ops():
    def calls(count):
        ops = "".join(op(f"f{n}", "base(x) * 2") for n in range(count))
        with cProfile.Profile() as profile:
            render(load_spec((HEADER + op("base", "-x") + ops).encode()))
        return pstats.Stats(profile).total_calls

    calls(0)  # Fills the caches.
    few, more, most = map(calls, (10, 30, 50))
    assert most - more == pytest.approx(more - few, rel=0.01)


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("doc: Shift.", "doc: !!python/object/apply:os.mkdir [ran]", 1),
        ("doc: Shift.", "doc: \"{{ lipsum.__globals__.os.mkdir('ran') }}\"", 0),
        ("doc: Shift.", "doc: '>>> TRAP'", 0),
        ("doc: Shift.", "doc: A.\n    reference: TRAP\n    samples: by=TRAP", 0),
        ("x + by", "TRAP", 1),
        ("formula: x + by", "compose: TRAP", 1),
        ("float = 0.000001", "TRAP = TRAP", 1),
        ("shift:", "../../ran:", 1),
        ("doc: Shift.", "doc: A.\n    group: ../../ran", 1),
    ],
)
def test_generating_runs_nothing_and_stays_in_its_folder(old, new, status, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trap = "open(chr(114) + chr(97) + chr(110), chr(119))"
    Path("ops.yaml").write_text(changed((old, new.replace("TRAP", trap))))
    assert generate(Path("ops.yaml")) == status
    assert {path.name for path in tmp_path.iterdir()} - {"generated"} == {"ops.yaml"}


@pytest.mark.parametrize(
    ("link", "target", "status"),
    [
        ("generated", "", 1),
        ("generated/docs", "docs", 1),
        ("generated/docs/index.md", "docs/index.md", 0),
    ],
)
def test_generating_never_writes_through_a_link(link, target, status, tmp_path, capsys):
    outside, project = tmp_path / "outside", tmp_path / "project"
    (outside / "docs").mkdir(parents=True)
    (outside / "docs/index.md").write_text("Mine.\n")
    (outside / "docs/old.md").write_text("Generated by opweave for another project.\n")
    before = contents(outside)
    (project / link).parent.mkdir(parents=True)
    (project / link).symlink_to(outside / target)
    (project / "ops.yaml").write_text(CLEAN)

    assert generate(project / "ops.yaml") == status
    assert contents(outside) == before
    assert ("is a link" in capsys.readouterr().err) == bool(status)


def test_a_group_may_be_a_keyword_in_another_case():
    loaded = load_spec(changed(("doc: Shift.", "doc: Shift.\n    group: Class")).encode())
    assert list(loaded.groups) == ["ops", "class_"]
