"""The primitives that no other op stands for, with which a formula can run as separate ops."""

from ._namespaced.primitives import *  # noqa: F403
