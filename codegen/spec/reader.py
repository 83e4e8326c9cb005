"""Reads a whole spec as entries, checking what they say about each other."""

from dataclasses import replace

from ..ir import dtypes
from ..problems import Report, error_at, unknown
from .aliases import check_aliases
from .document import Field, as_fields, as_text
from .entries import Entry, read_entry
from .expectations import check_expectations
from .packs import check_pack_entry, check_package_name
from .schema_parts import NAME, OP, mapping, one_of
from .tolerance import default_tolerance
from .yaml_tree import parse_document

VERSION = "1"
OPWEAVE = "opweave"
TOP_KEYS = {
    "version": one_of([int(VERSION), VERSION]) | {"description": "Of the spec's format."},
    "package": NAME | {"description": "The Python package that the ops become."},
    "ops": mapping(NAME, OP) | {"description": "Each op's entry, by its name."},
}
# Names that the package, its stubs, its manual or the formulas have for other things.
_RESERVED = (
    *("Tensor", "Stream", "builtins", "codegen", "cuda", "templates"),
    *("final", "index", "np", "result_type"),
    *dtypes.BY_NAME,
)
_OWN_FUNCTIONS = ("empty_cache", "load", "vjp")  # Of opweave, which a pack need not avoid.


def read_spec(content: bytes, report: Report) -> tuple[str, dict[str, Entry | None]]:
    """The package's name and its entries. None stands for an entry too broken to read."""
    fields = as_fields(parse_document(content), "the spec", report)
    package = _read_header(fields, report)
    entries = _read_entries(fields, report)
    sound = [entry for entry in entries.values() if entry]
    _check_clashes(sound, report)
    if package == OPWEAVE:
        for entry in (entry for entry in sound if entry.name in _OWN_FUNCTIONS):
            report.add(entry.line, f"the name '{entry.name}' is reserved")
        check_aliases([alias for entry in sound for alias in entry.aliases], entries, report)
    for entry in sound:
        check_expectations(entry, report)
        if package != OPWEAVE:
            check_pack_entry(entry, report)
            if "tolerance" not in entry.lines:
                entries[entry.name] = replace(entry, tolerance=default_tolerance())
    return package, entries


def _read_entries(fields: dict[str, Field], report: Report) -> dict[str, Entry | None]:
    entries: dict[str, Entry | None] = {}
    with report.collecting():
        listed = as_fields(fields["ops"].node, "`ops`", report) if "ops" in fields else {}
        for name, field in listed.items():
            entries[name] = None
            with report.collecting():
                entries[name] = read_entry(field, report)
    return entries


def _read_header(fields: dict[str, Field], report: Report) -> str:
    """Return the package's name, or nothing if it has no good one."""
    strangers = [field.key for name, field in fields.items() if name not in TOP_KEYS]
    for key in strangers:
        report.add(key.line, unknown("key", key.value, TOP_KEYS))
    for name in TOP_KEYS:
        if name not in fields and not strangers:
            report.add(1, f"the spec needs the key `{name}`")

    with report.collecting():
        if "version" in fields:
            version = as_text(fields["version"].node, "`version`")
            if version.value != VERSION:
                cause = f"this opweave reads spec version {VERSION}, not '{version.value}'"
                raise error_at(version.line, cause)
    with report.collecting():
        if "package" in fields:
            package = as_text(fields["package"].node, "`package`")
            if package.value != OPWEAVE:
                check_package_name(package.value, package.line)
            return package.value
    return ""


def _check_clashes(entries: list[Entry], report: Report) -> None:
    owners: dict[object, Entry] = {}
    for entry in entries:
        if entry.name in _RESERVED:
            report.add(entry.line, f"the name '{entry.name}' is reserved")
        # Each op has a page, and many file systems ignore case.
        if (owner := owners.setdefault(entry.name.lower(), entry)) is not entry:
            report.add(entry.line, f"'{entry.name}' differs from '{owner.name}' only in case")
        if entry.operator and (owner := owners.setdefault(entry.operator, entry)) is not entry:
            cause = f"operator '{entry.operator.symbol}' already belongs to '{owner.name}'"
            report.add(entry.lines["operator"], cause)
