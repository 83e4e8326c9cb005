"""Reads a Python signature, and matches the arguments of a call to one."""

import ast
import math
from dataclasses import replace

from ..ir import dtypes
from ..ir.dimensions import ONE_PER_ELEMENT, Dimensions
from ..ir.signature import Default, Parameter, Signature, Type
from ..problems import Report, error_at, unknown
from .dimensions import check_lengths, fixed_names, read_dimensions, subscripts_of
from .document import Text
from .identifiers import check_name

_BY_ANNOTATION = {kind.written: kind for kind in Type if kind.written.isidentifier()}
_DEFAULT_TYPES: dict[Type, tuple[type, ...]] = {
    Type.FLOAT: (float, int),
    Type.INT: (int,),
    Type.BOOL: (bool,),
    Type.SCALAR: (bool, int, float),
    Type.AXIS: (int,),
    Type.AXES: (int, tuple),
    Type.SHAPE: (tuple,),
    Type.AXIS_PAIRS: (int,),
    Type.LITERAL: (str,),
    Type.SEED: (int,),
}
# Python's own messages for these point elsewhere.
_SLIPS = {
    r"(\w+)\[\s*\]": r"for a tensor with no axes, write `\1[()]`",
    r"->[\s(]*(\w+)\s*:\s*\[": r"an output's shape has no colon, as in `-> \1[N]`",
}


def bind(signature: Signature, call: ast.Call, source: Text) -> dict[str, ast.expr]:
    """Match the arguments of a call in a formula or composition to the parameters."""
    callee = ast.unparse(call.func)
    if len(call.args) > signature.positional_count:
        limit = signature.positional_count
        raise source.error(call, f"{callee}() takes at most {limit} positional argument(s)")
    bound = dict(zip(signature.names, call.args, strict=False))
    keywords = signature.names[signature.positional_only_count :]
    for keyword in call.keywords:
        name = keyword.arg or "**"
        if name in signature.names and name not in keywords:
            raise source.error(call, f"{callee}() takes '{name}' only by position")
        if name not in keywords:
            raise source.error(call, f"{callee}(): {unknown('keyword', name, keywords)}")
        if name in bound:
            raise source.error(call, f"{callee}() is given '{name}' twice")
        bound[name] = keyword.value
    for parameter in signature.parameters:
        if parameter.name not in bound and parameter.default is None:
            raise source.error(call, f"{callee}() needs its argument '{parameter.name}'")
    return bound


def parameters_of(arguments: ast.arguments) -> list[tuple[ast.arg, ast.expr | None]]:
    """The named parameters, each with its default."""
    positional = arguments.posonlyargs + arguments.args
    required = [None] * (len(positional) - len(arguments.defaults))
    defaults = [*required, *arguments.defaults, *arguments.kw_defaults]
    return list(zip(positional + arguments.kwonlyargs, defaults, strict=True))


def parse_signature(text: Text) -> Signature:
    if not text.value.startswith("("):
        raise error_at(text.line, 'a signature starts with its parentheses, as in "(x, /)"')
    match text.parse("signature", "def op{}: ...", _SLIPS):
        case [ast.FunctionDef(args=arguments, returns=returns, body=[ast.Expr()])]:
            pass
        case _:
            raise error_at(text.line, "bad signature: expected one list of parameters")
    positional = arguments.posonlyargs + arguments.args
    counts = len(arguments.posonlyargs), len(positional)
    declared = parameters_of(arguments)
    if arguments.kwarg:
        raise error_at(text.line, "an op cannot take **kwargs")
    if arguments.vararg:
        annotation = arguments.vararg.annotation
        if positional or annotation is None or ast.unparse(annotation) != "Tensor":
            raise error_at(text.line, "*args comes first, and is written `*name: Tensor`")
        declared, counts = [(arguments.vararg, None), *declared], (1, 1)

    report = Report()
    parameters: list[Parameter] = []
    for argument, default in declared:
        with report.collecting():
            parameter = _read_parameter(argument, text)
            if argument is arguments.vararg:
                parameter = replace(parameter, type=Type.TENSORS, is_variadic=True)
            if default:
                parameter = replace(parameter, default=_read_default(parameter, default, text))
            parameters.append(parameter)
    returns_list = returns is not None and ast.unparse(returns) == "tuple[Tensor, ...]"
    with report.collecting():
        outputs = _read_outputs(returns, text) if returns and not returns_list else {}
    report.raise_if_any()
    written = " ".join(text.value.split())
    signature = Signature(
        tuple(parameters), *counts, text.line, tuple(outputs), returns_list, text=written
    )
    if not any(outputs.values()) and not any(p.dimensions for p in parameters):
        return signature
    annotations = [argument.annotation for argument, _ in declared if argument.annotation]
    return _indexed(signature, outputs, [*annotations, *([returns] if returns else [])], text)


def _read_outputs(returns: ast.expr, text: Text) -> dict[str, Dimensions | None]:
    outputs: dict[str, Dimensions | None] = {}
    for node in returns.elts if isinstance(returns, ast.Tuple) and returns.elts else [returns]:
        match node:
            case ast.Name(name):
                dimensions = None
            case ast.Subscript(ast.Name(name)) if name not in ("tuple", "list"):
                dimensions = read_dimensions(subscripts_of(node, text), text)
            case _:
                raise text.error(node, "outputs are named, as in `-> (y, s)`")
        check_name(name, "output", text.line)
        if name in outputs:
            raise text.error(node, f"the output '{name}' is repeated")
        outputs[name] = dimensions
    return outputs


