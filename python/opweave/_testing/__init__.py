"""The checkers that generated tests call. They ship, so that any spec's tests can run."""

from ..codegen.spec.tolerance import Bound
from .checks import examples_run, has_signature, matches_reference, refuses
from .complex_gradients import complex_derivatives_are_right
from .description import Op, by_dtype, link, scipy
from .gradients import gradient_is_right
from .higher_derivatives import higher_derivatives_are_right
from .targets import TARGETS

__all__ = [
    "TARGETS",
    "Bound",
    "Op",
    "by_dtype",
    "complex_derivatives_are_right",
    "examples_run",
    "gradient_is_right",
    "has_signature",
    "higher_derivatives_are_right",
    "link",
    "matches_reference",
    "refuses",
    "scipy",
]
