"""What a pack's spec may not have, although opweave's own may."""

import sys

from ..ir.signature import AXIS_TYPES, Type
from ..problems import Report, error_at
from .entries import Entry, Promotion
from .identifiers import check_name

# opweave, what it imports or serves, and what a pack's own tests import.
_TAKEN = """
    checks conftest cuda cupy described filelock hatchling jax jinja2 ml_dtypes np numpy opweave pip
    platformdirs pytest scipy tests torch yaml
"""


def check_package_name(name: str, line: int) -> None:
    check_name(name, "package name", line)
    if name.lower() in _TAKEN.split() or name in sys.stdlib_module_names:
        raise error_at(line, f"the package name '{name}' would hide another module")
    if name.endswith("_"):
        raise error_at(line, f"the package name '{name}' cannot end with _, which pip refuses")


def check_pack_entry(entry: Entry, report: Report) -> None:
    if entry.name in ("complex", "float", "tuple"):
        report.add(entry.line, f"the name '{entry.name}' is reserved, for the pack's stubs")
    if "operator" in entry.lines:
        report.add(entry.lines["operator"], "a pack cannot claim an operator")
    if "header" in entry.lines:
        report.add(entry.lines["header"], "a pack's native functions need no `header`")
    if entry.promote is Promotion.FIRST:
        report.add(entry.lines["promote"], "only opweave's own ops have `promote: first`")
    if not entry.formula:
        _check_hand_written(entry, report)
    if "aliases" in entry.lines:
        report.add(entry.lines["aliases"], "a pack cannot claim aliases")
    if _ignores_axis(entry):
        cause = "the formula never reads 'axis'; to choose its rows, write `axis: Axis`"
        report.add(entry.signature.line, cause)


def _check_hand_written(entry: Entry, report: Report) -> None:
    """The table of a pack cannot say all that opweave's own bindings can."""
    signature = entry.signature
    for parameter in signature.parameters:
        name = parameter.name
        if not parameter.fits_table:
            report.add(
                signature.line, f"only opweave's own ops have the type or default of '{name}'"
            )
        elif parameter.optional and parameter.type in (Type.OPERAND, Type.TENSOR):
            report.add(signature.line, f"in a pack, '{name}' can be optional only with `formula`")
        elif entry.native and parameter.type in (Type.SCALAR, Type.DEVICE, Type.OBJECT):
            report.add(signature.line, f"a pack's native op cannot take '{name}: {parameter.type}'")
    if entry.native and (signature.output_count > 1 or signature.returns_list):
        report.add(signature.line, "a pack's native op has one output")
    if entry.native and entry.promote is Promotion.EXACT:
        report.add(entry.lines["promote"], "in a pack, `promote` needs `formula`")


def _ignores_axis(entry: Entry) -> bool:
    """With `axis: int`, an op would take any axis and always work along the last."""
    axis = entry.signature.named("axis")
    if axis is None or axis.type in AXIS_TYPES or not entry.formula:
        return False
    return not any("axis" in program.names for program in entry.formula.values())