def _indexed(
    signature: Signature, outputs: dict[str, Dimensions | None], nodes: list[ast.expr], text: Text
) -> Signature:
    """A signature that names dimensions, with those of its bare operands and outputs."""
    if not outputs or "Tensor" in outputs:
        raise error_at(text.line, "an indexed op names its outputs, as in `-> y[..., N]`")
    parameters = tuple(
        replace(p, dimensions=p.dimensions or ONE_PER_ELEMENT) if p in signature.inputs else p
        for p in signature.parameters
    )
    report, fixed = Report(), fixed_names(parameters)
    has_batch = any(p.dimensions and p.dimensions.has_batch for p in parameters)
    for node in (node for root in nodes for node in ast.walk(root)):
        with report.collecting():
            match node:
                case ast.List():
                    check_lengths(node, parameters, fixed, text)
                case ast.Subscript(ast.Name(name)) if name in outputs or name in dtypes.BY_NAME:
                    check_lengths(node.slice, parameters, fixed, text)
                    shape = outputs.get(name)
                    if has_batch and shape and not shape.has_batch:
                        cause = f"an operand has a batch, so '{name}' has it too"
                        raise text.error(node, f"{cause}; write `{name}[..., ` before its lengths")
    for name in outputs.keys() & {*signature.names, *fixed}:
        report.add(text.line, f"the output '{name}' has the name of a parameter or length")
    report.raise_if_any()
    shapes = tuple(shape or ONE_PER_ELEMENT for shape in outputs.values())
    return replace(signature, parameters=parameters, output_dimensions=shapes)


def _read_parameter(argument: ast.arg, text: Text) -> Parameter:
    name = argument.arg
    check_name(name, "parameter", text.line)
    if name == "out":
        raise text.error(argument, "leave `out` out of the signature; the generator adds it")
    if name == "np":
        raise text.error(argument, "a parameter cannot be named 'np', which references need")
    parameter = _read_annotation(name, argument.annotation, text)
    kind = parameter.type
    if parameter.takes_none and kind in (Type.TENSORS, Type.LITERAL, Type.OBJECT):
        raise text.error(argument, f"a {parameter.annotation} cannot be None")
    if (kind == Type.DTYPE) != (name == "dtype"):
        raise text.error(argument, "a dtype parameter is written `dtype: DType`")
    if name == "keepdims" and kind != Type.BOOL:
        raise text.error(argument, "`keepdims` is written `keepdims: bool`")
    return parameter


def _read_annotation(name: str, node: ast.expr | None, text: Text) -> Parameter:
    match node:
        case None:
            return Parameter(name, Type.OPERAND)
        case ast.BinOp(given, ast.BitOr(), ast.Constant(None)):
            return replace(_read_annotation(name, given, text), takes_none=True)
        case ast.List(items):
            return Parameter(name, Type.OPERAND, dimensions=read_dimensions(items, text))
        case ast.Subscript(ast.Name(dtype)) if dtype in dtypes.BY_NAME:
            dimensions = read_dimensions(subscripts_of(node, text), text)
            return Parameter(name, Type.FIXED, dtype=dtypes.BY_NAME[dtype], dimensions=dimensions)
        case ast.Subscript(ast.Name("int" | "float" as number)):
            raise text.error(
                node, f"`{number}` is for one number; name a dtype, such as {number}64"
            )
        case ast.Subscript(ast.Name("Tensor" | "PerRow" as generic), argument):
            dtype = ast.unparse(argument).lower()
            if dtype not in dtypes.BY_NAME:
                raise text.error(argument, unknown("dtype", dtype, dtypes.BY_NAME))
            kind = Type.FIXED if generic == "Tensor" else Type.PER_ROW
            return Parameter(name, kind, dtype=dtypes.BY_NAME[dtype])
        case ast.Subscript(ast.Name("list"), ast.Name("Tensor")):
            return Parameter(name, Type.TENSORS)
        case ast.Subscript(ast.Name("Literal"), listed):
            items = listed.elts if isinstance(listed, ast.Tuple) and listed.elts else [listed]
            return Parameter(name, Type.LITERAL, choices=tuple(_read_word(i, text) for i in items))
    written = ast.unparse(node)
    if written not in _BY_ANNOTATION:
        raise text.error(node, unknown("parameter type", written, _BY_ANNOTATION))
    return Parameter(name, _BY_ANNOTATION[written])


def _read_word(node: ast.expr, text: Text) -> str:
    match node:
        case ast.Constant(str(word)) if word.isascii() and word.replace("-", "_").isidentifier():
            return word
    raise text.error(node, "a Literal lists words, as in `Literal['left', 'right']`")


def _read_default(parameter: Parameter, node: ast.expr, text: Text) -> Default:
    name, kind = parameter.name, parameter.type
    if kind in (Type.TENSOR, Type.TENSORS, Type.OBJECT) and not parameter.takes_none:
        raise text.error(node, f"'{name}: {kind}' cannot have a default")
    try:
        value = ast.literal_eval(node)
    except (ValueError, TypeError):
        value = ...
    if kind == Type.OPERAND and type(value) in (bool, int, float):
        annotation = "Axis" if name == "axis" else type(value).__name__
        cause = f"a bare parameter's only default is None; write `{name}: {annotation} = {value}`"
        raise text.error(node, cause)
    fits = type(value) in _DEFAULT_TYPES.get(kind, ()) and _is_in_range(value, parameter)
    if not (kind != Type.LITERAL if value is None else fits):
        written = f"{name}: {parameter.annotation or kind}"
        raise text.error(node, f"`{ast.unparse(node)}` cannot be the default of '{written}'")
    return Default(value)


def _is_in_range(value: float | str | tuple[object, ...], parameter: Parameter) -> bool:
    if isinstance(value, tuple):
        return all(type(item) is int and _is_in_range(item, parameter) for item in value)
    if isinstance(value, str):
        return value in parameter.choices
    return math.isfinite(value) if isinstance(value, float) else abs(value) < 2**63
