"""Reads one op's entry and checks each key by itself. Links between ops come later."""

import ast
import doctest
import keyword
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import yaml

from ..ir.dtypes import ALL, FLOAT64, DType, Kind, as_float
from ..ir.names import namespace_of
from ..ir.signature import AXIS_TYPES, NON_FORMULA_TYPES, Signature, Type
from ..problems import Report, error_at, map_all, unknown
from .aliases import Alias, complete, read_aliases
from .definition import Definition, parse_definition
from .document import (
    Field,
    Text,
    as_fields,
    as_number,
    as_plain,
    as_text,
    as_texts,
    is_mapping,
    line_of,
)
from .dtype_keys import read_by_dtype, read_dtypes
from .explanations import (
    MEANINGS_SHAPE,
    check_meanings,
    read_functions,
    read_meanings,
    read_sentence,
)
from .identifiers import check_name, check_op_name
from .operators import BY_SYMBOL, OPERATORS, Operator
from .schema_parts import (
    DTYPE,
    NAME,
    NUMBER,
    OP_NAME,
    TEXT,
    Key,
    by_dtype,
    either,
    in_any_case,
    mapping,
    one_of,
    one_or_list,
    pair,
)
from .signatures import parse_signature
from .tolerance import TOLERANCE_SHAPE, Bound, read_tolerance

Sample = tuple[ast.keyword, ...]
Rules = dict[str, dict[DType, Definition]]  # By parameter, and then by the dtype of the call.

REQUIRED_KEYS = ["signature", "doc"]
# An entry has exactly one of these, and the further keys that it needs.
BODY_KEYS = {"formula": ["dtypes"], "compose": [], "native": ["dtypes", "reference"]}


class Promotion(StrEnum):
    FLOATS = "floats"  # Bools and integers become the narrowest float that holds them.
    EXACT = "exact"  # Integers never become floats, and a Python int need not fit.
    FIRST = "first"  # The other operands take the nearest value of the first one's dtype.


class Autocast(StrEnum):
    FLOAT32 = "float32"
    LOW = "low"  # The half dtype that the caller's autocast region names.


@dataclass(frozen=True, eq=False)
class Entry:
    """An op as written. Each field after `lines` is the key of the same name."""

    name: str
    line: int
    written: Mapping[str, object]  # Each key's YAML as plain values, whatever its place.
    lines: Mapping[str, int]  # Where each key stands, also one whose value is bad.
    signature: Signature
    doc: str = ""
    parameters: Mapping[str, str] = field(default_factory=dict)
    returns: str = ""
    functions: tuple[str, ...] = ()
    plot: tuple[float, float] | None = None
    group: str = "ops"
    dtypes: tuple[DType, ...] | None = None
    promote: Promotion | None = None
    autocast: Autocast | None = None
    formula: Mapping[DType, Definition] | None = None
    compose: Definition | None = None
    native: str | None = None
    header: str = "native"
    shape: Definition | None = None
    result_dtype: Definition | None = None
    batched: Definition | None = None
    gradient: Rules | None = None  # Also None for `gradient: none`.
    operator: Operator | None = None
    aliases: tuple[Alias, ...] = ()
    reference: ast.expr | None = None
    min_dimensions: int = 0
    samples: tuple[Sample, ...] = ()
    domain: Mapping[DType, tuple[float, float]] = field(default_factory=dict)
    tolerance: Mapping[DType, Bound] = field(default_factory=dict)
    scale: ast.expr | None = None
    gradient_tolerance: Mapping[DType, Bound] = field(default_factory=dict)
    surrogate: bool = False
    cpu_only: bool = False
    leaves_unset: bool = False
    depends_on_precision: bool = False
    recompute: bool = False

    def promoted(self, dtype: DType) -> DType:
        """The dtype whose formula serves operands of `dtype`."""
        return as_float(dtype) if self.promote is Promotion.FLOATS else dtype

    def rules_in(self, dtype: DType = FLOAT64) -> dict[str, Definition]:
        """Empty where the gradient is derived. Only a formula's rules differ among dtypes."""
        return {name: own[dtype] for name, own in (self.gradient or {}).items() if dtype in own}

    @property
    def has_out(self) -> bool:
        return "native" not in self.lines and not self.signature.returns_list

    @property
    def declines_gradient(self) -> bool:
        return "gradient" in self.lines and self.gradient is None

    @property
    def initial_parameter(self) -> str | None:
        """`include_initial`, if the formula leaves it to the runtime."""
        parameter = self.signature.named("include_initial")
        if parameter is None or parameter.type != Type.BOOL or not self.formula:
            return None
        is_read = any(parameter.name in definition.names for definition in self.formula.values())
        return None if is_read else parameter.name


