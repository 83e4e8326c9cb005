"""What the text of an op's definition, and of the ops that it calls, tells about testing it."""

import ast
import re
from collections.abc import Callable, Iterator, Set
from functools import cache

import ml_dtypes
import numpy as np

from .description import Op
from .dtypes import DType, is_half
from .syntax import operator_owner, parse

_FLOATS = ("float16", "bfloat16", "float32", "float64")
_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
_STEPPING = {"floor", "ceil", "trunc", "round", "FloorDiv", "Mod", *_INTEGERS}
_PERIODIC = {"sin", "cos", "tan"}
# Python has these only in double precision.
_DOUBLE_ONLY = {"erf", "erfc", "ndtr"}
_NUMBER = re.compile(r"-?(inf|\d+(\.\d*)?(e[-+]\d+)?)")


def goes_along_rows(op: Op, dtype: DType) -> bool:
    if op.compose:
        return any(goes_along_rows(callee, dtype) for callee in _callees(op, dtype))
    return op.form == "rows"


def is_elementwise(op: Op, dtype: DType) -> bool:
    if op.compose:
        callees = _callees(op, dtype)
        return all(is_elementwise(callee, dtype) for callee in callees) and not _reshapes(op, dtype)
    return op.form == "map" and bool(op.promoted or op.fixed)


def has_steps(op: Op, dtype: DType) -> bool:
    """Whether it rounds to whole numbers on the way."""
    return not _STEPPING.isdisjoint(_words(op, dtype))


def is_periodic(op: Op, dtype: DType) -> bool:
    return not _PERIODIC.isdisjoint(_words(op, dtype))


def evaluates_in_double(op: Op, dtype: DType) -> bool:
    return not _DOUBLE_ONLY.isdisjoint(_words(op, dtype))


def has_loop(op: Op, dtype: DType) -> bool:
    return "For" in _words(op, dtype)


def has_assertion(op: Op, dtype: DType) -> bool:
    return "Assert" in _words(op, dtype)


def reaches_formula_assertion(op: Op, dtype: DType) -> bool:
    if op.compose:
        return any(reaches_formula_assertion(callee, dtype) for callee in _callees(op, dtype))
    return has_assertion(op, dtype)


def stops_gradient(op: Op, dtype: DType) -> bool:
    return "stop_gradient" in _words(op, dtype)


def numbers_tested(op: Op, dtype: DType, name: str) -> list[float]:
    """Those that a parameter is found equal or unequal to, as in `p == 2`."""
    found = []
    for node in _nodes(op, dtype):
        match node:
            case ast.Compare(ast.Name(subject), [ast.Eq() | ast.NotEq()], [other]):
                if subject == name and _NUMBER.fullmatch(text := ast.unparse(other)):
                    found.append(float(text))
    is_float = op.parameters[name] == "float"
    return [n if is_float else int(n) for n in dict.fromkeys(found) if is_float or n.is_integer()]


def names_counting_turns(op: Op, dtype: DType, callers: tuple[object, ...] = ()) -> set[str]:
    """Those from which the range of a loop is computed, however deep the call."""
    if op.function in callers or not has_loop(op, dtype):
        return set()
    nodes, sources = _nodes(op, dtype), list[ast.AST]()
    for node in nodes:
        if isinstance(node, ast.For):
            sources.append(node.iter)
        elif isinstance(node, ast.Call) and (callee := _callee(op, node)):
            given = callee.bind(*node.args, **{str(k.arg): k.value for k in node.keywords})
            counting = names_counting_turns(callee, dtype, (*callers, op.function)) & given.keys()
            sources += [given[name] for name in counting if isinstance(given[name], ast.AST)]
    return _with_their_sources(set[str]().union(*map(_names, sources)), nodes)


def coarse_rounding(op: Op, dtype: DType) -> float:
    """The epsilon of a half or narrower float to which it rounds on the way, or else 0."""
    words = _words(op, dtype)
    casts = {np.dtype(name) for name in _FLOATS if name in words}
    casts |= {np.dtype("float32")} if "complex64" in words else set()
    if op.compose or ("astype" in set(map(_word, _nodes(op, dtype)))):
        casts |= {dtype, *(fixed for fixed in op.fixed.values() if fixed.name in _FLOATS)}
    coarse = [cast for cast in casts if is_half(cast) or cast.itemsize < dtype.itemsize]
    return max((float(ml_dtypes.finfo(cast).eps) for cast in coarse), default=0)


