"""Each op as torch.ops.PACKAGE.NAME, with its gradient as a second op beside it.

A registration is never withdrawn, since graphs refer to it. The builds of a pack share one as long
as the op's signature stays, and a new signature becomes an overload: v2, v3 and so on.
"""

import re
import threading
from collections.abc import Sequence
from typing import Any

import torch

from ..._calls import is_transparent
from ..._operation import Operation, as_tuple
from ..builds import announced
from .autograd import check_no_transform, checked_cotangents, is_tracked, record_call
from .fakes import axis_order, check_as_declared, fake_results
from .schemas import BUILD, backward_schema, conformed, forward_schema, from_schema, to_schema
from .tensors import MEMORY

_GRADIENT_KERNEL = re.compile(r"_Gradient\d*$")  # As the generator names them.
_EVERY_DEVICE = "CompositeExplicitAutograd"
# Results come from opweave's own pool, which a CUDA graph cannot capture.
_TAGS = (torch.Tag.pt2_compliant_tag, torch.Tag.needs_exact_strides, torch.Tag.cudagraph_unsafe)


class _Registration:
    def __init__(self, op: Operation, overload: str) -> None:
        self.builds: dict[str, Operation] = {"": op}
        self.library = torch.library.Library(op.package, "FRAGMENT")
        self.overload = overload
        self.forward = self._define(_name(op), forward_schema(op), self._run, self._fake)
        self.library.impl(self.forward, self._autograd, "Autograd")
        name, schema = f"{_name(op)}_Gradient", backward_schema(op)
        self.backward = self._define(name, schema, self._run_backward, self._fake_backward)

    def _define(self, name: str, schema: str, kernel: Any, fake: Any) -> Any:
        self.library.define(f"{name}.{self.overload}".rstrip(".") + schema, tags=_TAGS)
        packet = getattr(getattr(torch.ops, self.library.ns), name)
        defined = getattr(packet, self.overload or "default")
        self.library.impl(defined, kernel, _EVERY_DEVICE)
        torch.library.register_fake(defined, fake, lib=self.library)
        return defined

    def _bound(self, given: Sequence[Any], keywords: dict[str, str]) -> tuple[Operation, list[Any]]:
        op = self.builds[keywords.get(BUILD, "")]
        return op, from_schema(op, given)

    def _autograd(self, *given: Any, **keywords: str) -> Any:
        op, arguments = self._bound(given, keywords)
        arguments = list(MEMORY.seeded(op, arguments))
        check_no_transform(op, op.flattened(arguments))
        if not is_tracked(op.flattened(arguments)):
            return self._below_autograd(op, arguments)
        if is_transparent(op):
            return op.call(*arguments, None)
        return record_call(op, self._below_autograd, arguments, pull_back)

    def _below_autograd(self, op: Operation, arguments: Sequence[Any]) -> Any:
        with torch._C._AutoDispatchBelowAutograd():
            results = self.forward(*to_schema(op, arguments), **{BUILD: op.digest})
        return tuple(results) if op.returns_list else results

    def _run(self, *given: Any, **keywords: str) -> Any:
        op, arguments = self._bound(given, keywords)
        if device_of(op, arguments).type == "meta":  # With no tensor, the dispatcher cannot tell.
            return self._fake(*given, **keywords)
        made = as_tuple(MEMORY.run(op, MEMORY.seeded(op, arguments)))
        if not op.is_formula and op.package != "opweave":
            check_as_declared(op, arguments, made)
        results = [
            _in_order(result, axis_order(op, arguments, number, result.shape))
            for number, result in enumerate(made)
        ]
        return _returned(op, results)

    def _fake(self, *given: Any, **keywords: str) -> Any:
        op, arguments = self._bound(given, keywords)
        return _returned(op, fake_results(op, arguments, device_of(op, arguments)))

    def _run_backward(
        self, results: Any, cotangents: Any, wanted: Any, *given: Any, **keywords: str
    ) -> list[torch.Tensor]:
        op, arguments = self._bound(given, keywords)
        # A compiled graph gives zeros to an output that the loss does not use.
        if op.gradient.obstacle and not any(c is not None and c.any() for c in cotangents):
            return [t.zero_() for t in self._fake_backward(results, cotangents, wanted, *given)]
        gradients = MEMORY.pull_back(op, arguments, results, cotangents, wanted)
        flat = op.flattened(arguments)
        separate: list[torch.Tensor] = []
        for argument, gradient, is_wanted in zip(flat, gradients, wanted, strict=True):
            if gradient is not None:
                is_shared = any(gradient is earlier for earlier in separate)
                separate.append((gradient.clone() if is_shared else gradient).contiguous())
            elif is_wanted:
                separate.append(argument.new_zeros(argument.shape))
        return separate

    def _fake_backward(self, _: Any, __: Any, wanted: Any, *given: Any, **___: str) -> list[Any]:
        op = self.builds[""]
        pairs = zip(op.flattened(from_schema(op, given)), wanted, strict=True)
        return [argument.new_empty(argument.shape) for argument, is_wanted in pairs if is_wanted]


