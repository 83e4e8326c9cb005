"""Reads a whole spec into the model, checking what ops say about each other."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from . import dtypes
from .aliases import check_aliases
from .compose import Composition, compose, compose_rule
from .document import Field, as_fields, as_text, parse_document
from .dtypes import DType
from .entries import Entry, read_entry
from .expectations import check_expectations
from .gradient import Gradient, build_gradient
from .growth import check_growth
from .kernels import Kernels, build_kernels
from .library import Library, describe_circle
from .limits import MAX_NODES
from .model import OPWEAVE, Op, Spec
from .packs import check_pack_entry, check_package_name
from .problems import (
    AlreadyReportedError,
    GraphTooLargeError,
    LimitError,
    Report,
    SpecError,
    error_at,
    map_all,
    unknown,
)
from .shapes import NAME, OP, mapping, one_of
from .signature import AXIS_TYPES
from .tolerance import default_tolerance

VERSION = "1"
_OWN_SPEC = Path(__file__).parent.parent / "ops.yaml"
TOP_KEYS = {
    "version": one_of([int(VERSION), VERSION]) | {"description": "Of the spec's format."},
    "package": NAME | {"description": "The Python package that the ops become."},
    "ops": mapping(NAME, OP) | {"description": "Each op's entry, by its name."},
}
# Names that the package, its stubs, its manual or the formulas have for other things.
_RESERVED = (
    *(
        "Tensor",
        "builtins",
        "codegen",
        "cuda",
        "Stream",
        "final",
        "index",
        "np",
        "result_type",
        "templates",
    ),
    *dtypes.BY_NAME,
)


def load_spec(content: bytes) -> Spec:
    """Return the model, or raise SpecError with every problem found."""
    report = Report()
    try:
        return _load(content, report)
    except LimitError as error:
        raise SpecError(*report.error().problems, error.problem) from None


def _load(content: bytes, report: Report) -> Spec:
    fields = as_fields(parse_document(content), "the spec", report)
    package = _read_header(fields, report)
    is_pack = package != OPWEAVE
    entries = _read_entries(fields, report)
    for name, entry in entries.items():
        if is_pack and entry and "tolerance" not in entry.lines:
            entries[name] = replace(entry, tolerance=default_tolerance())
    sound = [entry for entry in entries.values() if entry]
    _check_clashes(sound, report)
    if not is_pack:
        check_aliases([alias for entry in sound for alias in entry.aliases], entries, report)
    check_growth(sound)

    linker = _Linker(entries, _own_linker() if is_pack else None)
    for entry in sound:
        check_expectations(entry, report)
        if is_pack:
            check_pack_entry(entry, report)
        with report.collecting():
            linker.link(entry)
    report.raise_if_any()
    return Spec(package, tuple(linker.ops[name] for name in entries))


@cache
def _own_linker() -> "_Linker":
    """For opweave's ops. Only those that a pack's compositions call are ever linked."""
    report = Report()
    fields = as_fields(parse_document(_OWN_SPEC.read_bytes()), "the spec", report)
    return _Linker(_read_entries(fields, report), None)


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


class _Linker:
    """Builds each op once, callees first."""

    def __init__(self, entries: dict[str, Entry | None], parent: "_Linker | None") -> None:
        self.entries: Library = Library(entries, parent.entries if parent else None)
        self.parent = parent
        self.ops: dict[str, Op] = {}
        self._failed: set[str] = set()

    def link(self, entry: Entry, callers: tuple[str, ...] = ()) -> Op:
        if self.parent and self.entries.seen_from(entry) is not self.entries:
            return self.parent.link(entry)
        if entry.name in self._failed:
            raise AlreadyReportedError
        if entry.name not in self.ops:
            self._failed.add(entry.name)
            try:
                self.ops[entry.name] = self._build(entry, (*callers, entry.name))
            except GraphTooLargeError:
                cause = f"a formula, or its gradient, has at most {MAX_NODES} operations"
                raise LimitError(entry.line, cause) from None
            except RecursionError:
                raise LimitError(entry.line, f"op '{entry.name}' is nested too deeply") from None
            self._failed.remove(entry.name)
        return self.ops[entry.name]

    def _build(self, entry: Entry, chain: tuple[str, ...]) -> Op:
        kernels = composition = None
        if entry.formula is not None:
            # With a bad `dtypes`, one dtype still finds the formula's own mistakes.
            stand_in = dtypes.FLOAT64 if dtypes.FLOAT64 in entry.formula else [*entry.formula][-1]
            kernels = build_kernels(entry, entry.dtypes or [stand_in], self.entries)
        listed = entry.dtypes
        if entry.compose is not None:
            composition = compose(entry, entry.compose, self.entries)
            common = self._common_dtypes(entry, composition, chain)
            listed = listed or common
        if not listed or not (kernels or composition or (entry.native and entry.reference)):
            raise AlreadyReportedError
        dimensions = max(entry.min_dimensions, self._min_dimensions(entry, kernels, composition))
        gradient = build_gradient(entry, kernels, self.entries)
        if composition and composition.has_lists and not entry.gradient:
            gradient = Gradient("it works on a list of tensors")
        written = map_all(lambda r: compose_rule(entry, r, self.entries), gradient.rules.values())
        rules = dict(zip(gradient.rules, written, strict=True))
        return Op(entry, listed, dimensions, gradient, rules, kernels, composition)

    def _min_dimensions(
        self, entry: Entry, kernels: Kernels | None, composition: Composition | None
    ) -> int:
        if composition:
            inherited = (self.link(callee).min_dimensions for callee, _ in composition.calls)
            return max(*inherited, *(max(axis + 1, -axis) for axis in composition.fixed_axes), 0)
        reduces = kernels is not None and kernels.form == "rows"
        return int(reduces and not entry.signature.first(*AXIS_TYPES))

    def _common_dtypes(
        self, entry: Entry, composition: Composition, chain: tuple[str, ...]
    ) -> tuple[DType, ...]:
        assert entry.compose is not None
        common: tuple[DType, ...] = dtypes.ALL
        for callee, call in composition.calls:
            if callee.name in chain and self.entries.seen_from(callee) is self.entries:
                raise entry.compose.source.error(call, describe_circle([*chain, callee.name]))
            taken = self.link(callee, chain).dtypes
            common = tuple(dtype for dtype in common if dtype in taken)
        if not common and not entry.dtypes:
            raise error_at(entry.lines["compose"], "the ops it calls share no dtype; list `dtypes`")
        return common
