"""The NumPy function that an op's generated tests compare it with."""

import ast
from collections import defaultdict
from copy import deepcopy

from . import dtypes
from .entries import Entry
from .primitives import CONSTANTS, REDUCTIONS
from .program import Program
from .signature import AXIS_TYPES, Type


def reference_body(entry: Entry) -> list[str]:
    """The entry's `reference`, or else its own formula or composition, spelled for NumPy."""
    if entry.reference is not None:
        return [f"return {ast.unparse(entry.reference)}"]
    if entry.compose is not None:
        return _ForNumPy(entry).lines(entry.compose)

    assert entry.formula is not None and entry.dtypes is not None
    by_program: dict[Program, list[str]] = defaultdict(list)
    for dtype in entry.dtypes:
        by_program[entry.formula[dtype]].append(dtype.name)

    signature = entry.signature
    axis = signature.first(*AXIS_TYPES)
    settings = [f"[{', '.join(parameter.name for parameter in signature.operands)}]"]
    settings += [f"axis={axis.name}"] if axis else []
    settings += [f"shape={shape.name}" for shape in signature.of_type(Type.SHAPE)]
    settings += [f"{name}={name}" for name in ("keepdims", "dtype") if signature.named(name)]
    lines = [f"_formula = Evaluation({', '.join(settings)})"]
    for parameter in signature.of_type(Type.OPERAND, Type.SCALAR):
        lines.append(f"{parameter.name} = _formula.load({parameter.name})")
    *special, (last, _) = by_program.items()
    for program, names in special:
        lines.append(f"if _formula.dtype.name in {names}:")
        lines += [f"    {line}" for line in _ForNumPy(entry).lines(program)]
    return lines + _ForNumPy(entry).lines(last)


class _ForNumPy(ast.NodeTransformer):
    def __init__(self, entry: Entry) -> None:
        self.entry = entry
        self.locals = set(entry.signature.names)

    def lines(self, program: Program) -> list[str]:
        lines = []
        for name, value in program.assignments:
            lines.append(f"{name} = {ast.unparse(self.visit(deepcopy(value)))}")
            self.locals.add(name)
        result = ast.unparse(self.visit(deepcopy(program.result)))
        return [
            *lines,
            f"return _formula.finish({result})" if self.entry.formula else f"return {result}",
        ]

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in self.locals:
            return node
        return ast.Name(f"np.{node.id}" if node.id in CONSTANTS else f"np.dtype({node.id!r})")

    def visit_Call(self, node: ast.Call) -> ast.expr:
        name = ast.unparse(node.func)
        arguments = [self.visit(argument) for argument in node.args]
        keywords = [ast.keyword(item.arg, self.visit(item.value)) for item in node.keywords]
        if self.entry.formula is None:
            function = "np.result_type" if name == "result_type" else f"{name}_reference"
        elif name in dtypes.BY_NAME:
            function, arguments = "_formula.astype", [*arguments, ast.Constant(name)]
        elif name in (*REDUCTIONS, "astype", "count"):
            function = f"_formula.{name}"
        else:
            function, arguments = "_formula.inline", [ast.Name(f"{name}_reference"), *arguments]
        return ast.Call(ast.Name(function), arguments, keywords)
