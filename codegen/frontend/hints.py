"""What to write in a formula in place of a habit from Python or NumPy."""

import ast
from collections.abc import Collection

_MODULES = ("np", "numpy", "math", "torch", "jnp", "opweave", "ow")
_LENGTH = "count() is the length of a row"

# For the names that are not near enough to ours, or are nearer to the wrong one.
FUNCTIONS = {
    "len": _LENGTH,
    "arange": "index() is the position in a row",
    "cumsum": "use cumulative_sum()",
    "cumprod": "use cumulative_prod()",
    "cummax": "use cumulative_max()",
    "cummin": "use cumulative_min()",
    "gammaln": "use lgamma()",
    "int": "cast to a dtype, as in int64(v)",
}


def dotted_call(name: str, namespaces: Collection[str], values: Collection[str]) -> str | None:
    """What is wrong with calling `name`, if it is a method or is in one of Python's modules."""
    owner, _, function = name.rpartition(".")
    if not owner or owner in namespaces:
        return None
    if owner in values:
        return f"there are no methods, so write {function}({owner}, ...)"
    if owner in _MODULES:
        return f"write {function}(...) without `{owner}.`"
    return f"no op is in a namespace '{owner}'"


def hint_for(node: ast.expr) -> str:
    """The end of a message about syntax that formulas lack."""
    match node:
        case ast.Attribute(ast.Name(module), name) if module in _MODULES:
            return f"; write {name} without `{module}.`"
        case ast.Call(ast.Attribute(ast.Attribute(ast.Name("opweave" | "ow" as top), inner), name)):
            return f"; write {inner}.{name}(...) without `{top}.`"
        case ast.Call(ast.Attribute(value, name)):
            return f"; there are no methods, so write {name}({ast.unparse(value)}, ...)"
        case ast.Attribute(_, "shape" | "size"):
            return f"; {_LENGTH}"
        case ast.Compare(item, [ast.In()], [ast.Call(ast.Name("range"), [*first, end])]) if (
            len(first) < 2
        ):
            low, high = ast.unparse(first[0]) if first else 0, ast.unparse(end)
            return f"; write `{low} <= {ast.unparse(item)} < {high}`"
        case ast.Subscript():
            return "; v[i] takes one position, such as index() + 1"
    return ""
