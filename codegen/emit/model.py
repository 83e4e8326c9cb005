"""The checked model: all that the templates see."""

import ast
import doctest
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ..ir.dtypes import BY_NAME, DType, Kind
from ..ir.names import cpp_name, flat_name, namespace_of, short_name
from ..ir.program import Program
from ..ir.signature import Parameter, Signature, Type
from ..problems import Problem
from ..spec.definition import Definition
from ..spec.entries import Entry
from ..spec.operators import Operator
from ..spec.reader import OPWEAVE
from ..spec.tolerance import Bound, default_gradient_bound
from .kernels import KernelCode


@dataclass(frozen=True)
class Gradient:
    """With none of these, no floating result depends on a floating operand."""

    obstacle: str | None = None  # Why there is none.
    program: Program | None = None  # Of a formula or a composition.
    kernels: tuple[KernelCode, ...] = ()  # Those of that program.
    cotangents: Sequence[int] = ()  # The outputs for which those take one.
    sources: Sequence[Sequence[str]] = ()  # For each output, the inputs that it reaches.
    rules: Mapping[str, Program] = field(default_factory=dict)  # Or a program for each parameter.
    gap: str | None = None  # A callee on the way that has none. The other ways back stay open.
    complex_obstacle: str | None = None  # Why a formula has one only for real calls.


