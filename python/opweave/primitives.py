"""The primitives of formulas that no other op stands for, so that a formula can run step by step."""

from ._namespaced.primitives import *  # noqa: F403
