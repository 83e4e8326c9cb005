"""Which names a spec may use."""

import keyword
import re
import sys

from ..limits import MAX_NAME_LENGTH
from ..problems import error_at

# opweave, what it imports or serves, and what a pack's own tests import.
_TAKEN = """
    checks conftest cuda cupy described filelock hatchling jax jinja2 ml_dtypes np numpy opweave pip
    platformdirs pytest scipy tests torch yaml
"""


def check_name(name: str, what: str, line: int) -> None:
    if keyword.iskeyword(name):
        raise error_at(line, f"{what} '{name}' is a Python keyword")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise error_at(line, f"{what} '{name}' must be ASCII letters, digits and _, letter first")
    if len(name) > MAX_NAME_LENGTH:
        raise error_at(line, f"{what} '{name[:20]}...' has over {MAX_NAME_LENGTH} characters")


def check_package_name(name: str, line: int) -> None:
    check_name(name, "package name", line)
    if name.lower() in _TAKEN.split() or name in sys.stdlib_module_names:
        raise error_at(line, f"the package name '{name}' would hide another module")
    if name.endswith("_"):
        raise error_at(line, f"the package name '{name}' cannot end with _, which pip refuses")