def read_entry(op: Field, report: Report) -> Entry | None:
    """Report every bad key. Return what is left to check further, if the signature is sound."""
    name, line = op.key.value, op.key.line
    with report.collecting():
        check_op_name(name, line)
    fields = as_fields(op.node, f"op '{name}'", report)

    values: dict[str, Any] = {}
    for key, item in sorted(fields.items(), key=lambda field: field[0] != "signature"):
        with report.collecting():
            if key not in KEYS:
                raise error_at(item.key.line, unknown("key", key, KEYS))
            # With a bad signature, no statement is held against a formula that may be indexed.
            is_indexed = "signature" not in values or values["signature"].is_indexed
            read = _read_indexed_formula if key == "formula" and is_indexed else KEYS[key].read
            values[key] = read(item.node)

    # A misspelt key is one mistake, so what seems to be missing then goes unmentioned.
    if fields.keys() <= KEYS.keys():
        _check_keys_present(name, line, fields, report)
    if "signature" not in values:
        return None
    if values["signature"].is_indexed:
        _check_fits_indexed(values, fields, report)
    if "formula" in fields:
        _check_fits_formula(values["signature"])
        if "batched" in fields:
            cause = "`batched` needs `compose` or `native`; a formula takes a batch as it is"
            report.add(fields["batched"].key.line, cause)
    else:
        _check_needs_no_formula(values, fields, report)
    if "native" not in fields:
        _check_needs_no_native(values["signature"], fields, report)
    elif "result_dtype" in fields and "shape" not in fields:
        report.add(fields["result_dtype"].key.line, "`result_dtype` needs `shape`")
    if values.get("gradient") is not None:
        with report.collecting():
            values["gradient"] = _checked_rules(values.pop("gradient"), values["signature"], fields)
    if values.get("surrogate") and not (
        "gradient" in fields and is_mapping(fields["gradient"].node)
    ):
        report.add(fields["surrogate"].key.line, "`surrogate` needs rules under `gradient`")
    if "parameters" in values:
        line_of_key = fields["parameters"].key.line
        check_meanings(values["parameters"], values["signature"], line_of_key, report)
    if "plot" in fields and "reference" not in fields:
        report.add(fields["plot"].key.line, "`plot` needs `reference`")
    if values.get("recompute") and ("compose" not in fields or "gradient" in fields):
        report.add(fields["recompute"].key.line, "`recompute` needs `compose`, and no `gradient`")
    if symbol := values.pop("operator", None):
        with report.collecting():
            if "native" in fields and symbol.value != "@":
                raise error_at(symbol.line, "an operator needs `formula` or `compose`, for `out`")
            values["operator"] = _find_operator(symbol, values["signature"])
    with report.collecting():
        has_out = "native" not in fields and not values["signature"].returns_list
        call = name, values["signature"], has_out
        values["aliases"] = tuple(complete(alias, *call) for alias in values.pop("aliases", ()))
    if namespace := namespace_of(name):
        values.setdefault("group", _as_group(namespace))
    written = {key: as_plain(item.node) for key, item in fields.items()}
    lines = {key: item.key.line for key, item in fields.items()}
    return Entry(name, line, written, lines, **values)


def _check_keys_present(name: str, line: int, fields: Mapping[str, Field], report: Report) -> None:
    bodies = [needs for body, needs in BODY_KEYS.items() if body in fields] or [["dtypes"]]
    for key in [*REQUIRED_KEYS, *min(bodies, key=len)]:
        if key not in fields:
            report.add(line, f"op '{name}' needs the key `{key}`")
    if sum(key in fields for key in BODY_KEYS) != 1:
        report.add(line, f"op '{name}' needs exactly one of `formula`, `compose` and `native`")


def _check_fits_formula(signature: Signature) -> None:
    for parameter in signature.parameters:
        default = parameter.default.value if parameter.default else ...
        if (
            parameter.type in NON_FORMULA_TYPES
            or (isinstance(default, tuple) and parameter.type != Type.SHAPE)
            or (parameter.optional and default is not None)
        ):
            cause = f"the type or default of '{parameter.name}' needs `compose` or `native`"
            raise error_at(signature.line, cause)