def operands_reaching(op: Op, dtype: DType, is_sought: Callable[[Op], bool]) -> set[str]:
    """The names from which an argument of a sought op is computed, however deep the call."""

    def leads_to_one(callee: Op) -> bool:
        # An op's own rule stands for all that it calls, and none of opweave's calls a pack's.
        inner = () if callee.rules or callee.is_built_in else _callees(callee, dtype)
        return is_sought(callee) or any(map(leads_to_one, inner))

    nodes = _nodes(op, dtype)
    calls = [node for node in nodes if (callee := _callee(op, node)) and leads_to_one(callee)]
    return _with_their_sources(set[str]().union(*map(_names, calls)), nodes)


def _with_their_sources(names: set[str], nodes: list[ast.AST]) -> set[str]:
    assignments = [node for node in nodes if isinstance(node, ast.Assign | ast.AugAssign)]
    for _ in assignments:  # Each round follows at least one more of them back.
        for node in assignments:
            if names & _names(node.targets[0] if isinstance(node, ast.Assign) else node.target):
                names |= _names(node.value)
    return names


def _reshapes(op: Op, dtype: DType) -> bool:
    """Whether a composition itself moves elements, or computes with lengths."""
    return (
        op.returns_list
        or bool(op.named("list[Tensor]"))
        or any(
            isinstance(node, ast.Subscript | ast.Assert | ast.comprehension)
            or (isinstance(node, ast.Attribute) and node.attr not in ("dtype", "device"))
            for node in _nodes(op, dtype)
        )
    )


def _nodes(op: Op, dtype: DType) -> list[ast.AST]:
    return _nodes_in(_text(op, dtype))


def _text(op: Op, dtype: DType) -> str:
    return op.compose or op.formula.get(dtype.name, "")


@cache
def _nodes_in(text: str) -> list[ast.AST]:
    return [node for line in parse(text) for node in ast.walk(line)]


def _names(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def _word(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else type(node).__name__


def _words(op: Op, dtype: DType) -> set[str]:
    """Its names and operators, with those of the ops that it calls."""
    # Complex formulas name each other in circles, meaning the real ones.
    words, seen, pending = set[str](), {op.function}, [op]
    while pending:
        caller = pending.pop()
        words |= _words_in(_text(caller, dtype))
        pending += [callee for callee in _callees(caller, dtype) if callee.function not in seen]
        seen |= {callee.function for callee in pending}
    return words


@cache
def _words_in(text: str) -> frozenset[str]:
    """Without a dtype that is only compared, since nothing is rounded to it."""
    nodes = _nodes_in(text)
    sides = [side for n in nodes if isinstance(n, ast.Compare) for side in (n.left, *n.comparators)]
    return frozenset(_word(n) for n in nodes if not (_word(n) in _FLOATS and n in sides))


def _callees(op: Op, dtype: DType) -> Iterator[Op]:
    calls = (node for node in _nodes(op, dtype) if isinstance(node, ast.Call | ast.BinOp))
    found = (_callee(op, node) for node in calls)
    return iter({callee.name: callee for callee in found if callee}.values())


def _callee(op: Op, node: ast.AST) -> Op | None:
    match node:
        case ast.Call(ast.Name("sum" | "prod" | "min" | "max"), given) if (
            op.compose and _are_integers(given, _lists_in(op.compose, *op.named("Shape")))
        ):
            return None
        case ast.Call(ast.Name(name)) if name in op.spec:
            return None if op.spec[name].function is op.function else op.spec[name]
        case ast.BinOp(op=ast.MatMult()):  # The other operators are elementwise.
            return operator_owner(op, "@", 2)
    return None


def _are_integers(arguments: list[ast.expr], lists: Set[str]) -> bool:
    """As far as the text shows. A wrong False only gives the op more tests."""
    return len(arguments) > 1 or any(_is_list(argument, lists) for argument in arguments)


@cache
def _lists_in(text: str, *parameters: str) -> frozenset[str]:
    """The names in a composition that only ever hold lists."""
    lists, others = set(parameters), set[str]()
    for line in parse(text):
        match line:
            case ast.Assign([ast.Name(name)], value):
                (lists if _is_list(value, lists - others) else others).add(name)
            case ast.Assign([ast.Tuple(targets) | ast.List(targets)]):
                for target in targets:
                    (lists if isinstance(target, ast.Starred) else others).update(_names(target))
    return frozenset(lists - others)


def _is_list(node: ast.expr, lists: Set[str]) -> bool:
    match node:
        case ast.Name(name):
            return name in lists
        case ast.Subscript(whole, ast.Slice()):
            return _is_list(whole, lists)
        case ast.BinOp(left, _, right):
            return _is_list(left, lists) or _is_list(right, lists)
        case ast.Attribute(_, name):
            return name == "shape"
    return isinstance(node, ast.Tuple | ast.List | ast.ListComp | ast.GeneratorExp)
