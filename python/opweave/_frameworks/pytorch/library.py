"""Each op as torch.ops.PACKAGE.NAME, with its gradient as a second op beside it.

A registration is never withdrawn, since graphs refer to it. The builds of a pack share one as long
as the op's signature stays, and a new signature becomes an overload: v2, v3 and so on.
"""

import re
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from ..._operation import Operation, as_tuple
from .fakes import axis_order, fake_results
from .modes import is_followed
from .precision import autocast
from .schemas import (
    BUILD,
    backward_schema,
    conformed,
    forward_schema,
    from_schema,
    has_changing_number,
    to_schema,
    with_tensors_for_numbers,
)
from .tensors import MEMORY

_GRADIENT_KERNEL = re.compile(r"_Gradient\d*$")  # As the generator names them.
_EVERY_DEVICE = "CompositeExplicitAutograd"
_TRANSFORMS = "FuncTorchDynamicLayerFrontMode"  # Where torch.func first meets a call.
_TAGS = (torch.Tag.pt2_compliant_tag, torch.Tag.needs_exact_strides)
_MOST_IN_ONE_LAUNCH = 16  # With more parameters and outputs, a gradient may copy them to the GPU.


class Routes(NamedTuple):
    """The functions of routes.py, to which a library op hands a call that is being followed."""

    call: Callable[..., Any]
    followed: Callable[..., Any]
    pull_back: Callable[..., Any]


class _Registration:
    def __init__(self, routes: Routes, op: Operation, signature: Operation, overload: str) -> None:
        self.routes = routes
        self.builds: dict[str, Operation] = {"": op}
        self.library = torch.library.Library(op.package, "FRAGMENT")
        self.signature, self.overload = signature, overload
        self.has_number_tensors = signature is not op
        self.tags = _TAGS + (torch.Tag.cudagraph_unsafe,) * (not _can_be_captured(signature))
        self.forward = self._define(_name(op), forward_schema(signature), self._run, self._fake)
        self.library.impl(self.forward, self._autograd, "Autograd")
        self.library.impl(self.forward, self._transformed, _TRANSFORMS)
        for key in "AutocastCPU", "AutocastCUDA":
            self.library.impl(self.forward, self._autocast, key)
        name, schema = f"{_name(op)}_Gradient", backward_schema(signature)
        self.backward = self._define(name, schema, self._run_backward, self._fake_backward)
        self.library.impl(self.backward, self._backward_autograd, "Autograd")

    def _define(self, name: str, schema: str, kernel: Any, fake: Any) -> Any:
        self.library.define(f"{name}.{self.overload}".rstrip(".") + schema, tags=self.tags)
        packet = getattr(getattr(torch.ops, self.library.ns), name)
        defined = getattr(packet, self.overload or "default")
        self.library.impl(defined, kernel, _EVERY_DEVICE)
        torch.library.register_fake(defined, fake, lib=self.library)
        return defined

    def given(self, op: Operation, arguments: Sequence[Any]) -> Sequence[Any]:
        signature = (self.has_number_tensors and with_tensors_for_numbers(op)) or op
        return to_schema(signature, conformed(signature, arguments, device_of(op, arguments)))

    def build(self, op: Operation) -> dict[str, str]:
        """A program that is exported must outlast the build."""
        return {} if torch.compiler.is_exporting() and op is self.builds[""] else {BUILD: op.digest}

    def call(self, op: Operation, arguments: Sequence[Any]) -> Any:
        with torch._C._DisableAutocast():
            results = self.forward(*self.given(op, arguments), **self.build(op))
        return tuple(results) if op.returns_list else results

    def _bound(self, given: Sequence[Any], keywords: dict[str, str]) -> tuple[Operation, list[Any]]:
        op = self.builds.get(keywords.get(BUILD, ""), self.builds[""])
        return op, from_schema(self.signature, given)

    def _autocast(self, *given: Any, **keywords: str) -> Any:
        op, arguments = self._bound(given, keywords)
        return self.call(op, autocast(op, arguments))

    def _transformed(self, *given: Any, **keywords: str) -> Any:
        op, arguments = self._bound(given, keywords)
        return self.routes.call(op, autocast(op, arguments))

    def _autograd(self, *given: Any, **keywords: str) -> Any:
        op, arguments = self._bound(given, keywords)
        arguments = list(MEMORY.seeded(op, arguments))
        if not is_followed(op.flattened(arguments)):
            return self._below_autograd(op, arguments)
        return self.routes.followed(op, arguments, self._below_autograd)

    def _below_autograd(self, op: Operation, arguments: Sequence[Any]) -> Any:
        with torch._C._AutoDispatchBelowAutograd():
            return self.call(op, arguments)

    def _backward_autograd(
        self, results: Any, cotangents: Any, wanted: Any, *given: Any, **keywords: str
    ) -> Any:
        """A graph that holds a gradient can be differentiated in turn."""
        op, arguments = self._bound(given, keywords)
        flat = op.flattened(arguments)
        if not is_followed((*flat, *results, *cotangents)):
            with torch._C._AutoDispatchBelowAutograd():
                return self.backward(results, cotangents, wanted, *given, **keywords)
        gradients = self.routes.pull_back(op, arguments, results, cotangents, wanted)
        return _listed(flat, gradients, wanted)

    def _run(self, *given: Any, **keywords: str) -> Any:
        op, arguments = self._bound(given, keywords)
        if device_of(op, arguments).type == "meta":  # With no tensor, the dispatcher cannot tell.
            return self._fake(*given, **keywords)
        made = as_tuple(MEMORY.run(op, MEMORY.seeded(op, arguments)))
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
        return _listed(op.flattened(arguments), gradients, wanted)

    def _fake_backward(self, _: Any, __: Any, wanted: Any, *given: Any, **___: str) -> list[Any]:
        op, arguments = self._bound(given, {})
        pairs = zip(op.flattened(arguments), wanted, strict=True)
        return [argument.new_empty(argument.shape) for argument, is_wanted in pairs if is_wanted]


