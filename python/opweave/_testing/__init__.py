"""The checkers that generated tests call. They ship, so that any spec's tests can run."""

from .checks import examples_run, has_signature, matches_reference, refuses
from .evaluation import Evaluation
from .inputs import Op
from .targets import TARGETS

__all__ = [
    "TARGETS",
    "Evaluation",
    "Op",
    "examples_run",
    "has_signature",
    "matches_reference",
    "refuses",
]
