"""The elements that a TracedTensor shares with its views.

The values that traces hold never change, so a write cannot either. It is kept as a patch, and the
whole is made anew only when a read needs it. So filling a tensor row by row takes linear memory.
"""

import bisect
from collections.abc import Callable
from typing import Any

from ... import _core
from ..._calls import Calls
from ..._core import Tensor
from ..._derivatives import Differentiating
from ..._derivatives.arrays import call, positions_in

CALLS = Differentiating(Calls())
View = Callable[[Any], Any]  # It works on a Tensor or Tracer of any dtype.


class Memory:
    _origins: Any  # After a write: for each element, its position in the pieces laid end to end.

    def __init__(self, whole: Any) -> None:
        self.version = 0
        self._start_from(whole)

    def read(self, view: View) -> Any:
        if len(self._pieces) > 1:
            origins = view(self._origins)
            if self._is_view(origins) and origins.size:
                number = bisect.bisect_right(self._starts, int(_core.min(origins))) - 1
                if _core.max(origins) < self._starts[number + 1]:
                    return call(CALLS, "take", self._pieces[number], origins - self._starts[number])
            joined = call(CALLS, "concat", self._pieces, axis=None)
            self._start_from(call(CALLS, "take", joined, self._origins))
        return view(self._pieces[0])

    def replace(self, whole: Any) -> None:
        self._start_from(whole)
        self.version += 1

    def write(self, view: View, key: Any, source: Any) -> None:
        """Positions go through the same view and the same write as the elements would."""
        whole, end = self._pieces[0], self._starts[-1]
        if self._origins is None:
            self._origins = positions_in(CALLS, CALLS.shape(whole), CALLS.device(whole))
        targets = view(self._origins)
        if targets.size and not self._is_view(targets):
            remedy = "write to the tensor that it is a view of"
            raise ValueError(f"a derivative cannot follow a write to this view; {remedy}")
        targets[key] = positions_in(CALLS, CALLS.shape(source), CALLS.device(whole)) + end
        self._pieces.append(source)
        self._starts.append(end + CALLS.size(source))
        self.version += 1

    def _start_from(self, whole: Any) -> None:
        self._pieces, self._starts = [whole], [0, CALLS.size(whole)]
        self._origins = None

    def _is_view(self, origins: Tensor) -> bool:
        return _core._may_share(origins, self._origins)
