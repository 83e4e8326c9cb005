"""From a spec's bytes to the model that the templates lay out."""

import functools
from pathlib import Path

from .emit.model import Op, Spec
from .frontend.growth import check_growth
from .ir.names import flat_name
from .linker import Linker
from .problems import LimitError, Report, SpecError
from .spec.entries import Entry
from .spec.reader import OPWEAVE, read_spec

OWN_SPEC = Path(__file__).parents[1] / "ops.yaml"

Entries = dict[str, Entry | None]


def load_spec(content: bytes, cache: Path | None = None, own: Entries | None = None) -> Spec:
    """Return the model, or raise SpecError with every problem found.

    With a `cache`, the model of opweave's own spec comes sooner, and is good only for rendering.
    That of a pack comes sooner with `own`, a copy of `own_entries()`.
    """
    report = Report()
    try:
        return _load(content, cache, own, report)
    except LimitError as error:
        raise SpecError(*report.error().problems, error.problem) from None


def _load(content: bytes, cache: Path | None, own: Entries | None, report: Report) -> Spec:
    package, entries = read_spec(content, report)
    sound = [entry for entry in entries.values() if entry]
    check_growth(sound)
    parent = None if package == OPWEAVE else Linker(own, None) if own else _own_linker()
    linker = Linker(entries, parent)
    if cache and package == OPWEAVE and not report.has_failed:
        from .formula_cache import formula_ops  # Its imports would slow the load of a pack.

        linker.ready = formula_ops({entry.name: entry for entry in sound}, cache)
    by_flat_name = {flat_name(entry.name): entry for entry in sound}
    for entry in sound:
        with report.collecting():
            _check_kernel_names(linker.link(entry), by_flat_name, report)
    report.raise_if_any()
    return Spec(package, tuple(linker.ops[name] for name in entries))


@functools.cache
def own_entries() -> Entries:
    return read_spec(OWN_SPEC.read_bytes(), Report())[1]


@functools.cache
def _own_linker() -> Linker:
    """For opweave's ops. Only those that a pack's compositions call are ever linked."""
    return Linker(own_entries(), None)


def _check_kernel_names(op: Op, by_flat_name: dict[str, Entry], report: Report) -> None:
    for kernel in op.gradient.kernels:
        if namesake := by_flat_name.get(flat_name(kernel.name)):
            cause = f"the name '{namesake.name}' is reserved, for the gradient of '{op.name}'"
            report.add(namesake.line, cause)