def _check_fits_indexed(
    values: Mapping[str, Any], fields: Mapping[str, Field], report: Report
) -> None:
    signature: Signature = values["signature"]
    for key in {"compose", "native"} & fields.keys():
        cause = f"a signature with shapes needs `formula`; for `{key}`, leave the shapes out"
        report.add(fields[key].key.line, cause)
    for parameter in signature.of_type(*AXIS_TYPES, Type.PER_ROW, Type.SHAPE):
        cause = f"an indexed op cannot take '{parameter.name}: {parameter.annotation}'"
        report.add(signature.line, f"{cause}, since its signature has its axes and lengths")
    if values.get("promote", Promotion.FLOATS) is not Promotion.FLOATS:
        report.add(fields["promote"].key.line, "an indexed op can have only `promote: floats`")
    if values.get("gradient"):
        cause = "an indexed op's gradient is derived; give the rule to an elementwise op that it"
        report.add(fields["gradient"].key.line, f"{cause} calls, or to a composition that calls it")


def _check_needs_no_formula(
    values: Mapping[str, Any], fields: Mapping[str, Field], report: Report
) -> None:
    signature: Signature = values["signature"]
    is_exact_native = "native" in fields and values.get("promote") is Promotion.EXACT
    if "promote" in fields and not is_exact_native:
        report.add(fields["promote"].key.line, "`promote` needs `formula`")
    for parameter in signature.of_type(Type.FIXED, Type.PER_ROW):
        cause = f"'{parameter.name}' can be a {parameter.annotation} only with `formula`"
        report.add(signature.line, cause)
    if "native" in fields and not signature.parameters:
        report.add(signature.line, "a native op needs a parameter")


def _check_needs_no_native(
    signature: Signature, fields: Mapping[str, Field], report: Report
) -> None:
    if "header" in fields:
        report.add(fields["header"].key.line, "`header` needs `native`")
    for key in {"shape", "result_dtype"} & fields.keys():
        report.add(fields[key].key.line, f"`{key}` needs `native`; any other op's is derived")
    if signature.returns_list and "compose" not in fields:
        report.add(signature.line, "only `compose` and `native` can return `tuple[Tensor, ...]`")


def _checked_rules(rules: Rules, signature: Signature, fields: Mapping[str, Field]) -> Rules:
    report, line = Report(), fields["gradient"].key.line
    floating = [p.name for p in signature.varied if not p.dtype or p.dtype.kind == Kind.FLOAT]
    inexact = [p.name for p in signature.varied if not p.dtype or not p.dtype.is_exact]
    for name, own in rules.items():
        start = min(rule.source.line for rule in own.values())
        if name not in inexact:
            report.add(start, unknown("floating operand", name, inexact))
        elif "formula" not in fields and not serves_every_dtype(own):
            report.add(start, "only a formula's rules can depend on the dtype")
        elif missing := [d for d in ALL if d not in own and any(d in r for r in rules.values())]:
            cause = f"'{name}' needs a rule for {missing[-1]}, since another operand has one"
            report.add(start, cause)
    for name in () if report.has_failed else set(floating) - rules.keys():
        report.add(line, f"`gradient` needs a rule for '{name}'; write 0 if it has none")
    for name in {*signature.cotangent_names, *signature.result_names} & {*signature.names}:
        report.add(line, f"`gradient` needs the name '{name}', which a parameter has")
    report.raise_if_any()
    return rules


def serves_every_dtype(rule: Mapping[DType, Definition]) -> bool:
    return all(dtype in rule and rule[dtype] is rule.get(FLOAT64) for dtype in ALL)


def _find_operator(symbol: Text, signature: Signature) -> Operator:
    arity = len(signature.parameters)
    operator = BY_SYMBOL.get((symbol.value, arity))
    bare = [parameter for parameter in signature.of_type(Type.OPERAND) if not parameter.optional]
    if (
        operator is None
        or len(bare) != arity
        or signature.output_count > 1
        or signature.returns_list
    ):
        raise error_at(
            symbol.line, f"operator '{symbol.value}' does not fit the signature's parameters"
        )
    return operator


def _read_operator(node: yaml.Node) -> Text:
    symbol = as_text(node, "`operator`")
    symbols = [operator.symbol for operator in OPERATORS]
    if symbol.value not in symbols:
        raise error_at(symbol.line, unknown("operator", symbol.value, symbols))
    return symbol


def _read_name(node: yaml.Node, what: str) -> str:
    text = as_text(node, what)
    check_name(text.value, what, text.line)
    return text.value


def _read_group(node: yaml.Node) -> str:
    return _as_group(_read_name(node, "group"))


