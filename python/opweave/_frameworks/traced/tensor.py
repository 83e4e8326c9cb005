"""A tensor whose derivative is being taken."""

from typing import TYPE_CHECKING, Any

from ... import _core
from ..._core import Tensor
from ..._derivatives.traces import Tracer, bare, open_traces
from ..framework import InPlace
from .memory import CALLS, Memory, View


def without_closed(value: Any) -> Any:
    """What has outlived its derivative is an ordinary value."""
    while type(value) is Tracer and value.trace not in open_traces:
        value = value.value
    return value


def _whole(array: Any) -> Any:
    return array


class TracedTensor:
    """It has the members of a Tensor, and every op takes it."""

    __module__ = "opweave"
    __slots__ = ("__weakref__", "_memory", "_value", "_version", "_view", "in_place", "is_number")
    # What is said after "the operand" or the like, where a plain Tensor refuses it.
    _opweave_refusal = (
        "is being differentiated, so it cannot be written to a tensor that is not; write "
        "`a = a + b`, or make that tensor with zeros_like of one that is"
    )

    def __init__(self, value: Any, in_place: InPlace, *, is_number: bool = False) -> None:
        self.in_place = in_place  # As for the kind of array that it stands for.
        self.is_number = is_number  # It came from Python floats, and promotes as they do.
        self._memory, self._view = Memory(value), _whole
        self._value, self._version = value, 0

    if TYPE_CHECKING:  # members.py adds them.

        def __getattr__(self, name: str) -> Any: ...

    @property
    def value(self) -> Any:
        """A Tracer, or a Tensor that no one else holds."""
        if self._version != self._memory.version:
            self._value, self._version = self._memory.read(self._view), self._memory.version
        return without_closed(self._value)

    @property
    def elements(self) -> Tensor:
        """For what is no function of them that has a slope, such as their text."""
        tensor: Tensor = bare(self.value)
        return tensor

    @property
    def model(self) -> Tensor:
        """Like it in all but its elements, which may be out of date."""
        tensor: Tensor = bare(self._value)
        return tensor

    def constant(self, use: str) -> Tensor:
        if type(self.value) is Tracer:
            remedy = "use opweave's ops, or opweave.stop_gradient(x) if that is meant"
            raise TypeError(f"{use} would lose the derivative of this tensor; {remedy}")
        return _core.asarray(self.value, copy=True)

    def viewed(self, view: View, value: Any = None) -> "TracedTensor":
        """`value` is `view` of this one's, if that is at hand."""
        outer = self._view

        def whole_view(array: Any) -> Any:
            return view(outer(array))

        if value is None:
            is_current = self._version == self._memory.version
            value = view(self._value) if is_current else self._memory.read(whole_view)
        result = TracedTensor(value, self.in_place)
        result._memory, result._view, result._version = (
            self._memory,
            whole_view,
            self._memory.version,
        )
        return result

    def write(self, key: Any, source: Any) -> None:
        """`self[key] = source`, which is a Tensor or a Tracer of this dtype."""
        if self._view is _whole and key is ... and CALLS.shape(source) == self.model.shape:
            self._memory.replace(source)
        else:
            self._memory.write(self._view, key, source)
