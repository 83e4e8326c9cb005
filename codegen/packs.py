"""What a pack's spec may not have, although opweave's own may."""

import sys

from .entries import Entry
from .names import check_name
from .problems import Report, error_at
from .signature import AXIS_TYPES, Type

# opweave, what it imports or serves, and what a pack's own tests import.
_TAKEN = """
    checks conftest cuda cupy described hatchling jax jinja2 ml_dtypes np numpy opweave pip pytest
    scipy tests torch yaml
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
    if _ignores_axis(entry):
        cause = "the formula never reads 'axis'; to choose its rows, write `axis: Axis`"
        report.add(entry.signature.line, cause)
    for parameter in entry.signature.of_type(Type.SCALAR, Type.DEVICE, Type.OBJECT):
        if entry.native:
            cause = f"a pack's native op cannot take '{parameter.name}: {parameter.type}'"
            report.add(entry.signature.line, cause)


def _ignores_axis(entry: Entry) -> bool:
    """With `axis: int`, an op would take any axis and always work along the last."""
    axis = entry.signature.named("axis")
    if axis is None or axis.type in AXIS_TYPES or not entry.formula:
        return False
    return not any("axis" in program.names for program in entry.formula.values())
