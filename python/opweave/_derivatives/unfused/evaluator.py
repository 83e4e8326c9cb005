"""The nodes that every kind of formula has, each as a call of an op.

What is the same for a whole call is a NumPy scalar, and is computed at once. So a test of
attributes rules out its other side, as it does in a kernel.
"""

import copy
from collections import ChainMap
from collections.abc import Iterator, MutableMapping
from typing import Any, NoReturn, Self

import numpy as np

from ... import _dtypes
from ..._calls import Calls
from ..._operation import DType, Operation, as_tuple, builtins
from ...codegen.ir import dtypes
from ...codegen.ir.graph import LOOPS, Action, Graph, Node
from ...codegen.ir.indexed.space import Space
from ...codegen.ir.marks import Inlined
from ...codegen.ir.primitives import DRAWS
from ...codegen.ir.values import Maybe, Meaning, Number, Seed, Typed, Word
from ...codegen.on_demand import Formula

HOST = Calls()
_PASSING = (Action.GUARD, Action.RARE)  # The op has taken the call, so no guard fails.


def dtype_of(node: Node) -> DType:
    dtype: DType = getattr(_dtypes, node.dtype.name)
    return dtype


def is_number(value: object) -> bool:
    return isinstance(value, np.generic)


class Evaluator:
    def __init__(self, calls: Calls, op: Operation, formula: Formula, device: str) -> None:
        self.calls, self.op, self.formula, self.device = calls, op, formula, device
        self.builder = formula.graph.builder
        self.values: MutableMapping[Node, Any] = {}

    def nested(self, values: dict[Node, Any]) -> Self:
        """One that knows these too, and whose own values are soon forgotten."""
        inner = copy.copy(self)
        inner.values = ChainMap(values, self.values)
        return inner

    def value(self, root: Node) -> Any:
        # A stack of its own, since an unrolled loop is deeper than Python's.
        values, waiting = self.values, [root]
        while waiting:
            node = waiting[-1]
            if node in values:
                waiting.pop()
            elif missing := next((n for n in self.needs(node) if n not in values), None):
                waiting.append(missing)
            else:
                values[node] = self.compute(node)
        return values[root]

    def call(self, op: str | Operation, /, *positional: Any, **keywords: Any) -> Any:
        callee = builtins()[op] if isinstance(op, str) else op
        if any(map(self.calls.is_array, (*positional, *keywords.values()))):
            return self.calls.call(callee, *positional, **keywords)
        results = [
            r._numpy_view()[()] for r in as_tuple(HOST.call(callee, *positional, **keywords))
        ]
        return tuple(results) if callee.returns_tuple else results[0]

    def count_of(self, value: Any, what: str) -> int:
        known = value if is_number(value) else self.calls.known(value)
        if known is None:
            cause = f"this derivative needs to know {what} while it is traced"
            raise NotImplementedError(f"{self.op.name}: {cause}")
        return int(known)

    def needs(self, node: Node) -> Iterator[Node]:
        """Each is evaluated before the next is asked for."""
        if node.action is Action.APPLY and node.label == "where":
            yield (test := node.inputs[0])
            is_settled = is_number(self.values[test])
            yield from (
                node.inputs[1:] if not is_settled else [node.inputs[2 - bool(self.values[test])]]
            )
        elif node.action is Action.OUTPUT:
            yield node.inputs[1 if self.is_called(node.inputs[1]) else 0]
        else:
            yield from node.inputs[:1] if node.action in _PASSING else node.inputs

    def compute(self, node: Node) -> Any:
        inputs = [self.values[source] for source in self.needs(node)]
        match node.action:
            case Action.CONSTANT:
                return _constant(node)
            case Action.CAST:
                return self.call("astype", inputs[0], dtype_of(node))
            case Action.APPLY | Action.POSITION:
                is_settled = node.label == "where" and len(inputs) == 2
                return inputs[1] if is_settled else self._primitive(node, inputs)
            case Action.GUARD | Action.RARE:
                return inputs[0]
            case Action.CALL:
                return self.called(node) if self.is_called(node) else None
            case Action.OUTPUT if self.is_called(node.inputs[1]):
                return self.as_dtype(inputs[0][int(node.label)], dtype_of(node))
            case Action.OUTPUT:
                return inputs[0] if node.inputs[1].inputs else self.call("stop_gradient", inputs[0])
            case Action.RESULT:
                return inputs[0][int(node.label)]
        assert node.action in LOOPS, node.action
        return self._loop(node, *inputs)

    def as_dtype(self, value: Any, dtype: DType) -> Any:
        return value if self.calls.dtype(value) == dtype else self.call("astype", value, dtype)

    def _primitive(self, node: Node, inputs: list[Any]) -> Any:
        op = builtins().get(f"primitives.{node.label}") or builtins()[node.label]
        pairs = zip(inputs, op.parameters, strict=False)
        inputs = [self.as_dtype(value, p.dtype) if p.dtype else value for value, p in pairs]
        if node.label in DRAWS and not node.dtype.is_exact:
            return self.call(op, *inputs, dtype=dtype_of(node))
        return self.as_dtype(self.call(op, *inputs), dtype_of(node))

    def _loop(self, node: Node, count: Any, *given: Any) -> list[Any]:
        body = self.builder.graph.bodies[node.label]
        states, has_left = list(given[: len(body.states)]), np.False_
        for number in range(self.count_of(count, "the number of a loop's turns")):
            known = dtype_of(body.turn).type(number), *states, *given[len(states) :]
            turn = self.nested(dict(zip(body.parameters, known, strict=True)))
            nexts = list(map(turn.value, body.nexts))
            if number > 0 and body.can_break and not body.along_rows:
                pairs = zip(states, nexts, strict=True)
                nexts = [self.call("where", has_left, *pair) for pair in pairs]
            states = nexts
            if body.can_break:
                has_left = self.call("logical_or", has_left, turn.value(body.stop))
                everywhere = self.call("all", has_left)
                if everywhere if is_number(everywhere) else self.calls.known(everywhere):
                    break
        return states

    # An op that has a gradient rule is called, and not opened, so that the rule holds.

    def is_called(self, mark: Node) -> bool:
        return self.builder.marks.of(mark).origin is not None

    def called(self, mark: Node) -> tuple[Any, ...]:
        inlined = self.builder.marks.of(mark).origin
        assert isinstance(inlined, Inlined)
        callee = (builtins() if inlined.is_built_in else self.op.siblings)[inlined.name]
        arguments = {name: self._argument(each) for name, each in inlined.arguments.items()}
        dtype = getattr(_dtypes, inlined.dtype.name)
        for name in (p.name for p in callee.parameters if p.promotes):
            # Halves are held as float32, which this op may not take.
            if (
                arguments[name] is not None
                and self.calls.dtype(arguments[name]) not in callee.dtypes
            ):
                arguments[name] = self.as_dtype(arguments[name], dtype)
        return self.call_inlined(callee, arguments)

    def call_inlined(self, callee: Operation, arguments: dict[str, Any]) -> tuple[Any, ...]:
        if callee.seed_numbers:
            cause = f"{callee.name} has both a seed and a `gradient`, and is not called elementwise"
            self._refuse(cause)
        for name in (callee.parameters[number].name for number in callee.attribute_numbers):
            if self.calls.is_array(given := arguments.get(name)) and self.calls.shape(given):
                self._refuse(
                    f"{callee.name} has a `gradient`, and its '{name}' varies with a counter"
                )
        return self.run(callee, arguments)

    def _refuse(self, cause: str) -> NoReturn:
        raise NotImplementedError(f"{self.op.name} has only a first gradient: {cause}")

    def run(self, callee: Operation, arguments: dict[str, Any]) -> tuple[Any, ...]:
        given = [arguments.get(p.name, p.default) for p in callee.parameters]
        count = callee.positional_count
        keywords = {p.name: value for p, value in zip(callee.parameters, given, strict=True)}
        return as_tuple(self.call(callee, *given[:count], **dict([*keywords.items()][count:])))

    def _argument(self, meaning: Meaning) -> Any:
        match meaning:
            case Maybe(value, is_given):
                return self._argument(value) if self.value(is_given) else None
            case Typed(node) | Seed(node):
                return self.value(node)
            case Number():
                value = self.value(meaning.in_dtype(dtypes.DEFAULTS[meaning.kind]))
                return value.item() if is_number(value) else value
            case Word(tests):
                return max(tests, key=lambda word: bool(self._argument(tests[word])))
        return None


def _constant(node: Node) -> Any:
    text = {"True": "1", "False": "0"}.get(node.label, node.label)
    if node.dtype.is_exact:
        return np.uint64(int(text) % 2**64).astype(dtype_of(node))
    with np.errstate(over="ignore"):
        return dtype_of(node).type(
            complex(text) if node.dtype.kind == dtypes.Kind.COMPLEX else float(text)
        )


def identity_of(kind: str, total: Node) -> Any:
    """The total of no terms."""
    return _constant(
        Space(Graph()).identity("sum" if kind.startswith("arg") else kind, total.dtype)
    )
