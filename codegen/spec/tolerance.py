"""The error that an op's floating results may have: what the tests allow and the manual says."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import yaml

from ..ir import dtypes
from ..ir.dtypes import DType
from ..problems import Report, error_at, unknown
from .document import as_fields, as_number, as_text, is_mapping, line_of
from .dtype_keys import read_by_dtype
from .schema_parts import NUMBER, TEXT, by_dtype, either, record

_TERMS = ("ulp", "absolute", "relative")
_KEYS = (*_TERMS, "reason")
_GRADIENT_FACTOR = 4
_SIZE = NUMBER | {"minimum": 0}
TOLERANCE_SHAPE = by_dtype(either(_SIZE, record(dict.fromkeys(_TERMS, _SIZE) | {"reason": TEXT})))


@dataclass(frozen=True)
class Bound:
    """The terms add up. With none, the result must have the reference's bits."""

    ulp: float = 0
    absolute: float = 0
    relative: float = 0
    reason: str = ""

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __str__(self) -> str:
        phrases = [
            f"{repr(size).removesuffix('.0')} {name.replace('ulp', 'ULP')}".replace("e-0", "e-")
            for name, size in self.terms.items()
        ]
        phrase = f"within {' plus '.join(phrases)}" if phrases else "the same bits"
        return f"{phrase} ({self.reason})" if self.reason else phrase

    @property
    def terms(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in _TERMS if getattr(self, name)}

    def rounded_to(self, half: DType) -> "Bound":
        """The bound of a float32 result that is then stored as `half`."""
        if not self:
            return self
        ulp = math.ceil(0.5 + self.ulp * 2.0 ** (half.digits - dtypes.FLOAT32.digits))
        return replace(self, ulp=ulp) if self.absolute or self.relative else Bound(ulp)


def default_tolerance() -> Mapping[DType, Bound]:
    """For a pack's op that states none. It lets rounding pass, and catches a wrong kernel."""
    single, double = Bound(absolute=1e-4, relative=1e-4), Bound(absolute=1e-10, relative=1e-10)
    bounds = {dtypes.FLOAT64: double, dtypes.COMPLEX128: double}
    inexact = (*dtypes.FLOATS, *dtypes.COMPLEX)
    return {d: single.rounded_to(d) if d.is_half else bounds.get(d, single) for d in inexact}


def default_gradient_bound(of_results: Bound, dtype: DType) -> Bound:
    """A gradient takes more steps than its result, and a step may underflow before it does."""
    underflow = 1e-307 if dtype == dtypes.FLOAT64 else 1e-37
    # Halves are computed in float32, and only their last rounding counts.
    is_rounded_once = dtype.is_half and of_results.ulp <= 1
    return Bound(
        ulp=1 if is_rounded_once else max(_GRADIENT_FACTOR * of_results.ulp, 8),
        absolute=max(_GRADIENT_FACTOR * of_results.absolute, underflow),
        relative=_GRADIENT_FACTOR * of_results.relative,
    )


def read_tolerance(node: yaml.Node, what: str = "`tolerance`") -> Mapping[DType, Bound]:
    """A half type that the key does not name takes its set's bound as that of float32."""
    keys = _keys(node, what)
    if keys & set(_KEYS):
        bounds = dict.fromkeys(dtypes.ALL, _read_bound(node, what))
    else:
        bounds = dict(read_by_dtype(node, lambda item: _read_bound(item, what)))
    return {
        dtype: bound.rounded_to(dtype) if dtype.is_half and dtype.name not in keys else bound
        for dtype, bound in bounds.items()
    }


def _keys(node: yaml.Node, what: str) -> set[str]:
    fields = as_fields(node, what, Report()) if is_mapping(node) else {}
    return {key.lower() for key in fields}


def _read_bound(node: yaml.Node, what: str) -> Bound:
    if not is_mapping(node):
        return Bound(_read_size(node, what))
    report = Report()
    fields = as_fields(node, what, report)
    sizes, reason = {}, ""
    for key, field in fields.items():
        with report.collecting():
            if key == "reason":
                reason = " ".join(as_text(field.node, "`reason`").value.split()).removesuffix(".")
            elif key in _TERMS:
                sizes[key] = _read_size(field.node, what)
            else:
                raise error_at(field.key.line, unknown("tolerance key", key, _KEYS))
    report.raise_if_any()
    if not sizes:
        raise error_at(line_of(node), "this tolerance needs `ulp`, `absolute` or `relative`")
    return Bound(**sizes, reason=reason)


def _read_size(node: yaml.Node, what: str) -> float:
    text = as_text(node, what)
    size = as_number(text)
    if size < 0:
        raise error_at(text.line, f"{what} cannot be negative")
    return size
