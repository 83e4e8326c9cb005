"""Takes each entry through the stages, to an op with its program, gradient and kernels."""

from dataclasses import replace

from .autodiff.composition import differentiate_composition, pulled_calls
from .autodiff.gradient import INEXACT, REAL, Kinds, differentiate, has_cotangent
from .autodiff.indexed.gradient import differentiate_indexed
from .autodiff.sources import sources_of
from .emit.kernels import write_kernel
from .emit.model import Gradient, Op
from .frontend.composition.composer import Composition, compose, compose_batched, compose_rule
from .frontend.composition.shape_rules import compose_shape_rule
from .frontend.formula_kernel import formula_program
from .frontend.library import Library, describe_circle
from .frontend.primitive_rules import primitive_rules
from .ir import dtypes
from .ir.dtypes import DType
from .ir.kernel import Kernel
from .ir.marks import NoGradientError
from .ir.program import Call, Program
from .ir.signature import AXIS_TYPES, Type
from .limits import MAX_NODES
from .problems import AlreadyReportedError, GraphTooLargeError, LimitError, error_at, map_all
from .spec.definition import Definition
from .spec.entries import Entry

_MOST_TESTED_DIMENSIONS = 3  # For more, an op's samples must make its inputs.
_DECLINED = "it has `gradient: none`"
_NO_RULE = "it is a native op with no `gradient`"


class Linker:
    """Builds each op once, callees first."""

    def __init__(self, entries: dict[str, Entry | None], parent: "Linker | None") -> None:
        self.library: Library = Library(entries, parent.library if parent else None)
        self.parent = parent
        self.ops: dict[str, Op] = {}
        self.ready: dict[str, Op] = {}  # What `formula_op` is known to give.
        self._failed: set[str] = set()

    def link(self, entry: Entry, callers: tuple[str, ...] = ()) -> Op:
        if self.parent and self.library.seen_from(entry) is not self.library:
            return self.parent.link(entry)
        if entry.name in self._failed:
            raise AlreadyReportedError
        if entry.name not in self.ops:
            self._failed.add(entry.name)
            try:
                self.ops[entry.name] = self._with_flags(self._build(entry, (*callers, entry.name)))
            except GraphTooLargeError:
                cause = f"a formula, or its gradient, has at most {MAX_NODES} operations"
                raise LimitError(entry.line, cause) from None
            except RecursionError:
                raise LimitError(entry.line, f"op '{entry.name}' is nested too deeply") from None
            self._failed.remove(entry.name)
        return self.ops[entry.name]

    def _with_flags(self, op: Op) -> Op:
        is_unset = op.entry.leaves_unset
        match op.composition and op.composition.results:
            case (Call(callee),):
                owner = self.parent if self.parent and callee.is_inherited else self
                is_unset |= owner.ops[callee.name].leaves_unset
        is_precise = _inherits("depends_on_precision", op.entry, self.library, set())
        is_cpu_only = _inherits("cpu_only", op.entry, self.library, set())
        return replace(
            op, cpu_only=is_cpu_only, leaves_unset=is_unset, depends_on_precision=is_precise
        )

    def _build(self, entry: Entry, chain: tuple[str, ...]) -> Op:
        if entry.formula is not None:
            return self.ready.get(entry.name) or formula_op(entry, self.library)
        listed, program, dimensions, gradient = entry.dtypes, None, 0, Gradient(_NO_RULE)
        if entry.compose is not None:
            composition = compose(entry, entry.compose, self.library)
            common = self._common_dtypes(entry, composition, chain)
            listed, program = listed or common, composition.program
            inherited = (self.link(callee).min_dimensions for callee in composition.ranked_callees)
            needed = [*inherited, *(max(axis + 1, -axis) for axis in composition.fixed_axes)]
            dimensions = min(max(needed, default=0), _MOST_TESTED_DIMENSIONS)
            gradient = self._gradient_of_calls(entry, composition)
        if not listed or not (program or (entry.native and entry.reference)):
            raise AlreadyReportedError
        if entry.declines_gradient:
            gradient = Gradient(_DECLINED)
        elif entry.gradient:
            rules = map_all(lambda name: compose_rule(entry, name, self.library), entry.gradient)
            gradient = Gradient(rules=dict(zip(entry.gradient, rules, strict=True)))
        batched = compose_batched(entry, self.library) if entry.batched else None
        dimensions = max(entry.min_dimensions, dimensions)
        declared = (entry.shape, Type.SHAPE), (entry.result_dtype, Type.DTYPE)
        shape, dtype = map_all(lambda pair: self._shape_rule(entry, *pair), declared)
        return Op(entry, listed, dimensions, program, None, gradient, batched, shape, dtype)

    def _shape_rule(self, entry: Entry, rule: Definition | None, gives: Type) -> Program | None:
        return compose_shape_rule(entry, rule, gives, self.library) if rule else None

    def _gradient_of_calls(self, entry: Entry, composition: Composition) -> Gradient:
        ops = {callee.name: self.link(callee) for callee, _ in composition.calls}
        exact = [name for name, op in ops.items() if op.has_exact_results]
        program = differentiate_composition(composition.program, entry.signature, exact)
        through = [ops[call.callee.name] for call in pulled_calls(program)] if program else []
        gaps = (op.name for op in through if op.gradient.obstacle or op.gradient.gap)
        return Gradient(program=program, gap=next(gaps, None))

    def _common_dtypes(
        self, entry: Entry, composition: Composition, chain: tuple[str, ...]
    ) -> tuple[DType, ...]:
        assert entry.compose is not None
        common: tuple[DType, ...] = dtypes.ALL
        for callee, call in composition.calls:
            if callee.name in chain and self.library.seen_from(callee) is self.library:
                raise entry.compose.source.error(call, describe_circle([*chain, callee.name]))
            taken = self.link(callee, chain).dtypes
            if callee in composition.limiting_callees:
                common = tuple(dtype for dtype in common if dtype in taken)
        if not common and not entry.dtypes:
            raise error_at(entry.lines["compose"], "the ops it calls share no dtype; list `dtypes`")
        return common


