"""`opweave.load`. Every `import opweave` runs this file, so it imports nothing until it is used."""

import os
from types import ModuleType


def load(path: str | os.PathLike[str] = "ops.yaml", /) -> ModuleType:
    """Return the module of the pack whose spec is at `path`, building it first if need be.

    Builds are cached by content. After an edit, loading again gives a new module, and the old one
    keeps working. A mistake in the spec raises ValueError, and a failed build RuntimeError.
    """
    from .cache import load_pack

    return load_pack(path)
