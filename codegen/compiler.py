"""From a spec's bytes to the model that the templates lay out."""

from functools import cache
from pathlib import Path

from .emit.model import Op, Spec
from .frontend.growth import check_growth
from .ir.names import flat_name
from .linker import Linker
from .problems import LimitError, Report, SpecError
from .spec.entries import Entry
from .spec.reader import OPWEAVE, read_spec

OWN_SPEC = Path(__file__).parents[1] / "ops.yaml"


def load_spec(content: bytes) -> Spec:
    """Return the model, or raise SpecError with every problem found."""
    report = Report()
    try:
        return _load(content, report)
    except LimitError as error:
        raise SpecError(*report.error().problems, error.problem) from None


def _load(content: bytes, report: Report) -> Spec:
    package, entries = read_spec(content, report)
    sound = [entry for entry in entries.values() if entry]
    check_growth(sound)
    linker = Linker(entries, None if package == OPWEAVE else _own_linker())
    by_flat_name = {flat_name(entry.name): entry for entry in sound}
    for entry in sound:
        with report.collecting():
            _check_kernel_names(linker.link(entry), by_flat_name, report)
    report.raise_if_any()
    return Spec(package, tuple(linker.ops[name] for name in entries))


@cache
def _own_linker() -> Linker:
    """For opweave's ops. Only those that a pack's compositions call are ever linked."""
    return Linker(read_spec(OWN_SPEC.read_bytes(), Report())[1], None)


def _check_kernel_names(op: Op, by_flat_name: dict[str, Entry], report: Report) -> None:
    for kernel in op.gradient.kernels:
        if namesake := by_flat_name.get(flat_name(kernel.name)):
            cause = f"the name '{namesake.name}' is reserved, for the gradient of '{op.name}'"
            report.add(namesake.line, cause)