class Library:
    def __init__(self, routes: Routes) -> None:
        self._routes = routes
        self._by_schema: dict[tuple[str, str], dict[str, list[_Registration]]] = {}
        self._by_op: dict[Operation, list[_Registration]] = {}
        self._registering = threading.Lock()

    def publish(self, op: Operation) -> None:
        """Make this build the one that a call with no `opweave_build` runs."""
        if not _GRADIENT_KERNEL.search(op.name):
            for registration in self._registrations(op):
                registration.builds[""] = op

    def call(self, op: Operation, arguments: Sequence[Any]) -> Any:
        return self._registration(op, arguments).call(op, arguments)

    def pull_back(
        self, op: Operation, arguments: Any, results: Any, cotangents: Any, wanted: Any
    ) -> list[Any]:
        registration = self._registration(op, arguments)
        given = list(results), list(cotangents), list(wanted), *registration.given(op, arguments)
        gradients = iter(registration.backward(*given, **registration.build(op)))
        return [next(gradients) if is_wanted else None for is_wanted in wanted]

    def _registration(self, op: Operation, arguments: Sequence[Any]) -> _Registration:
        return self._registrations(op)[-1 if has_changing_number(op, arguments) else 0]

    def _registrations(self, op: Operation) -> list[_Registration]:
        """The op's own, and then any that has tensors for its numbers."""
        with self._registering:
            if op not in self._by_op:
                overloads = self._by_schema.setdefault((op.package, _name(op)), {})
                if (schema := forward_schema(op)) not in overloads:
                    version = f"v{len(overloads) + 1}" if overloads else ""
                    overloads[schema] = [_Registration(self._routes, op, op, version)]
                    if signature := with_tensors_for_numbers(op):
                        name = f"{version}_Tensor".lstrip("_")
                        overloads[schema].append(_Registration(self._routes, op, signature, name))
                for registration in overloads[schema]:
                    registration.builds[op.digest] = op
                self._by_op[op] = overloads[schema]
            return self._by_op[op]


def _name(op: Operation) -> str:
    """There a dot starts an overload, so `linalg.norm` is `linalg_norm`, as among PyTorch's own."""
    return op.name.replace(".", "_")


def _can_be_captured(op: Operation) -> bool:
    """Whether it and its gradient only queue kernels, and read nothing on the host."""
    return (
        op.form in ("map", "rows")
        and not (op.is_sequence or op.takes_initial)
        and len(op.parameters) + op.output_count <= _MOST_IN_ONE_LAUNCH
        and not any(parameter.kind in ("seed", "number_tensor") for parameter in op.parameters)
    )


def _listed(inputs: Any, gradients: Any, wanted: Any) -> list[torch.Tensor]:
    """The wanted gradients, each a tensor of its own."""
    separate: list[torch.Tensor] = []
    for argument, gradient, is_wanted in zip(inputs, gradients, wanted, strict=True):
        if gradient is not None:
            is_shared = any(gradient is earlier for earlier in separate)
            separate.append((gradient.clone() if is_shared else gradient).contiguous())
        elif is_wanted:
            separate.append(argument.new_zeros(argument.shape))
    return separate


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