@dataclass(frozen=True)
class Op:
    entry: Entry
    dtypes: tuple[DType, ...]
    min_dimensions: int  # What its inputs need for the axes that no caller can choose.
    program: Program | None  # None for a native op.
    kernel: KernelCode | None  # That of a formula.
    gradient: Gradient
    batched: Program | None = None
    shape_rule: Program | None = None
    dtype_rule: Program | None = None
    # As the keys of these names say, of this op or of one that it calls.
    cpu_only: bool = False
    leaves_unset: bool = False
    depends_on_precision: bool = False

    @property
    def composition(self) -> Program | None:
        return None if self.kernel else self.program

    @property
    def all_kernels(self) -> list[KernelCode]:
        return [self.kernel, *self.gradient.kernels] if self.kernel else []

    @property
    def takes_initial(self) -> bool:
        """Whether the runtime serves its `include_initial`."""
        return bool(self.entry.initial_parameter and self.kernel and self.kernel.scans)

    @property
    def takes_floats(self) -> bool:
        """Real or complex ones."""
        return any(not dtype.is_exact for dtype in self.dtypes)

    @property
    def has_real_gradient(self) -> bool:
        return self.is_differentiable and any(dtype.kind == Kind.FLOAT for dtype in self.dtypes)

    @property
    def has_complex_gradient(self) -> bool:
        fixed = [parameter.dtype for parameter in self.signature.inputs if parameter.dtype]
        takes_complex = any(dtype.kind == Kind.COMPLEX for dtype in (*self.dtypes, *fixed))
        return self.is_differentiable and takes_complex and not self.gradient.complex_obstacle

    def rules_of(self, kind: Kind) -> dict[str, Definition]:
        """Those of its widest dtype of that kind."""
        own = [dtype for dtype in self.dtypes if dtype.kind == kind]
        return self.entry.rules_in(own[-1]) if own else {}

    @property
    def has_real_rules(self) -> bool:
        return bool(self.rules_of(Kind.FLOAT))

    @cached_property
    def rules(self) -> dict[tuple[str, str], list[DType]]:
        """Each operand's name and rule as written, with the dtypes of its gradient that use it."""
        kernels, by_text = self.gradient.kernels, dict[tuple[str, str], list[DType]]()
        for dtype in kernels[-1].dtypes if kernels else self.dtypes:
            for name, rule in self.entry.rules_in(self.entry.promoted(dtype)).items():
                by_text.setdefault((name, rule.text), []).append(dtype)
        return by_text

    @property
    def derived_dtypes(self) -> list[DType]:
        """Those in which a formula has a gradient without rules."""
        served = self.gradient.kernels[-1].dtypes if self.gradient.kernels else ()
        return [dtype for dtype in served if not self.entry.rules_in(self.entry.promoted(dtype))]

    @property
    def has_exact_results(self) -> bool:
        """Whether they are known to be bools or integers in every call."""
        if self.kernel:
            return all(dtype.is_exact for each in self.kernel.instances for dtype in each.results)
        declared = self.entry.result_dtype and BY_NAME.get(self.entry.result_dtype.text)
        return bool(declared and declared.is_exact)

    @property
    def omission(self) -> str | None:
        """Why it has no gradient, if one would expect one and its entry does not say `none`."""
        has_operands = bool(self.signature.varied)
        is_expected = self.takes_floats and has_operands and not self.entry.declines_gradient
        gap = self.gradient.gap and f"it calls {self.gradient.gap}, which has none"
        return self.gradient.obstacle or gap if is_expected else None

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def namespace(self) -> str:
        return namespace_of(self.name)

    @property
    def short_name(self) -> str:
        return short_name(self.name)

    @property
    def flat_name(self) -> str:
        return flat_name(self.name)

    @property
    def cpp_name(self) -> str:
        return cpp_name(self.name)

    @property
    def signature(self) -> Signature:
        return self.entry.signature

    @property
    def operator(self) -> Operator | None:
        return self.entry.operator

    @property
    def output_count(self) -> int:
        return self.signature.output_count

    @property
    def has_out(self) -> bool:
        return self.entry.has_out

    @property
    def result_class(self) -> str | None:
        """The name of the named tuple in which a native op returns several outputs."""
        is_named = self.entry.native and self.output_count > 1
        return f"{self.short_name.title().replace('_', '')}Result" if is_named else None

    @property
    def stub_result(self) -> str:
        if self.signature.returns_list:
            return "builtins.tuple[Tensor, ...]"
        several = f"builtins.tuple[{', '.join(['Tensor'] * self.output_count)}]"
        return self.result_class or (several if self.output_count > 1 else "Tensor")

    @property
    def is_differentiable(self) -> bool:
        has_way = (
            self.gradient.program
            or self.gradient.rules
            or (self.composition and self.signature.varied)
        )
        return bool(has_way and self.takes_floats and not self.gradient.obstacle)

    @property
    def needs_python(self) -> bool:
        """Whether it takes a Python object, and so has no place in the C++ API."""
        return self.signature.first(Type.OBJECT) is not None

    @property
    def summary(self) -> str:
        return " ".join(self.entry.doc.partition("\n\n")[0].split())

    @cached_property
    def has_examples(self) -> bool:
        return bool(doctest.DocTestParser().get_examples(self.entry.doc))

    @cached_property
    def definitions(self) -> dict[str, list[DType]]:
        """Each formula or composition as written, with the dtypes that use it."""
        by_text: dict[str, list[DType]] = {}
        for dtype in self.dtypes:
            if definition := (self.entry.formula or {}).get(
                self.entry.promoted(dtype), self.entry.compose
            ):
                by_text.setdefault(definition.text, []).append(dtype)
        return by_text

    @cached_property
    def reference_text(self) -> str:
        return ast.unparse(self.entry.reference) if self.entry.reference else ""

    @cached_property
    def scale_text(self) -> str:
        return ast.unparse(self.entry.scale) if self.entry.scale else ""

    @cached_property
    def tolerance(self) -> dict[DType, Bound]:
        stated = self.entry.tolerance
        return {dtype: stated.get(self.entry.promoted(dtype), Bound()) for dtype in self.dtypes}

    @property
    def has_default_tolerance(self) -> bool:
        """Whether it is a pack's op that states none."""
        return bool(self.entry.tolerance) and "tolerance" not in self.entry.lines

    @cached_property
    def gradient_tolerance(self) -> dict[DType, Bound]:
        stated = self.entry.gradient_tolerance
        stated_complex = [d for d in stated if d.kind == Kind.COMPLEX and self.has_complex_gradient]
        return {
            dtype: stated.get(dtype, default_gradient_bound(bound, dtype))
            for dtype, bound in self.tolerance.items()
            if self.is_differentiable and (dtype.kind == Kind.FLOAT or dtype in stated_complex)
        }

    @property
    def vouches_for_gradient(self) -> bool:
        """Whether its entry has a rule or a bound for it."""
        return bool(self.has_real_rules or self.entry.gradient_tolerance)

    @cached_property
    def gradient_accuracy(self) -> dict[str, list[DType]]:
        """Each bound of the gradient in words, with its dtypes."""
        by_claim: dict[str, list[DType]] = {}
        for dtype, bound in self.gradient_tolerance.items():
            by_claim.setdefault(f"{bound or 'exact'}{self._on_domain(dtype)}", []).append(dtype)
        return by_claim

    @cached_property
    def domain(self) -> dict[DType, tuple[float, float]]:
        stated, promoted = self.entry.domain, self.entry.promoted
        return {
            dtype: stated[promoted(dtype)] for dtype in self.dtypes if promoted(dtype) in stated
        }

    @cached_property
    def accuracy(self) -> dict[str, list[DType]]:
        """Each bound and domain in words, with its dtypes. Bools and integers come out exact."""
        instances = self.kernel.instances if self.kernel else ()
        results = {instance.dtype: instance.results for instance in reversed(instances)}
        by_claim: dict[str, list[DType]] = {}
        for dtype, bound in self.tolerance.items():
            is_exact = dtype in results and all(result.is_exact for result in results[dtype])
            claim = str(Bound() if is_exact else bound)
            if self.leaves_unset:
                claim = "the same shape and dtype"
            by_claim.setdefault(claim + self._on_domain(dtype), []).append(dtype)
        return by_claim

    def _on_domain(self, dtype: DType) -> str:
        ends = self.domain.get(dtype)
        return ", on inputs from {:g} to {:g}".format(*ends) if ends else ""

    def python_parameters(self, *, typed: bool = False) -> list[str]:
        signature = self.signature
        parts = [_python_parameter(parameter, typed) for parameter in signature.parameters]
        if self.has_out:
            outs = f"tuple[{', '.join(['Tensor | None'] * self.output_count)}]"
            annotation = outs if self.output_count > 1 else "Tensor"
            parts.append(f"out: {annotation} | None = None" if typed else "out=None")
        if signature.is_variadic:
            return [f"*{parts[0]}", *parts[1:]]
        if len(parts) > signature.positional_count:
            parts.insert(signature.positional_count, "*")
        if signature.positional_only_count:
            parts.insert(signature.positional_only_count, "/")
        return parts


