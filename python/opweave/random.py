"""Random numbers, which are the same on every device and for any number of threads."""

from . import _core, _typing
from ._namespaced.random import *  # noqa: F403


def seed(seed: "_typing.SeedLike" = None, /) -> None:
    """Restart the generator that gives a seed to each call that has none.

    With None, it starts from the system's entropy, as it does when opweave is imported.

    >>> seed(7)
    >>> first = uniform(3)
    >>> seed(7)
    >>> bool((uniform(3) == first).all())
    True
    """
    _core._seed(seed)
