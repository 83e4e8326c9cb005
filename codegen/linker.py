"""Makes each entry an op, with its kernels or composition, its dtypes and its gradient."""

from . import dtypes
from .compose import Composition, compose, compose_rule
from .dtypes import DType
from .entries import Entry
from .gradient import Gradient, build_gradient
from .kernels import Kernels, build_kernels
from .library import Library, describe_circle
from .limits import MAX_NODES
from .model import Op
from .problems import (
    AlreadyReportedError,
    GraphTooLargeError,
    LimitError,
    error_at,
    map_all,
)
from .signature import AXIS_TYPES


class Linker:
    """Builds each op once, callees first."""

    def __init__(self, entries: dict[str, Entry | None], parent: "Linker | None") -> None:
        self.library: Library = Library(entries, parent.library if parent else None)
        self.parent = parent
        self.ops: dict[str, Op] = {}
        self._failed: set[str] = set()

    def link(self, entry: Entry, callers: tuple[str, ...] = ()) -> Op:
        if self.parent and self.library.seen_from(entry) is not self.library:
            return self.parent.link(entry)
        if entry.name in self._failed:
            raise AlreadyReportedError
        if entry.name not in self.ops:
            self._failed.add(entry.name)
            try:
                self.ops[entry.name] = self._build(entry, (*callers, entry.name))
            except GraphTooLargeError:
                cause = f"a formula, or its gradient, has at most {MAX_NODES} operations"
                raise LimitError(entry.line, cause) from None
            except RecursionError:
                raise LimitError(entry.line, f"op '{entry.name}' is nested too deeply") from None
            self._failed.remove(entry.name)
        return self.ops[entry.name]

    def _build(self, entry: Entry, chain: tuple[str, ...]) -> Op:
        kernels = composition = None
        if entry.formula is not None:
            # With a bad `dtypes`, one dtype still finds the formula's own mistakes.
            stand_in = dtypes.FLOAT64 if dtypes.FLOAT64 in entry.formula else [*entry.formula][-1]
            kernels = build_kernels(entry, entry.dtypes or [stand_in], self.library)
        listed = entry.dtypes
        if entry.compose is not None:
            composition = compose(entry, entry.compose, self.library)
            common = self._common_dtypes(entry, composition, chain)
            listed = listed or common
        if not listed or not (kernels or composition or (entry.native and entry.reference)):
            raise AlreadyReportedError
        dimensions = max(entry.min_dimensions, self._min_dimensions(entry, kernels, composition))
        gradient = build_gradient(entry, kernels, self.library)
        if composition and composition.has_lists and not entry.gradient:
            gradient = Gradient("it works on a list of tensors")
        written = map_all(lambda r: compose_rule(entry, r, self.library), gradient.rules.values())
        rules = dict(zip(gradient.rules, written, strict=True))
        return Op(entry, listed, dimensions, gradient, rules, kernels, composition)

    def _min_dimensions(
        self, entry: Entry, kernels: Kernels | None, composition: Composition | None
    ) -> int:
        if composition:
            inherited = (self.link(callee).min_dimensions for callee, _ in composition.calls)
            return max(*inherited, *(max(axis + 1, -axis) for axis in composition.fixed_axes), 0)
        reduces = kernels is not None and kernels.form == "rows"
        return int(reduces and not entry.signature.first(*AXIS_TYPES))

    def _common_dtypes(
        self, entry: Entry, composition: Composition, chain: tuple[str, ...]
    ) -> tuple[DType, ...]:
        assert entry.compose is not None
        common: tuple[DType, ...] = dtypes.ALL
        for callee, call in composition.calls:
            if callee.name in chain and self.library.seen_from(callee) is self.library:
                raise entry.compose.source.error(call, describe_circle([*chain, callee.name]))
            taken = self.link(callee, chain).dtypes
            common = tuple(dtype for dtype in common if dtype in taken)
        if not common and not entry.dtypes:
            raise error_at(entry.lines["compose"], "the ops it calls share no dtype; list `dtypes`")
        return common