def _python_parameter(parameter: Parameter, typed: bool) -> str:
    if not typed:
        return f"{parameter.name}={parameter.default}" if parameter.default else parameter.name
    annotated = f"{parameter.name}: {parameter.stub_type}"
    return f"{annotated} = {parameter.default}" if parameter.default else annotated


@dataclass(frozen=True)
class Spec:
    package: str
    ops: tuple[Op, ...]

    @property
    def is_pack(self) -> bool:
        return self.package != OPWEAVE

    @cached_property
    def groups(self) -> Mapping[str, list[Op]]:
        groups: dict[str, list[Op]] = {}
        for op in self.ops:
            groups.setdefault(op.entry.group, []).append(op)
        return groups

    @cached_property
    def related(self) -> Mapping[str, list[Op]]:
        """For each op, those that its `doc` names or is named in, and the two entries each side."""
        by_name = {op.name: op for op in self.ops}
        found: dict[str, list[Op]] = {name: [] for name in by_name}
        for op in self.ops:
            for name in set(re.findall(r"`([\w.]+)`", op.entry.doc)) - {*op.signature.names}:
                beside = by_name.get(f"{op.namespace}.{name}", op)
                if other := by_name.get(name) if beside is op else beside:
                    found[op.name].append(other)
                    found[other.name].append(op)
        for family in self.groups.values():
            for place, op in enumerate(family):
                near = family[max(place - 2, 0) : place + 3]
                found[op.name] += (each for each in near if each.namespace == op.namespace)
        return found

    @cached_property
    def top_level_ops(self) -> list[Op]:
        return [op for op in self.ops if not op.namespace]

    @cached_property
    def namespaces(self) -> Mapping[str, list[Op]]:
        namespaces: dict[str, list[Op]] = {}
        for op in (op for op in self.ops if op.namespace):
            namespaces.setdefault(op.namespace, []).append(op)
        return namespaces

    @cached_property
    def kernel_groups(self) -> Mapping[str, list[KernelCode]]:
        """By the name of the files that hold them."""
        groups: dict[str, list[KernelCode]] = {}
        for kernel in (kernel for op in self.ops for kernel in op.all_kernels):
            groups.setdefault(kernel.group, []).append(kernel)
        return groups

    @property
    def omissions(self) -> list[Problem]:
        """The ops that have no gradient, although their entries do not say so."""
        problems = []
        for op in (op for op in self.ops if op.omission):
            remedy = "write a `gradient` for it, or `gradient: none`"
            cause = f"'{op.name}' has no gradient: {op.omission}; {remedy}"
            problems.append(Problem(op.entry.line, 0, cause))
        return problems

    @property
    def operator_ops(self) -> list[Op]:
        return [op for op in self.ops if op.operator]
