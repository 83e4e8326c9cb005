"""The gradients of the primitives, which derivatives.yaml gives as formulas."""

from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path

from ..ir.builder import Builder, PrimitiveRules
from ..ir.dtypes import DType
from ..ir.values import Typed, Value
from ..problems import Report
from ..spec.definition import Definition
from ..spec.document import as_fields
from ..spec.entries import read_rules
from ..spec.yaml_tree import parse_document
from .control import run_formula
from .inlining import Frame, Typing
from .library import Library


@cache
def primitive_rules() -> PrimitiveRules:
    document = parse_document(Path(__file__).with_name("derivatives.yaml").read_bytes())
    return {
        name: {parameter: partial(_run, rule) for parameter, rule in read_rules(field.node).items()}
        for name, field in as_fields(document, "the rules", Report()).items()
    }


def _run(rule: Mapping[DType, Definition], builder: Builder, values: Mapping[str, Typed]) -> Value:
    dtype = values["result"].dtype
    typing = Typing(
        builder, run_formula, {"suffix_sum": builder.suffix_sum, "scatter_sum": builder.scatter_sum}
    )
    frame = Frame(typing, Library({}), None, rule[dtype], (), dtype)
    return run_formula(frame, dict(values))[0]