_by_schema: dict[tuple[str, str], dict[str, _Registration]] = {}
_by_op: dict[Operation, _Registration] = {}
_registering = threading.Lock()


def _name(op: Operation) -> str:
    """There a dot starts an overload, so `linalg.norm` is `linalg_norm`, as among PyTorch's own."""
    return op.name.replace(".", "_")


def _registration(op: Operation) -> _Registration:
    with _registering:
        if op not in _by_op:
            overloads = _by_schema.setdefault((op.package, _name(op)), {})
            schema = forward_schema(op)
            if schema not in overloads:
                overloads[schema] = _Registration(op, f"v{len(overloads) + 1}" if overloads else "")
            overloads[schema].builds[op.digest] = op
            _by_op[op] = overloads[schema]
        return _by_op[op]


def publish(op: Operation) -> None:
    """Make this build the one that a call with no `opweave_build` runs."""
    if not _GRADIENT_KERNEL.search(op.name):
        _registration(op).builds[""] = op


def call(op: Operation, arguments: Sequence[Any]) -> Any:
    given = to_schema(op, conformed(op, arguments, device_of(op, arguments)))
    results = _registration(op).forward(*given, **{BUILD: op.digest})
    return tuple(results) if op.returns_list else results


def pull_back(op: Operation, arguments: Any, results: Any, cotangents: Any, wanted: Any) -> Any:
    given = to_schema(op, conformed(op, arguments, device_of(op, arguments)))
    own = list(results), checked_cotangents(op, cotangents), list(wanted)
    gradients = iter(_registration(op).backward(*own, *given, **{BUILD: op.digest}))
    return [next(gradients) if is_wanted else None for is_wanted in wanted]


@torch.library.custom_op("opweave::kept_copy", mutates_args=())
def kept_copy(tensor: torch.Tensor) -> torch.Tensor:
    """The compiler would drop a plain clone, and have the backward pass read the original."""
    return tensor.clone()


kept_copy.register_fake(lambda tensor: tensor.clone())


def device_of(op: Operation, arguments: Sequence[Any]) -> torch.device:
    """Where the results go."""
    pairs = [(p, a) for p, a in zip(op.parameters, arguments, strict=True) if a is not None]
    stated = [torch.device(argument) for p, argument in pairs if p.kind == "device"]
    found = [a.device for p, a in pairs if p.is_array and isinstance(a, torch.Tensor)]
    found += [
        x.device for n in op.list_numbers for x in arguments[n] if isinstance(x, torch.Tensor)
    ]
    return [*stated, *found, torch.device("cpu")][0]


def _returned(op: Operation, results: list[torch.Tensor]) -> Any:
    return tuple(results) if op.returns_tuple else results[0]


def _in_order(result: torch.Tensor, order: list[int]) -> torch.Tensor:
    """The compiler trusts the fake's strides, so the rare result that has others is copied."""
    if result.permute(order).is_contiguous():
        return result
    like = torch.empty_permuted(result.shape, order, dtype=result.dtype, device=result.device)
    return like.copy_(result)


for _op in list(announced.values()):
    publish(_op)
