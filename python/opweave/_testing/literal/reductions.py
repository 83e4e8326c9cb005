"""Reductions over sequences of unequal lengths, which lie end to end in one array."""

from dataclasses import replace

import numpy as np

from ..arithmetic import Arithmetic
from ..dtypes import FLOAT64, Array, as_float, is_exact, wider
from ..formula_values import ELEMENT, Value
from ..primitives import FOLDS
from ..shaking import shaken
from .points import check_size


class Reducer:
    def __init__(self, arithmetic: Arithmetic, reordering: int | None) -> None:
        """`reordering` seeds the errors that adding in some other order might make."""
        self.arithmetic = arithmetic
        self.random = None if reordering is None else np.random.default_rng(reordering)

    def reduce(self, name: str, terms: Value, counts: Array) -> Value:
        """One value for each of `counts`, of that many terms."""
        arithmetic = self.arithmetic
        if name == "mean":
            terms = arithmetic.cast(terms, FLOAT64) if is_exact(terms.dtype) else terms
            divisor = replace(arithmetic.index, array=counts)
            return arithmetic.apply("divide", self.reduce("sum", terms, counts), divisor)
        if name == "logsumexp":
            terms = arithmetic.promote(terms, as_float(terms.dtype))
            largest = self.fold("max", terms.array, counts)
            shift = np.where(np.isfinite(largest), largest, 0)
            weights = np.exp(terms.array - np.repeat(shift, counts))
            folded = shift + np.log(self.fold("sum", weights, counts))
        else:
            folded = self.fold(name, terms.array, counts)
        dtype = folded.dtype if is_exact(folded.dtype) else terms.dtype
        return arithmetic.typed(shaken(name, folded), dtype, terms, level=ELEMENT)

    def fold(self, name: str, terms: Array, counts: Array) -> Array:
        longest = int(counts.max(initial=0))
        check_size(len(counts) * longest / 4)
        neutral = FOLDS[name.removeprefix("arg")](np.zeros(0, terms.dtype))
        rows = np.full((len(counts), longest), neutral, terms.dtype)
        rows[np.arange(longest) < counts[:, None]] = terms
        folded = np.asarray(FOLDS[name](rows)[:, 0])
        if name != "sum" or is_exact(terms.dtype) or self.random is None:
            return folded
        # A sum that is exact, or has only two terms, is taken to be the same in any order.
        may_differ = (counts > 2) & (rows.astype(wider(rows.dtype)).sum(-1) != folded)
        unit = np.finfo(rows.dtype).eps * np.abs(rows).sum(-1)
        errors = self.random.uniform(-1, 1, len(counts)) * unit
        return np.where(may_differ & np.isfinite(unit), folded + errors, folded).astype(rows.dtype)
