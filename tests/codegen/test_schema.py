"""The JSON Schema takes what the generator takes, and refuses wrong keys and shapes as it does."""

import json
import re
from importlib.resources import files

import pytest
import yaml
from checkout_copy import ROOT
from jsonschema import Draft7Validator
from spec_problems import problems_of
from test_spec_errors import with_op
from test_typed_specs import SAME

from opweave.codegen.emit.render import TEMPLATES
from opweave.codegen.spec.entries import KEYS

SCHEMA = json.loads((files("opweave") / "ops.schema.json").read_text())


def mistakes(text):
    errors = Draft7Validator(SCHEMA).iter_errors(yaml.load(text, yaml.CSafeLoader))
    return [f"{error.json_path}: {error.message}" for error in errors]


def test_it_is_a_schema_of_every_key():
    Draft7Validator.check_schema(SCHEMA)
    assert list(SCHEMA["definitions"]["op"]["properties"]) == list(KEYS)


def test_the_manual_has_every_key():
    rows = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/spec.md").read_text("utf-8"), re.MULTILINE)
    assert not KEYS.keys() - rows


@pytest.mark.parametrize(
    "path", [ROOT / "ops.yaml", *ROOT.glob("examples/*/ops.yaml"), *ROOT.glob("tests/**/ops.yaml")]
)
def test_our_specs_fit(path):
    assert not mistakes(path.read_bytes())


def test_specs_as_people_type_them_fit():
    # libyaml, which stands in for an editor's parser here, cannot read "no space".
    assert not [name for name, text in SAME.items() if "no space" not in name and mistakes(text)]


def test_a_new_project_fits_and_names_the_schema():
    text = (TEMPLATES / "new/ops.yaml.j2").read_text().replace("{{ package }}", "mine")
    assert not mistakes(text)
    assert (ROOT / re.match(r"# yaml-language-server: \$schema=(\S+)", text)[1]).is_file()


@pytest.mark.parametrize(
    "text",
    [
        "version: 2\npackage: mine\nops: {}",
        "version: 1\nops: {}",
        "version: 1\npackage: my-ops\nops: {}",
        "version: 1\npackage: mine\nops: {}\nextra: 1",
        with_op("my-op:"),
        with_op(formla="x"),
        with_op(doc=None),
        with_op(dtypes=None),
        with_op(formula=None),
        with_op(native="op", reference="x"),
        with_op(formula=None, native="op"),
        with_op(signature="x, y"),
        with_op(dtypes="[flaots]"),
        with_op(formula="{flaots: x}"),
        with_op(formula="[x]"),
        with_op(promote="float"),
        with_op(operator="'=>'"),
        with_op(gradient="zero"),
        with_op(domain="[1, 2, 3]"),
        with_op(domain="[low, high]"),
        with_op(tolerance="-1"),
        with_op(tolerance="{floats: {ulps: 1}}"),
    ],
    ids=lambda text: repr(text[-30:]),
)
def test_both_refuse(text):
    assert mistakes(text) and problems_of(text)
