"""A tensor whose derivative is being taken.

The values that traces hold never change. So a write gives the tensor a new value, and each view
of it is made again from that.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ... import _core
from ..._calls import Calls
from ..._core import Tensor
from ..._derivatives import Differentiating
from ..._derivatives.arrays import call, positions_in
from ..._derivatives.traces import Tracer, bare

CALLS = Differentiating(Calls())
View = Callable[[Any], Any]


def without_closed(value: Any) -> Any:
    """What has outlived its derivative is an ordinary value."""
    while type(value) is Tracer and not value.trace.is_open:
        value = value.value
    return value


class TracedTensor:
    """It has the members of a Tensor, and every op takes it."""

    __module__ = "opweave"
    __slots__ = ("__weakref__", "_base", "_made_from", "_value", "_view", "is_number")
    # What is said after "the operand" or the like, where a plain Tensor refuses it.
    _opweave_refusal = (
        "is being differentiated, so it cannot be written to a tensor that is not; write "
        "`a = a + b`, or make that tensor with zeros_like of one that is"
    )

    def __init__(self, value: Any, *, is_number: bool = False) -> None:
        self._value = value
        self.is_number = is_number  # It came from Python floats, and promotes as they do.
        self._base: TracedTensor | None = None
        self._view: View = lambda whole: whole
        self._made_from = None  # The base's value, when this one's was made.

    if TYPE_CHECKING:  # members.py adds them.

        def __getattr__(self, name: str) -> Any: ...

    @property
    def value(self) -> Any:
        """A Tracer, or a Tensor that no one else holds."""
        if self._base is not None and self._made_from is not self._base._value:
            self._value, self._made_from = self._view(self._base.value), self._base._value
        return without_closed(self._value)

    @property
    def elements(self) -> Tensor:
        """For what is no function of them that has a slope, such as their text."""
        tensor: Tensor = bare(self.value)
        return tensor

    def constant(self, use: str) -> Tensor:
        if type(self.value) is Tracer:
            remedy = "use opweave's ops, or opweave.stop_gradient(x) if that is meant"
            raise TypeError(f"{use} would lose the derivative of this tensor; {remedy}")
        return _core.asarray(self.value, copy=True)

    def viewed(self, value: Any, view: View) -> "TracedTensor":
        """`value` is `view` of this one's."""
        result, outer = TracedTensor(value), self._view
        result._base = self if self._base is None else self._base
        result._view = view if self._base is None else lambda whole: view(outer(whole))
        result._made_from = result._base._value
        return result

    def write(self, key: Any, source: Any) -> None:
        """`self[key] = source`, which is a Tensor or a Tracer of this dtype."""
        base = self if self._base is None else self._base
        whole, size = base.value, base.elements.size
        if self._base is None and key is ... and CALLS.shape(source) == CALLS.shape(whole):
            base._value = source
            return
        # Tensors of positions go through the same views and the same write.
        device = CALLS.device(whole)
        origins = positions_in(CALLS, CALLS.shape(whole), device)
        targets = self._view(origins)
        if not _core._may_share(targets, origins) and targets.size:
            raise ValueError("cannot write through this view of a tensor that is differentiated")
        targets[key] = positions_in(CALLS, CALLS.shape(source), device) + size
        joined = call(CALLS, "concat", [whole, source], axis=None)
        base._value = call(CALLS, "take", joined, origins)