def _as_group(name: str) -> str:
    group = name.lower()
    return f"{group}_" if keyword.iskeyword(group) else group  # `Class` has become one.


def _read_doc(node: yaml.Node) -> str:
    text = as_text(node, "`doc`")
    if not text.value.strip():
        raise error_at(text.line, "`doc` is empty")
    if re.search(r"[\x00-\x08\x0b-\x1f\ud800-\udfff]", text.value):
        raise error_at(text.line, "`doc` holds a control character")
    try:
        doctest.DocTestParser().get_examples(text.value.strip(), "`doc`")
    except ValueError as error:
        raise error_at(text.line, f"bad example: {error}") from None
    return text.value.strip()


def _read_promotion(node: yaml.Node) -> Promotion:
    text = as_text(node, "`promote`")
    if text.value not in list(Promotion):
        raise error_at(text.line, unknown("promotion", text.value, Promotion))
    return Promotion(text.value)


def _read_autocast(node: yaml.Node) -> Autocast:
    text = as_text(node, "`autocast`")
    if text.value not in list(Autocast):
        raise error_at(text.line, unknown("precision", text.value, Autocast))
    return Autocast(text.value)


def _read_formula(node: yaml.Node) -> Definition:
    return parse_definition(as_text(node, "`formula`"), "formula")


def _read_indexed_formula(node: yaml.Node) -> dict[DType, Definition]:
    return read_by_dtype(
        node, lambda item: parse_definition(as_text(item, "`formula`"), "formula", is_indexed=True)
    )


def _read_gradient(node: yaml.Node) -> Rules | None:
    if is_mapping(node):
        return read_rules(node)
    if as_text(node, "`gradient`").value.lower() != "none":
        raise error_at(line_of(node), "`gradient` is `none`, or maps parameters to their gradients")
    return None


def _read_rule(node: yaml.Node) -> Definition:
    return parse_definition(as_text(node, "a gradient"), "gradient")


def read_rules(node: yaml.Node) -> Rules:
    report = Report()
    rules = {}
    for name, rule in as_fields(node, "`gradient`", report).items():
        with report.collecting():
            rules[name] = read_by_dtype(rule.node, _read_rule)
    report.raise_if_any()
    return rules


def _read_expression(node: yaml.Node, key: str) -> ast.expr:
    text = as_text(node, f"`{key}`")
    match text.parse(key):
        case [ast.Expr(value)]:
            return value
    raise error_at(text.line, f"`{key}` must be one NumPy expression")


def _read_flag(node: yaml.Node, key: str) -> bool:
    text = as_text(node, f"`{key}`")
    if text.value.lower() not in ("true", "false"):
        raise error_at(text.line, f"`{key}` is true or false")
    return text.value.lower() == "true"


def _read_sample(text: Text) -> Sample:
    match text.parse("sample", "op({})"):
        case [ast.Expr(ast.Call(func=ast.Name(), args=[], keywords=keywords))]:
            return tuple(keywords)
    raise error_at(text.line, "a sample is keyword arguments, as in `shape=x.shape, copy=True`")


def _read_min_dimensions(node: yaml.Node) -> int:
    text = as_text(node, "`min_dimensions`")
    if text.value not in ("0", "1", "2", "3"):
        raise error_at(text.line, "`min_dimensions` is a number from 0 to 3")
    return int(text.value)


def _read_range(node: yaml.Node, key: str) -> tuple[float, float]:
    match map_all(as_number, as_texts(node, f"`{key}`")):
        case [low, high] if 0 < high - low < math.inf:
            return low, high
    raise error_at(line_of(node), f"`{key}` is [low, high], with low below high")


def _flag(key: str, meaning: str) -> Key:
    shape = either({"type": "boolean"}, in_any_case(["true", "false"]))
    return Key(lambda node: _read_flag(node, key), shape, meaning)


