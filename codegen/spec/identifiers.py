"""Which names a spec may use."""

import ast
import keyword
import re
import sys

from ..limits import MAX_NAME_LENGTH
from ..problems import error_at

# opweave, what it imports or serves, and what a pack's own tests import.
_TAKEN = """
    checks conftest cuda cupy described filelock hatchling jax jinja2 ml_dtypes np numpy opweave pip
    platformdirs pytest scipy scipy_openblas64 tests torch yaml
"""


def check_name(name: str, what: str, line: int) -> None:
    if keyword.iskeyword(name):
        raise error_at(line, f"{what} '{name}' is a Python keyword")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise error_at(line, f"{what} '{name}' must be ASCII letters, digits and _, letter first")
    if len(name) > MAX_NAME_LENGTH:
        raise error_at(line, f"{what} '{name[:20]}...' has over {MAX_NAME_LENGTH} characters")


def check_op_name(name: str, line: int) -> None:
    *namespaces, own = name.split(".")
    if len(namespaces) > 1:
        remedy = f"write '{'_'.join(namespaces)}.{own}'"
        raise error_at(line, f"op name '{name}' can have only one namespace; {remedy}")
    if namespaces and len(name) > MAX_NAME_LENGTH:
        raise error_at(line, f"op name '{name[:20]}...' has over {MAX_NAME_LENGTH} characters")
    for namespace in namespaces:
        check_name(namespace, "namespace", line)
    check_name(own, "op name", line)


def with_dotted_calls(lines: list[ast.stmt]) -> list[ast.stmt]:
    """Makes one name of the `nn.relu` in `nn.relu(x)`, in place.

    Values have no methods, so a parameter or local never hides a namespace.
    """
    for node in (node for line in lines for node in ast.walk(line)):
        match node:
            case ast.Call(ast.Attribute(ast.Name(namespace), name) as function):
                node.func = ast.copy_location(ast.Name(f"{namespace}.{name}", ast.Load()), function)
    return lines


def check_package_name(name: str, line: int) -> None:
    check_name(name, "package name", line)
    if name.lower() in _TAKEN.split() or name in sys.stdlib_module_names:
        raise error_at(line, f"the package name '{name}' would hide another module")
    if name.endswith("_"):
        raise error_at(line, f"the package name '{name}' cannot end with _, which pip refuses")