def _inherits(flag: str, entry: Entry, library: Library, seen: set[Entry]) -> bool:
    """Whether it sets the flag, or an op that its definition names does."""
    seen.add(entry)
    library = library.seen_from(entry)
    definitions = [*(entry.formula or {}).values(), entry.compose]
    names = {name for each in definitions if each for name in each.names} - {*entry.signature.names}
    # In its own definition, an op's name is that of the one which it hides.
    callees = ((library.parent or library if n == entry.name else library).get(n) for n in names)
    return getattr(entry, flag) or any(
        _inherits(flag, callee, library, seen)
        for callee in callees
        if callee and callee not in seen
    )


def formula_op(entry: Entry, library: Library) -> Op:
    assert entry.formula is not None
    # With a bad `dtypes`, one dtype still finds the formula's own mistakes.
    stand_in = dtypes.FLOAT64 if dtypes.FLOAT64 in entry.formula else [*entry.formula][-1]
    program = formula_program(entry, entry.dtypes or [stand_in], library)
    if not entry.dtypes:
        raise AlreadyReportedError
    (kernel,) = program.kernels
    texts = {dtype: entry.formula[entry.promoted(dtype)].text for dtype in entry.dtypes}
    code = write_kernel(kernel, entry.group, texts)
    has_fixed_axis = kernel.uses_rows and not entry.signature.first(*AXIS_TYPES)
    dimensions = max(entry.min_dimensions, int(has_fixed_axis))
    return Op(entry, entry.dtypes, dimensions, program, code, _gradient_of(entry, kernel))


def _gradient_of(entry: Entry, kernel: Kernel) -> Gradient:
    if entry.declines_gradient:
        return Gradient(_DECLINED)
    try:
        return _derived(entry, kernel, INEXACT)
    except NoGradientError as error:
        obstacle = str(error)
    except GraphTooLargeError:
        if not any(node.dtype in dtypes.COMPLEX for g in kernel.graphs for node in g.operands):
            raise
        obstacle = f"it would have more than {MAX_NODES} operations"
    try:
        real = _derived(entry, kernel, REAL)
    except NoGradientError as error:
        return Gradient(str(error))
    return replace(real, complex_obstacle=obstacle) if real.program else Gradient(obstacle)


def _derived(entry: Entry, kernel: Kernel, kinds: Kinds) -> Gradient:
    derive = differentiate_indexed if kernel.signature.is_indexed else differentiate
    program = derive(kernel, primitive_rules(), kinds)
    if program is None:
        return Gradient()
    group = f"{entry.group}_gradients"
    comments = dict.fromkeys(kernel.dtypes, f"The gradient of {entry.name}.")
    kernels = tuple(write_kernel(each, group, comments) for each in program.kernels)
    return Gradient(
        program=program,
        kernels=kernels,
        cotangents=[number for number, is_taken in enumerate(has_cotangent(kernel)) if is_taken],
        sources=sources_of(kernel),
    )