KEYS = {
    "signature": Key(
        lambda node: parse_signature(as_text(node, "`signature`")),
        {"type": "string", "pattern": r"^\("},
        'Python parameters, as in "(x, /, *, eps: float = 1e-6) -> (y, s)".',
    ),
    "doc": Key(_read_doc, TEXT, "Markdown for help() and the page. >>> examples run as tests."),
    "parameters": Key(read_meanings, MEANINGS_SHAPE, "What each parameter means, for the page."),
    "returns": Key(
        lambda node: read_sentence(node, "`returns`"), TEXT, "What comes back, for the page."
    ),
    "functions": Key(
        read_functions,
        one_or_list(OP_NAME),
        "Python functions of opweave that call it, for the index. Not in a pack.",
    ),
    "plot": Key(
        lambda node: _read_range(node, "plot"),
        pair(NUMBER),
        "[low, high], over which the page draws its reference. Not in a pack.",
    ),
    "group": Key(_read_group, NAME, "Ops of a group share files and a section of the index."),
    "dtypes": Key(read_dtypes, one_or_list(DTYPE), "The dtypes, or sets of them, that it takes."),
    "promote": Key(_read_promotion, one_of(Promotion), "What the operands are converted to."),
    "autocast": Key(
        _read_autocast, one_of(Autocast), "The precision in which it runs under torch.autocast."
    ),
    "formula": Key(
        lambda node: read_by_dtype(node, _read_formula),
        by_dtype(TEXT),
        "What it computes, in one kernel. In a mapping from dtypes, the first match wins.",
    ),
    "compose": Key(
        lambda node: parse_definition(as_text(node, "`compose`"), "composition"),
        TEXT,
        "Calls to other ops, in place of a formula.",
    ),
    "native": Key(
        lambda node: _read_name(node, "native function"),
        NAME,
        "A hand-written C++ function, in place of a formula.",
    ),
    "header": Key(
        lambda node: _read_name(node, "header"),
        NAME,
        "The file in csrc/ops/ that declares the native function. Not in a pack.",
    ),
    "shape": Key(
        lambda node: parse_definition(as_text(node, "`shape`"), "shape rule"),
        TEXT,
        "The shape of a native op's result, as in x.shape[:-1]. Without it, that depends on data.",
    ),
    "result_dtype": Key(
        lambda node: parse_definition(as_text(node, "`result_dtype`"), "shape rule"),
        TEXT,
        "The dtype of a native op's result, if it is not `dtype` or else the promoted one.",
    ),
    "batched": Key(
        lambda node: parse_definition(as_text(node, "`batched`"), "composition"),
        TEXT,
        "For vmap, a composition that serves a call whose tensors have one more, leading axis.",
    ),
    "gradient": Key(
        _read_gradient,
        either(in_any_case(["none"]), mapping(NAME, by_dtype(TEXT))),
        "`none`, or a rule for each floating operand, perhaps by dtype. Else it is derived.",
    ),
    "operator": Key(
        _read_operator,
        one_of(operator.symbol for operator in OPERATORS),
        "The operator that calls it. Not in a pack.",
    ),
    "aliases": Key(
        read_aliases,
        mapping(TEXT, TEXT),
        "NumPy's functions and Tensor's methods that reach the op. Not in a pack.",
    ),
    "reference": Key(
        lambda node: _read_expression(node, "reference"),
        TEXT,
        "A NumPy expression that the tests compare against.",
    ),
    "min_dimensions": Key(
        _read_min_dimensions,
        one_of([*range(4), *"0123"]),
        "The fewest dimensions of the tests' inputs.",
    ),
    "samples": Key(
        lambda node: tuple(map_all(_read_sample, as_texts(node, "`samples`"))),
        one_or_list({"type": "string"}),
        'Keyword arguments for the tests to try, as in ["axis=0, keepdims=True"].',
    ),
    "domain": Key(
        lambda node: read_by_dtype(node, lambda item: _read_range(item, "domain")),
        by_dtype(pair(NUMBER)),
        "[low, high], the range of the tests' inputs, or a mapping from dtypes to that.",
    ),
    "tolerance": Key(
        read_tolerance, TOLERANCE_SHAPE, "The error allowed in floating results. A number is ULP."
    ),
    "scale": Key(
        lambda node: _read_expression(node, "scale"),
        TEXT,
        "A NumPy expression for the size of the terms that can cancel in a result.",
    ),
    "gradient_tolerance": Key(
        lambda node: read_tolerance(node, "`gradient_tolerance`"),
        TOLERANCE_SHAPE,
        "The error allowed in gradients. Without it, that follows from `tolerance`.",
    ),
    "surrogate": _flag(
        "surrogate", "Whether the rules under `gradient` are meant to differ from the derivative."
    ),
    "recompute": _flag(
        "recompute", "Whether a composition's gradient runs it again, and keeps none of its steps."
    ),
    "cpu_only": _flag("cpu_only", "Whether some or all of its calls refuse CUDA tensors."),
    "leaves_unset": _flag(
        "leaves_unset", "Whether its results can hold anything, so tests compare no elements."
    ),
    "depends_on_precision": _flag(
        "depends_on_precision", "Whether `reference` must get halves as they are, not as float32."
    ),
}
